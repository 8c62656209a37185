"""Scoring an int8 model through the code that flies."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from barnowl.datasets.images import LabelledImage, Split, labelled_images
from barnowl.intervals import grouped_interval
from barnowl_onboard.thermal.detector import PersonDetector
from barnowl_training.thermal import scoring
from barnowl_training.thermal.crops import Picture, scaled
from barnowl_training.thermal.recipes import HELD_OUT_CLIPS, clip_pictures, read_pictures
from barnowl_training.thermal.scoring import Matches

LOWEST_SCORE = 0.0002

Figures = dict[str, object]
Progress = Callable[[Sequence[str]], Iterable[str]]

_FALSE_RATES = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0)


def evaluate_public(detector: PersonDetector, data: Path, progress: Progress = iter) -> Figures:
    """Each set's figures, named `<set>_<figure>`. The detector must report down to `LOWEST_SCORE`."""
    figures: Figures = {"min_score": detector.card.min_score}
    for name in progress(["hit_uav", "hit_uav_halved", "aos_forest", "aos_field", "ltd_harbour", "zoo_cheetah"]):
        images = labelled_images(data, name.removesuffix("_halved"), "test")
        found = evaluate_images(detector, images, scale=0.5 if name.endswith("_halved") else 1)
        figures |= {f"{name}_{figure}": value for figure, value in found.items()}
    empty = match_pictures(detector, clip_pictures(data, HELD_OUT_CLIPS))
    figures["halmstad_false_per_frame"] = round(scoring.false_per_frame(empty, detector.card.min_score), 3)
    return figures | {"recall_by_length_px": detector.card.recall_by_length_px}


def evaluate_images(detector: PersonDetector, images: Sequence[LabelledImage], scale: float = 1) -> Figures:
    """`recall` is at 0.5 false boxes a frame, and `found` at the card's threshold.

    The interval is by sequence or, where there are few of those, by runs of ten frames.
    """
    by_centre, by_overlap = [], []
    for image in images:
        picture = scaled(read_pictures([image])[0], scale)
        found = scoring.as_boxes(detector.detect(picture.grey))
        by_centre.append(scoring.match(found, picture.people, picture.dont_care))
        by_overlap.append(scoring.match(found, picture.people, picture.dont_care, by_overlap=True))
    min_score, people = detector.card.min_score, len(scoring.pooled(by_centre).people)
    false_per_frame = round(scoring.false_per_frame(by_centre, min_score), 3)
    figures: Figures = {"frames": len(images), "people": people, "false_per_frame": false_per_frame}
    if not people:
        return figures

    def recall(frames: Sequence[Matches], rate: float = scoring.FALSE_BOXES_PER_FRAME) -> float:
        return round(scoring.recall(frames, scoring.threshold_at(frames, rate)), 3)

    sequences = [image.sequence for image in images]
    groups = sequences if len(set(sequences)) >= 10 else np.arange(len(images)) // 10
    interval = grouped_interval(lambda chosen: recall([by_centre[index] for index in chosen]), groups, resamples=200)
    return figures | {
        "found": round(scoring.recall(by_centre, min_score), 3),
        "ap50": round(scoring.average_precision(by_overlap), 3),
        "recall": recall(by_centre),
        "recall_interval": [round(end, 3) for end in interval],
        "recall_by_false_per_frame": {rate: recall(by_centre, rate) for rate in _FALSE_RATES},
    }


def public_pictures(data: Path, source: str, split: Split) -> list[Picture]:
    return read_pictures(labelled_images(data, source, split))


def match_pictures(detector: PersonDetector, pictures: Iterable[Picture]) -> list[Matches]:
    return [scoring.match(scoring.as_boxes(detector.detect(p.grey)), p.people, p.dont_care) for p in pictures]
