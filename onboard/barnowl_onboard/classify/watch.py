"""Deciding, twice a second, whether a helicopter or a drone can be heard. Time is counted in samples."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logsumexp

from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.classifier import DRONE, HELICOPTER, Classifier

# On textures IRBNet tells the four classes apart better, but it is surer of the engines that it mistakes.
WATCH_MODELS = ("irbnet-combs", "cnn-lstm")
STEP_S = 0.5
STEADY_OVER_S = 5.0
HOLD_S = 10.0
# Both lie just above anything that the shipped models make of the validation negatives.
HELICOPTER_SCORE = 0.73
DRONE_SCORE = 0.992
# One bang must not outvote, or hide, the other seconds.
_MOST_LOG_ODDS = 8.0
_STEP_SAMPLES = round(STEP_S * AUDIO_RATE_HZ)

Heard = Literal["helicopter", "drone", "background"]


@dataclass(frozen=True, slots=True)
class Decision:
    at_s: float
    heard: Heard
    score: float
    """Of what is heard; its highest, while a warning is held."""
    helicopter_score: float
    drone_score: float
    helicopter_score_by_model: tuple[float, ...]


class _Ear:
    """One model's log-odds of a helicopter and of a drone, over its windows within the last `STEADY_OVER_S`."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        windows = round((STEADY_OVER_S - classifier.features.window_s) / STEP_S) + 1
        self._recent: deque[dict[str, float]] = deque(maxlen=windows)

    def hear(self, latest: Sound) -> None:
        features, labels = self.classifier.features, self.classifier.labels
        window = latest[-features.window_samples :]
        if len(window) < features.window_samples:
            return
        odds = dict.fromkeys({HELICOPTER, DRONE} & {*labels}, -_MOST_LOG_ODDS)
        if np.ptp(window):
            logits = self.classifier.logits(features.compute(window)[None])[0]
            for label in odds:
                index = labels.index(label)
                odds[label] = logits[index] - logsumexp(np.delete(logits, index))
        self._recent.append(odds)

    def log_odds(self, label: str) -> float:
        return float(np.clip([odds[label] for odds in self._recent], -_MOST_LOG_ODDS, _MOST_LOG_ODDS).mean())


class AirspaceWatch:
    """The models' log-odds are averaged over five seconds and over the models. A warning outlasts its cause by
    `HOLD_S`, so that it does not flicker, and a helicopter outranks a drone."""

    def __init__(self, classifiers: Sequence[Classifier], helicopter_score: float = HELICOPTER_SCORE) -> None:
        for classifier in classifiers:
            if HELICOPTER not in classifier.labels:
                known = ", ".join(classifier.labels)
                raise InputError(
                    f"--model: this {classifier.card.method} knows {known}; give one that knows helicopter"
                )
        self._ears = [_Ear(classifier) for classifier in classifiers]
        self._thresholds: dict[Heard, float] = {"helicopter": helicopter_score, "drone": DRONE_SCORE}
        self._held: dict[Heard, tuple[float, float]] = {}
        self._latest = self._waiting = np.zeros(0, np.float32)
        self._steps = 0

    def feed(self, samples: Sound) -> list[Decision]:
        """The first decision comes after `STEADY_OVER_S` of sound."""
        self._waiting = np.concatenate([self._waiting, samples])
        return list(self._take_steps())

    def _take_steps(self) -> Iterator[Decision]:
        while len(self._waiting) >= _STEP_SAMPLES:
            step, self._waiting = np.split(self._waiting, [_STEP_SAMPLES])
            self._latest = np.concatenate([self._latest, step])[-round(STEADY_OVER_S * AUDIO_RATE_HZ) :]
            self._steps += 1
            for ear in self._ears:
                ear.hear(self._latest)
            if self._steps * STEP_S >= STEADY_OVER_S:
                yield self._decide(self._steps * STEP_S)

    def _decide(self, at_s: float) -> Decision:
        scores = {}
        for label, threshold in self._thresholds.items():
            odds = [ear.log_odds(label) for ear in self._ears if label in ear.classifier.labels]
            scores[label] = float(expit(np.mean(odds))) if odds else 0.0
            until_s, highest = self._held.pop(label, (0.0, 0.0))
            if scores[label] >= threshold:
                until_s, highest = at_s + HOLD_S, max(highest, scores[label])
            if at_s < until_s:
                self._held[label] = until_s, highest
        heard: Heard = next((label for label in self._thresholds if label in self._held), "background")
        score = self._held[heard][1] if heard in self._held else 1 - max(scores.values())
        by_model = tuple(float(expit(ear.log_odds(HELICOPTER))) for ear in self._ears)
        return Decision(at_s, heard, score, scores["helicopter"], scores["drone"], by_model)
