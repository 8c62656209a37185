"""From a camera's buffers to frames: what every driver shares, and the two cameras that need no commands.

A driver reads no clock and owns no device. It is stepped with each buffer and the time of its exposure.
"""

import math
from abc import ABC, abstractmethod

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats, Frame, Pixels, Telemetry
from barnowl_onboard.sensors.t2_metadata import HEIGHT_PX, KELVIN, WIDTH_PX

Buffer = NDArray[np.uint8]
"""As OpenCV hands it over, in a shape that depends on the build."""

# A 9 Hz core in a 27 Hz stream repeats each picture for this long, with no shutter involved.
_REPEAT_S = 0.15
_LONGEST_SHUTTER_S = 2.0


def as_words(buffer: Buffer, rows: int) -> NDArray[np.uint16] | None:
    """(rows, 256), or None for a short buffer."""
    return buffer.reshape(-1).view("<u2").reshape(rows, WIDTH_PX) if buffer.size == rows * WIDTH_PX * 2 else None


class Driver(ABC):
    name: str

    def __init__(self) -> None:
        self.fault = ""
        """Why there is no picture, if the reason is known."""
        self.alive_at_s = -math.inf
        """When the camera last sent a whole, new buffer. If that is long ago, it has hung."""
        self._previous: Pixels | None = None
        self._sighted_at_s = -math.inf

    @abstractmethod
    def step(self, at_s: float, buffer: Buffer, read_at_s: float | None = None) -> Frame | None:
        """None if the buffer holds nothing to pass on. `read_at_s` is the time now, if that is later than `at_s`."""

    def start(self) -> None:
        """The device has been opened, perhaps not for the first time."""
        self._previous = None

    def observe(self, sample: Telemetry) -> None:  # noqa: B027 - only a driver that runs a shutter cares
        """How the aircraft moves."""

    def apparent_c(self, pixels: Pixels) -> Floats | None:
        """Black-body temperatures, if the camera measures them. They can be 10 C out: detection never uses them."""
        return None

    def _is_new(self, at_s: float, pixels: Pixels) -> bool:
        """Noise makes every real frame differ from the last."""
        repeated = self._previous is not None and np.array_equal(pixels, self._previous)
        self._previous = pixels
        if not repeated:
            self.alive_at_s = at_s
        return not repeated

    def _judge(self, at_s: float, pixels: Pixels, *, new: bool, flat_range: int) -> Frame | None:
        """A camera that runs its own shutter shows a frozen or a flat picture meanwhile. Unusable frames also blank
        the microphone, for the shutter's click, so a camera that stays blind passes on none."""
        darkest, brightest, _, _ = cv2.minMaxLoc(pixels)
        if new and brightest - darkest > flat_range:
            self._sighted_at_s, self.fault = at_s, ""
            return Frame(at_s, pixels)
        blind_s = at_s - self._sighted_at_s
        if blind_s > _LONGEST_SHUTTER_S:
            self.fault = "the picture is blank; take off the lens cap" if new else "the picture is frozen"
            return None
        return Frame(at_s, pixels, usable=False) if new or blind_s > _REPEAT_S else None


class P2Driver(Driver):
    """The P2 Pro and TC001 send a picture for the eye above the same scene in 1/64 kelvin."""

    name = "P2 Pro or TC001"

    def step(self, at_s: float, buffer: Buffer, read_at_s: float | None = None) -> Frame | None:
        if (words := as_words(buffer, 2 * HEIGHT_PX)) is None:
            return None
        pixels = words[HEIGHT_PX:]
        return self._judge(at_s, pixels, new=self._is_new(at_s, pixels), flat_range=32)

    def apparent_c(self, pixels: Pixels) -> Floats:
        return pixels.astype(np.float64) / 64 - KELVIN


class GreyDriver(Driver):
    """Any other camera, as the BGR picture that OpenCV makes of it."""

    name = "grey UVC camera"

    def step(self, at_s: float, buffer: Buffer, read_at_s: float | None = None) -> Frame | None:
        pixels = np.asarray(cv2.cvtColor(buffer, cv2.COLOR_BGR2GRAY), np.uint8)
        return self._judge(at_s, pixels, new=self._is_new(at_s, pixels), flat_range=4)
