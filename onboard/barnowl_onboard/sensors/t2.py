"""The InfiRay T2 family, V1 and V2. Commands go through the UVC zoom control, and none is acknowledged."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from barnowl.records import Floats, Frame, Pixels, Telemetry
from barnowl.settings.camera import CameraSettings
from barnowl_onboard.sensors.correction import Correction, find_bad_pixels
from barnowl_onboard.sensors.drivers import Buffer, Driver, as_words
from barnowl_onboard.sensors.shutter import ShutterSchedule
from barnowl_onboard.sensors.t2_metadata import (
    HEIGHT_PX,
    MAX_COUNT,
    Counts,
    Generation,
    Metadata,
    focal_plane_c,
    parse_metadata,
    tell_generation,
)

# No other command is ever sent: some write to the camera's flash, and the gain table would corrupt the stream.
CLOSE_SHUTTER, RAW_MODE, LOW_RANGE = 0x8000, 0x8004, 0x8020
STREAM_ROWS = HEIGHT_PX + 4
BLIND_S = 1.4

_START_UP_S, _RAW_MODE_RETRY_S = 0.3, 0.3
# Drivers disagree on when the shutter is closed. This much they have in common.
_CLOSED_FROM_S, _CLOSED_UNTIL_S = 0.5, 0.8
_FEWEST_REFERENCE_FRAMES = 5
_SETTLED_COUNTS = (0.01 * MAX_COUNT, 0.75 * MAX_COUNT)
_MOST_BAD_SHARE = 0.02
# Means of 16 x 16 pixels carry 0.2 counts of noise, and the lens alone shades an open view by 16.
_SAME_VIEW_COUNTS = 2.0
_FLAT_COUNTS = 40
_GENERATIONS: dict[str, Generation] = {"t2_v1": "v1", "t2_v2": "v2"}


@dataclass
class _ShutterEvent:
    sent_at_s: float
    before: Counts
    closed: list[Counts] = field(default_factory=list)


class T2Driver(Driver):
    """`send` writes one value to the zoom control. Frames hold corrected 14-bit counts, about 40 to the kelvin."""

    name = "T2"

    def __init__(self, settings: CameraSettings, send: Callable[[int], object]) -> None:
        super().__init__()
        self._settings, self._send = settings, send
        self.generation: Generation | None = None
        self.metadata: Metadata | None = None
        self._schedule = ShutterSchedule(settings.shutter_interval_s)
        self._correction: Correction | None = None
        self._shown: Counts | None = None
        self.start()

    def start(self) -> None:
        super().start()
        self.generation = None
        self._event: _ShutterEvent | None = None
        self._first_at_s: float | None = None
        self._raw_mode_sent_at_s: float | None = None
        self._send(RAW_MODE)

    def observe(self, sample: Telemetry) -> None:
        self._schedule.observe(sample)

    def apparent_c(self, pixels: Pixels) -> Floats | None:
        return self.metadata.apparent_c(pixels.astype(np.uint16)) if self.metadata else None

    def step(self, at_s: float, buffer: Buffer, read_at_s: float | None = None) -> Frame | None:
        if (stream := as_words(buffer, STREAM_ROWS)) is None:
            return None
        raw, words = stream[:HEIGHT_PX], stream[HEIGHT_PX:].reshape(-1)
        if not self._in_raw_mode(at_s, raw):
            return None
        new = self._is_new(at_s, raw)
        if self.generation is None and not self._identify(at_s, raw, words):
            return None
        if self._event and at_s >= self._event.sent_at_s + BLIND_S:
            self._end_event(self._event, words)
        needs_reference = self.generation == "v2" and self._correction is None
        if not self._event and new and (needs_reference or self._schedule.due(at_s, focal_plane_c(words))):
            self._send(CLOSE_SHUTTER)
            # A slow reader sees old frames, so the shutter's times count from the command and not from the frame.
            self._event = _ShutterEvent(max(at_s, read_at_s or at_s), raw)
        if self._event:
            if new and _CLOSED_FROM_S <= at_s - self._event.sent_at_s <= _CLOSED_UNTIL_S:
                self._event.closed.append(raw)
            self._sighted_at_s = at_s
            return None if self._shown is None else Frame(at_s, self._shown, usable=False)
        if needs_reference:
            return None
        self._shown = self._correction.apply(raw) if self._correction else raw
        return self._judge(at_s, self._shown, new=new, flat_range=_FLAT_COUNTS)

    def _in_raw_mode(self, at_s: float, raw: Counts) -> bool:
        """Some cameras take the command only once they stream, and the first frames are rubbish."""
        if self._first_at_s is None:
            self._first_at_s = at_s
        if at_s < self._first_at_s + _START_UP_S:
            return False
        is_raw = int(raw.max()) <= MAX_COUNT
        if self._raw_mode_sent_at_s is None:
            self._send(LOW_RANGE)
        if self._raw_mode_sent_at_s is None or (not is_raw and at_s >= self._raw_mode_sent_at_s + _RAW_MODE_RETRY_S):
            self._send(RAW_MODE)
            self._raw_mode_sent_at_s = at_s
        if not is_raw:
            self.fault = "the camera does not enter its 16-bit mode"
        return is_raw

    def _identify(self, at_s: float, raw: Counts, words: Counts) -> bool:
        if not _is_settled(raw):
            self.fault = "the sensor is still settling"
            return False
        self.generation = _GENERATIONS.get(self._settings.model) or tell_generation(raw, words)
        self.name, self.metadata = f"T2 {self.generation.upper()}", parse_metadata(words, self.generation)
        # A camera that comes back in flight sees at once with its last reference, if that still fits it.
        if self._correction and (
            self.generation == "v1" or tell_generation(self._correction.apply(raw), words) == "v2"
        ):
            self._correction = None
        self._schedule.restart(at_s, focal_plane_c(words))
        return True

    def _end_event(self, event: _ShutterEvent, words: Counts) -> None:
        assert self.generation
        self._event = None
        had_reference = self.generation == "v1" or self._correction is not None
        refused = self.generation == "v2" and not self._take_reference(event)
        (self._schedule.fired if had_reference and not refused else self._schedule.restart)(
            event.sent_at_s, focal_plane_c(words)
        )
        if not refused:
            self.metadata = parse_metadata(words, self.generation)

    def _take_reference(self, event: _ShutterEvent) -> bool:
        """A reference with the scene in it would print that scene, as a negative, on every later frame."""
        frames = event.closed
        if len(frames) < _FEWEST_REFERENCE_FRAMES:
            self.fault = "too few frames arrive; use a shorter USB cable"
        elif not all(map(_is_settled, frames)):
            self.fault = "the sensor is still settling"
        elif _same_view(event.before, frames[0]) or not _same_view(frames[0], frames[-1]):
            self.fault = "the shutter does not close"
        elif (bad := find_bad_pixels(frames)).mean() > _MOST_BAD_SHARE:
            self.fault = f"{bad.sum()} pixels are bad"
        else:
            self._correction = Correction(frames, bad)
            return True
        return False


def _is_settled(raw: Counts) -> bool:
    return _SETTLED_COUNTS[0] < float(raw.mean()) < _SETTLED_COUNTS[1] and bool(np.ptp(raw))


def _same_view(first: Counts, second: Counts) -> bool:
    """Nothing broad has changed, and nothing small has moved. A lone blinking pixel counts as neither."""
    difference = cv2.medianBlur(first.astype(np.float32) - second, 3)
    difference -= np.median(difference)
    broad = np.std(cv2.resize(difference, (16, 12), interpolation=cv2.INTER_AREA))
    return bool(broad < _SAME_VIEW_COUNTS and np.abs(difference).max() < _FLAT_COUNTS)
