"""How loud a sound is, counting only what lies above 100 Hz: below that, wind and vibration rule."""

from functools import cache

import numpy as np
from scipy.signal import butter, sosfilt

from barnowl.records import AUDIO_RATE_HZ, Floats, Sound

LOUDEST_SAMPLES = AUDIO_RATE_HZ // 2


@cache
def _high_pass() -> Floats:
    return np.asarray(butter(4, 100, "highpass", fs=AUDIO_RATE_HZ, output="sos"))


def above_100_hz(sound: Sound) -> Sound:
    # The tiny offset keeps the filter out of denormal numbers, which are slow, during digital silence.
    return np.asarray(sosfilt(_high_pass(), sound + np.float32(1e-12)), np.float32)


def noise_rms(noise: Sound) -> float:
    return float(np.sqrt(np.mean(np.square(above_100_hz(noise)))))


def loudest_rms(sound: Sound) -> float:
    """Over the loudest 0.5 s, or over the whole of a shorter sound."""
    energy = np.r_[0, np.cumsum(np.square(above_100_hz(sound)), dtype=np.float64)]
    span = min(LOUDEST_SAMPLES, len(sound))
    return float(np.sqrt(np.max(energy[span:] - energy[:-span]) / span))
