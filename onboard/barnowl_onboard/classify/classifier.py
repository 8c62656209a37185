"""A trained sound classifier of any of the four methods."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from barnowl.errors import InputError
from barnowl_onboard.classify.features import FEATURES
from barnowl_onboard.classify.spectra import Planes
from barnowl_onboard.inference import SHIPPED_MODELS, ModelCard, Network, read_card

Method = Literal["irbnet", "cnn-lstm", "sae", "lofar"]
BACKGROUND, DRONE, HELICOPTER = "background", "drone", "helicopter"
VESSEL_METHODS: tuple[Method, ...] = ("sae", "lofar")
SHIPPED_NAMES = ("irbnet", "irbnet-combs", "cnn-lstm")


class ClassifierCard(ModelCard):
    kind: Literal["classifier"] = "classifier"
    format_version: Literal[1] = 1
    method: Method
    features: str
    labels: tuple[str, ...] = Field(min_length=2)
    precision: Literal["int8", "float32"]
    val_accuracy: dict[str, float]
    """Of windows, by precision."""
    steps: int
    seed: int
    sources: tuple[str, ...]
    """Of the training sound, whose terms bind the model."""

    @field_validator("features")
    @classmethod
    def _known_features(cls, name: str) -> str:
        if name not in FEATURES:
            raise ValueError(f"{name!r} is not among {', '.join(FEATURES)}")
        return name


def trained_path(method: str) -> Path:
    """Where training writes by default."""
    return Path("models", f"{method}.tflite")


def find_model(model: str) -> Path:
    """A method's name, or the path of a model file."""
    name = model.strip().casefold().replace("_", "-")
    if name in SHIPPED_NAMES:
        return SHIPPED_MODELS / f"{name}.tflite"
    if name in VESSEL_METHODS:
        if not trained_path(name).is_file():
            raise InputError(
                f"{trained_path(name)}: no such model, and no vessel weights are shipped; "
                f"make it with: barnowl train {name} --data FOLDER"
            )
        return trained_path(name)
    path = Path(model).expanduser()
    if not path.is_file():
        raise InputError(f"--model {model}: give {', '.join(get_args(Method))}, or a .tflite file from barnowl train")
    return path


def logits_of(network: Network, batch: Planes) -> NDArray[np.float32]:
    return np.concatenate([network.run(planes[None])[0] for planes in batch])


class Classifier:
    def __init__(self, path: Path) -> None:
        self.card = read_card(path, ClassifierCard)
        self.labels, self.features = self.card.labels, FEATURES[self.card.features]
        self._network = Network(path)
        shape = self.features.shape
        if self._network.input_shape[1:] != shape or self.logits(np.zeros((1, *shape), np.float32)).size != len(
            self.labels
        ):
            raise InputError(f"{path}: the .json beside it is another model's; keep the two that training wrote")

    def logits(self, batch: Planes) -> NDArray[np.float32]:
        """(window, label). Not probabilities, which int8 would round to 0 and 1."""
        return logits_of(self._network, batch)
