"""The microphone as a sensor: sound at 16 kHz, stamped by counting its samples."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np
import soxr

from barnowl.records import AUDIO_RATE_HZ, AudioBlock
from barnowl.settings.microphone import MicrophoneSettings
from barnowl_onboard.sensors.portaudio import Chunk, PortAudioPort
from barnowl_onboard.sensors.reader import HUNG_AFTER_S, Port

_WINDOW_CHUNKS = 40
# Crystals differ by 0.01 %, and the cheapest microphones by ten times that.
_FASTEST_SLEW = 0.005
_UNREPORTED_LOSS_S = 0.1
_MUTED_AFTER_S = 1.0


class MicrophonePort(Port[Chunk], Protocol):
    @property
    def name(self) -> str: ...

    @property
    def rate_hz(self) -> int: ...


class SampleClock:
    """Sample n was taken at `origin_s` + n / rate. A chunk can arrive late but never early, so the least lateness of
    the last two seconds is the clock's error, and the origin creeps to cancel it. Only lost sound makes it jump."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._count = 0
        self._origins_s: deque[float] = deque(maxlen=_WINDOW_CHUNKS)
        self.origin_s = math.nan

    def advance(self, chunk: Chunk) -> bool:
        """Whether sound was lost before this chunk."""
        first = self._count == 0
        self._count += len(chunk.samples)
        if chunk.follows_overrun:
            self._origins_s.clear()
        self._origins_s.append(chunk.arrived_at_s - self._count / self._rate_hz)
        best_s = min(self._origins_s)
        if first:
            self.origin_s = best_s
        error_s = best_s - self.origin_s
        if chunk.follows_overrun or error_s > _UNREPORTED_LOSS_S:
            self.origin_s += max(error_s, 0.0)
            return True
        limit_s = _FASTEST_SLEW * len(chunk.samples) / self._rate_hz
        self.origin_s += min(max(error_s, -limit_s), limit_s)
        return False


class MicrophoneSensor:
    start_up_s = HUNG_AFTER_S

    def __init__(self, settings: MicrophoneSettings, open_port: Callable[[], MicrophonePort] | None = None) -> None:
        self._open_port = open_port or partial(PortAudioPort, settings)
        self.name = self.fault = ""
        self.rate_hz = self.overruns = 0
        self.alive_at_s = -math.inf

    def open(self) -> MicrophonePort:
        port = self._open_port()
        self.name, self.rate_hz = port.name, port.rate_hz
        self._clock = SampleClock(port.rate_hz)
        self._resampler = soxr.ResampleStream(port.rate_hz, AUDIO_RATE_HZ, 1)
        self._count = 0
        return port

    def convert(self, reading: Chunk) -> AudioBlock | None:
        self.overruns += self._clock.advance(reading)
        samples = self._resampler.resample_chunk(np.ascontiguousarray(reading.samples))
        at_s = self._clock.origin_s + self._count / AUDIO_RATE_HZ
        self._count += len(samples)
        # No live microphone gives one value throughout, and a muted one must not pass for a quiet night.
        if np.ptp(reading.samples):
            self.alive_at_s, self.fault = reading.arrived_at_s, ""
        elif reading.arrived_at_s - self.alive_at_s > _MUTED_AFTER_S:
            self.fault = "it gives pure silence; unmute it in alsamixer"
            return None
        return AudioBlock(at_s, samples) if len(samples) else None
