"""The four methods' networks, and their rivals in the papers. Each maps planes to its last hidden layer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import keras
from keras import layers

from barnowl_training.classify.layers import UnrolledLstm, convolved, dense_stack, normalised, pooled

Kernels = Sequence[int | tuple[int, int]]

BLOCK_A: Kernels = (1, 3, 3)
BLOCK_B: Kernels = (1, (1, 3), (3, 1), (1, 3), (3, 1))
ENCODER_WIDTHS = (500, 250, 100, 50, 25)


def _residual(planes: Any, skip: Any, channels: int, kernels: Kernels) -> Any:
    for index, kernel in enumerate(kernels, 1):
        planes = convolved(planes, channels, kernel, relu=index < len(kernels))
    return layers.ReLU()(planes + skip)


def _irbnet_head(planes: Any) -> Any:
    return layers.Dropout(0.4)(dense_stack(planes, 64))


def _irbnet(planes: Any, last_block: Kernels = BLOCK_B) -> Any:
    planes = convolved(planes, 32, 3)
    for channels, kernels in [(32, BLOCK_A), (64, BLOCK_A), (128, last_block)]:
        planes = _residual(planes, convolved(planes, channels, 1), channels, kernels)
        planes = pooled(layers.Conv2D(channels // 2, 1)(planes))
    return _irbnet_head(planes)


def _resnet(planes: Any) -> Any:
    planes = convolved(planes, 32, 3)
    for channels in (32, 64, 128):
        skip = planes if planes.shape[-1] == channels else convolved(planes, channels, 1, relu=False)
        planes = pooled(_residual(planes, skip, channels, (3, 3)))
    return _irbnet_head(planes)


def _plain_cnn(planes: Any, kernels: Kernels) -> Any:
    for channels in (32, 64):
        for kernel in kernels:
            planes = layers.Conv2D(channels, kernel, padding="same", activation="relu")(planes)
        planes = pooled(planes)
    return _irbnet_head(planes)


def _two_convolutions(planes: Any, kernel: tuple[int, int], pool: tuple[int, int]) -> Any:
    for channels in (64, 128):
        planes = layers.MaxPool2D(pool)(convolved(planes, channels, kernel))
    return layers.Flatten()(planes)


def _along_frequency(planes: Any) -> Any:
    """The time steps become channels, so that each kernel spans them."""
    return _two_convolutions(layers.Permute((3, 2, 1))(planes), (1, 3), (1, 2))


def _lstm(planes: Any) -> Any:
    steps = layers.Reshape(planes.shape[1:3])(planes)
    return UnrolledLstm(512)(layers.LayerNormalization()(UnrolledLstm(512)(steps)))[:, -1]


def _joined(planes: Any, *branches: Callable[[Any], Any]) -> Any:
    ends = [branch(planes) for branch in branches]
    return layers.Dense(1024, "relu")(layers.Concatenate()(ends) if len(ends) > 1 else ends[0])


def _encoders(planes: Any) -> Any:
    values = layers.Flatten()(planes)
    for width in ENCODER_WIDTHS:
        values = layers.Dense(width, "tanh")(values)
    return values


def _lenet_5(planes: Any) -> Any:
    for channels in (6, 16):
        planes = pooled(layers.Conv2D(channels, 5, padding="same", activation="relu")(planes))
    return dense_stack(planes, 120, 84)


def _modified_lenet(planes: Any) -> Any:
    convolution = partial(layers.Conv2D, activation="leaky_relu", kernel_initializer="he_uniform")
    planes = pooled(convolution(5, 2, strides=(2, 1))(convolution(5, 4)(normalised(planes))))
    for channels in (16, 32, 64, 128):
        planes = pooled(convolution(channels, 3, padding="same")(planes))
    return dense_stack(planes, 256, 120, 84)


NETWORKS: dict[str, Callable[[Any], Any]] = {
    "IRBNet": _irbnet,
    "IRBNet-1": partial(_irbnet, last_block=BLOCK_A),
    "ResNet": _resnet,
    "CNN-1": partial(_plain_cnn, kernels=(5,)),
    "CNN-2": partial(_plain_cnn, kernels=(3, 3)),
    "CNN-1D + LSTM": lambda planes: _joined(planes, _along_frequency, _lstm),
    "CNN-1D": lambda planes: _joined(planes, _along_frequency),
    "CNN-2D": lambda planes: _joined(planes, partial(_two_convolutions, kernel=(3, 3), pool=(2, 2))),
    "LSTM": lambda planes: _joined(planes, _lstm),
    "SAE": _encoders,
    "LeNet-5": _lenet_5,
    "modified LeNet": _modified_lenet,
}


def build_network(name: str, shape: tuple[int, ...], classes: int, batch: int | None = None) -> keras.Model:
    """It gives logits: the softmax is left to the caller."""
    planes = keras.Input(shape, batch_size=batch)
    return keras.Model(planes, layers.Dense(classes, dtype="float32")(NETWORKS[name](planes)))
