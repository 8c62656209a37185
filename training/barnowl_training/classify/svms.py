"""The two support vector machines that the helicopter network's paper compares it with."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy.fft import dct
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.features import ROTOR_RATE_HZ, Features
from barnowl_onboard.classify.spectra import Planes, frame_powers, logged, mel_filters
from barnowl_training.classify.examples import Examples

FRAME_S = 0.256
MOST_EXAMPLES = 4000
"""Fitting grows with the square of this."""


def _frame_features(sound: Sound, *, cepstrum: bool) -> Planes:
    """124 Welch bins from 59 Hz, then energy, deviation, skewness and kurtosis; perhaps 25 MFCCs at 1 kHz."""
    slow = soxr.resample(sound, AUDIO_RATE_HZ, ROTOR_RATE_HZ, "LQ")
    spectrum = logged(frame_powers(slow, 256, 128).mean(axis=0)[5:])
    standard = (slow - slow.mean()) / (slow.std() + 1e-12)
    moments = [np.log(np.mean(slow**2) + 1e-12), np.log(slow.std() + 1e-6), np.mean(standard**3), np.mean(standard**4)]
    parts: list[Any] = [spectrum, moments]
    if cepstrum:
        powers = frame_powers(soxr.resample(sound, AUDIO_RATE_HZ, 1000, "LQ"), 256, 256)[0]
        parts.append(dct(logged(mel_filters(26, 256, 1000, 100) @ powers), norm="ortho")[1:])
    return np.concatenate(parts).astype(np.float32)[None, :, None]


def svm_features(*, cepstrum: bool) -> Features:
    return Features(FRAME_S, 0.5, partial(_frame_features, cepstrum=cepstrum))


class Svm:
    def __init__(self, features: Features, labels: Sequence[str], examples: Examples) -> None:
        self.features, self.labels = features, tuple(labels)
        self._machine = make_pipeline(StandardScaler(), SVC(C=3))
        self._machine.fit(examples.planes[:, 0, :, 0].astype(np.float32), examples.classes)

    def logits(self, batch: Planes) -> NDArray[np.float32]:
        margins = self._machine.decision_function(batch[:, 0, :, 0]).astype(np.float32)
        return np.asarray(margins if margins.ndim == 2 else np.stack([-margins, margins], axis=1))
