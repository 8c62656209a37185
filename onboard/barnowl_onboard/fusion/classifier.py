"""Everything after the networks, as plain arrays: DCA's projections, the SVM, and the calibration of confidence."""

import io
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_type_hints
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field
from scipy.special import expit, logit

from barnowl.errors import InputError
from barnowl.files import write_whole
from barnowl.records import Floats
from barnowl_onboard.inference import ModelCard

IMAGE_FILE, SOUND_FILE, ARRAYS_FILE = "image.tflite", "sound.tflite", "fusion.npz"
SURE = 0.999
"""No score counts for more than this, or for less than its complement."""


class FusionCard(ModelCard):
    kind: Literal["fusion"] = "fusion"
    format_version: Literal[1] = 1
    doubtful_below: float = Field(ge=0, le=1)
    """The confidence that nearly all the people seen on `val` reach."""
    detectors: str
    """A digest of the first-stage detectors whose candidates it was fitted to."""
    val_accuracy: dict[str, float] = Field(default_factory=dict)
    """On the paper's task, with the "int8" networks and with the "float" ones that they were made from."""


class Projection(NamedTuple):
    """(n, features) to (n, directions)."""

    weights: Floats
    offset: Floats

    def __call__(self, features: NDArray[Any]) -> Floats:
        return np.asarray(features @ self.weights + self.offset, np.float64)


class Machine(NamedTuple):
    """A support vector machine with a Gaussian kernel. A positive margin says "person"."""

    support_vectors: Floats
    duals: Floats
    bias: Floats
    gamma: Floats

    def margins(self, points: Floats) -> Floats:
        vectors = self.support_vectors
        distances = np.square(points).sum(axis=1)[:, None] - 2 * points @ vectors.T + np.square(vectors).sum(axis=1)
        return np.asarray(np.exp(-self.gamma * distances) @ self.duals + self.bias)


class Head(NamedTuple):
    """DCA, and the SVM on its two results side by side."""

    image: Projection
    sound: Projection
    machine: Machine

    def margins(self, image_features: NDArray[Any], sound_features: NDArray[Any]) -> Floats:
        return self.machine.margins(np.hstack([self.image(image_features), self.sound(sound_features)]))


class Contacts(NamedTuple):
    """What is known of n contacts. A score of 0 means that the detector found nothing."""

    image_features: NDArray[Any]
    heat_scores: Floats
    sound_features: NDArray[Any]
    sound_scores: Floats


class Classifier(NamedTuple):
    """`heat`, `sound` and `fused` are logistic regressions on the terms that the methods below give."""

    paper: Head
    """Fitted to agreeing pairs, as published. It is only scored: it would take a silent person for half a person."""
    flight: Head
    no_image: Floats
    """The mean features of false candidates, which stand in where nothing was seen."""
    no_sound: Floats
    heat: Projection
    sound: Projection
    fused: Projection

    def heat_terms(self, contacts: Contacts) -> Floats:
        return np.column_stack([self.flight.image(contacts.image_features), log_odds(contacts.heat_scores)])

    def sound_terms(self, contacts: Contacts) -> Floats:
        return np.column_stack([self.flight.sound(contacts.sound_features), log_odds(contacts.sound_scores)])

    def fused_terms(self, contacts: Contacts) -> Floats:
        """The SVM's margin levels off near 1, so the chance that either sense is right orders the sure contacts."""
        either = 1 - (1 - self.seen(contacts)) * (1 - self.heard(contacts))
        return np.column_stack(
            [self.flight.margins(contacts.image_features, contacts.sound_features), log_odds(either)]
        )

    def seen(self, contacts: Contacts) -> Floats:
        """The chance that the warm thing is a person."""
        return np.where(contacts.heat_scores > 0, expit(self.heat(self.heat_terms(contacts))[:, 0]), 0)

    def heard(self, contacts: Contacts) -> Floats:
        """The chance that the sound is a person's."""
        return np.where(contacts.sound_scores > 0, expit(self.sound(self.sound_terms(contacts))[:, 0]), 0)

    def confidences(self, contacts: Contacts) -> Floats:
        """The larger of the heat-only and the fused result, so that no sound can lower one."""
        fused = np.where(contacts.sound_scores > 0, expit(self.fused(self.fused_terms(contacts))[:, 0]), 0)
        return np.minimum(np.maximum(self.seen(contacts), fused), SURE)

    def save(self, path: Path) -> None:
        arrays = io.BytesIO()
        np.savez_compressed(arrays, **_flatten(self, "fusion"))
        write_whole(path, arrays.getvalue())


def log_odds(chances: ArrayLike) -> Floats:
    return np.asarray(logit(np.clip(chances, 1 - SURE, SURE)), np.float64)


def load_classifier(path: Path) -> Classifier:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            classifier: Classifier = _assemble(Classifier, "fusion", arrays)
    except (OSError, KeyError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{path}: missing or damaged; run barnowl train fusion to write it again") from error
    return classifier


def _flatten(part: Any, name: str) -> dict[str, Any]:
    if not isinstance(part, tuple):
        return {name: part}
    fields = zip(get_type_hints(type(part)), part, strict=True)
    return {key: array for field, inner in fields for key, array in _flatten(inner, f"{name}.{field}").items()}


def _assemble(kind: Any, name: str, arrays: Any) -> Any:
    if kind == Floats:
        return arrays[name]
    return kind(*(_assemble(inner, f"{name}.{field}", arrays) for field, inner in get_type_hints(kind).items()))
