"""Sixteen-bit frames as ordinary JPEGs, through a tone curve that can be undone.

    grey is linear in asinh((count - centre) / width), from 0 at the coldest pixel to 255 at the hottest

Near the ground's own level the curve is straight, and far from it logarithmic. So a fire in view takes few of the
256 levels from a person, and nothing is clipped.
"""

import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from barnowl.records import Pixels

_NARROWEST_COUNTS = 64
Word = Annotated[int, Field(ge=0, le=0xFFFF)]


class ToneCurve(BaseModel):
    coldest: Word
    hottest: Word
    centre: Word
    width: int = Field(gt=0)

    @classmethod
    def fit(cls, pixels: Pixels) -> ToneCurve:
        few = np.sort(pixels[::8, ::8], axis=None)
        low, centre, high = (int(few[len(few) * tenths // 10]) for tenths in (1, 5, 9))
        width = max(high - low, _NARROWEST_COUNTS)
        return cls(coldest=int(pixels.min()), hottest=int(pixels.max()), centre=centre, width=width)

    def to_grey(self, pixels: Pixels) -> NDArray[np.uint8]:
        start, end = self._ends()
        bent = np.arcsinh((np.arange(self.coldest, self.hottest + 1) - self.centre) / self.width)
        table = np.empty(self.hottest + 1, np.uint8)
        table[self.coldest :] = np.rint((bent - start) * (255 / ((end - start) or 1)))
        return table.take(pixels)

    def to_counts(self, grey: NDArray[np.uint8]) -> NDArray[np.uint16]:
        table = np.rint(self.centre + self.width * np.sinh(np.linspace(*self._ends(), 256))).astype(np.uint16)
        return np.asarray(cv2.LUT(grey, table), np.uint16)

    def _ends(self) -> tuple[float, float]:
        start, end = (math.asinh((count - self.centre) / self.width) for count in (self.coldest, self.hottest))
        return start, end


def encode_frame(pixels: Pixels, quality: int) -> tuple[bytes, ToneCurve | None]:
    curve = ToneCurve.fit(pixels) if pixels.dtype == np.uint16 else None
    _, jpeg = cv2.imencode(".jpg", curve.to_grey(pixels) if curve else pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return jpeg.tobytes(), curve


def decode_frame(jpeg: bytes, curve: ToneCurve | None) -> Pixels | None:
    """None if it is damaged. A JPEG that lacks its end would decode, with grey where the ground should be."""
    decoded = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) if is_whole(jpeg) else None
    if decoded is None:
        return None
    grey = np.asarray(decoded, np.uint8)
    return curve.to_counts(grey) if curve else grey


def is_whole(jpeg: bytes) -> bool:
    return jpeg.startswith(b"\xff\xd8") and jpeg.endswith(b"\xff\xd9")
