"""Pictures of a frame with its detections drawn in."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import cv2

from barnowl.records import Detection, Pixels
from barnowl_onboard.thermal.contrast import to_grey

_LEAST_SIDE_PX = 640
_YELLOW = (0, 220, 255)
_CLEARANCE_PX = 3  # a line on the box itself would cover a distant person


def save_marked(pixels: Pixels, people: Sequence[Detection], folder: Path, name: str) -> None:
    """Writes a JPEG, under a numbered name if `name` is taken."""
    zoom = -(-_LEAST_SIDE_PX // max(pixels.shape))
    picture = cv2.cvtColor(cv2.resize(to_grey(pixels), None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
    for person in people:
        left, top = (round(edge * zoom) - _CLEARANCE_PX for edge in (person.left_px, person.top_px))
        width, height = (round(side * zoom) + 2 * _CLEARANCE_PX for side in (person.width_px, person.height_px))
        cv2.rectangle(picture, (left, top, width, height), _YELLOW)
        label_at = (left, top - 3 if top > 14 else top + height + 12)
        cv2.putText(picture, f"{person.score:.2f}", label_at, cv2.FONT_HERSHEY_SIMPLEX, 0.4, _YELLOW)
    folder.mkdir(parents=True, exist_ok=True)
    names = itertools.chain([f"{name}.jpg"], (f"{name}-{number}.jpg" for number in itertools.count(2)))
    path = next(folder / free for free in names if not (folder / free).exists())
    path.write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
