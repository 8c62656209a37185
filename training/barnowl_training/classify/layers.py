"""Two standard layers in forms that a CPU trains about half as fast again. The tests hold them equal to Keras's."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops


class FusedBatchNorm(layers.BatchNormalization):  # type: ignore[misc]
    def call(self, inputs: Any, training: bool = False) -> Any:
        if not training:
            return super().call(inputs, training=False)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma.value, self.beta.value, epsilon=self.epsilon
        )
        for moving, value in [(self.moving_mean, mean), (self.moving_variance, variance)]:
            moving.assign(self.momentum * moving + (1 - self.momentum) * value)
        return outputs


class UnrolledLstm(keras.Layer):  # type: ignore[misc]
    """Every step's output. The inputs of all steps are projected in one product, and each operator has an int8 form."""

    def __init__(self, units: int) -> None:
        super().__init__()
        self._units = units

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((shape[-1], 4 * self._units), "glorot_uniform")
        self.recurrent_kernel = self.add_weight((self._units, 4 * self._units), "glorot_uniform")
        forget_bias = keras.initializers.Constant([0.0] * self._units + [1.0] * self._units + [0.0] * 2 * self._units)
        self.bias = self.add_weight((4 * self._units,), forget_bias)

    def call(self, sequence: Any) -> Any:
        recurrent_kernel = ops.convert_to_tensor(self.recurrent_kernel)
        projected = ops.matmul(ops.reshape(sequence, (-1, sequence.shape[2])), self.kernel) + self.bias
        outputs: list[Any] = []
        cell = None
        for step in ops.unstack(ops.reshape(projected, (-1, sequence.shape[1], 4 * self._units)), axis=1):
            gates = step + ops.matmul(outputs[-1], recurrent_kernel) if outputs else step
            admit, keep, fresh, emit = ops.split(gates, 4, axis=1)
            added = ops.sigmoid(admit) * ops.tanh(fresh)
            cell = added if cell is None else ops.sigmoid(keep) * cell + added
            outputs.append(ops.sigmoid(emit) * ops.tanh(cell))
        return ops.stack(outputs, axis=1)

    def compute_output_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:2], self._units)


def normalised(planes: Any) -> Any:
    return FusedBatchNorm(momentum=0.9)(planes)


def convolved(planes: Any, channels: int, kernel: int | tuple[int, int], *, relu: bool = True, stride: int = 1) -> Any:
    """Convolution with same padding, batch normalisation and ReLU."""
    planes = normalised(layers.Conv2D(channels, kernel, stride, "same", use_bias=False)(planes))
    return layers.ReLU()(planes) if relu else planes


def pooled(planes: Any, size: int | tuple[int, int] = 2) -> Any:
    return layers.MaxPool2D(size, padding="same")(planes)


def dense_stack(values: Any, *widths: int) -> Any:
    values = layers.Flatten()(values)
    for width in widths:
        values = layers.Dense(width, "relu", kernel_initializer="he_uniform")(values)
    return values
