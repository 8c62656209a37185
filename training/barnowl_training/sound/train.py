"""Training the call detector, quantising it, and choosing its thresholds on the validation split."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np

from barnowl.datasets.audio import read_clips
from barnowl_onboard.sound.detector import SoundCard
from barnowl_training.muon import Optimiser, read_checkpoint
from barnowl_training.precision import fastest_precision
from barnowl_training.quantise import export_tflite
from barnowl_training.sound.examples import Examples
from barnowl_training.sound.network import build_network, training_loss
from barnowl_training.sound.thresholds import Validation

BATCH = 48
PEAK_RATE = 3e-3
CHECKPOINT_STEPS = 250


def learning_rate(step: int, steps: int) -> float:
    return PEAK_RATE * min(step / 50, 1, 0.02 + (1 - step / steps) / 0.7)


def train_detector(
    data: Path, out: Path, steps: int, seed: int = 0, progress: Callable[[range], Iterable[int]] = iter
) -> None:
    """Write the model to `out`, and its card beside it. An interrupted run goes on from its checkpoint there."""
    keras.utils.set_random_seed(seed)
    validation = Validation(read_clips(data, split="val"))
    clips = read_clips(data, split="train")
    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = out.with_suffix(".checkpoint.npz")
    done, state = read_checkpoint(checkpoint)
    examples = Examples(clips, np.random.default_rng([seed, done]))
    with fastest_precision():
        network = build_network(len(examples.labels))
    optimiser = Optimiser(network.trainable_variables, partial(training_loss, network))
    optimiser.resume(state, checkpoint)
    for step in progress(range(done + 1, steps + 1)):
        optimiser.step(examples.batch(BATCH), learning_rate(step, steps))
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            optimiser.save(checkpoint, step)
    exported = build_network(len(examples.labels))
    exported.set_weights(network.get_weights())
    with TemporaryDirectory(dir=out.parent) as folder:
        draft = Path(folder, out.name)
        export_tflite(keras.Model(exported.input, exported.outputs[0]), draft, examples.batch(300)[0])
        voice, whistle = validation.choose_thresholds(draft)
        licences = sorted({clip.licence for clip in examples.clips} - {""})
        SoundCard(voice_threshold=voice, whistle_threshold=whistle, data_licences=licences).save_beside(out)
        draft.replace(out)
    checkpoint.unlink()
