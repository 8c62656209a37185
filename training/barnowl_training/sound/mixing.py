"""Mixing a sound into rotor noise at a stated SNR: its loudest 0.5 s against the noise's RMS, both above 100 Hz."""

import numpy as np
from scipy.signal import fftconvolve

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_sim.levels import loudest_rms, noise_rms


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
