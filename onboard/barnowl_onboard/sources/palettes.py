"""Turning a camera's display colours back into white-hot grey."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Palette = Literal["auto", "white-hot", "black-hot", "iron", "rainbow"]
Bytes = NDArray[np.uint8]

_GREY_SPREAD = 14  # compression tints grey by up to this many levels
_FIT_LEVELS = 45.0  # a picture's colours lie this near a ramp on average, or the ramp is not its palette
# Red, green and blue from cold to hot. In iron and its kin (lava, inferno, hot, amber) brightness rises with heat,
# so brightness undoes them all, and more finely than the colour that video compression blurs.
_IRON = [
    (0, 0, 0),
    (30, 0, 130),
    (145, 0, 155),
    (205, 35, 115),
    (238, 95, 5),
    (253, 160, 0),
    (255, 220, 35),
    (255,) * 3,
]
_RAINBOWS = [
    [(0, 0, 0), (0, 0, 200), (0, 170, 230), (0, 200, 0), (255, 255, 0), (255, 130, 0), (255, 0, 0), (255, 255, 255)],
    [(0, 0, 50), (0, 60, 160), (0, 130, 210), (70, 175, 70), (220, 215, 0), (255, 150, 20), (245, 30, 70), (240,) * 3],
    [(0, 0, 0), (200, 0, 200), (0, 0, 170), (0, 220, 220), (0, 110, 0), (230, 230, 0), (200, 0, 0), (255, 255, 255)],
]  # fmt: skip
_BRIGHTENING_MAPS = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_PLASMA, cv2.COLORMAP_HOT, cv2.COLORMAP_VIRIDIS)
_RAINBOW_MAPS = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO)


def white_hot_converter(samples: Sequence[Bytes], palette: Palette) -> Callable[[Bytes], Bytes]:
    """A function from blue-green-red pictures like `samples` to grey. Black-hot comes out still black-hot."""
    colours = np.concatenate([_some_colours(sample) for sample in samples])
    if np.median(np.ptp(colours, axis=1)) < _GREY_SPREAD:
        return _brightness if palette == "black-hot" else _redness
    if palette not in ("auto", "rainbow"):
        return _brightness
    misfits = [float(_nearest(colours, ramp)[0].mean()) for ramp in _ramps()]
    first_rainbow = len(_BRIGHTENING_MAPS) + 1
    best = first_rainbow + int(np.argmin(misfits[first_rainbow:]))
    if palette == "auto" and misfits[best] > min(_FIT_LEVELS, 0.8 * min(misfits[:first_rainbow])):
        return _brightness
    table = _level_by_colour(best)

    def convert(picture: Bytes) -> Bytes:
        blue, green, red = (channel.astype(np.uint32) for channel in cv2.split(picture >> 2))
        return table.take(blue << 12 | green << 6 | red)

    return convert


def _brightness(picture: Bytes) -> Bytes:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)


def _redness(picture: Bytes) -> Bytes:
    """Grey as it is. "Red hot" is grey that turns red for the hottest things, which brightness would darken."""
    brightness, red = _brightness(picture), cv2.extractChannel(picture, 2)
    return np.where(cv2.subtract(red, brightness) > 2 * _GREY_SPREAD, np.uint8(255), brightness)


def _some_colours(picture: Bytes) -> Bytes:
    """Without the black bars that pad a video."""
    colours = picture[:: len(picture) // 24 + 1, :: picture.shape[1] // 24 + 1].reshape(-1, 3)
    lit = colours.max(axis=1) > 20
    return colours[lit] if lit.any() else colours


@cache
def _ramps() -> list[NDArray[np.float32]]:
    """Each holds 256 blue-green-red colours from cold to hot: first the ramps that only brighten, then the rainbows."""
    levels = np.arange(256, dtype=np.uint8)

    def through(knots: Sequence[tuple[int, ...]]) -> NDArray[np.float64]:
        places = np.linspace(0, 255, len(knots))
        return np.column_stack([np.interp(levels, places, channel) for channel in np.array(knots).T[::-1]])

    maps = [cv2.applyColorMap(levels[:, None], code)[:, 0] for code in (*_BRIGHTENING_MAPS, *_RAINBOW_MAPS)]
    return [np.asarray(ramp, np.float32) for ramp in (through(_IRON), *maps, *map(through, _RAINBOWS))]


@cache
def _level_by_colour(ramp: int) -> Bytes:
    colours = np.indices((64, 64, 64)).reshape(3, -1).T * 4 + 1.5
    return _nearest(colours, _ramps()[ramp])[1].astype(np.uint8).ravel()


def _nearest(colours: NDArray[Any], ramp: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each colour's distance from the ramp, and its place along it."""
    distances, places = cv2.batchDistance(colours.astype(np.float32), ramp, cv2.CV_32F, normType=cv2.NORM_L2, K=1)
    return distances, places
