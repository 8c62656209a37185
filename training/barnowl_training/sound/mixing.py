"""Mixing a sound into rotor noise at a stated SNR: its loudest 0.5 s against the noise's RMS, both above 100 Hz."""

from functools import cache

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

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


def mix_at_snr(sound: Sound, noise: Sound, snr_db: float, start_s: float = 0.0) -> Sound:
    """`noise` with `sound` added from `start_s` on. Neither is looped: what outlasts the noise is cut off."""
    start = round(start_s * AUDIO_RATE_HZ)
    sound = sound[: len(noise) - start]
    gain = 10 ** (snr_db / 20) * noise_rms(noise) / max(loudest_rms(sound), 1e-12)
    mixed = noise.copy()
    mixed[start : start + len(sound)] += np.float32(gain) * sound
    return mixed


def add_echo(rng: np.random.Generator, sound: Sound) -> Sound:
    """The ground's reflection and a diffuse tail, as from trees or walls."""
    decay_s = rng.uniform(0.1, 0.9)
    time_s = np.arange(round(0.6 * decay_s * AUDIO_RATE_HZ), dtype=np.float32) / AUDIO_RATE_HZ
    response = rng.standard_normal(len(time_s), np.float32) * np.exp(-6.9 * time_s / decay_s)
    response *= 10 ** rng.uniform(-1, 0.2) / np.linalg.norm(response)
    response[0] = 1
    response[rng.integers(10, 160)] += rng.uniform(0, 0.7)
    return np.asarray(fftconvolve(sound, response), np.float32)
