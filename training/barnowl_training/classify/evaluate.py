"""Scoring a trained model's file. This needs no TensorFlow."""

from pathlib import Path

from barnowl.errors import InputError
from barnowl_onboard.classify.classifier import Classifier
from barnowl_training.classify.examples import Progress
from barnowl_training.classify.recipes import RECIPES
from barnowl_training.classify.recordings import in_split, labels_of, read_recordings
from barnowl_training.classify.scoring import Row, figures_of, outcomes_of


def evaluate_classifier(data: Path, classifier: Classifier, split: str, progress: Progress) -> Row:
    recordings = read_recordings(data, RECIPES[classifier.card.method].task)
    if unknown := sorted({*labels_of(recordings)} - {*classifier.labels}):
        raise InputError(
            f"{data}: the model knows {', '.join(classifier.labels)}, but not {', '.join(unknown)}; "
            "give --model one that was trained on these classes"
        )
    if not (outcomes := outcomes_of(classifier, in_split(recordings, split), progress)):
        raise InputError(f"{data}: nothing is in the {split} split; each class needs three separate recordings or more")
    return figures_of(outcomes)
