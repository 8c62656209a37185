"""The lightweight ResNeXt, cardinality 32, in its 2D form and its 1D form (an input of one row).

It is written on TensorFlow's own operators: on a CPU, Keras trains grouped convolutions hundreds of times slower.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

CARDINALITY = 32
STEM_WIDTH = 64
# Name (as in ResNeXt-50), width and stride. Each block puts out twice its width.
BLOCKS = (("layer1.0", 128, 1), ("layer1.1", 128, 1), ("layer1.2", 128, 1), ("layer2.0", 256, 2), ("layer3.0", 512, 2))
FEATURES = 2 * BLOCKS[-1][1]
PEAK_SHARE = 0.3
NORM_EPSILON = 1e-4
NORM_MOMENTUM = 0.95
# Groups are trained this many channels at a time, as dense kernels under a block-diagonal mask.
CHUNK_CHANNELS = 32


class Convolution(NamedTuple):
    """A convolution and the batch normalisation after it."""

    name: str
    norm_name: str
    inputs: int
    outputs: int
    size: int = 1
    stride: int = 1
    groups: int = 1


class Weights(NamedTuple):
    kernel: Any
    """(rows, columns, inputs of one group, outputs)."""
    scale: Any
    shift: Any
    mean: Any
    variance: Any


STEM = Convolution("conv1", "bn1", 1, STEM_WIDTH, 7, 2)


def bottlenecks() -> Iterator[tuple[list[Convolution], Convolution | None]]:
    """Each block's three convolutions, and the one on its shortcut if it changes the shape."""
    inputs = STEM_WIDTH
    for name, width, stride in BLOCKS:
        path = [
            Convolution(f"{name}.conv1", f"{name}.bn1", inputs, width),
            Convolution(f"{name}.conv2", f"{name}.bn2", width, width, 3, stride, CARDINALITY),
            Convolution(f"{name}.conv3", f"{name}.bn3", width, 2 * width),
        ]
        shortcut = Convolution(f"{name}.downsample.0", f"{name}.downsample.1", inputs, 2 * width, 1, stride)
        yield path, shortcut if inputs != 2 * width else None
        inputs = 2 * width


class ResNeXt:
    def __init__(self, input_shape: tuple[int, int, int], seed: int = 0) -> None:
        self.input_shape = input_shape
        rng = np.random.default_rng(seed)
        layers = [STEM, *(layer for path, shortcut in bottlenecks() for layer in (*path, shortcut) if layer)]
        self.weights = {layer: self._new_weights(layer, rng) for layer in layers}

    def load_imagenet(self, tensors: Mapping[str, NDArray[np.float32]]) -> None:
        """Start from the first layers of ResNeXt-50 32x4d, as timm names and lays them out."""
        for layer, weights in self.weights.items():
            kernel = tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)
            weights.kernel.assign(kernel.sum(axis=2, keepdims=True) if layer == STEM else kernel)
            for variable, part in zip(weights[1:], ("weight", "bias", "running_mean", "running_var"), strict=True):
                variable.assign(tensors[f"{layer.norm_name}.{part}"])

    def training_features(self, inputs: Any) -> Any:
        """Normalised by the batch's own statistics, which are also remembered."""
        return self._pooled(tf.cast(self._forward(inputs, self._convolve_batch), tf.float32))

    def maps(self, inputs: Any) -> Any:
        """The last stage's output, with true grouped convolutions and the normalisation folded into them."""
        return self._forward(inputs, self._convolve_folded)

    def extractor(self) -> keras.Model:
        """The network without its head, for export: one input to `FEATURES` numbers."""
        inputs = keras.Input(self.input_shape, batch_size=1)
        features = keras.layers.Lambda(lambda values: self._pooled(self.maps(values)), (FEATURES,))
        return keras.Model(inputs, features(inputs))

    def _forward(self, values: Any, convolve: Callable[[Convolution, Any], Any]) -> Any:
        values = tf.nn.max_pool2d(tf.nn.relu(convolve(STEM, values)), self._window(3), 2, "SAME")
        for (reduce, grouped, expand), shortcut in bottlenecks():
            change = convolve(expand, tf.nn.relu(convolve(grouped, tf.nn.relu(convolve(reduce, values)))))
            values = tf.nn.relu(change + (convolve(shortcut, values) if shortcut else values))
        return values

    def _pooled(self, maps: Any) -> Any:
        """A cough fills a tenth of the sound, and a mean alone would drown it."""
        means = tf.reduce_mean(maps, (1, 2))
        return means + PEAK_SHARE * tf.reduce_max(maps, (1, 2)) if self.input_shape[0] == 1 else means

    def _window(self, size: int) -> tuple[int, int]:
        return 1 if self.input_shape[0] == 1 else size, size

    def _new_weights(self, layer: Convolution, rng: np.random.Generator) -> Weights:
        shape = (*self._window(layer.size), layer.inputs // layer.groups, layer.outputs)
        kernel = rng.normal(0, np.prod(shape[:3]) ** -0.5, shape)
        ones = np.ones(layer.outputs)
        scale = 0.3 * ones if layer.name.endswith("conv3") else ones  # a block starts near the identity
        return Weights(*(tf.Variable(array.astype(np.float32)) for array in (kernel, scale, 0 * ones, 0 * ones, ones)))

    def _convolve_batch(self, layer: Convolution, values: Any) -> Any:
        weights = self.weights[layer]
        kernel = tf.cast(weights.kernel, values.dtype)
        if layer.groups == 1:
            values = tf.nn.conv2d(values, kernel, layer.stride, "SAME")
        else:
            group_width, chunks = layer.inputs // layer.groups, layer.inputs // CHUNK_CHANNELS
            group_of = np.arange(CHUNK_CHANNELS) // group_width
            mask = tf.cast(np.tile(group_of[:, None] == group_of, chunks), values.dtype)
            dense = tf.concat([kernel] * (CHUNK_CHANNELS // group_width), axis=2) * mask
            parts = zip(tf.split(values, chunks, -1), tf.split(dense, chunks, -1), strict=True)
            values = tf.concat([tf.nn.conv2d(part, block, layer.stride, "SAME") for part, block in parts], -1)
        values, *moments = tf.compat.v1.nn.fused_batch_norm(values, weights.scale, weights.shift, epsilon=NORM_EPSILON)
        for remembered, moment in zip((weights.mean, weights.variance), moments, strict=True):
            remembered.assign_add((1 - NORM_MOMENTUM) * (moment - remembered))
        return values

    def _convolve_folded(self, layer: Convolution, values: Any) -> Any:
        with tf.init_scope():
            kernel, scale, shift, mean, variance = (variable.numpy() for variable in self.weights[layer])
        gain = scale / np.sqrt(variance + NORM_EPSILON)
        return tf.nn.bias_add(tf.nn.conv2d(values, kernel * gain, layer.stride, "SAME"), shift - mean * gain)
