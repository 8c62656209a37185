"""Training one ResNeXt alone, as a classifier of person against no person, from its last checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from barnowl_onboard.fusion.features import Plane
from barnowl_training.fusion.resnext import FEATURES, ResNeXt
from barnowl_training.precision import fastest_precision

BATCH = 32
CHECKPOINT_STEPS = 100
LABEL_SMOOTHING = 0.02
HEAD_GAIN = 0.25
"""Slows the head, whose 1,024 weights all act on one logit, to the pace of the other layers."""

Draw = Callable[[np.random.Generator], tuple[Plane, bool]]
"""Makes one augmented input, and says whether it holds a person."""


def pretrain(
    network: ResNeXt,
    draw: Draw,
    folder: Path,
    *,
    steps: int,
    peak_rate: float,
    report: Callable[[str], None],
) -> None:
    """Train until `steps` batches have been seen, in this call and the earlier ones on `folder`."""
    head = [tf.Variable(tf.zeros(FEATURES)), tf.Variable(0.0)]
    learned = [variable for weights in network.weights.values() for variable in weights[:3]] + head
    warm_up = min(steps // 20, 50)
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=peak_rate, warmup_steps=warm_up)
    optimiser = keras.optimizers.AdamW(rate, weight_decay=0.05, beta_2=0.99)
    optimiser.build(learned)
    state = [variable for weights in network.weights.values() for variable in weights] + head
    checkpoint = tf.train.Checkpoint(state=state + [variable.value for variable in optimiser.variables])
    checkpoints = tf.train.CheckpointManager(checkpoint, str(folder), max_to_keep=1)
    checkpoints.restore_or_initialize()

    with fastest_precision():
        number_type = keras.mixed_precision.global_policy().compute_dtype

    def learn(inputs: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            maps = network.training_maps(tf.cast(inputs, number_type))
            features = tf.reduce_mean(tf.cast(maps, tf.float32), (1, 2))
            # Rectified features are all positive: centring keeps the head's weights from all moving one way.
            logits = HEAD_GAIN * tf.reduce_sum((features - tf.reduce_mean(features)) * head[0], axis=1) + head[1]
            targets = labels + LABEL_SMOOTHING * (0.5 - labels)
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits))
        optimiser.apply(tape.gradient(loss, learned), learned)
        return loss

    compiled = tf.function(learn, autograph=False)
    losses = []
    for step in range(int(optimiser.iterations.numpy()) + 1, steps + 1):
        rng = np.random.default_rng(step)
        inputs, labels = zip(*(draw(rng) for _ in range(BATCH)), strict=True)
        losses.append(float(compiled(np.stack(inputs), np.array(labels, np.float32))))
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            checkpoints.save()
            report(f"{folder.name}: step {step} of {steps}, loss {np.mean(losses[-CHECKPOINT_STEPS:]):.3f}")
