"""Fitting a recipe's network to examples. It can be done again from the same start, as for each fold, at no new cost
in tracing."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from barnowl_onboard.classify.features import FEATURES
from barnowl_onboard.classify.spectra import Planes
from barnowl_training.classify.examples import Examples, Progress, silently
from barnowl_training.classify.networks import build_network
from barnowl_training.classify.recipes import Recipe
from barnowl_training.muon import Optimiser
from barnowl_training.precision import fastest_precision

EPOCHS, LEVEL_EPOCHS, PATIENCE_EPOCHS = 25, 10, 3
_WARM_UP_STEPS = 15
_FINAL_RATE_SHARE = 0.04
_PREDICTION_BATCH = 128


class Descent:
    """A Keras optimiser behind the calls of `muon.Optimiser`."""

    def __init__(self, optimiser: Any, weights: Sequence[Any], loss: Callable[..., Any]) -> None:
        optimiser.build(weights)
        self._optimiser = optimiser

        def descend(batch: Any, rate: Any) -> Any:
            with tf.GradientTape() as tape:
                value = loss(*batch)
            optimiser.learning_rate = rate
            optimiser.apply(tape.gradient(value, weights), weights)
            return value

        self._step = tf.function(descend, autograph=False)

    def step(self, batch: tuple[NDArray[Any], ...], rate: float) -> float:
        return float(self._step(batch, np.asarray(rate, np.float32)))

    def state(self) -> list[NDArray[Any]]:
        return [variable.numpy() for variable in self._optimiser.variables]

    def restore(self, state: list[NDArray[Any]]) -> None:
        self._optimiser.set_weights(state)


def in_batches(network: keras.Model) -> Callable[[Planes], NDArray[np.float32]]:
    """Like `network.predict`, which takes a tenth of a second to start."""
    signature = [tf.TensorSpec(network.input.shape)]
    run = tf.function(lambda values: network(values, training=False), input_signature=signature, autograph=False)
    return lambda values: np.concatenate(
        [
            np.asarray(run(values[start : start + _PREDICTION_BATCH].astype(np.float32)), np.float32)
            for start in range(0, len(values), _PREDICTION_BATCH)
        ]
    )


def _cross_entropy(classes: Any, logits: Any) -> Any:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits))


class Learner:
    def __init__(self, recipe: Recipe, labels: Sequence[str], progress: Progress = silently) -> None:
        self.recipe, self.labels, self.features = recipe, tuple(labels), FEATURES[recipe.features]
        self._progress = progress
        keras.utils.set_random_seed(recipe.seed)
        with fastest_precision():
            self.network = build_network(recipe.network, self.features.shape, len(labels))
        self.logits = in_batches(self.network)
        self._optimiser = self._new_optimiser()
        self._start = self.network.get_weights(), self._optimiser.state()

    def fit(self, examples: Examples, val: Examples | None = None) -> None:
        """From the starting weights. `val` is for the early stop of a recipe that has one."""
        recipe = self.recipe
        self.network.set_weights(self._start[0])
        self._optimiser.restore(self._start[1])
        rng = np.random.default_rng(recipe.seed)
        if recipe.pretrain:
            self._pretrain(examples, rng)
        batches = examples.batches(rng, recipe.batch)
        best_loss, best_epoch, best_weights = np.inf, 0, None
        for step in self._progress(range(recipe.steps), f"Training {recipe.network}"):
            epoch = step * EPOCHS // recipe.steps + 1
            self._optimiser.step(next(batches), self._rate(step, epoch))
            epoch_ends = (step + 1) * EPOCHS // recipe.steps >= epoch
            if val and recipe.optimiser == "nesterov" and epoch_ends and epoch > LEVEL_EPOCHS:
                loss = float(_cross_entropy(val.classes, self.logits(val.planes)))
                if loss < best_loss:
                    best_loss, best_epoch, best_weights = loss, epoch, self.network.get_weights()
                elif epoch - best_epoch >= PATIENCE_EPOCHS:
                    break
        if best_weights:
            self.network.set_weights(best_weights)

    def accuracy(self, examples: Examples) -> float:
        return float(np.mean(self.logits(examples.planes).argmax(axis=1) == examples.classes))

    def _rate(self, step: int, epoch: int) -> float:
        if self.recipe.optimiser == "nesterov":
            share = 0.9 ** max(epoch - LEVEL_EPOCHS, 0)
        else:
            share = _FINAL_RATE_SHARE ** (step / self.recipe.steps)
        return float(self.recipe.rate * share * min((step + 1) / _WARM_UP_STEPS, 1))

    def _new_optimiser(self) -> Optimiser | Descent:
        def loss(planes: Any, classes: Any) -> Any:
            return _cross_entropy(classes, self.network(planes, training=True))

        name = self.recipe.optimiser
        if name == "muon":
            return Optimiser(self.network.trainable_variables, loss)
        optimiser = (
            keras.optimizers.Adam()
            if name == "adam"
            else keras.optimizers.SGD(momentum=0.9, nesterov=name == "nesterov")
        )
        return Descent(optimiser, self.network.trainable_variables, loss)

    def _pretrain(self, examples: Examples, rng: np.random.Generator) -> None:
        """Each hidden layer in turn learns to rebuild what the one before it gives. No label is read."""
        codes = examples.planes.reshape(len(examples.planes), -1)
        *encoders, _ = (layer for layer in self.network.layers if isinstance(layer, keras.layers.Dense))
        for depth, encoder in enumerate(encoders, 1):
            descent = _autoencoder_descent(encoder, codes.shape[1])
            for _ in self._progress(range(self.recipe.steps // 2), f"Autoencoder {depth} of {len(encoders)}"):
                descent.step((codes[rng.integers(len(codes), size=self.recipe.batch)],), self.recipe.rate)
            codes = np.asarray(encoder(codes), np.float32)


def _autoencoder_descent(encoder: keras.Layer, width: int) -> Descent:
    autoencoder = keras.Sequential([keras.Input((width,)), encoder, keras.layers.Dense(width)])
    return Descent(
        keras.optimizers.Adam(),
        autoencoder.trainable_variables,
        lambda codes: tf.reduce_mean(tf.square(autoencoder(codes) - codes)),
    )
