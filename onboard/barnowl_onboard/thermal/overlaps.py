"""One box for each person, out of those found in the frame and in its reduced copies."""

from collections.abc import Iterable
from typing import NamedTuple

SAME_OVERLAP = 0.42
"""Two boxes whose intersection over union is more than this show one person."""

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
