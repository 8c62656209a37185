"""The frames that show a contact."""

import math
from collections.abc import Iterable

from barnowl.records import Detection, Frame, Pixels
from barnowl_onboard.fusion.judge import MOST_CROPS, cut_crop


class Picture:
    """A sighting with the frame that it came from, and the `others` in that frame."""

    def __init__(self, frame: Frame, detection: Detection, others: tuple[Detection, ...]) -> None:
        self.at_s, self.detection, self.others = frame.at_s, detection, others
        self.is_whole = True
        self.pixels = frame.pixels
        (x_px, y_px), (rows, columns) = detection.centre_px, frame.pixels.shape
        length_px = max(detection.width_px, detection.height_px, 1)
        margin = min(x_px, y_px, columns - x_px, rows - y_px) / length_px
        self.merit = detection.score * min(0.5 + margin / 3, 1.0) * math.pow(length_px, 0.2)
        """The score, less for a body that the frame's edge cuts, and a little more for one seen from closer."""

    @property
    def crop(self) -> Pixels:
        """What fusion judges."""
        return cut_crop(self.pixels, self.detection) if self.is_whole else self.pixels

    def keep_only_the_crop(self) -> None:
        """Whole frames, kept for every contact, would fill the memory in a long flight."""
        self.pixels, self.is_whole = self.crop.copy(), False


def best_of(pictures: Iterable[Picture]) -> list[Picture]:
    return sorted(pictures, key=lambda picture: -picture.merit)[:MOST_CROPS]
