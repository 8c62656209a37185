"""What a V1 does inside the camera and a V2 leaves to the host: offsets, column stripes and bad pixels.

    corrected = pedestal + raw - reference + stripe of its column

The factory's gain for each pixel cannot be read through V4L2, so some pattern is left, and it grows with the gap
between the temperatures of scene and shutter.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl_onboard.sensors.t2_metadata import MAX_COUNT, Counts

# Adding the reference's own mean instead, as some drivers do, reads about 7 K too warm.
PEDESTAL = 6000
# Healthy pixels of two real sensors lie up to 7 robust deviations from their neighbours.
_OUTLIER_DEVIATIONS = 10
_BLINKING_TIMES_THE_NOISE = 10
_STRIPE_REACH_PX, _STRIPE_LIMIT_COUNTS = 8, 16
# Stripes change slowly, so they are measured on a few rows of a few frames, and averaged.
_STRIPE_EVERY_FRAMES, _STRIPE_EVERY_ROWS, _STRIPE_WEIGHT = 8, 6, 0.25
_NEIGHBOURS, _REPAIR_REACH_PX = 4, 4


def find_bad_pixels(shutter_frames: Sequence[Counts]) -> NDArray[np.bool_]:
    """Too low, too high, blinking or stuck. A pixel stuck at an ordinary value would read as warm as the shutter,
    which over cold ground is as warm as a person."""
    stack = np.stack(shutter_frames)
    level = stack[0].astype(np.float32)
    level -= np.median(level, axis=0)
    departure = np.abs(level - cv2.medianBlur(level, 5))
    swing = np.ptp(stack, axis=0)
    outlier = departure > _OUTLIER_DEVIATIONS * 1.4826 * np.median(departure)
    bad: NDArray[np.bool_] = outlier | (swing == 0) | (swing > _BLINKING_TIMES_THE_NOISE * np.median(swing))
    return bad


def measure_stripes(rows: NDArray[np.int16]) -> NDArray[np.float32]:
    """What to add to each column. Large differences are the scene's, and are left out."""
    columns = np.ascontiguousarray(rows.T)
    total = np.zeros(len(columns), np.float32)
    count = np.zeros_like(total)
    ones = np.ones(len(rows), np.float32)
    for shift in range(1, _STRIPE_REACH_PX + 1):
        difference = columns[shift:] - columns[:-shift]
        small = np.abs(difference) <= _STRIPE_LIMIT_COUNTS
        # A product with ones sums short rows several times faster than `sum` does.
        column_sum, column_count = (difference * small) @ ones, small @ ones
        total[:-shift] += column_sum
        total[shift:] -= column_sum
        count[:-shift] += column_count
        count[shift:] += column_count
    return total / (count + len(rows))


class Correction:
    """Built from the frames of one closed shutter, and applied until the next."""

    def __init__(self, shutter_frames: Sequence[Counts], bad: NDArray[np.bool_]) -> None:
        self._offset = np.rint(PEDESTAL - np.mean(shutter_frames, axis=0, dtype=np.float32)).astype(np.int16)
        self._bad, self._good_neighbours = np.flatnonzero(bad), _nearest_good(bad)
        self._stripes = np.zeros(bad.shape[1], np.float32)
        self._offset_and_stripes = self._offset
        self._frames = 0

    def apply(self, raw: Counts) -> Counts:
        # Fourteen-bit counts and their offsets both fit a signed word.
        counts = raw.view(np.int16)
        measurement, wait = divmod(self._frames, _STRIPE_EVERY_FRAMES)
        if not wait:
            rows = slice(measurement % _STRIPE_EVERY_ROWS, None, _STRIPE_EVERY_ROWS)
            measured = measure_stripes(counts[rows] + self._offset[rows])
            self._stripes += max(_STRIPE_WEIGHT, 1 / (measurement + 1)) * (measured - self._stripes)
            self._offset_and_stripes = self._offset + np.rint(self._stripes).astype(np.int16)
        self._frames += 1
        image = counts + self._offset_and_stripes
        flat = image.reshape(-1)
        flat[self._bad] = flat[self._good_neighbours].sum(axis=1) // _NEIGHBOURS
        return image.clip(np.int16(0), np.int16(MAX_COUNT), out=image).view(np.uint16)


def _nearest_good(bad: NDArray[np.bool_]) -> NDArray[np.intp]:
    """(bad pixels, `_NEIGHBOURS`) flat indices."""
    down, right = np.mgrid[-_REPAIR_REACH_PX : _REPAIR_REACH_PX + 1, -_REPAIR_REACH_PX : _REPAIR_REACH_PX + 1]
    rows, columns = np.nonzero(bad)
    around = (rows[:, None] + down.ravel(), columns[:, None] + right.ravel())
    candidates = np.ravel_multi_index(around, bad.shape, mode="clip")
    distance = np.where(bad.ravel()[candidates], np.inf, np.hypot(down, right).ravel())
    return np.take_along_axis(candidates, np.argsort(distance, axis=1, kind="stable")[:, :_NEIGHBOURS], axis=1)
