"""The call detector's network and its loss."""

from typing import Any

import keras
from keras import layers, ops

from barnowl_onboard.sound.features import INPUT_SHAPE

# (filters, kernel, strides), each as (time, frequency)
FRONT = ((16, (4, 4), (2, 2)), (32, (3, 4), (1, 2)), (32, (4, 4), (2, 2)))
WIDTH = 96
# Against a sound's loudest slot: it must be found, it is marked, it is absent.
LOUD_DB, MARKED_DB, ABSENT_DB = -6, -12, -35


def _convolve(
    values: Any, filters: int, kernel: tuple[int, int], strides: tuple[int, int] = (1, 1), gain: float = 2
) -> Any:
    start = keras.initializers.VarianceScaling(gain)
    return layers.Conv2D(filters, kernel, strides, "same", activation="relu", kernel_initializer=start)(values)


def build_network(label_count: int) -> keras.Model:
    """Outputs: voice and whistle logits for each slot; and, to learn from only, which kind of sound it is."""
    values = planes = keras.Input(INPUT_SHAPE)
    for filters, kernel, strides in FRONT:
        values = _convolve(values, filters, kernel, strides)
    # A whistle is the same at any pitch, so its branch keeps only the best row from 1.7 kHz up.
    tones = _convolve(layers.Cropping2D(((0, 0), (12, 0)))(values), 32, (5, 1))
    tones = layers.MaxPooling2D((1, tones.shape[2]))(tones)
    values = _convolve(values, 48, (3, 3), (1, 2))
    values = layers.Dropout(0.1)(layers.Reshape((values.shape[1], 1, -1))(values))
    values = layers.Add()([_convolve(values, WIDTH, (1, 1)), _convolve(tones, WIDTH, (1, 1))])
    for _ in range(3):
        values = layers.Add()([values, _convolve(values, WIDTH, (5, 1), gain=0.3)])
    values = layers.Dropout(0.1)(values)
    logits = layers.Conv2D(2, 1, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(-2))(values)
    kinds = layers.Dense(label_count)(layers.GlobalAveragePooling2D()(values))
    return keras.Model(planes, [logits, kinds])


def training_loss(network: keras.Model, planes: Any, levels_db: Any, labels: Any) -> Any:
    logits, kinds = (ops.cast(output, "float32") for output in network(planes, training=True))
    naming = ops.sparse_categorical_crossentropy(labels, kinds, from_logits=True)
    return ops.mean(detection_loss(levels_db, logits) + 0.15 * naming)


def detection_loss(levels_db: Any, logits: Any) -> Any:
    """An event needs one slot over the threshold, so a window is judged by its best slot and its worst false one.

    A smaller term on every slot teaches where a sound starts and ends.
    """
    logits = logits[:, :, 0]
    marked = ops.cast(levels_db > MARKED_DB, "float32")
    absent = ops.cast(ops.max_pool(levels_db, 3, 1, "same") < ABSENT_DB, "float32")
    present = ops.cast(ops.max(levels_db, axis=1) > LOUD_DB, "float32")
    missed = present * ops.softplus(-ops.max(logits - 50 * (1 - marked), axis=1))
    false = ops.softplus(ops.max(logits - 50 * (1 - absent), axis=1))
    slots = ops.mean(2 * marked * ops.softplus(-logits) + absent * ops.softplus(logits), axis=1)
    return ops.sum(missed + 1.5 * false + slots, axis=-1)
