"""A T2 at the capture boundary: scenes in degrees C become the buffers that V4L2 would deliver.

Pattern, noise, shading, drift and shutter times follow published measurements of real units.
"""

import math

import numpy as np
from numpy.typing import NDArray

from barnowl_onboard.sensors import t2_metadata as layout
from barnowl_onboard.sensors.correction import PEDESTAL
from barnowl_onboard.sensors.drivers import Buffer
from barnowl_onboard.sensors.t2 import CLOSE_SHUTTER, RAW_MODE, STREAM_ROWS
from barnowl_onboard.sensors.t2_metadata import HEIGHT_PX, MAX_COUNT, WIDTH_PX, Generation

FRAME_RATE_HZ = 25
Scene = NDArray[np.floating]
"""(192, 256) apparent temperatures in degrees C."""

_SHAPE = (HEIGHT_PX, WIDTH_PX)
_PIXELS = HEIGHT_PX * WIDTH_PX
_CLOSES_S, _STAYS_CLOSED_S = 0.4, 0.6
_CURVE_AND_GAIN = (0.2347, 31.179, -0.00001, 0.0082, 0.745)
_DRIFT_SETTLES_S = 20.0


def metadata_words(generation: Generation, shutter_c: float = 27.25) -> NDArray[np.uint16]:
    words = np.zeros(layout.METADATA_WORDS, np.uint16)
    words[layout.FOCAL_PLANE_WORD], words[layout.SHUTTER_COUNT_WORD] = 8060, PEDESTAL
    sixteenths = round(shutter_c * 16)
    v2_word = sixteenths if sixteenths >= 0 else sixteenths + 4095
    words[layout.SHUTTER_WORD] = round((shutter_c + layout.KELVIN) * 10) if generation == "v1" else v2_word
    words[layout.CURVE_WORD : layout.CURVE_WORD + 10] = np.array(_CURVE_AND_GAIN, "<f4").view("<u2")
    words[layout.FIRMWARE_WORD : layout.FIRMWARE_WORD + 5] = np.frombuffer(b"simulated\0", "<u2")
    return words


class SimulatedT2:
    """`command` takes what a driver writes to the zoom control. For `settling_s` the sensor is saturated."""

    def __init__(
        self, generation: Generation = "v2", seed: int = 0, *, shutter_c: float = 27.25, settling_s: float = 0.0
    ) -> None:
        self.generation, self._settling_s = generation, settling_s
        self._random = random = np.random.default_rng(seed)
        self._words = metadata_words(generation, shutter_c)
        metadata = layout.parse_metadata(self._words, generation)
        assert metadata
        # Counts are a parabola in temperature. They are kept as their distance from the closed shutter's.
        degrees_c = np.array([-20.0, 20.0, 60.0])
        self._parabola = np.polyfit(degrees_c, metadata.counts(degrees_c) - PEDESTAL, 2).astype(np.float32)
        down, right = np.mgrid[-0.75:0.75:192j, -1:1:256j]
        self._shading = (55 * (down**2 + right**2)).astype(np.float32)
        self._noise = random.normal(0, 2.5, 4 * _PIXELS).astype(np.float32)
        self._gain = np.ones(_SHAPE, np.float32)
        self._pattern = (PEDESTAL + random.normal(0, 2.1, _SHAPE)).astype(np.float32)
        self._drift = np.zeros(_SHAPE, np.float32)
        self.stuck_pixels: dict[tuple[int, int], int] = {}
        """By row and column, the count that each one always gives."""
        if generation == "v2":
            self._gain += random.normal(0, 0.002, _SHAPE) + random.normal(0, 0.004, WIDTH_PX)
            self._pattern += 350 + 720 * down + random.normal(0, 235, _SHAPE) + random.normal(0, 80, WIDTH_PX)
            self._drift += 100 + random.normal(0, 3, _SHAPE) + random.normal(0, 5, WIDTH_PX)
            places = zip(
                random.integers(HEIGHT_PX, size=3).tolist(), random.integers(WIDTH_PX, size=3).tolist(), strict=True
            )
            self.stuck_pixels = dict(zip(places, (0, MAX_COUNT, 6300), strict=True))
        self._drifted, self._closed_counts, self._open_counts = math.nan, self._pattern, self._pattern
        self._last = np.zeros(_SHAPE, np.uint16)
        self.power_cycle()

    def power_cycle(self) -> None:
        self._raw_mode = False
        self._started_at_s: float | None = None
        self._now_s = 0.0
        self._closes_at_s = self._opens_at_s = -math.inf

    @property
    def shutter_closed(self) -> bool:
        """At the last capture. The shutter clicks each time that this changes."""
        return self._closes_at_s <= self._now_s < self._opens_at_s

    def command(self, value: int, at_s: float | None = None) -> None:
        """`at_s` is by default that of the last capture. A camera that is not yet streaming ignores commands."""
        if self._started_at_s is None:
            return
        if value == RAW_MODE:
            self._raw_mode = True
        elif value == CLOSE_SHUTTER:
            at_s = self._now_s if at_s is None else at_s
            if at_s >= self._opens_at_s:
                self._closes_at_s = at_s + _CLOSES_S
            self._opens_at_s = at_s + _CLOSES_S + _STAYS_CLOSED_S

    def capture(self, at_s: float, scene_c: Scene) -> Buffer:
        """(196, 256, 2) bytes."""
        self._now_s = at_s
        if self._started_at_s is None:
            self._started_at_s = at_s
        stream = np.empty((STREAM_ROWS, WIDTH_PX), np.uint16)
        stream[HEIGHT_PX:].reshape(-1)[:] = self._words
        image, age_s = stream[:HEIGHT_PX], at_s - self._started_at_s
        if not self._raw_mode:
            image[:] = 0x8080  # Mid-grey, in the YUYV that is meant for the eye.
        elif age_s < self._settling_s:
            image[:] = MAX_COUNT - np.abs(self._fresh_noise())
        elif self.generation == "v1" and self.shutter_closed:
            image[:] = self._last
        else:
            image[:] = self._expose(age_s, scene_c)
            for place, count in self.stuck_pixels.items():
                image[place] = count
        self._last = image
        return stream.view(np.uint8).reshape(STREAM_ROWS, WIDTH_PX, 2)

    def _expose(self, age_s: float, scene_c: Scene) -> NDArray[np.float32]:
        drifted = round(1 - math.exp(-age_s / _DRIFT_SETTLES_S), 2)
        if drifted != self._drifted:
            self._drifted, self._closed_counts = drifted, self._pattern + drifted * self._drift
            self._open_counts = self._closed_counts + (self._parabola[2] + self._shading) * self._gain
        if self.shutter_closed:
            counts = self._closed_counts.copy()
        else:
            scene = scene_c.astype(np.float32, copy=False)
            counts = scene * self._parabola[0]
            counts += self._parabola[1]
            counts *= scene
            counts *= self._gain
            counts += self._open_counts
        counts += self._fresh_noise()
        return counts.clip(np.float32(0), np.float32(MAX_COUNT), out=counts)

    def _fresh_noise(self) -> NDArray[np.float32]:
        """A slice of one long draw: drawing anew would take longer than all the rest of a frame."""
        start = int(self._random.integers(len(self._noise) - _PIXELS))
        return self._noise[start : start + _PIXELS].reshape(_SHAPE)
