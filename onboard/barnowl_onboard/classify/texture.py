"""What a mel spectrum is too coarse to show of a machine: its lines, their spacing, and how its bands throb.

Each function gives rows of `MEL_BANDS` values that describe the whole window.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy.fft import ifft, irfft, rfft
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.spectra import MEL_BANDS, Planes, frame_powers, logged, mel_filters

_COMB_RATE_HZ = 1024
_COMB_STEPS = 8  # spacings tried within each of the plane's bands
# For each row: the spectrum (of the sound, of its envelope from 100 Hz, from 1,100 Hz), the first harmonic, the last.
_COMBS = ((0, 1, 3), (0, 3, 6), (0, 5, 10), (0, 9, 18), (1, 1, 1), (1, 1, 4), (2, 1, 1), (2, 1, 4))
# A frame's samples, and how many half frames apart two frames are compared. Long frames part a helicopter's lines,
# and short ones follow a drone's, which wander.
_LINE_LAGS = {1024: (2, 6, 14), 2048: (2, 8), 4096: (2, 6), 8192: (2, 5), 16384: (2,)}
_LINE_BINS = 1024
_LOW_CORNER_HZ = 100
_THROB_EDGES_HZ = (0.25, 2.5, 10, 40)


def lines(sound: Sound) -> Planes:
    """How far the ripple along the spectrum stays in place from frame to frame: noise has ripple too, but never the
    same twice. The last row is the spectrum itself. Bands are near logarithmic, to give the low notes more."""
    rows = []
    for frame, lags in _LINE_LAGS.items():
        powers = frame_powers(sound, frame, frame // 2)
        logs = logged(powers[:, :_LINE_BINS])
        ripple = logs - uniform_filter1d(logs, 21, axis=1)
        steady = np.array([(ripple[lag:] * ripple[:-lag]).mean(axis=0) for lag in lags])
        rows.append(np.arcsinh(5 * _band_means(frame)[:, :_LINE_BINS] @ steady.T).T)
    return np.vstack([*rows, logged(_band_means(frame) @ powers.mean(axis=0)) / 3], dtype=np.float32)


@cache
def _band_means(frame: int) -> Planes:
    filters = mel_filters(MEL_BANDS, frame, corner_hz=_LOW_CORNER_HZ).toarray()
    return np.asarray(filters / (filters.sum(axis=1, keepdims=True) + 1e-6), np.float32)


def throbs(logs: Planes, frame_rate_hz: float) -> Planes:
    """From (frames, bands) log powers: how much each band swells at four rates, whether it does so in bursts, and
    whether bands above it swell with it, slowly and quickly."""
    swells = logs - logs.mean(axis=0)
    powers = np.square(np.abs(rfft(swells, axis=0))) / len(swells)
    _, *parts = np.split(powers, [round(edge_hz * len(swells) / frame_rate_hz) for edge_hz in _THROB_EDGES_HZ])
    slow, quick = (values / (values.std(axis=0) + 1e-3) for values in (swells, np.diff(swells, axis=0)))
    rows = [np.log(part.mean(axis=0) + 1e-2) / 2 for part in parts]
    rows.append(np.arcsinh((np.square(slow) * slow).mean(axis=0)))
    rows += [2 * (values * np.roll(values, -up, axis=1)).mean(axis=0) for values in (slow, quick) for up in (4, 12)]
    return np.array(rows, np.float32)


def combs(sound: Sound) -> Planes:
    """How strongly evenly spaced lines stand out, for each spacing from 8 to 128 Hz: a rotor's blade rate."""
    spectrum, per_hz = rfft(sound), len(sound) // AUDIO_RATE_HZ
    count = _COMB_RATE_HZ * per_hz
    envelopes = [np.abs(ifft(spectrum[from_hz * per_hz :][:count])) for from_hz in (100, 1100)]
    signals = np.array([irfft(spectrum, count), *(envelope - envelope.mean() for envelope in envelopes)])
    powers = frame_powers(signals, _COMB_RATE_HZ, _COMB_RATE_HZ // 2, 2 * _COMB_RATE_HZ).mean(axis=1)
    logs = np.array([logged(one) for one in powers])
    strengths = _comb_filters() @ (logs - uniform_filter1d(logs, 41)).ravel()
    return np.asarray(np.arcsinh(strengths.reshape(len(_COMBS), MEL_BANDS, _COMB_STEPS).max(axis=2)) - 0.4, np.float32)


@cache
def _comb_filters() -> Any:
    """From the three spectra, in bins of 0.5 Hz, to each comb's teeth less the gaps between them."""
    spacings_bins, bins = np.geomspace(16, 256, MEL_BANDS * _COMB_STEPS), _COMB_RATE_HZ + 1
    entries = [
        (sign / (last + 1 - first) ** 0.5 / 2, row * len(spacings_bins) + step, source * bins + round(tooth * spacing))
        for row, (source, first, last) in enumerate(_COMBS)
        for step, spacing in enumerate(spacings_bins)
        for harmonic in range(first, min(last, int(_COMB_RATE_HZ / spacing)) + 1)
        for sign, tooth in ((1, harmonic), (-1, harmonic - 0.5))
    ]
    weights, *places = zip(*entries, strict=True)
    return csr_array((weights, places), (len(_COMBS) * len(spacings_bins), 3 * bins), np.float32)
