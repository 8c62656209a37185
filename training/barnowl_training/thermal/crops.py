"""Training crops: real frames at any scale and angle, bodies in wilderness, and a poor camera's faults on top."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_onboard.thermal.heatmap import BOX_UNIT_PX, CELL_PX, GREY_UNIT, LONGEST_PX
from barnowl_sim.bodies import Layer, smooth_noise
from barnowl_training.thermal import overhead
from barnowl_training.thermal.pasting import Sprites, populate

CROP_PX = 128
_CELLS = CROP_PX // CELL_PX
_CELL_CENTRES_PX = (np.arange(_CELLS, dtype=np.float32) + 0.5) * CELL_PX
_TILE_PX = CROP_PX // 2
_NOISE_PX = 512
_LEAST_SHOWN = 0.4


@dataclass(frozen=True)
class Picture:
    """Boxes are (n, 4): left, top, width, height."""

    grey: NDArray[np.uint8]
    people: Floats = field(default_factory=lambda: np.empty((0, 4)))
    dont_care: Floats = field(default_factory=lambda: np.empty((0, 4)))
    cover: NDArray[np.uint8] | None = None
    """Where trees hide the ground, from 0 to 255."""


def scaled(picture: Picture, scale: float) -> Picture:
    if scale == 1:
        return picture
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR

    def resized(layer: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.resize(layer, None, fx=scale, fy=scale, interpolation=method), np.uint8)

    cover = None if picture.cover is None else resized(picture.cover)
    return Picture(resized(picture.grey), picture.people * scale, picture.dont_care * scale, cover)


def from_above(rng: np.random.Generator, picture: Picture, cutouts: Sequence[Layer] = ()) -> Picture:
    """The whole picture as the payload would see it from some height, with people from `cutouts` if there are any."""
    small = scaled(picture, math.exp(rng.uniform(*overhead.LOG_SCALES)))
    heat, people = small.grey.astype(np.float32), small.people
    if cutouts:
        people = np.vstack([people, overhead.add_people(rng, heat, people, cutouts)])
    seen = overhead.through_the_payload(rng, heat, rng.standard_normal(heat.shape, np.float32))
    return Picture(seen.clip(0, 255).astype(np.uint8), people, small.dont_care)


Spot = tuple[Picture, float, float]
"""A place (x, y) that a crop must contain."""


@dataclass
class Pool:
    """Places to crop, the share of crops that they give, and how those are treated."""

    spots: Sequence[Spot]
    share: float
    pasted_share: float
    as_filmed_share: float = 0.0
    """The crops that keep nearly the angle, contrast and scale (or half the scale) of their frame."""
    tiled_share: float = 0.0
    """The crops that are made of four places. Most of a plain crop is easy ground, which teaches little."""
    overhead: bool = False
    """Whether the crops are made as the payload sees the ground, with real people's heat added."""


class CropMaker:
    def __init__(self, sprites: Sprites) -> None:
        self._sprites = sprites
        rng = np.random.default_rng(0)
        shape = (_NOISE_PX, _NOISE_PX)
        white = [rng.standard_normal(shape, np.float32), smooth_noise(rng, shape, 1.6)]
        columns, rows = rng.standard_normal((2, 1, _NOISE_PX), np.float32)
        self._noises = [*white, white[0] + 0.7 * columns + 0.3 * rows.T, 0.5 * white[1] + columns]
        self._shading = [smooth_noise(rng, shape, 150)]

    def batch(self, rng: np.random.Generator, pools: Sequence[Pool], size: int) -> tuple[Layer, Layer]:
        """The network's input (size, 128, 128, 1), and its targets as `encode_targets` lays them out."""
        pools = [pool for pool in pools if pool.spots]
        shares = np.array([pool.share for pool in pools])
        tiled = shares * [pool.tiled_share for pool in pools]
        crops, targets = np.empty((size, CROP_PX, CROP_PX), np.float32), np.zeros((size, _CELLS, _CELLS, 7), np.float32)
        for index, choice in enumerate(rng.choice(len(pools), size, p=shares / shares.sum())):
            if rng.random() < pools[choice].tiled_share:
                alike = tiled * [pool.overhead == pools[choice].overhead for pool in pools]
                four = [pools[tile] for tile in rng.choice(len(pools), 4, p=alike / alike.sum())]
                crops[index], people, dont_care = self._tiled(rng, four)
            else:
                crops[index], people, dont_care = self.crop(rng, pools[choice])
            encode_targets(people, dont_care, targets[index])
        return (crops[..., None].clip(0, 255).round() - np.float32(128)) / np.float32(GREY_UNIT), targets

    def crop(self, rng: np.random.Generator, pool: Pool) -> tuple[Layer, Floats, Floats]:
        """Grey levels, people and don't-care regions."""
        picture, x, y = pool.spots[int(rng.random() * len(pool.spots))]
        as_filmed = rng.random() < pool.as_filmed_share
        warp = _random_warp(rng, picture.grey.shape, x, y, CROP_PX, pool, as_filmed=as_filmed)
        crop = _warped(picture.grey, warp)
        people, dont_care = _moved(picture.people, warp), _moved(picture.dont_care, warp)
        if not as_filmed and rng.random() < pool.pasted_share:
            cover = None if picture.cover is None else _warped(picture.cover, warp) / np.float32(255)
            crop *= rng.uniform(0.6, 1)
            people = np.vstack([people, *populate(rng, crop, cover, self._sprites)])
        elif pool.overhead:
            people = np.vstack([people, overhead.add_people(rng, crop, people, self._sprites.real_heat)])
        return self._as_seen(rng, crop, pool, as_filmed=as_filmed), people, dont_care

    def _tiled(self, rng: np.random.Generator, pools: Sequence[Pool]) -> tuple[Layer, Floats, Floats]:
        crop, as_filmed = np.empty((CROP_PX, CROP_PX), np.float32), rng.random() < pools[0].as_filmed_share
        people, dont_care = [], []
        for pool, (left, top) in zip(pools, itertools.product((0, _TILE_PX), repeat=2), strict=True):
            picture, x, y = pool.spots[int(rng.random() * len(pool.spots))]
            warp = _random_warp(rng, picture.grey.shape, x, y, _TILE_PX, pool, as_filmed=as_filmed)
            tile = _warped(picture.grey, warp, _TILE_PX)
            crop[top : top + _TILE_PX, left : left + _TILE_PX] = tile - pool.overhead * tile.mean()
            boxes, shown = _clipped(_moved(np.vstack([picture.people, picture.dont_care]), warp), _TILE_PX)
            boxes[:, :2] += left, top
            whole = (shown > _LEAST_SHOWN) & (np.arange(len(boxes)) < len(picture.people))
            people.append(boxes[whole])
            dont_care.append(boxes[~whole & (shown > 0)])
        if pools[0].overhead:
            people.append(overhead.add_people(rng, crop, np.vstack(people), self._sprites.real_heat))
        return self._as_seen(rng, crop, pools[0], as_filmed=as_filmed), np.vstack(people), np.vstack(dont_care)

    def _as_seen(self, rng: np.random.Generator, crop: Layer, pool: Pool, *, as_filmed: bool) -> Layer:
        if not pool.overhead:
            return self._spoiled(rng, crop, strength=0.25 if as_filmed else 1.0)
        return overhead.through_the_payload(rng, crop, _window(rng, self._noises))

    def _spoiled(self, rng: np.random.Generator, crop: Layer, strength: float) -> Layer:
        """Another camera's smear, lens, gain curve, edge sharpening, shading and noise."""
        smear, soften, sharpen, shade, noisy = rng.random(5) < strength * np.array([0.2, 0.3, 0.25, 0.3, 0.7])
        if smear:
            streak = np.exp(-np.arange(5, dtype=np.float32) / rng.uniform(0.5, 1.8))[None]  # a bolometer cools slowly
            streak = np.ascontiguousarray(np.rot90(streak / streak.sum(), int(rng.integers(4))))
            crop = np.asarray(cv2.filter2D(crop, -1, streak, anchor=_heaviest(streak)), np.float32)
        if soften:
            crop = np.asarray(cv2.GaussianBlur(crop, (5, 5), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.4, 1.3)))
        if sharpen:
            reach_px = int(rng.choice((3, 5, 9, 15)))
            crop = crop + rng.uniform(0.2, 1.0) * (crop - np.asarray(cv2.blur(crop, (reach_px, reach_px)), np.float32))
        knots = np.exp(rng.normal(0, 0.35 * strength, 5)).cumsum()
        gain = math.exp(strength * rng.triangular(-0.7, 0.05, 0.65))
        curve = np.interp(np.arange(256), np.linspace(0, 255, 6), [0, *knots * (255 * gain / knots[-1])])
        middle = min(max(float(crop[::8, ::8].mean()), 0), 255)
        curve += middle + strength * (rng.uniform(25, 150) - middle) * rng.random() - curve[int(middle)]
        crop = np.asarray(cv2.LUT(crop.clip(0, 255).astype(np.uint8), curve.astype(np.float32)), np.float32)
        if shade:
            crop += rng.uniform(0, 14) * _window(rng, self._shading)
        if noisy:
            crop += gain * math.exp(rng.uniform(-0.5, 2.1)) * _window(rng, self._noises)
        return crop


def mirrored(crop: Layer, targets: Layer) -> tuple[Layer, Layer]:
    return crop[:, ::-1], targets[:, ::-1] * np.array([1, 1, 1, -1, 1, 1, 1], np.float32)


def _heaviest(kernel: Layer) -> tuple[int, int]:
    """The kernel's centre of mass, so that a smear leaves the boxes where they are."""
    row, column = (np.indices(kernel.shape) * kernel).sum(axis=(1, 2))
    return round(column), round(row)


def _window(rng: np.random.Generator, fields: Sequence[Layer]) -> Layer:
    which, top, left = rng.integers(0, (len(fields), _NOISE_PX - CROP_PX, _NOISE_PX - CROP_PX))
    return fields[int(which)][top : top + CROP_PX, left : left + CROP_PX]


def _random_warp(
    rng: np.random.Generator, shape: tuple[int, ...], x: float, y: float, side_px: int, pool: Pool, *, as_filmed: bool
) -> Floats:
    """(2, 3), from the picture to the crop, with pixels' corners at whole numbers."""
    if as_filmed:
        scale = math.exp(rng.uniform(-0.2, 0.2) if rng.random() < 0.82 else rng.uniform(-0.8, -0.5))
    else:
        scale = math.exp(rng.uniform(*overhead.LOG_SCALES) if pool.overhead else rng.triangular(-1.0, -0.4, 1.0))
    any_angle = pool.overhead or (not as_filmed and rng.random() < 0.65)
    angle = rng.uniform(-np.pi, np.pi) if any_angle else rng.normal(0, 0.06)
    cos, sin, stretch = math.cos(angle), math.sin(angle), math.exp(rng.normal(0, 0.06))
    linear = scale * np.array([[cos, -sin], [sin, cos]]) * (stretch if rng.random() < 0.5 else -stretch, 1 / stretch)
    centre = np.array([x, y]) + rng.uniform(-0.5, 0.5, 2) * (side_px - 28) / scale
    margin = np.minimum(side_px / 2 / scale, np.array(shape[::-1]) / 2)
    centre = centre.clip(margin, shape[::-1] - margin)
    return np.column_stack([linear, side_px / 2 - linear @ centre])


def _warped(grey: NDArray[np.uint8], warp: Floats, side_px: int = CROP_PX) -> Layer:
    """Strong reductions go by way of twice the size, as a lens would average what sampling skips."""
    over = 2 if math.hypot(*warp[0, :2]) < 0.7 else 1
    warp = warp * over
    warp[:, 2] += warp[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV puts pixels' centres at whole numbers
    crop = cv2.warpAffine(grey, warp, (side_px * over, side_px * over), borderValue=(float(grey[::32, ::32].mean()),))
    if over > 1:
        crop = cv2.resize(crop, (side_px, side_px), interpolation=cv2.INTER_AREA)
    return crop.astype(np.float32)


def _moved(boxes: Floats, warp: Floats) -> Floats:
    """A body is nearer an ellipse than a rectangle, so its box hardly grows as it turns."""
    if not len(boxes):
        return boxes
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ warp[:, :2].T + warp[:, 2]
    sizes = np.sqrt(boxes[:, 2:] ** 2 @ warp[:, :2].T ** 2)
    return np.hstack([centres - sizes / 2, sizes])


def _clipped(boxes: Floats, side_px: int) -> tuple[Floats, Floats]:
    """The part of each box that lies in the crop, and its share of the box."""
    starts, ends = boxes[:, :2].clip(0, side_px), (boxes[:, :2] + boxes[:, 2:]).clip(0, side_px)
    return np.hstack([starts, ends - starts]), (ends - starts).prod(axis=1) / (boxes[:, 2:].prod(axis=1) + 1e-6)


def encode_targets(people: Floats, dont_care: Floats, targets: Layer) -> None:
    """Fills zeroed `targets`. Each cell has: is it a centre, how much it counts as empty, its box's weight, its box."""
    targets[..., 1] = 1
    people, shown = _clipped(people, CROP_PX)
    starts, sizes = people[:, :2], people[:, 2:]
    lengths = sizes.max(axis=1, initial=0)
    taught = (shown > _LEAST_SHOWN) & (lengths >= 3.5) & (lengths <= LONGEST_PX)
    # Too little shows, or too much: neither right nor wrong. A giant's head and hands still count as empty.
    shrink = np.where(lengths > LONGEST_PX, 0.3, 0)[:, None] * sizes
    doubtful = np.hstack([starts + shrink, sizes - 2 * shrink])[~taught & (shown > 0)]
    for left, top, width, height in [*dont_care.tolist(), *doubtful.tolist()]:
        x0, y0, x1, y1 = (max(int(edge // CELL_PX), 0) for edge in (left, top, left + width + 4, top + height + 4))
        targets[y0:y1, x0:x1, 1] = 0
    if not taught.any():
        return
    sizes = sizes[taught].astype(np.float32)
    centres = starts[taught].astype(np.float32) + sizes / 2
    away = (_CELL_CENTRES_PX - centres[..., None]) / (0.12 * sizes[..., None] + 1.4)
    bells = np.exp(-0.5 * np.minimum(away**2, 40))
    bumps = bells[:, 1, :, None] * bells[:, 0, None, :]
    nearness = bumps.max(axis=0)
    targets[..., 1] *= np.square(np.square(1 - nearness))
    columns, rows = (centres // CELL_PX).astype(int).T
    targets[rows, columns, :2] = 1, 0
    rows, columns = np.nonzero(nearness > 0.3)
    owner = bumps[:, rows, columns].argmax(axis=0)
    weights = nearness[rows, columns] ** 2
    targets[rows, columns, 2] = weights / np.bincount(owner, weights)[owner]
    targets[rows, columns, 3:5] = (centres[owner] - _CELL_CENTRES_PX[np.column_stack([columns, rows])]) / BOX_UNIT_PX
    targets[rows, columns, 5:] = np.log(sizes[owner] / BOX_UNIT_PX)
