"""Synthetic rotors, whistles and wind, and one synthetic voice. Each comes at an RMS of 1: the caller sets levels."""

from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from barnowl.records import AUDIO_RATE_HZ, Floats, Sound

SHIPPED_CALL = Path(__file__).with_name("assets") / "help-over-here.ogg"
MOTORS = 4
_TURN_STEPS = 4096
_TOP_HZ = 7000
# Multiples of the shaft rate at which a 12-slot, 14-pole motor whines.
_WHINE_ORDERS = np.array([7, 12, 14, 28, 42])


def unit_rms(samples: ArrayLike) -> Sound:
    sound = np.asarray(samples, np.float32)
    return sound / np.float32(np.sqrt(np.mean(np.square(sound))) + 1e-20)


def wander(rng: np.random.Generator, count: int, period_s: float) -> Floats:
    """`count` samples of a random line of unit spread that turns every `period_s`."""
    step = period_s * AUDIO_RATE_HZ
    knots = int(count / step) + 3
    return np.interp(np.arange(count), (np.arange(knots) - rng.random()) * step, rng.standard_normal(knots))


def equalise(sound: Sound, frequencies_hz: ArrayLike, gains_db: ArrayLike) -> Sound:
    """Filter by a curve that runs straight between the given points."""
    size = next_fast_len(len(sound), real=True)
    gains = 10 ** (np.asarray(gains_db, float) / 20)
    curve = np.interp(rfftfreq(size, 1 / AUDIO_RATE_HZ), np.asarray(frequencies_hz, float), gains)
    filtered: Sound = irfft(rfft(sound, size) * curve.astype(np.float32), size)[: len(sound)]
    return filtered


def shaped_noise(rng: np.random.Generator, count: int, frequencies_hz: ArrayLike, gains_db: ArrayLike) -> Sound:
    return unit_rms(equalise(rng.standard_normal(count, np.float32), frequencies_hz, gains_db))


def synthesise_rotors(
    rng: np.random.Generator, seconds: float, blade_pass_hz: float | None = None, manoeuvres: float = 0.0
) -> Sound:
    """Four two-bladed rotors that differ and drift, and their hiss.

    `manoeuvres` is how far the throttle swings, as a share of the speed: 0.05 is lively flying.
    """
    count = round(seconds * AUDIO_RATE_HZ)
    shaft_hz = (blade_pass_hz or rng.uniform(170, 260)) / 2
    orders = np.arange(1, int(_TOP_HZ / shaft_hz))
    strengths = (orders / 2) ** -rng.uniform(0.7, 1.4) * np.where(orders % 2, rng.uniform(0.03, 0.3), 1)
    strengths[np.isin(orders, _WHINE_ORDERS)] += rng.uniform(0, 0.04)
    throttle = 1 + manoeuvres * wander(rng, count, rng.uniform(0.5, 2))
    jitter = rng.uniform(0.001, 0.004)
    tones = np.zeros(count, np.float32)
    for _ in range(MOTORS):
        spectrum = strengths * np.exp(rng.normal(0, 0.4, len(orders)) + 2j * np.pi * rng.random(len(orders)))
        one_turn = irfft(np.r_[0, spectrum], _TURN_STEPS).astype(np.float32)
        drift = (0.008 + manoeuvres / 2) * wander(rng, count, rng.uniform(0.7, 3)) + jitter * wander(rng, count, 0.05)
        turns = np.cumsum(throttle + drift + rng.normal(0, 0.025)) * (shaft_hz / AUDIO_RATE_HZ * _TURN_STEPS)
        tones += one_turn[turns.astype(np.int64) % _TURN_STEPS]
    hiss_db = np.array([-10, 2, 0, -4, -7, -12, -20]) + rng.normal(0, 2, 7)
    hiss = shaped_noise(rng, count, [0, 200, 600, 1200, 2500, 5000, 8000], hiss_db)
    return unit_rms((unit_rms(tones) + rng.uniform(0.4, 0.9) * hiss) * throttle**2.5)


def synthesise_wind(rng: np.random.Generator, seconds: float) -> Sound:
    """Gusts on a microphone: a rumble that swells and flutters."""
    count = round(seconds * AUDIO_RATE_HZ)
    frequencies_hz = np.geomspace(20, 8000, 12)
    corner_hz = rng.uniform(60, 300)
    rumble = shaped_noise(
        rng, count, frequencies_hz, -rng.uniform(8, 16) * np.log10(1 + (frequencies_hz / corner_hz) ** 2)
    )
    return unit_rms(rumble * np.exp(0.6 * wander(rng, count, 1.2) + 0.3 * wander(rng, count, 0.08)))


def synthesise_whistle(
    rng: np.random.Generator,
    pitch_hz: float = 3000.0,
    blasts: int = 3,
    *,
    pea: bool = False,
    blast_s: float = 0.7,
    gap_s: float = 0.4,
    unsteadiness: float = 0.002,
    chambers: int = 1,
    swoop: float = 0.0,
    roughness: float = 0.0,
) -> Sound:
    """Blasts on a rescue whistle, each at an RMS of 1 and centred on `pitch_hz`.

    A pea makes the note trill. `unsteadiness` is how far the breath moves the pitch, as a share of it. A pealess
    whistle may have two or three `chambers`, tuned a little apart. A soft start makes the note
    `swoop` up by that share of its pitch, and sag again as the breath runs out. A hard blow adds `roughness`: a
    jitter of that share of the pitch, which spreads the note into a band.
    """
    count = round(blast_s * AUDIO_RATE_HZ)
    time_s = np.arange(count) / AUDIO_RATE_HZ
    tunings = 1 + rng.uniform(0.03, 0.16) * (np.arange(chambers) - (chambers - 1) / 2)
    shares = rng.uniform(0.4, 1, chambers)
    trill_hz, trill_depth = rng.uniform(20, 70), rng.uniform(0.008, 0.06) * pea
    overtone, breathiness = 10 ** rng.uniform(-2.2, -0.5), 10 ** rng.uniform(-2.2, -0.9)
    parts = []
    for _ in range(blasts):
        breath = np.minimum(1, np.minimum(time_s / rng.uniform(0.01, 0.08), time_s[::-1] / rng.uniform(0.01, 0.1)))
        trill = np.sin(2 * np.pi * np.cumsum(trill_hz * (1 + 0.2 * wander(rng, count, 0.04))) / AUDIO_RATE_HZ)
        # The note is flat until the breath is up to pressure.
        bend = 8 * (breath - 1) + wander(rng, count, 0.25) + 0.4 * wander(rng, count, 0.01)
        bend *= unsteadiness
        if roughness:
            bend += roughness * wander(rng, count, rng.uniform(0.002, 0.008))
        if swoop:
            sag = rng.random() * np.exp(-time_s[::-1] / rng.uniform(0.04, 0.6))
            bend -= swoop * (rng.uniform(0.3, 1) * np.exp(-time_s / rng.uniform(0.03, 0.2)) + 0.6 * sag)
        bend += trill_depth * trill
        swell = np.exp(min(20 * unsteadiness, 0.3) * wander(rng, count, 0.15)) * (1 + 0.5 * pea * trill)
        pitch = pitch_hz * (1 + bend - np.average(bend, weights=(breath * swell) ** 2))
        phase = np.cumsum(pitch) * (2 * np.pi / AUDIO_RATE_HZ)
        note = breathiness * rng.standard_normal(count, np.float32)
        for tuning, share in zip(tunings, shares, strict=True):
            angle = (phase * tuning).astype(np.float32)
            note += share * (np.sin(angle) + overtone * (2 * pitch_hz * tuning < _TOP_HZ) * np.sin(2 * angle))
        parts += [unit_rms(note * breath * swell), np.zeros(round(gap_s * AUDIO_RATE_HZ), np.float32)]
    return np.concatenate(parts[:-1])


def shipped_call() -> Sound:
    """A synthetic voice that calls "Help! Over here!". Its origin is in assets/README.md."""
    return unit_rms(soundfile.read(SHIPPED_CALL, dtype="float32")[0])
