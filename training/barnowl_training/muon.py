"""The training step. Muon replaces each kernel's gradient with the nearest orthogonal matrix. Networks need fewer
steps, and a plain stack of convolutions needs no batch normalisation, which on a CPU nearly doubles a step's cost."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from barnowl.errors import InputError
from barnowl_training.precision import fastest_number_type

_MOMENTUM = 0.92
_WEIGHT_DECAY = 0.05
_AVERAGE_OVER_STEPS = 200


def read_checkpoint(path: Path) -> tuple[int, list[NDArray[Any]]]:
    """The step and the state that `Optimiser.save` wrote, or step 0 and no state."""
    if not path.exists():
        return 0, []
    with np.load(path) as saved:
        step, *state = saved.values()
    return int(step), state


class Optimiser:
    """Muon for the hidden kernels, Adam for the rest, and a running average of the weights."""

    def __init__(self, weights: Sequence[Any], loss: Callable[..., Any], remembered: Sequence[Any] = ()) -> None:
        """`loss` runs the network on the arrays of a batch, and gives one number. The `remembered` variables are not
        learned, but belong in a checkpoint."""
        self._loss = loss
        self._weights = [weight if isinstance(weight, tf.Variable) else weight.value for weight in weights]
        self._momenta = [tf.Variable(tf.zeros_like(weight)) for weight in self._weights]
        self._squares = [tf.Variable(tf.zeros_like(weight)) for weight in self._weights]
        self._averages = [tf.Variable(weight) for weight in self._weights]
        self._state = [*self._weights, *self._momenta, *self._squares, *self._averages, *remembered]
        self._step = tf.function(self._descend, autograph=False)

    def step(self, batch: tuple[NDArray[Any], ...], rate: float) -> float:
        """Returns the loss."""
        return float(self._step(batch, np.asarray(rate, np.float32)))

    def averaged_weights(self) -> list[NDArray[Any]]:
        return [average.numpy() for average in self._averages]

    def state(self) -> list[NDArray[Any]]:
        return [variable.numpy() for variable in self._state]

    def restore(self, state: list[NDArray[Any]]) -> None:
        for variable, value in zip(self._state, state, strict=True):
            variable.assign(value)

    def resume(self, state: list[NDArray[Any]], checkpoint: Path) -> None:
        """From what `read_checkpoint` gave, if it gave anything."""
        if not state:
            return
        if [part.shape for part in state] != [tuple(variable.shape) for variable in self._state]:
            raise InputError(
                f"{checkpoint}: this is another network's, or from a run on other data; "
                "delete it, or choose another --out"
            )
        self.restore(state)

    def save(self, checkpoint: Path, step: int) -> None:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        partial = checkpoint.with_suffix(".partial.npz")
        np.savez(partial, step, *self.state())
        partial.replace(checkpoint)

    def _descend(self, batch: Any, rate: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = self._loss(*batch)
        gradients, _ = tf.clip_by_global_norm(tape.gradient(loss, self._weights), 5.0)
        slots = zip(self._weights, gradients, self._momenta, self._squares, self._averages, strict=True)
        for weight, gradient, momentum, square, average in slots:
            momentum.assign(_MOMENTUM * momentum + (1 - _MOMENTUM) * gradient)
            if len(weight.shape) == 4 and min(weight.shape[2:]) >= 16:
                change = _orthogonal(_MOMENTUM * momentum + (1 - _MOMENTUM) * gradient) + _WEIGHT_DECAY * weight
            else:
                square.assign(0.99 * square + 0.01 * tf.square(gradient))
                change = momentum / (tf.sqrt(square) + 1e-8)
            weight.assign_sub(rate * change)
            average.assign_add((weight - average) / _AVERAGE_OVER_STEPS)
        return loss


def _orthogonal(kernel: Any) -> Any:
    """Five Newton-Schulz steps (Jordan's coefficients), scaled to the size of an Adam step."""
    matrix = tf.reshape(kernel, (-1, kernel.shape[-1]))
    tall = matrix.shape[0] > matrix.shape[1]
    matrix = tf.transpose(matrix) if tall else matrix
    matrix = tf.cast(matrix / (tf.norm(matrix) + 1e-12), fastest_number_type())
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_b=True)
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    matrix = 0.2 * matrix.shape[1] ** 0.5 * tf.cast(matrix, kernel.dtype)
    return tf.reshape(tf.transpose(matrix) if tall else matrix, kernel.shape)
