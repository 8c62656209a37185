"""The call detector's network and its loss."""

from typing import Any

import keras
from keras import layers, ops

from barnowl_onboard.sound.features import INPUT_SHAPE
from barnowl_training.sound.examples import WHISTLE_ROWS

# (filters, kernel, strides), each as (time, frequency)
FRONT = ((48, (4, 6), (2, 4)), (48, (4, 4), (2, 2)), (48, (3, 3), (1, 1)))
WIDTH = 96
# Against a sound's loudest slot: it must be found, it is marked, it is absent.
LOUD_DB, MARKED_DB, ABSENT_DB = -6, -12, -35


def _convolve(
    values: Any, filters: int, kernel: tuple[int, int], strides: tuple[int, int] = (1, 1), gain: float = 2
) -> Any:
    start = keras.initializers.VarianceScaling(gain)
    return layers.Conv2D(filters, kernel, strides, "same", activation="relu", kernel_initializer=start)(values)


def build_network(label_count: int) -> keras.Model:
    """Outputs: voice and whistle logits for each slot; and, to learn from only, the kind of sound and its row."""
    values = planes = keras.Input(INPUT_SHAPE)
    for filters, kernel, strides in FRONT:
        values = _convolve(values, filters, kernel, strides)
    # A whistle is the same at any pitch, so its branch keeps only the best row from 1.6 kHz up.
    tones = _convolve(layers.Cropping2D(((0, 0), (values.shape[2] - WHISTLE_ROWS, 0)))(values), 32, (7, 1))
    best = layers.MaxPooling2D((1, WHISTLE_ROWS))
    values = _convolve(values, 48, (3, 3), (1, 2))
    _, slots, height, channels = values.shape
    # Constant sizes keep the reshape within XNNPACK.
    values = layers.Dropout(0.1)(ops.reshape(values, (-1, slots, 1, height * channels)))
    values = layers.Add()([_convolve(values, WIDTH, (1, 1)), _convolve(best(tones), WIDTH, (1, 1))])
    for _ in range(3):
        values = layers.Add()([values, _convolve(values, WIDTH, (5, 1), gain=0.3)])
    values = layers.Dropout(0.1)(values)
    logits = _logits(values, 2)
    kinds = layers.Dense(label_count)(layers.GlobalAveragePooling2D()(values))
    rows = _logits(_convolve(tones, 32, (3, 3)), 1)
    logits = layers.Add()([logits, layers.Conv2D(2, 1, kernel_initializer="zeros")(best(rows))])
    return keras.Model(planes, [logits, kinds, rows])


def _logits(values: Any, count: int) -> Any:
    return layers.Conv2D(count, 1, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(-2))(values)


def training_loss(network: keras.Model, planes: Any, levels_db: Any, labels: Any, row_shares: Any) -> Any:
    logits, kinds, rows = (ops.cast(output, "float32") for output in network(planes, training=True))
    marked = ops.cast(levels_db > MARKED_DB, "float32")
    absent = ops.cast(ops.max_pool(levels_db, 3, 1, "same") < ABSENT_DB, "float32")
    present = ops.cast(ops.max(levels_db, axis=1) > LOUD_DB, "float32")
    naming = ops.sparse_categorical_crossentropy(labels, kinds, from_logits=True)
    placing = _row_loss(rows[..., 0], row_shares, marked[..., 1], absent[..., 1])
    return ops.mean(_detection_loss(logits[:, :, 0], marked, absent, present) + 0.15 * naming + 0.6 * placing)


def _row_loss(rows: Any, row_shares: Any, marked: Any, absent: Any) -> Any:
    """Which row holds the whistle in each slot, if any does. Told where to look, it learns faint ones sooner."""
    any_row = ops.softplus(ops.logsumexp(rows, axis=2))
    return ops.mean(2 * marked * (any_row - ops.sum(rows * row_shares[:, None], axis=2)) + absent * any_row, axis=1)


def _detection_loss(logits: Any, marked: Any, absent: Any, present: Any) -> Any:
    """An event needs one slot over the threshold, so a window is judged by its best slot and its worst false one.

    A smaller term on every slot teaches where a sound starts and ends.
    """
    missed = present * ops.softplus(-ops.max(logits - 50 * (1 - marked), axis=1))
    false = ops.softplus(ops.max(logits - 50 * (1 - absent), axis=1))
    slots = ops.mean(2 * marked * ops.softplus(-logits) + absent * ops.softplus(logits), axis=1)
    return ops.sum(missed + 1.5 * false + slots, axis=-1)
