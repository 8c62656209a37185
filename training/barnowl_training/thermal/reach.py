"""How small a person may be: the share that one pass finds at each length, which coverage and planning rest on."""

from collections.abc import Iterable

import cv2
import numpy as np

from barnowl.records import Floats
from barnowl_onboard.contacts.tracklets import CONFIRM_STRENGTH
from barnowl_onboard.thermal.detector import PERSON_LENGTH_M, PersonDetector
from barnowl_training.thermal import scoring
from barnowl_training.thermal.crops import Picture, scaled

_LENGTHS_PX = (3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48)
_MAX_ENLARGEMENT = 1.5  # past this a person is a blur that no lens would give
_LEAST_PEOPLE, _MOST_PEOPLE = 25, 300
_LOOKS = 4
_NOISE_LEVELS = 3.0  # what automatic gain makes of an InfiRay T2's noise over even ground
_WINDOW_PX = 96


def recall_by_length(detector: PersonDetector, pictures: Iterable[Picture]) -> dict[int, float]:
    """Real people who stand apart, each scaled to every length for which enough of them are sharp."""
    apart = [
        (picture, box)
        for picture in pictures
        for box in picture.people[scoring.centred_in(picture.people, picture.people).sum(axis=0) == 1]
    ]
    rng, recalls = np.random.default_rng(0), {}
    for length_px in _LENGTHS_PX:
        sharp = [(picture, box) for picture, box in apart if box[2:].max() * _MAX_ENLARGEMENT >= length_px]
        if len(sharp) >= _LEAST_PEOPLE:
            chosen = sharp[:: len(sharp) // _MOST_PEOPLE + 1]
            found = [_strength(rng, detector, *person, length_px) >= CONFIRM_STRENGTH for person in chosen]
            recalls[length_px] = round(float(np.mean(found)), 3)
    return recalls


def _strength(
    rng: np.random.Generator, detector: PersonDetector, picture: Picture, box: Floats, length_px: int
) -> float:
    """The mean score over a few looks, as the tracker takes it: each shifted, noisy, and with the scale known."""
    side_px = round(_WINDOW_PX * box[2:].max() / length_px)
    scores = []
    for shift in rng.uniform(-0.05, 0.05, (_LOOKS, 2)) * side_px:
        centre = box[:2] + box[2:] / 2 + shift
        cut = np.asarray(cv2.getRectSubPix(picture.grey, (side_px, side_px), (centre - 0.5).tolist()), np.uint8)
        look = scaled(Picture(cut, np.array([[*box[:2] - centre + side_px / 2, *box[2:]]])), _WINDOW_PX / side_px)
        noisy = (look.grey + rng.normal(0, _NOISE_LEVELS, look.grey.shape)).clip(0, 255).astype(np.uint8)
        found = scoring.as_boxes(detector.detect(noisy, PERSON_LENGTH_M / length_px))
        scores.append(found[scoring.centred_in(found, look.people)[:, 0], 4].max(initial=0))
    return float(np.mean(scores))
