"""A simulated pass: a recorded sound flown in a straight line past a microphone that stands over the ground."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import irfft, rfft

from barnowl.records import AUDIO_RATE_HZ, Floats, Sound

SOUND_MPS = 340.0
# Air at 15 C and 70 % humidity, to within a factor of two from 100 Hz to 4 kHz.
_ABSORPTION_DB_PER_KM_AT_1_KHZ, _ABSORPTION_POWER = 4.5, 1.2
_KNOTS = 33


@dataclass(frozen=True, slots=True)
class Pass:
    speed_mps: float
    height_m: float
    offset_m: float
    microphone_height_m: float = 1.5
    reflection: float = 0.7

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        return cls(*rng.uniform([20, 60, 0, 0.3, 0.2], [70, 300, 400, 2, 0.9]))

    def range_m(self, sent_s: Floats, *, mirrored: bool = False) -> Floats:
        rise_m = self.height_m + (self.microphone_height_m if mirrored else -self.microphone_height_m)
        return np.hypot(np.hypot(self.offset_m, rise_m), self.speed_mps * sent_s)

    def heard(self, source: Sound, sent_s: float, count: int) -> Sound:
        """`count` samples of what left the aircraft from `sent_s` after its closest approach. The gain at closest
        approach is 1. `source` must be half as long again, since an approach compresses it."""
        knots_s = np.linspace(0, len(source) / AUDIO_RATE_HZ, _KNOTS)
        closest_m, first_m = self.range_m(np.array([0, sent_s]))
        samples = np.arange(len(source), dtype=np.float64)
        sound = np.zeros(count)
        for mirrored, share in [(False, 1.0), (True, self.reflection)]:
            range_m = self.range_m(sent_s + knots_s, mirrored=mirrored)
            arrivals = (knots_s + (range_m - first_m) / SOUND_MPS) * AUDIO_RATE_HZ
            # Reading the source at the instant each sample left it gives both the Doppler shift and the echo's comb.
            sent = np.interp(samples[:count], arrivals, knots_s * AUDIO_RATE_HZ)
            sound += share * np.interp(sent, samples, source)
        khz = np.fft.rfftfreq(count, 1000 / AUDIO_RATE_HZ).astype(np.float32)
        loss_db = np.float32(first_m / 1000 * _ABSORPTION_DB_PER_KM_AT_1_KHZ) * khz**_ABSORPTION_POWER
        gains = np.float32(closest_m / first_m) * 10 ** (-loss_db / 20)
        return np.asarray(irfft(rfft(sound.astype(np.float32)) * gains, count), np.float32)
