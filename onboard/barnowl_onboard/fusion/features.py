"""What the two networks see: a square of the frame round a detection, and the MFCCs of two seconds of sound."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct

from barnowl.records import AUDIO_RATE_HZ, Detection, Pixels, Sound
from barnowl_onboard.sound import features as spectra

Plane = NDArray[np.float32]
"""A network's input: (rows, columns, 1)."""

CONTEXT = 2.0
"""A crop's side, against the longer side of its box."""
SMALLEST_CROP_PX = 20
"""A speck says little by itself: its surroundings tell it from clutter."""
INPUT_LIMIT = 6.0

FRAMES, COEFFICIENTS, MEL_BANDS = 64, 16, 40
MFCC_SHAPE = (1, FRAMES * COEFFICIENTS, 1)
SOUND_SAMPLES = (FRAMES - 1) * spectra.HOP_SAMPLES + spectra.FRAME_SAMPLES
SOUND_SECONDS = SOUND_SAMPLES / AUDIO_RATE_HZ
LOWEST_HZ, HIGHEST_HZ = 150, 7000
ROTOR_QUANTILE = 0.3


def cut_crop(pixels: Pixels, detection: Detection) -> Pixels:
    """A copy of the square round `detection`, in the frame's own pixels. The frame's edge is continued outwards."""
    side = round(max(CONTEXT * max(detection.width_px, detection.height_px), SMALLEST_CROP_PX))
    left, top = (round(centre - side / 2) for centre in detection.centre_px)
    steps = np.arange(side)
    return pixels.take(top + steps, axis=0, mode="clip").take(left + steps, axis=1, mode="clip")


def image_input(crop: Pixels | Plane, side_px: int) -> Plane:
    """Resized and standardised, so that neither the camera's offset nor its gain matters."""
    method = cv2.INTER_AREA if len(crop) > side_px else cv2.INTER_LINEAR
    plane = np.asarray(cv2.resize(crop.astype(np.float32) - crop.min(), (side_px, side_px), interpolation=method))
    plane = (plane - plane.mean()) / (plane.std() + 1e-6)
    return np.asarray(np.clip(plane, -INPUT_LIMIT, INPUT_LIMIT)[..., None], np.float32)


def sound_input(sound: Sound) -> Plane:
    """`MFCC_SHAPE`, frame after frame, of the spectrum divided by the rotors' own. The gain does not matter.

    A frame takes 16 values, which is the network's stride, so each output sees the coefficients in the same places.
    A longer sound is cut to its middle, and a shorter one is repeated.
    """
    sound = np.resize(sound[max(len(sound) - SOUND_SAMPLES, 0) // 2 :], SOUND_SAMPLES)
    powers = spectra.frame_powers(sound)
    blocks = spectra.block_means(powers)
    rotors = spectra.background(blocks, ROTOR_QUANTILE) + np.float32(
        spectra.DYNAMIC_RANGE * blocks.max() + spectra.SILENCE
    )
    filters, cosines = _transforms()
    cepstra = np.log((1 + (powers / rotors) @ filters) / 2.5) @ cosines
    return np.asarray(np.clip(cepstra, -INPUT_LIMIT, INPUT_LIMIT).reshape(MFCC_SHAPE), np.float32)


@cache
def _transforms() -> tuple[Plane, Plane]:
    """Triangular mel filters of unit area, and the cosine transform, liftered to even out the coefficients."""
    edges_hz = np.geomspace(700 + LOWEST_HZ, 700 + HIGHEST_HZ, MEL_BANDS + 2) - 700
    bins_hz = np.arange(spectra.FRAME_SAMPLES // 2 + 1) * spectra.BIN_HZ
    filters = np.stack([np.interp(bins_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)], axis=1)
    cosines = dct(np.eye(MEL_BANDS), norm="ortho")[:, :COEFFICIENTS] * np.sqrt(1 + np.arange(COEFFICIENTS)) / 4
    return (filters / filters.sum(axis=0)).astype(np.float32), cosines.astype(np.float32)
