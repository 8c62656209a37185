"""The conditional GAN of the LOFAR method, and the gate that decides whether its samples are used."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from barnowl_training.classify.examples import Examples, Progress
from barnowl_training.classify.layers import convolved, normalised
from barnowl_training.classify.learner import Learner, in_batches
from barnowl_training.classify.recipes import Recipe
from barnowl_training.precision import fastest_precision

NOISE_VALUES = 77
ROUNDS = 2
RATIOS = (1, 4)
"""Generated samples for each real one. All that were generated are tried too."""
_BATCH, _RATE = 16, 5e-4


def _generator(shape: tuple[int, ...], classes: int) -> keras.Model:
    seed = keras.Input((NOISE_VALUES + classes,))
    start = (shape[0] // 8, shape[1] // 8, 64)
    planes = layers.Reshape(start)(layers.Dense(int(np.prod(start)))(layers.Dense(256, "relu")(seed)))
    for channels in (256, 128, 64):
        planes = layers.Conv2DTranspose(channels, 3, 2, "same", use_bias=False)(layers.ReLU()(normalised(planes)))
    return keras.Model(seed, layers.Conv2D(1, 1, activation="tanh", dtype="float32")(layers.ReLU()(normalised(planes))))


def _discriminator(shape: tuple[int, ...], classes: int) -> keras.Model:
    """It takes the picture with a plane for each label, and gives the logit of its sigmoid."""
    planes = labelled = keras.Input((*shape[:2], shape[2] + classes))
    for channels in (64, 128, 256):
        planes = convolved(planes, channels, 3, stride=2)
    return keras.Model(labelled, layers.Dense(1, dtype="float32")(layers.Dense(128, "relu")(layers.Flatten()(planes))))


class Gan:
    def __init__(self, real: Examples, classes: int, seed: int) -> None:
        self._classes, self._rng = classes, np.random.default_rng(seed)
        self._batches = real.batches(self._rng, _BATCH)
        with fastest_precision():
            self._generator = _generator(real.planes.shape[1:], classes)
            self._discriminator = _discriminator(real.planes.shape[1:], classes)
        self._draw = in_batches(self._generator)
        self._players = self._generator, self._discriminator
        self._optimisers = [keras.optimizers.Adam(_RATE, beta_1=0.5) for _ in self._players]
        for network, optimiser in zip(self._players, self._optimisers, strict=True):
            optimiser.build(network.trainable_variables)
        self._step = tf.function(self._descend, autograph=False)

    def train(self, steps: int, progress: Progress) -> None:
        for _ in progress(range(steps), "Training the GAN"):
            planes, classes = next(self._batches)
            self._step(planes, self._seeds(classes))

    def generate(self, per_class: int) -> Examples:
        """The classes take turns, so that the first so many are a fair sample."""
        classes = np.tile(np.arange(self._classes), per_class)
        return Examples(self._draw(self._seeds(classes)), classes)

    def _seeds(self, classes: Any) -> Any:
        noise = self._rng.standard_normal((len(classes), NOISE_VALUES))
        return np.hstack([noise, 3 * np.eye(self._classes)[classes]]).astype(np.float32)

    def _judged(self, planes: Any, seeds: Any) -> Any:
        label_planes = ops.broadcast_to(seeds[:, None, None, NOISE_VALUES:] / 3, (*planes.shape[:3], self._classes))
        return self._discriminator(ops.concatenate([planes, label_planes], axis=-1), training=True)

    def _descend(self, real: Any, seeds: Any) -> None:
        """Both players move on one forward pass."""
        with tf.GradientTape(persistent=True) as tape:
            fooled = self._judged(self._generator(seeds, training=True), seeds)
            losses = [ops.mean(ops.softplus(-fooled)), ops.mean(ops.softplus(fooled))]
            losses[1] += ops.mean(ops.softplus(-self._judged(real, seeds)))
        for network, optimiser, loss in zip(self._players, self._optimisers, losses, strict=True):
            optimiser.apply(tape.gradient(loss, network.trainable_variables))


@dataclass(frozen=True, slots=True)
class Gate:
    examples: Examples
    """The real ones, with the generated ones that passed."""
    mixes: dict[str, Examples]
    """By the ratio of real to generated, as last tried."""
    val_accuracy: dict[str, float]
    """LeNet-5's, likewise."""
    chosen: str


def gated_examples(recipe: Recipe, labels: Sequence[str], real: Examples, val: Examples, progress: Progress) -> Gate:
    """Generated samples are kept, at their best ratio, only if they raise LeNet-5's accuracy on real validation
    samples. If they do not, the GAN trains as long again before it is given up."""
    judge = Learner(replace(recipe, network="LeNet-5"), labels, progress)
    judge.fit(real)
    mixes, accuracy, chosen = {"1:0": real}, {"1:0": judge.accuracy(val)}, "1:0"
    gan = Gan(real, len(labels), recipe.seed)
    for _ in range(ROUNDS):
        gan.train(recipe.steps // ROUNDS, progress)
        generated = gan.generate(recipe.generated_per_class)
        most = len(generated.classes)
        for count in sorted({most, *(min(ratio * len(real.classes), most) for ratio in RATIOS)}):
            ratio = f"1:{count / len(real.classes):.3g}"
            mixes[ratio] = Examples(
                np.concatenate([real.planes, generated.planes[:count]]),
                np.concatenate([real.classes, generated.classes[:count]]),
            )
            judge.fit(mixes[ratio])
            accuracy[ratio] = judge.accuracy(val)
        if (chosen := max(accuracy, key=accuracy.__getitem__)) != "1:0":
            break
    return Gate(mixes[chosen], mixes, accuracy, chosen)
