"""The detector's network, its loss, and its weights on disk.

Plain convolutions are what XNNPACK runs fastest for each multiplication. Upsampling is a depth-to-space, which needs
no shape arithmetic, so one file takes any frame size with every operator in int8.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from barnowl_onboard.thermal.heatmap import GREY_UNIT, HEAT_FLOOR
from barnowl_sim.bodies import Layer
from barnowl_training.quantise import export_tflite

_EMPTY_LOGIT = -4.5
_BOX_LOSS_WEIGHT = 0.55
_EMPTY_LOSS_WEIGHT = 2.0  # real frames hold far more clutter for each person than crops do
_PEOPLE_PER_CROP = 2.5  # a fixed divisor, so that a crowd's crop does not mute the others in its batch


def build_network(*, packed: bool = False) -> keras.Model:
    """From (rows, columns, 1) to a logit and a box for each cell, as `barnowl_onboard.thermal.heatmap` defines them.

    A `packed` network computes the same from `packed_weights`. Its first layer reads each 2 x 2 pixels as four
    channels, since XNNPACK's int8 kernels take as long over one channel as over four or eight.
    """

    def conv(x: Any, width: int, kernel: int = 3, stride: int = 1, **options: Any) -> Any:
        options = {"activation": "relu", "kernel_initializer": "he_normal", "padding": "same"} | options
        return layers.Conv2D(width, kernel, stride, **options)(x)

    def pack(x: Any) -> Any:
        """A space-to-depth, as a convolution: XNNPACK leaves the int8 operator itself to a slow kernel."""
        # The second row and column are read only at the file's default size of one pixel, which must load too.
        return layers.Conv2D(4, 2, 2, use_bias=False)(layers.ZeroPadding2D(((1, 2), (1, 2)))(x))

    def spread(x: Any) -> Any:
        return layers.Lambda(lambda cells: tf.nn.depth_to_space(cells, 2))(x)

    quiet: dict[str, Any] = {"activation": None, "kernel_initializer": keras.initializers.RandomNormal(stddev=0.01)}
    empty = keras.initializers.Constant(_EMPTY_LOGIT)
    grey = keras.Input((None, None, 1))
    first = conv(pack(grey), 16, 2, padding="valid") if packed else conv(grey, 16, 4, 2)
    fine = conv(conv(first, 32, 3, 2), 32)
    middle = conv(conv(conv(fine, 48, 3, 2), 48), 48)
    coarse = conv(conv(conv(middle, 80, 3, 2), 80), 80)
    middle = conv(middle + spread(conv(coarse, 4 * 48, 1, **quiet)), 48)
    fine = conv(fine + spread(conv(middle, 4 * 32, 1, **quiet)), 32)
    return keras.Model(grey, [conv(fine, 1, 1, bias_initializer=empty, **quiet), conv(fine, 4, 1, **quiet)])


def packed_weights(weights: list[Layer]) -> list[Layer]:
    first, *others = weights
    packing = np.eye(4, dtype=np.float32).reshape(2, 2, 1, 4)
    return [packing, first.reshape(2, 2, 2, 2, -1).swapaxes(1, 2).reshape(2, 2, 4, -1), *others]


def detection_loss(outputs: Any, targets: Any) -> Any:
    """Focal loss on the centres, and the boxes' error as a share of their size."""
    logits, boxes = (tf.cast(output, tf.float32) for output in outputs)
    is_centre, is_empty, box_weight, true_boxes = tf.split(targets, [1, 1, 1, 4], axis=-1)
    score = tf.sigmoid(logits)
    missed = is_centre * tf.square(1 - score) * tf.nn.softplus(-logits)
    imagined = _EMPTY_LOSS_WEIGHT * is_empty * tf.square(score) * tf.nn.softplus(logits)
    cells = tf.where(box_weight[..., 0] > 0)
    boxes, true_boxes, box_weight = (tf.gather_nd(values, cells) for values in (boxes, true_boxes, box_weight))
    error = tf.abs(boxes - true_boxes)
    misplaced = box_weight * (2 * error[:, :2] * tf.exp(-true_boxes[:, 2:]) + error[:, 2:])
    total = tf.reduce_sum(missed + imagined) + _BOX_LOSS_WEIGHT * tf.reduce_sum(misplaced)
    return total / (_PEOPLE_PER_CROP * targets.shape[0])


def export_network(weights: list[Layer], path: Path, crops: Iterable[Layer]) -> None:
    """Writes the int8 model, with its ranges taken from `crops`, and the float weights beside it for fine-tuning."""
    network = build_network(packed=True)
    network.set_weights(packed_weights(weights))
    logits, boxes = network.outputs
    flying = keras.Model(network.inputs, [keras.ops.relu(logits - HEAT_FLOOR), boxes])
    calibration = [np.array(crop) for crop in crops]
    # With black and white both present, the int8 input is exactly the grey level less 128.
    calibration[0][0, :2, 0] = -128 / GREY_UNIT, 127 / GREY_UNIT
    export_tflite(flying, path, calibration)
    np.savez_compressed(path.with_suffix(".npz"), *weights)
