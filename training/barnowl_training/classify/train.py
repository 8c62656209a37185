"""The one path from recordings to a quantised model with its card."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from barnowl_onboard.classify.classifier import ClassifierCard, Method, logits_of
from barnowl_onboard.classify.features import FEATURES, Features
from barnowl_onboard.inference import Network
from barnowl_training.classify.examples import Examples, Progress, plain_examples, scene_examples, silently
from barnowl_training.classify.learner import Learner
from barnowl_training.classify.networks import build_network
from barnowl_training.classify.recipes import Recipe
from barnowl_training.classify.recordings import Recording, in_split, labels_of
from barnowl_training.classify.scenes import Scenes
from barnowl_training.quantise import export_tflite

MOST_QUANTISING_COST = 0.01
# Mixing a scene costs as much as learning from it.
_USES_OF_A_SCENE = 4
_MOST_SCENES = 200_000
_MOST_VAL_SCENES = 600
_CALIBRATION_EXAMPLES = 100


def training_examples(
    recipe: Recipe,
    recordings: Sequence[Recording],
    labels: Sequence[str],
    progress: Progress = silently,
    *,
    most: int = _MOST_SCENES,
    features: Features | None = None,
    synthetic: bool = True,
) -> Examples:
    features = features or FEATURES[recipe.features]
    if not recipe.scenes:
        return plain_examples(recordings, labels, features)
    rng = np.random.default_rng(recipe.seed)
    scenes = Scenes(recordings, features.window_samples, rng, passes=recipe.scenes == "passes", synthetic=synthetic)
    total = min(max(recipe.steps * recipe.batch // _USES_OF_A_SCENE, recipe.batch), most)
    return scene_examples(scenes, labels, features, total, progress)


def train_classifier(
    method: Method, recipe: Recipe, recordings: Sequence[Recording], out: Path, progress: Progress = silently
) -> tuple[ClassifierCard, int]:
    """Writes `out` and its card. Also returns how many generated samples passed the gate."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as folder:  # first, so that a folder that cannot be written fails at once
        labels, train = labels_of(recordings), in_split(recordings, "train")
        real = examples = training_examples(recipe, train, labels, progress)
        val = training_examples(recipe, in_split(recordings, "val"), labels, most=_MOST_VAL_SCENES, synthetic=False)
        if recipe.generated_per_class:
            from barnowl_training.classify.gan import gated_examples

            examples = gated_examples(recipe, labels, real, val, progress).examples
        learner = Learner(recipe, labels, progress)
        learner.fit(examples, val)
        draft = Path(folder, out.name)
        accuracy = export(learner, real, val, draft)
        card = ClassifierCard(
            method=method,
            features=recipe.features,
            labels=tuple(labels),
            precision="int8" if keeps_int8(accuracy) else "float32",
            val_accuracy=accuracy,
            steps=recipe.steps,
            seed=recipe.seed,
            sources=tuple(sorted({recording.clip.source for recording in train} - {""})),
        )
        card.save_beside(out)
        draft.replace(out)
    return card, len(examples.classes) - len(real.classes)


def keeps_int8(accuracy: dict[str, float]) -> bool:
    return round(accuracy["float32"] - accuracy["int8"], 6) <= MOST_QUANTISING_COST


def export(learner: Learner, examples: Examples, val: Examples, path: Path) -> dict[str, float]:
    """In int8, unless that costs more than a point on `val`. Returns the accuracy of both precisions."""
    network = build_network(learner.recipe.network, learner.features.shape, len(learner.labels), batch=1)
    network.set_weights(learner.network.get_weights())
    calibration, _ = next(examples.batches(np.random.default_rng(0), _CALIBRATION_EXAMPLES))
    export_tflite(network, path, calibration)
    guesses = logits_of(Network(path), val.planes.astype(np.float32)).argmax(axis=1)
    accuracy = {"float32": round(learner.accuracy(val), 4), "int8": round(float(np.mean(guesses == val.classes)), 4)}
    if not keeps_int8(accuracy):
        export_tflite(network, path, None)
    return accuracy
