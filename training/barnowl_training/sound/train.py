"""Training the call detector, quantising it, and choosing its thresholds on the validation split."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np

from barnowl.datasets.audio import read_clips
from barnowl_training.muon import Optimiser
from barnowl_training.precision import fastest_precision
from barnowl_training.quantise import export_tflite
from barnowl_training.sound.examples import Examples
from barnowl_training.sound.network import build_network, training_loss
from barnowl_training.sound.thresholds import Validation

BATCH = 48
PEAK_RATE = 3e-3
CHECKPOINT_STEPS = 2000


def train_detector(
    data: Path, out: Path, steps: int, seed: int = 0, progress: Callable[[range], Iterable[int]] = iter
) -> None:
    """Write a usable model and its card to `out` every `CHECKPOINT_STEPS` steps, and at the end."""
    keras.utils.set_random_seed(seed)
    validation = Validation(read_clips(data, split="val"))
    examples = Examples(read_clips(data, split="train"), np.random.default_rng(seed))
    out.parent.mkdir(parents=True, exist_ok=True)
    exported = build_network(len(examples.labels))
    with fastest_precision():
        network = build_network(len(examples.labels))
    optimiser = Optimiser(network, partial(training_loss, network))
    for step in progress(range(1, steps + 1)):
        optimiser.step(examples.batch(BATCH), PEAK_RATE * min(step / 50, 1, 0.02 + (1 - step / steps) / 0.7))
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            with TemporaryDirectory(dir=out.parent) as folder:
                draft = Path(folder, out.name)
                exported.set_weights(network.get_weights())
                export_tflite(keras.Model(exported.input, exported.outputs[0]), draft, examples.batch(300)[0])
                validation.choose_thresholds(draft).save_beside(out)
                draft.replace(out)
