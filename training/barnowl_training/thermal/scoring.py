"""Matching detections to labelled people, and the figures that follow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Detection, Floats

FALSE_BOXES_PER_FRAME = 0.5


@dataclass(frozen=True)
class Matches:
    """One frame's outcome."""

    people: Floats
    """The score of the box that found each person, or 0."""
    false: Floats
    """The scores of the boxes that found nobody."""


def as_boxes(detections: Iterable[Detection]) -> Floats:
    """(n, 5): left, top, width, height and score."""
    return np.array([(d.left_px, d.top_px, d.width_px, d.height_px, d.score) for d in detections]).reshape(-1, 5)


def centred_in(found: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """[found, box]: is the centre within the box, grown on each side by a quarter of its long side?"""
    reach = boxes[:, 2:4] / 2 + boxes[:, 2:4].max(axis=1, keepdims=True, initial=0) / 4
    return np.asarray((np.abs(_centres(found)[:, None] - _centres(boxes)) <= reach).all(axis=2))


def match(found: Floats, people: Floats, dont_care: Floats, *, by_overlap: bool = False) -> Matches:
    """Best box first, one box for each person: by its centre, or by an intersection over union of at least a half."""
    found = found[np.argsort(-found[:, 4], kind="stable")]
    if by_overlap:
        ends = np.minimum((found[:, :2] + found[:, 2:4])[:, None], people[:, :2] + people[:, 2:])
        shared = (ends - np.maximum(found[:, None, :2], people[:, :2])).clip(0).prod(axis=2)
        fit = shared / (found[:, 2:4].prod(axis=1)[:, None] + people[:, 2:].prod(axis=1) - shared)
        fit[fit < 0.5] = 0
    else:
        fit = centred_in(found, people) / (1 + np.linalg.norm(_centres(found)[:, None] - _centres(people), axis=2))
    scores, false = np.zeros(len(people)), np.asarray(~centred_in(found, dont_care).any(axis=1))
    for index in np.flatnonzero(fit.any(axis=1)):
        free = fit[index] * (scores == 0)
        if free.any():
            scores[free.argmax()], false[index] = found[index, 4], False
    return Matches(scores, found[false, 4])


def pooled(frames: Sequence[Matches]) -> Matches:
    return Matches(np.concatenate([m.people for m in frames]), np.concatenate([m.false for m in frames]))


def average_precision(frames: Sequence[Matches]) -> float:
    """The area under the whole precision envelope, as in Pascal VOC from 2010. A tie counts against the detector."""
    every = pooled(frames)
    hits = np.sort(every.people[every.people > 0])[::-1]
    false_above = len(every.false) - np.sort(every.false).searchsorted(hits)
    found = np.arange(1, len(hits) + 1)
    precision = np.maximum.accumulate((found / (found + false_above))[::-1])
    return float(precision.sum() / max(len(every.people), 1))


def threshold_at(frames: Sequence[Matches], false_per_frame: float = FALSE_BOXES_PER_FRAME) -> float:
    """The lowest threshold that lets through no more false boxes than that."""
    false, allowed = np.sort(pooled(frames).false)[::-1], int(false_per_frame * len(frames))
    return float(np.nextafter(false[allowed] if allowed < len(false) else 0, 1))


def recall(frames: Sequence[Matches], min_score: float) -> float:
    people = pooled(frames).people
    return float((people >= min_score).sum() / max(len(people), 1))


def false_per_frame(frames: Sequence[Matches], min_score: float) -> float:
    return float((pooled(frames).false >= min_score).sum() / len(frames))


def _centres(boxes: Floats) -> Floats:
    return boxes[:, :2] + boxes[:, 2:4] / 2
