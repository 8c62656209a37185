"""Scoring a classifier on recordings, whether it is a file or still a Keras network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from barnowl.intervals import grouped_interval, wilson_interval
from barnowl_onboard.classify.features import Features
from barnowl_onboard.classify.spectra import Planes
from barnowl_training.classify.examples import Indices, Progress, planes_of, silently
from barnowl_training.classify.recordings import Recording

Row = dict[str, object]


class Model(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def features(self) -> Features: ...

    def logits(self, batch: Planes, /) -> NDArray[np.float32]: ...


@dataclass(frozen=True, slots=True)
class Outcome:
    recording: Recording
    label: str
    """The likeliest over all its windows."""
    windows: int
    windows_right: int


def outcomes_of(model: Model, recordings: Sequence[Recording], progress: Progress = silently) -> list[Outcome]:
    scored = [recording for recording in recordings if not recording.is_own_drone]
    outcomes = []
    for index in progress(range(len(scored)), "Scoring"):
        chances = softmax(model.logits(planes_of(scored[index], model.features)), axis=1)
        right = sum(model.labels[best] == scored[index].label for best in chances.argmax(axis=1))
        outcomes.append(Outcome(scored[index], model.labels[chances.mean(axis=0).argmax()], len(chances), right))
    return outcomes


def figures_of(outcomes: Sequence[Outcome]) -> Row:
    """The 95 % intervals resample whole groups. Balanced accuracy is the mean of the classes' recalls."""
    labels, truth = np.unique([outcome.recording.label for outcome in outcomes], return_inverse=True)
    right = np.array([outcome.label == outcome.recording.label for outcome in outcomes])
    groups = [outcome.recording.clip.group for outcome in outcomes]

    def balanced(chosen: Indices) -> float:
        counts = np.bincount(truth[chosen])
        return float(np.mean(np.bincount(truth[chosen], right[chosen])[counts > 0] / counts[counts > 0]))

    # Resampling a set with no mistake in it would claim certainty.
    flawless = wilson_interval(len({*groups}), len({*groups})) if right.all() else None
    windows = sum(outcome.windows for outcome in outcomes)
    return {
        "recordings": len(outcomes),
        "groups": len({*groups}),
        "right": int(right.sum()),
        "accuracy": float(right.mean()),
        "accuracy_interval": flawless or grouped_interval(lambda chosen: right[chosen].mean(), groups),
        "balanced_accuracy": balanced(np.arange(len(outcomes))),
        "balanced_interval": flawless or grouped_interval(balanced, groups),
        "windows": windows,
        "window_accuracy": sum(outcome.windows_right for outcome in outcomes) / windows,
        "right_by_class": [f"{label} {right[truth == i].sum()}/{np.sum(truth == i)}" for i, label in enumerate(labels)],
    }
