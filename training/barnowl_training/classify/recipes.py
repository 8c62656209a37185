"""Each method as a row of choices. A comparison is a recipe with one choice replaced."""

from dataclasses import dataclass, replace
from typing import Literal

from barnowl.errors import InputError
from barnowl_onboard.classify.classifier import Method
from barnowl_onboard.classify.features import FEATURES
from barnowl_training.classify import recordings


@dataclass(frozen=True, slots=True)
class Recipe:
    task: recordings.Task
    features: str
    network: str
    optimiser: Literal["muon", "sgd", "nesterov", "adam"]
    """`nesterov` brings its paper's schedule and early stop. With the others the rate decays exponentially."""
    rate: float
    batch: int
    steps: int
    scenes: Literal["mixed", "passes"] | None = None
    pretrain: bool = False
    generated_per_class: int = 0
    seed: int = 0


RECIPES: dict[Method, Recipe] = {
    "irbnet": Recipe(recordings.aircraft, "log-mel+difference+texture", "IRBNet", "muon", 6e-3, 32, 1600, "mixed"),
    "cnn-lstm": Recipe(
        recordings.helicopter_or_not, "rotor-spectra", "CNN-1D + LSTM", "nesterov", 0.01, 64, 600, "passes"
    ),
    "sae": Recipe(recordings.vessels, "fine-mel", "SAE", "adam", 1e-3, 32, 1000, pretrain=True),
    "lofar": Recipe(recordings.vessels, "lofar", "modified LeNet", "adam", 3e-3, 32, 1000, generated_per_class=3000),
}


def with_features(recipe: Recipe, name: str | None) -> Recipe:
    """The recipe on other features of the same family, which its network's shape suits."""
    window_s = FEATURES[recipe.features].window_s
    family = [other for other, features in FEATURES.items() if features.window_s == window_s]
    if name is not None and name not in family:
        raise InputError(f"--features {name}: {recipe.network} takes {', '.join(family)}; give one of those")
    return replace(recipe, features=name or recipe.features)
