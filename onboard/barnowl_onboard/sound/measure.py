"""The level, pitch and timing of a sound that the network has found, with the rotors' share taken out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from barnowl.records import Floats
from barnowl_onboard.sound.features import BIN_HZ, BLOCK_FRAMES, SILENCE, Powers, background, block_means

LOWEST_BIN = round(100 / BIN_HZ)
# The rescue whistles' 2 to 4.5 kHz, with room for trill and Doppler shift.
WHISTLE_BINS = slice(round(1900 / BIN_HZ), round(4700 / BIN_HZ))
LOUDEST_FRAMES = 16
SHORTEST_BLAST_FRAMES, SHORTEST_GAP_FRAMES = 4, 3
# From a pure note to a hard blow on a pea whistle.
WHISTLE_WIDTHS_BINS = (3, 5, 9, 15, 23, 35)
# The network may be this late to notice a sound, or early to lose it.
SLACK_FRAMES = 6
WANDER_BINS = 5
# However clear a band is, which part of it shows moves its centre by this share of its width.
LEAST_PITCH_SIGMA = 0.015
# In noise, the median of a bin's block means is this share of their mean.
MEDIAN_TO_MEAN = 0.955


@dataclass(frozen=True, slots=True)
class Measurement:
    power: float
    noise_power: float
    frames: tuple[int, int]
    """The first frame of the sound, and the one after its last."""
    pitch_hz: float | None = None
    pitch_sigma_hz: float = 0.0
    blasts: int = 1


def measure_voice(spectra: Powers, first: int, end: int) -> Measurement:
    """Over its loudest half second, counting only the bins that stand clear of the rotors."""
    around = max(first - SLACK_FRAMES, 0), end + SLACK_FRAMES
    noise, spread = _rotors(spectra, *around)
    excess = spectra[slice(*around)] - noise
    span = min(LOUDEST_FRAMES, len(excess))
    totals = np.cumsum(np.pad(excess, ((1, 0), (0, 0))), axis=0)
    means = (totals[span:] - totals[:-span]) / span
    powers = np.where(means > 2 * spread, means, 0)[:, LOWEST_BIN:].sum(axis=1)
    noise_power = float(noise[LOWEST_BIN:].sum())
    return Measurement(max(float(powers.max()), 1e-3 * noise_power), noise_power, (first, end))


def measure_whistle(spectra: Powers, first: int, end: int) -> Measurement:
    """Over the frames in which it sounds, and the band that it fills."""
    heard = np.pad(np.ones(end - first, bool), (min(first, SLACK_FRAMES), SLACK_FRAMES))
    first, end = max(first - SLACK_FRAMES, 0), end + SLACK_FRAMES
    noise, spread = _rotors(spectra, first, end)
    noise_power = float(noise[LOWEST_BIN:].sum())
    noise, powers = noise[WHISTLE_BINS], spectra[first:end, WHISTLE_BINS]
    # The hiss swells and fades as a whole, and a motor's whine may wander into the bins beside its own.
    swell = np.median(powers / noise, axis=1, keepdims=True) / np.log(2)
    excess = powers - noise * np.clip(swell, 0.5, 4)
    spread = maximum_filter1d(spread[WHISTLE_BINS], WANDER_BINS)
    # A clean recording's floor is so low that anything would stand clear of it.
    spread = np.maximum(spread, max(1e-2 * excess.mean(axis=0).max(), SILENCE))
    sounding = heard[: len(excess)]
    for _ in range(2):  # the band tells the frames, which then tell the band more sharply
        spectrum = excess[sounding].mean(axis=0)
        band, clarity = _clearest_band(spectrum / spread)
        envelope = excess[:, band] @ (np.maximum(spectrum[band], SILENCE) / spread[band].astype(float) ** 2)
        sounding = _smooth(envelope, 3) >= min(0.35 * _smooth(envelope, 9).max(), _smooth(envelope, 3).max())
    starts, ends = _blasts(sounding)
    # A blast's first and last frames are only partly filled.
    steady = _smooth(sounding, 5) > 0.9
    spectrum = excess[steady if steady.sum() >= SHORTEST_BLAST_FRAMES else sounding].mean(axis=0)[band]
    centre = float(np.average(np.arange(band.start, band.stop), weights=np.maximum(spectrum, SILENCE)))
    sigmas = max(clarity * (int(sounding.sum()) / BLOCK_FRAMES) ** 0.5, 1)
    return Measurement(
        max(float(spectrum.sum()), 1e-4 * noise_power),
        noise_power,
        (first + int(starts[0]), first + int(ends[-1])),
        pitch_hz=BIN_HZ * (WHISTLE_BINS.start + centre),
        pitch_sigma_hz=BIN_HZ * len(spectrum) * (LEAST_PITCH_SIGMA + 0.7 / sigmas),
        blasts=len(starts),
    )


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


def _clearest_band(clearances: Powers) -> tuple[slice, float]:
    """The bins that together stand clearest of the rotors, with room for their skirts, and by how many spreads."""
    sums = np.array([_smooth(clearances, width) * width**0.5 for width in WHISTLE_WIDTHS_BINS])
    # A trill dwells at its two ends, so a narrow band on one of them may be a little clearer than the whole.
    peak = int(sums.max(axis=0).argmax())
    sums *= np.abs(np.arange(len(clearances)) - peak) <= np.array(WHISTLE_WIDTHS_BINS)[:, None] / 2
    which = int(np.flatnonzero(sums.max(axis=1) >= min(0.65 * sums.max(), sums.max()))[-1])
    centre = int(sums[which].argmax())
    reach = round(0.7 * WHISTLE_WIDTHS_BINS[which]) + 1
    return slice(max(centre - reach, 0), min(centre + reach + 1, len(clearances))), float(sums.max())


def _blasts(sounding: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each starts and ends. A short dip does not end one, and a short flicker is none."""
    edges = np.flatnonzero(np.diff(np.pad(sounding, 1)))
    parted = edges[2::2] - edges[1:-1:2] >= SHORTEST_GAP_FRAMES
    starts, ends = edges[::2][np.r_[True, parted]], edges[1::2][np.r_[parted, True]]
    long = ends - starts >= min(SHORTEST_BLAST_FRAMES, int((ends - starts).max()))
    return starts[long], ends[long]


def _smooth(values: NDArray[np.floating] | NDArray[np.bool_], width: int) -> Floats:
    return np.convolve(np.pad(values, width // 2).astype(float), np.full(width, 1 / width), "valid")
