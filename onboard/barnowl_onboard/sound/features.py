"""What the call detector's network sees: two seconds of spectrogram, divided by the rotors' own spectrum.

The rotors are estimated twice. The slow estimate spans ten seconds, so that a long scream does not become the
background. The fast one spans the window, and follows the harmonics as they drift and the throttle moves. A third
plane holds each band for a quarter of a second, which lifts a steady note out of the hiss. Two more, the slow
spectrum's restlessness and its shape, tell the network where a drifting harmonic is to be expected.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

from barnowl.records import AUDIO_RATE_HZ, Sound

Spectra = NDArray[np.complex64]
"""(time, frequency). Unlike powers, these add up as the sounds do."""
Powers = NDArray[np.float32]
"""(time, frequency), as mean squares of the samples."""

FRAME_SAMPLES = 1024
HOP_SAMPLES = 512
BIN_HZ = AUDIO_RATE_HZ / FRAME_SAMPLES
WINDOW_FRAMES = 64
SLOT_FRAMES = 4
"""The network scores each slot of this many frames."""
SLOT_SAMPLES = SLOT_FRAMES * HOP_SAMPLES
WINDOW_SLOTS = WINDOW_FRAMES // SLOT_FRAMES
BLOCK_FRAMES = 8
"""The rotors are estimated from the means of blocks of this many frames."""
BLOCK_SAMPLES = BLOCK_FRAMES * HOP_SAMPLES
WINDOW_BLOCKS = WINDOW_FRAMES // BLOCK_FRAMES
HISTORY_BLOCKS = 40
BACKGROUND_QUANTILE = 0.3
# Keeps a recording with no background at all within the range that int8 resolves.
DYNAMIC_RANGE = 1e-5
SILENCE = 1e-14

# (first bin, bins in a band, bands): finest where a voice's harmonics lie between the rotors'. 125 Hz to 7,750 Hz.
_BAND_RUNS = ((8, 1, 96), (104, 2, 64), (232, 3, 24), (304, 24, 8))
BANDS = sum(count for _, _, count in _BAND_RUNS)
BAND_BINS = np.repeat(*np.array(_BAND_RUNS).T[1:]).astype(np.float32)
INPUT_SHAPE = (WINDOW_FRAMES, BANDS, 5)
HELD_FRAMES = 7

_HISS_BANDS = slice(56, 176)
_HANN = np.hanning(FRAME_SAMPLES + 1)[:-1]
# Scaled so that a frame's bins add up to its mean square.
_TAPER = (_HANN * np.sqrt(2 / FRAME_SAMPLES / np.sum(_HANN**2))).astype(np.float32)


def frame_spectra(samples: Sound) -> Spectra:
    """The spectrum of every whole frame."""
    spectra: Spectra = rfft(sliding_window_view(samples, FRAME_SAMPLES)[::HOP_SAMPLES] * _TAPER)
    return spectra


def bin_powers(spectra: Spectra) -> Powers:
    powers: Powers = np.abs(spectra)
    return np.square(powers, out=powers)


def frame_powers(samples: Sound) -> Powers:
    return bin_powers(frame_spectra(samples))


def band_powers(powers: Powers) -> Powers:
    """The mean bin of each band."""
    runs = [
        sum(powers[:, first + offset : first + width * count : width] for offset in range(width)) / np.float32(width)
        for first, width, count in _BAND_RUNS
    ]
    return np.concatenate(runs, axis=1)


def block_means(powers: Powers) -> Powers:
    whole = len(powers) // BLOCK_FRAMES * BLOCK_FRAMES
    means: Powers = powers[:whole].reshape(-1, BLOCK_FRAMES, powers.shape[1]).mean(axis=1)
    return means


def background(blocks: Powers, quantile: float) -> Powers:
    """Each frequency's power at that quantile of the time."""
    spectrum: Powers = np.sort(blocks, axis=0)[int(quantile * len(blocks))]
    return spectrum


def network_input(window: Powers, earlier_blocks: Powers) -> NDArray[np.float32]:
    """`INPUT_SHAPE`, from a window of bands and the block means before it. The recording's gain does not matter."""
    blocks = block_means(window)
    floor = np.float32(DYNAMIC_RANGE * blocks.max() + SILENCE)
    history = np.sort(np.concatenate([earlier_blocks, blocks])[-HISTORY_BLOCKS:], axis=0) + floor
    slow = history[int(BACKGROUND_QUANTILE * len(history))]
    fast = background(blocks, 0.5) + floor
    shape = np.log(slow)
    planes = np.empty(INPUT_SHAPE, np.float32)
    steadied = _steadied(window / slow)
    planes[..., 0] = _compress(steadied)
    planes[..., 1] = _compress(window / fast)
    planes[..., 2] = 2 * _compress(np.asarray(cv2.blur(steadied, (1, HELD_FRAMES)), np.float32).clip(0))
    planes[..., 3] = _restlessness(earlier_blocks[-HISTORY_BLOCKS:] / slow)
    planes[..., 4] = np.clip((shape - shape.mean()) / 6, -1, 2)
    return planes


def _steadied(ratios: Powers) -> Powers:
    """The hiss as a whole swells and fades by about 1 dB from frame to frame: as much as a faint whistle adds."""
    return np.asarray(ratios / np.maximum(np.minimum(ratios[:, _HISS_BANDS], 4).mean(axis=1, keepdims=True), 0.5))


def _restlessness(ratios: Powers) -> Powers:
    """How far each band rose over the background before the window, as it does where a motor's whine wanders."""
    if len(ratios) < 4:
        return np.full(BANDS, -1, np.float32)
    return np.asarray(np.clip(np.log(background(_steadied(ratios), 0.88) + 0.1) - 0.3, -0.5, 2))


def _compress(ratios: Powers) -> Powers:
    """Near zero for noise, near linear for faint sounds, and gentle for loud ones."""
    logs = np.log(1 + ratios)
    return np.asarray(np.minimum(logs, 1.75 + 0.3 * logs) - 0.65, np.float32)
