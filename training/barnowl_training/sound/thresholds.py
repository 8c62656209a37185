"""Choosing the detector's thresholds: the lowest at which the validation split raises few false events."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from barnowl.datasets.audio import Clip
from barnowl.errors import InputError
from barnowl.records import Floats
from barnowl_onboard.inference import Network
from barnowl_onboard.sound.scorer import SLOT_S, score_slots
from barnowl_sim.sounds import synthesise_rotors
from barnowl_training.sound.trials import Trial, lay_into_flights, read_flights

NEGATIVE_SNR_DB = -10
NEGATIVE_REPEATS = 2
SYNTHETIC_AIRFRAMES = 10
# The shares of other sounds that may pass for a voice, and for a whistle.
ALLOWED_SHARES = (0.06, 0.03)
ROTOR_MARGIN_LOGITS = 0.2


def peak_logits(network: Network, trial: Trial) -> Floats:
    peaks: Floats = score_slots(network, trial.samples)[int(trial.start_s / SLOT_S) : int(trial.end_s / SLOT_S) + 1]
    return np.asarray(peaks.max(axis=0))


class Validation:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self._flights = read_flights(clips)
        self._negatives = [clip.read() for clip in clips if clip.role == "negative"]
        if not self._negatives:
            raise InputError("the data has no validation clips of role negative; add some, to choose the thresholds")

    def choose_thresholds(self, model: Path) -> tuple[float, float]:
        """For a voice and for a whistle."""
        network = Network(model)
        rng = np.random.default_rng(0)
        airframes = [synthesise_rotors(rng, 30, manoeuvres=0.03) for _ in range(SYNTHETIC_AIRFRAMES)]
        rotors = np.max([score_slots(network, noise).max(axis=0) for noise in self._flights + airframes], axis=0)
        trials = lay_into_flights(self._negatives * NEGATIVE_REPEATS, self._flights, NEGATIVE_SNR_DB)
        others = np.array([peak_logits(network, trial) for trial in trials])
        voice, whistle = (
            round(float(max(rotors[label] + ROTOR_MARGIN_LOGITS, np.quantile(others[:, label], 1 - share))), 2)
            for label, share in enumerate(ALLOWED_SHARES)
        )
        return voice, whistle
