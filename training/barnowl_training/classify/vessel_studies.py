"""The studies of the two vessel methods. Figures are shares of test windows; intervals resample recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from barnowl.datasets.audio import read_clips
from barnowl.intervals import grouped_interval
from barnowl_onboard.classify.features import FEATURES
from barnowl_training.classify.examples import Examples, Progress, plain_examples
from barnowl_training.classify.fleet import write_fleet
from barnowl_training.classify.gan import gated_examples
from barnowl_training.classify.learner import Learner
from barnowl_training.classify.recipes import RECIPES
from barnowl_training.classify.recordings import (
    Recording,
    aircraft,
    in_split,
    labels_of,
    read_recordings,
    require_every_class,
    vessels,
)
from barnowl_training.classify.scoring import Row, outcomes_of

FEW_CLIPS = 4
REPRESENTATIONS = ("spectrum", "histogram", "demon", "lofar")
_GENERATED_PER_REAL = 4


def _sets(data: Path, fleet_classes: int) -> Iterator[tuple[str, list[Recording]]]:
    real = read_recordings(data, vessels)
    require_every_class(data, real)
    with TemporaryDirectory() as folder:
        write_fleet(Path(folder), fleet_classes)
        yield f"{fleet_classes} synthetic ships", read_recordings(Path(folder), vessels)
    yield "real vessels", real


def _few_aircraft(data: Path) -> Iterator[tuple[str, list[Recording]]]:
    """`FEW_CLIPS` of each class to train on, from as many groups, and the whole of the other splits."""
    if read_clips(data, roles=["aircraft"]):
        recordings = [one for one in read_recordings(data, aircraft) if one.clip.role == "aircraft"]
        rng, few = np.random.default_rng(0), []
        for label in labels_of(recordings):
            groups = list({one.clip.group: one for one in in_split(recordings, "train") if one.label == label}.values())
            few += [groups[index] for index in rng.permutation(len(groups))[:FEW_CLIPS]]
        yield f"aircraft, {FEW_CLIPS} clips a class", few + in_split(recordings, "val", "test")


def _test_figures(learner: Learner, examples: Examples, recordings: Sequence[Recording]) -> Row:
    learner.fit(examples)
    outcomes = outcomes_of(learner, in_split(recordings, "test"))
    right, windows = np.array([(one.windows_right, one.windows) for one in outcomes]).T
    groups = [one.recording.clip.group for one in outcomes]
    return {
        "test_recordings": len(outcomes),
        "window_accuracy": float(right.sum() / windows.sum()),
        "interval": grouped_interval(lambda chosen: right[chosen].sum() / windows[chosen].sum(), groups),
    }


def compare_sae(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    recipe = replace(RECIPES["sae"], steps=steps or 300)
    for name, recordings in _sets(data, 25):
        labels = labels_of(recordings)
        examples = plain_examples(in_split(recordings, "train"), labels, FEATURES[recipe.features])
        for pretrain in (True, False):
            learner = Learner(replace(recipe, pretrain=pretrain), labels, progress)
            yield {"set": name, "pretrained": pretrain} | _test_figures(learner, examples, recordings)


def compare_lofar(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    for name, recordings in chain(_sets(data, 10), _few_aircraft(data)):
        for row in _lofar_rows(recordings, steps or 200, progress):
            yield {"set": name} | row


def _lofar_rows(recordings: Sequence[Recording], steps: int, progress: Progress) -> Iterator[Row]:
    labels, train = labels_of(recordings), in_split(recordings, "train")
    recipe = replace(RECIPES["lofar"], steps=steps)
    lenet_5 = Learner(replace(recipe, network="LeNet-5"), labels, progress)
    for representation in REPRESENTATIONS:
        lenet_5.features = FEATURES[representation]  # all four have one shape
        real = plain_examples(train, labels, lenet_5.features)
        names: Row = {"network": "LeNet-5", "features": representation, "real:generated": "1:0"}
        yield names | _test_figures(lenet_5, real, recordings)
    val = plain_examples(in_split(recordings, "val"), labels, lenet_5.features)
    recipe = replace(recipe, generated_per_class=_GENERATED_PER_REAL * len(real.classes) // len(labels))
    gate = gated_examples(recipe, labels, real, val, progress)
    modified = Learner(recipe, labels, progress)
    for ratio, examples in gate.mixes.items():
        names = {"network": recipe.network, "features": recipe.features, "real:generated": ratio}
        verdict: Row = {"gate_val_accuracy": gate.val_accuracy[ratio], "gate_chose": ratio == gate.chosen}
        yield names | _test_figures(modified, examples, recordings) | verdict
