"""Synthetic helicopters. The public sets hold too few for a network to learn that the rotors are what they share."""

import numpy as np
from scipy.fft import irfft

from barnowl.records import AUDIO_RATE_HZ, Floats, Sound
from barnowl_sim.sounds import shaped_noise, unit_rms

MAIN_BLADE_PASS_HZ = (10.5, 32.0)
TAIL_TO_MAIN = (3.2, 7.2)
_PERIOD_SAMPLES = 2048
_KNOTS_HZ = np.array([10, 40, 100, 250, 600, 1500, 3500, 8000])


def synthesise_roar(rng: np.random.Generator, count: int) -> Sound:
    """A helicopter's broadband noise. Alone it might be wind or a road, and is to be taken for background."""
    levels_db = rng.normal([-6, -3, -1, 0, -5, -16, -28, -38], 4) + rng.normal(0, 2) * np.arange(len(_KNOTS_HZ))
    return shaped_noise(rng, count, _KNOTS_HZ, levels_db)


def synthesise_helicopter(rng: np.random.Generator, count: int) -> Sound:
    """The roar, throbbing at the main rotor's blade rate, with the harmonics of that rotor and of the tail's."""
    time_s = np.arange(count) / AUDIO_RATE_HZ
    heard_s = time_s + rng.laplace(0, 0.0012) * time_s**2  # the governor holds the speed: only Doppler shift moves it
    main_hz = np.exp(rng.uniform(*np.log(MAIN_BLADE_PASS_HZ)))
    tail_hz = main_hz * rng.uniform(*TAIL_TO_MAIN)
    slap = np.exp(rng.uniform(0.5, 8) * np.cos(np.linspace(0, 2 * np.pi, _PERIOD_SAMPLES, endpoint=False)))
    throb = 1 + rng.uniform(0.03, 0.4) * _repeated((slap - slap.mean()) / slap.std(), main_hz * heard_s)
    sound = synthesise_roar(rng, count) * throb
    for blade_pass_hz, level_db in ((main_hz, rng.uniform(-11, 4)), (tail_hz, rng.uniform(-18, 2))):
        swelling = np.interp(time_s, np.linspace(0, time_s[-1], 8), rng.lognormal(level_db / 8.7, 0.3, 8))
        sound = sound + swelling * _repeated(_pulse(rng, blade_pass_hz), blade_pass_hz * heard_s)
    return unit_rms(sound.astype(np.float32))


def _pulse(rng: np.random.Generator, blade_pass_hz: float) -> Floats:
    """One blade's passage, at an RMS of 1. Small microphones lose its first harmonics."""
    harmonics_hz = blade_pass_hz * np.arange(int(1500 / blade_pass_hz))
    sizes = np.exp(-harmonics_hz / (blade_pass_hz * rng.uniform(2, 9))) * rng.lognormal(0, 0.35, len(harmonics_hz))
    sizes *= harmonics_hz**2 / (harmonics_hz**2 + rng.uniform(5, 120) ** 2)
    period = irfft(sizes * np.exp(1j * rng.normal(0, rng.uniform(0.3, 2), len(sizes))), _PERIOD_SAMPLES)
    return np.asarray(period / period.std())


def _repeated(period: Floats, turns: Floats) -> Floats:
    return period.take((turns * _PERIOD_SAMPLES).astype(np.intp) % _PERIOD_SAMPLES)
