"""The level, pitch and timing of a sound that the network has found, with the rotors' share taken out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_onboard.sound.features import BIN_HZ, BLOCK_FRAMES, SILENCE, Powers, background, block_means

LOWEST_BIN = round(100 / BIN_HZ)
# The rescue whistles' 2 to 4.5 kHz, with room for trill and Doppler shift.
WHISTLE_BINS = slice(round(1700 / BIN_HZ), round(4900 / BIN_HZ))
LOUDEST_FRAMES = 16
SHORTEST_BLAST_FRAMES = 4
# In noise, the median of a bin's block means is this share of their mean.
MEDIAN_TO_MEAN = 0.955


@dataclass(frozen=True, slots=True)
class Measurement:
    power: float
    noise_power: float
    frames: tuple[int, int]
    """The first frame of the sound, and the one after its last."""
    pitch_hz: float | None = None
    blasts: int = 1


def measure_voice(spectra: Powers, first: int, end: int) -> Measurement:
    """Over its loudest half second, counting only the bins that stand clear of the rotors."""
    noise, spread = _rotors(spectra, first, end)
    excess = spectra[first:end] - noise
    span = min(LOUDEST_FRAMES, len(excess))
    totals = np.cumsum(np.pad(excess, ((1, 0), (0, 0))), axis=0)
    means = (totals[span:] - totals[:-span]) / span
    powers = np.where(means > 3 * spread, means, 0)[:, LOWEST_BIN:].sum(axis=1)
    noise_power = float(noise[LOWEST_BIN:].sum())
    return Measurement(max(float(powers.max()), 1e-3 * noise_power), noise_power, (first, end))


def measure_whistle(spectra: Powers, first: int, end: int) -> Measurement:
    """Over the frames in which it sounds, and the bins that it fills."""
    noise, _ = _rotors(spectra, first, end)
    noise_power = float(noise[LOWEST_BIN:].sum())
    noise = noise[WHISTLE_BINS]
    excess = spectra[first:end, WHISTLE_BINS] - noise
    sounding = np.ones(len(excess), bool)
    for _ in range(2):  # the bins tell the frames, which then tell the bins more sharply
        bins = _whistle_bins(excess[sounding], noise)
        envelope = excess[:, bins].sum(axis=1)
        sounding = _smooth(envelope, 3) >= min(0.3 * _smooth(envelope, 7).max(), _smooth(envelope, 3).max())
    edges = np.flatnonzero(np.diff(np.pad(sounding, 1)))
    starts, ends = edges[::2], edges[1::2]
    # A blast's first and last frames are only partly filled.
    steady = _smooth(sounding, 5) > 0.9
    spectrum = excess[steady if steady.sum() >= SHORTEST_BLAST_FRAMES else sounding].mean(axis=0) * bins
    lines = np.maximum(spectrum, SILENCE * bins)
    pitch_hz = BIN_HZ * (WHISTLE_BINS.start + float(np.average(np.arange(len(lines)), weights=lines)))
    long = ends - starts >= min(SHORTEST_BLAST_FRAMES, (ends - starts).max())
    starts, ends = starts[long], ends[long]
    blasts = 1 + int(np.sum(starts[1:] - ends[:-1] >= 2))
    power = max(float(spectrum.sum()), 1e-4 * noise_power)
    return Measurement(power, noise_power, (first + int(starts[0]), first + int(ends[-1])), pitch_hz, blasts)


def _rotors(spectra: Powers, first: int, end: int) -> tuple[Powers, Powers]:
    """Each bin's mean and its spread from block to block, outside the sound."""
    others = np.concatenate([spectra[:first], spectra[end:]])
    if len(others) < BLOCK_FRAMES:  # a clip that is all call
        return np.full((2, spectra.shape[1]), SILENCE, np.float32)[0], np.zeros(spectra.shape[1], np.float32)
    blocks = block_means(others)
    median = background(blocks, 0.5)
    # Earlier calls of the same pitch lift the median sooner than they lift the low quantile.
    mean = np.minimum(median / MEDIAN_TO_MEAN, 2.5 * background(blocks, 0.15)) + np.float32(SILENCE)
    return mean, np.clip(background(blocks, 0.84) - median, mean / 4, 2 * mean)


def _whistle_bins(excess: Powers, noise: Powers) -> NDArray[np.bool_]:
    spectrum = excess.mean(axis=0)
    # A clean recording's floor is so low that anything would stand clear of it.
    clearance = _smooth(spectrum / (noise + 1e-3 * max(spectrum.max(), 0)), 3) * np.sqrt(len(excess))
    peak = int(clearance.argmax())
    near = np.abs(np.arange(len(spectrum)) - peak) < 0.35 * (WHISTLE_BINS.start + peak)
    clear = near & (clearance >= min(max(3.2, 0.02 * clearance[peak]), clearance[peak]))
    return _smooth(clear, 3) > 0


def _smooth(values: NDArray[np.floating] | NDArray[np.bool_], width: int) -> Floats:
    return np.convolve(np.pad(values, width // 2).astype(float), np.full(width, 1 / width), "valid")
