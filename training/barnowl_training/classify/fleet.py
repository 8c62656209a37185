"""A seeded, synthetic fleet: many classes of ship noise, for want of real ones. It proves the code, not the methods."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.fft import irfft

from barnowl.records import AUDIO_RATE_HZ, Floats

RECORDINGS_PER_CLASS = 7
SECONDS = 6


def write_fleet(folder: Path, classes: int, seed: int = 0) -> None:
    """A folder for each class. A class has its engine's lines, its generator's, and its propeller's beat; a recording
    has its own speed, range and sea, and another ship's lines among them."""
    for number in range(classes):
        rng = np.random.default_rng([seed, number])
        shaft_hz, blades = rng.uniform(1.5, 6), rng.integers(3, 8)
        engine_hz = rng.uniform(25, 90) * rng.choice(np.arange(1, 11), 4, replace=False)
        generator_hz, knee_hz = rng.uniform(100, 950, 3), rng.uniform(200, 1500)
        (folder / f"ship-{number:02d}").mkdir(parents=True)
        for take in range(RECORDINGS_PER_CLASS):
            speed = rng.uniform(0.97, 1.03)
            time_s = np.arange(SECONDS * AUDIO_RATE_HZ) / AUDIO_RATE_HZ
            turn = 2 * np.pi * shaft_hz * speed * time_s
            cavitation = _hiss(rng, knee_hz) * (1 + 0.2 * np.sin(turn) + 0.4 * np.sin(blades * turn))
            lines = _lines(rng, np.r_[engine_hz * speed, generator_hz, rng.uniform(30, 1000, 3)])
            sea = _hiss(rng, rng.uniform(100, 2000)) * rng.uniform(0.5, 2)
            path = folder / f"ship-{number:02d}" / f"{take}.wav"
            soundfile.write(path, 0.03 * (cavitation + lines + sea), AUDIO_RATE_HZ)


def _hiss(rng: np.random.Generator, knee_hz: float) -> Floats:
    """Of RMS 1: level up to the knee, then falling by 6 dB an octave."""
    bins_hz = np.fft.rfftfreq(SECONDS * AUDIO_RATE_HZ, 1 / AUDIO_RATE_HZ)
    hiss = irfft(rng.standard_normal(2 * len(bins_hz)).view(complex) / np.hypot(1, bins_hz / knee_hz))
    return np.asarray(hiss / hiss.std())


def _lines(rng: np.random.Generator, lines_hz: Floats) -> Floats:
    """Each fades by its own amount, as sound does on its several paths through the sea."""
    count = SECONDS * AUDIO_RATE_HZ
    spectrum = np.zeros(count // 2 + 1, complex)
    amplitudes = 0.3 * rng.standard_normal(2 * len(lines_hz)).view(complex)
    spectrum[np.rint(lines_hz * SECONDS).astype(int)] = amplitudes * count / 2
    return np.asarray(irfft(spectrum))
