"""Training one ResNeXt alone, as a classifier of person against no person, from its last checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from barnowl_onboard.fusion.features import Plane
from barnowl_training.fusion.resnext import FEATURES, ResNeXt
from barnowl_training.muon import Optimiser, read_checkpoint
from barnowl_training.precision import fastest_number_type

BATCH = 64
CHECKPOINT_STEPS = 100
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6
LABEL_SMOOTHING = 0.02
HEAD_GAIN = 0.25
"""Slows the head, whose 1,024 weights all act on one logit, to the pace of the other layers."""

Draw = Callable[[np.random.Generator], tuple[Plane, bool]]
"""Makes one augmented input, and says whether it holds a person."""


def pretrain(
    network: ResNeXt,
    draw: Draw,
    checkpoint: Path,
    *,
    steps: int,
    peak_rate: float,
    report: Callable[[str], None],
) -> None:
    """Train until `steps` batches have been seen, in this call and the earlier ones with this `checkpoint`."""
    head = [tf.Variable(tf.zeros(FEATURES)), tf.Variable(0.0)]
    learned = [variable for weights in network.weights.values() for variable in weights[:3]] + head
    remembered = [variable for weights in network.weights.values() for variable in weights[3:]]

    def loss(inputs: Any, labels: Any) -> Any:
        features = network.training_features(tf.cast(inputs, fastest_number_type()))
        # Rectified features are all positive: centring keeps the head's weights from all moving one way.
        logits = HEAD_GAIN * tf.reduce_sum((features - tf.reduce_mean(features)) * head[0], axis=1) + head[1]
        targets = labels + LABEL_SMOOTHING * (0.5 - labels)
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits))

    optimiser = Optimiser(learned, loss, remembered)
    done, state = read_checkpoint(checkpoint)
    optimiser.resume(state, checkpoint)
    losses = []
    for step in range(done + 1, steps + 1):
        rng = np.random.default_rng(step)
        inputs, labels = zip(*(draw(rng) for _ in range(BATCH)), strict=True)
        rate = peak_rate * min(step / WARM_UP_STEPS, 1, (steps + 1 - step) / (DECAY_SHARE * steps))
        losses.append(optimiser.step((np.stack(inputs), np.array(labels, np.float32)), rate))
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            optimiser.save(checkpoint, step)
            report(f"{checkpoint.stem}: step {step} of {steps}, loss {np.mean(losses[-CHECKPOINT_STEPS:]):.3f}")
