"""Automatic gain: from a camera's 16-bit counts to the 8-bit picture that the detector and the operator see."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Pixels

_SAMPLES = 3000
_MIN_SPAN_IN_NOISE = 80  # keeps an empty field's noise to about three grey levels: some 7 K on an InfiRay T2
_MAX_REACH = 4  # a fire or the sky may stretch the range to this many times that of the ground, and no further
_BLACK, _WHITE = 16, 250


def to_grey(pixels: Pixels) -> NDArray[np.uint8]:
    """Linear gain from the coldest ground to the warmest thing. 8-bit frames have had their gain, and pass as they are.

    The result does not depend on the counts' offset or scale.
    """
    if pixels.dtype == np.uint8:
        return np.asarray(pixels, np.uint8)
    step = max(1, math.isqrt(pixels.size // _SAMPLES))
    sample = pixels[::step, ::step].astype(np.float32)
    ranked = np.sort(sample, axis=None)
    cold, middle, warm = (float(ranked[int(share * ranked.size)]) for share in (0.005, 0.5, 0.99))
    min_span = _MIN_SPAN_IN_NOISE * _noise_counts(pixels, step)
    low = max(cold, middle - max(_MAX_REACH * (warm - middle), min_span))
    # People are too few pixels for any percentile to hold them; the blur keeps one hot pixel from setting the gain.
    peak = float(cv2.blur(pixels, (2, 2)).max())
    span = max(min(peak - low, _MAX_REACH * max(warm - low, min_span / 2)), min_span)
    low -= max(span - (peak - low), 0) / 4
    gain = (_WHITE - _BLACK) / span
    grey = cv2.addWeighted(pixels, gain, pixels, 0, _BLACK - gain * low, dtype=cv2.CV_8U)
    return np.asarray(grey, np.uint8)


def _noise_counts(pixels: Pixels, step: int) -> float:
    """From the smaller differences between neighbours, which edges and texture hardly move."""
    differences = np.abs(np.diff(pixels[:: step * step].astype(np.int32), axis=1)).ravel()
    if not differences.any():
        return 1.0
    quartile = float(np.partition(differences, differences.size // 4)[differences.size // 4])
    # A quarter of the differences of normal noise lie within 0.45 sigma. Below that, the counts' own step is the noise.
    return quartile / 0.45 if quartile else float(differences[differences > 0].min())
