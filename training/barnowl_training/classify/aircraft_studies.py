"""The studies of the two aircraft methods. Each trains its own networks, and gives rows as they are ready."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ
from barnowl_onboard.classify.classifier import BACKGROUND, HELICOPTER
from barnowl_training.classify import svms
from barnowl_training.classify.examples import Examples, Progress
from barnowl_training.classify.learner import Learner
from barnowl_training.classify.passes import Pass
from barnowl_training.classify.recipes import RECIPES, Recipe
from barnowl_training.classify.recordings import (
    Recording,
    aircraft,
    helicopter_or_not,
    in_split,
    labels_of,
    papers_three,
    read_recordings,
)
from barnowl_training.classify.scenes import piece_of
from barnowl_training.classify.scoring import Model, Row, figures_of, outcomes_of
from barnowl_training.classify.train import training_examples

Fold = tuple[list[Recording], list[Recording]]

PAPERS_FEATURES = "log-mel+difference"
FROM_CLOSEST_S = (-20, -12, -6, -2, 2, 6, 12, 20)
_PASSES_OF_A_RECORDING = 8
_AMBIENT_UNDER_CLOSEST_DB = 20


def folds_of(recordings: Sequence[Recording], count: int) -> list[Fold]:
    """No group is on both sides, and every recording is held out once."""
    labels, groups = [one.label for one in recordings], [one.clip.group for one in recordings]
    for label in labels_of(recordings):
        if len({one.clip.group for one in recordings if one.label == label}) < count:
            raise InputError(f"--data: {count} folds need {count} separate recordings of {label}; add some")
    splits = StratifiedGroupKFold(count, shuffle=True, random_state=0).split(labels, labels, groups)
    return [([recordings[i] for i in train], [recordings[i] for i in held]) for train, held in splits]


def _scored(learner: Learner, folds: Sequence[Fold], examples: Sequence[Examples], progress: Progress) -> Row:
    outcomes = []
    for (_, held), some in zip(folds, examples, strict=True):
        learner.fit(some)
        outcomes += outcomes_of(learner, held, progress)
    return figures_of(outcomes)


def _trained_and_scored(learner: Learner, folds: Sequence[Fold], progress: Progress) -> Row:
    examples = [training_examples(learner.recipe, train, learner.labels, progress) for train, _ in folds]
    return _scored(learner, folds, examples, progress)


def three_classes(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    recordings = read_recordings(data, papers_three)
    learner = Learner(replace(RECIPES["irbnet"], steps=steps or 300), labels_of(recordings), progress)
    yield _trained_and_scored(learner, folds_of(recordings, 5), progress)


def four_classes(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    recordings = read_recordings(data, aircraft)
    learner = Learner(replace(RECIPES["irbnet"], steps=steps or 600), labels_of(recordings), progress)
    yield _trained_and_scored(learner, folds_of(recordings, 5), progress)


def across_sources(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    """The source with the most classes is held out whole: what its microphone gives away is then of no help."""
    recordings = read_recordings(data, aircraft)
    labels = labels_of(recordings)

    def aircraft_labels(source: str) -> int:
        return len({one.label for one in recordings if one.clip.source == source and one.clip.role != "negative"})

    sources = sorted({one.clip.source for one in recordings}, key=lambda source: (-aircraft_labels(source), source))
    folds = [
        (
            [one for one in recordings if one.clip.source != source],
            [one for one in recordings if one.clip.source == source],
        )
        for source in sources
    ]
    fold = next((fold for fold in folds if labels_of(fold[0]) == labels), None)
    if fold is None:
        raise InputError(f"{data}: no source can be spared; give a manifest whose classes each have two sources")
    learner = Learner(replace(RECIPES["irbnet"], steps=steps or 600), labels, progress)
    yield {"held_out": fold[1][0].clip.source} | _trained_and_scored(learner, [fold], progress)


def compare_irbnet(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    """On the paper's three classes, in two folds."""
    recordings = read_recordings(data, papers_three)
    labels, folds = labels_of(recordings), folds_of(recordings, 2)
    papers = replace(RECIPES["irbnet"], features=PAPERS_FEATURES, steps=steps or 80)
    recipes = [
        papers,
        *(replace(papers, network=network) for network in ("IRBNet-1", "ResNet", "CNN-1", "CNN-2")),
        replace(papers, optimiser="sgd", rate=0.03),
        *(
            replace(papers, features=name)
            for name in ("log-mel", "mfcc", "mfcc+difference", RECIPES["irbnet"].features)
        ),
    ]
    examples: dict[str, list[Examples]] = {}
    for recipe in recipes:
        if recipe.features not in examples:
            examples = {recipe.features: [training_examples(recipe, train, labels, progress) for train, _ in folds]}
        figures = _scored(Learner(recipe, labels, progress), folds, examples[recipe.features], progress)
        names: Row = {"network": recipe.network, "features": recipe.features, "optimiser": recipe.optimiser}
        yield names | {key: figures[key] for key in ("right", "recordings", "accuracy", "accuracy_interval")}


def compare_cnn_lstm(data: Path, steps: int | None, progress: Progress) -> Iterator[Row]:
    """Trained on `train`, and scored on the other two splits, since nothing here is chosen."""
    recordings = read_recordings(data, helicopter_or_not)
    labels, train, held = labels_of(recordings), in_split(recordings, "train"), in_split(recordings, "val", "test")
    if labels != [BACKGROUND, HELICOPTER] or labels_of(held) != labels:
        raise InputError(f"{data}: this study needs {HELICOPTER} and {BACKGROUND} alone, with three recordings of each")
    recipe = replace(RECIPES["cnn-lstm"], steps=steps or 100)
    for name, model in _helicopter_models(recipe, train, labels, progress):
        outcomes = outcomes_of(model, held, progress)
        recalls = [
            sum(one.windows_right for one in some) / sum(one.windows for one in some)
            for some in ([one for one in outcomes if one.recording.label == label] for label in labels)
        ]
        yield {"model": name, "balanced_window_accuracy": float(np.mean(recalls))} | pass_accuracies(model, held)


def _helicopter_models(
    recipe: Recipe, train: Sequence[Recording], labels: Sequence[str], progress: Progress
) -> Iterator[tuple[str, Model]]:
    examples = training_examples(recipe, train, labels, progress)
    for network in (recipe.network, "CNN-1D", "CNN-2D", "LSTM"):
        learner = Learner(replace(recipe, network=network), labels, progress)
        learner.fit(examples)
        yield network, learner
    for name, cepstrum in [("SVM, spectrum", False), ("SVM, spectrum and MFCCs", True)]:
        features = svms.svm_features(cepstrum=cepstrum)
        frames = training_examples(recipe, train, labels, progress, most=svms.MOST_EXAMPLES, features=features)
        yield name, svms.Svm(features, labels, frames)


def pass_accuracies(model: Model, recordings: Sequence[Recording]) -> Row:
    """Balanced accuracy in simulated passes, by time from closest approach. As many other sounds as helicopters are
    flown past, over an ambient sound that does not fade with them."""
    rng, count = np.random.default_rng(0), model.features.window_samples
    helicopters = [one for one in recordings if one.label == HELICOPTER] * _PASSES_OF_A_RECORDING
    others = [one for one in recordings if one.label == BACKGROUND and not one.is_own_drone]
    flown = helicopters + [others[index] for index in rng.integers(len(others), size=len(helicopters))]
    truth = [model.labels.index(one.label) for one in flown]
    accuracies: Row = {}
    for from_s, to_s in pairwise(FROM_CLOSEST_S):
        rng, planes = np.random.default_rng(1), []  # the same passes in every column
        for one in flown:
            sent_s = rng.uniform(from_s, to_s) - count / AUDIO_RATE_HZ / 2
            heard = Pass.random(rng).heard(piece_of(rng, one, count * 3 // 2), sent_s, count)
            ambient = piece_of(rng, others[rng.integers(len(others))], count)
            planes.append(model.features.compute(heard + np.float32(10 ** (-_AMBIENT_UNDER_CLOSEST_DB / 20)) * ambient))
        accuracies[f"{from_s} to {to_s} s"] = float(np.mean(model.logits(np.array(planes)).argmax(axis=1) == truth))
    return accuracies
