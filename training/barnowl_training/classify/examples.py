"""Recordings as arrays of features, computed once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from barnowl_onboard.classify.classifier import BACKGROUND
from barnowl_onboard.classify.features import Features
from barnowl_onboard.classify.spectra import Planes
from barnowl_onboard.classify.windows import windows_of
from barnowl_training.classify.recordings import Recording
from barnowl_training.classify.scenes import Scenes

Progress = Callable[[range, str], Iterable[int]]
Indices = NDArray[np.int64]

# The background is many kinds of sound, and a false warning teaches the lookout to ignore the next.
BACKGROUND_SHARES = 2.0


def silently(steps: range, _description: str) -> Iterable[int]:
    return steps


@dataclass(frozen=True, slots=True)
class Examples:
    planes: Planes
    classes: Indices

    def batches(self, rng: np.random.Generator, size: int) -> Iterator[tuple[Planes, Indices]]:
        """Without end, each example as often as any other."""
        order = np.zeros(0, np.int64)
        for _ in count():
            while len(order) < size:
                order = np.concatenate([order, rng.permutation(len(self.classes))])
            chosen, order = np.split(order, [size])
            yield self.planes[chosen].astype(np.float32), self.classes[chosen]


def planes_of(recording: Recording, features: Features) -> Planes:
    windows = windows_of([recording.sound], features.window_samples, features.hop_samples)
    return np.array([features.compute(window) for _, window in windows])


def plain_examples(recordings: Sequence[Recording], labels: Sequence[str], features: Features) -> Examples:
    planes = [planes_of(recording, features) for recording in recordings]
    classes = np.repeat([labels.index(recording.label) for recording in recordings], [len(some) for some in planes])
    return Examples(np.concatenate(planes), classes)


def scene_examples(
    scenes: Scenes, labels: Sequence[str], features: Features, total: int, progress: Progress = silently
) -> Examples:
    shares = [round(BACKGROUND_SHARES) if label == BACKGROUND else 1 for label in labels]
    classes = np.resize(np.repeat(np.arange(len(labels)), shares), total)
    planes = np.empty((total, *features.shape), np.float16)
    for index in progress(range(total), "Mixing scenes"):
        planes[index] = features.compute(scenes.make(labels[classes[index]]))
    return Examples(planes, classes)  # type: ignore[arg-type]
