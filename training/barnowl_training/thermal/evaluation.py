"""Scoring an int8 model through the code that flies, and measuring what its card states."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from barnowl.datasets.images import LabelledImage, Split, labelled_images
from barnowl.records import Floats
from barnowl_onboard.thermal.detector import PERSON_LENGTH_M, PersonDetector
from barnowl_training.intervals import grouped_interval
from barnowl_training.thermal import scoring
from barnowl_training.thermal.crops import Picture
from barnowl_training.thermal.recipes import HELD_OUT_CLIPS, clip_pictures, read_pictures
from barnowl_training.thermal.scoring import Matches

LOWEST_SCORE = 0.005
LENGTHS_PX = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 250)

Figures = dict[str, object]
Progress = Callable[[Sequence[str]], Iterable[str]]

_CAMERA_PX = (256, 192)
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


def scaled(picture: Picture, scale: float) -> Picture:
    if scale == 1:
        return picture
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    grey = np.asarray(cv2.resize(picture.grey, None, fx=scale, fy=scale, interpolation=method), np.uint8)
    return replace(picture, grey=grey, people=picture.people * scale, dont_care=picture.dont_care * scale)


def recall_by_length(detector: PersonDetector, pictures: Iterable[Picture]) -> dict[int, float]:
    """People who stand apart, each scaled to every length in a 256x192 frame, with the scale known as in flight."""
    apart = [
        (picture, box)
        for picture in pictures
        for box in picture.people[scoring.centred_in(picture.people, picture.people).sum(axis=0) == 1]
    ][::3]
    return {
        length_px: round(float(np.mean([_found_at(detector, picture, box, length_px) for picture, box in apart])), 3)
        for length_px in LENGTHS_PX
    }


def _found_at(detector: PersonDetector, picture: Picture, box: Floats, length_px: int) -> bool:
    scale, centre = length_px / box[2:].max(), box[:2] + box[2:] / 2
    window = np.minimum(np.array(_CAMERA_PX) / scale, 12 * box[2:].max()).round()
    cut = np.asarray(cv2.getRectSubPix(picture.grey, window.astype(int).tolist(), (centre - 0.5).tolist()), np.uint8)
    near = scaled(Picture(cut, np.array([[*(window - box[2:]) / 2, *box[2:]]])), scale)
    below, beside = np.maximum(np.array(_CAMERA_PX[::-1]) - near.grey.shape, 0)
    frame = np.pad(near.grey, [(0, below), (0, beside)], mode="edge")[: _CAMERA_PX[1], : _CAMERA_PX[0]]
    found = scoring.as_boxes(detector.detect(frame, PERSON_LENGTH_M / length_px))
    return bool(scoring.centred_in(found, near.people).any())
