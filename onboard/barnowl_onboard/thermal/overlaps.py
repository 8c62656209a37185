"""One box for each person, out of those found in the frame and in its reduced copies."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats

SAME_OVERLAP = 0.47
"""Two boxes whose intersection over union is more than this show one person."""

_VOTING_OVERLAP = 0.55
_MAX_BOXES = 300
_PART_INSIDE = 0.7
_SMALLEST_PART = 200  # a hand; anything smaller may be a distant person inside a false box
_WHOLE_SCORE_SHARE = 0.8


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    score: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


def voted_boxes(boxes: Floats, heats: NDArray[np.float32]) -> tuple[Floats, NDArray[np.intp]]:
    """Of boxes (left, top, width, height) that overlap, the warmest stands, at the mean of those that agree with it.

    Returns those boxes and their indices.
    """
    kept = np.asarray(cv2.dnn.NMSBoxes(boxes, heats, 0, SAME_OVERLAP)[:_MAX_BOXES], np.intp)  # type: ignore[arg-type]
    (lefts, tops), (rights, bottoms) = boxes[:, :2].T, (boxes[:, :2] + boxes[:, 2:]).T
    across = np.minimum(rights[kept, None], rights) - np.maximum(lefts[kept, None], lefts)
    down = np.minimum(bottoms[kept, None], bottoms) - np.maximum(tops[kept, None], tops)
    shared, areas = np.maximum(across, 0) * down, boxes[:, 2] * boxes[:, 3]
    votes = (shared > _VOTING_OVERLAP * (areas[kept, None] + areas - shared)) * heats**2
    return votes @ boxes / votes.sum(axis=1, keepdims=True), kept


def one_box_each(boxes: Iterable[Box]) -> list[Box]:
    """Best first. Drops a box that is empty, repeats a better one, or is a part (a head, a leg) of a whole body."""
    kept: list[Box] = []
    for box in sorted(boxes, key=lambda box: -box.score):
        left, top, right, bottom, _ = box
        if right <= left or bottom <= top:
            continue
        parts = []
        for better in kept:
            if better.left >= right or better.right <= left or better.top >= bottom or better.bottom <= top:
                continue
            shared = (min(right, better.right) - max(left, better.left)) * (
                min(bottom, better.bottom) - max(top, better.top)
            )
            if shared > SAME_OVERLAP * (box.area + better.area - shared) or _is_part(box, better, shared):
                break
            if _is_part(better, box, shared):
                if box.score < _WHOLE_SCORE_SHARE * better.score:  # a doubtful large box never hides a sure small one
                    break
                parts.append(better)
        else:
            for part in parts:
                kept.remove(part)
            kept.append(box)
    return kept


def _is_part(part: Box, whole: Box, shared: float) -> bool:
    return shared > _PART_INSIDE * part.area and 2 < whole.area / part.area < _SMALLEST_PART
