"""How small a person may be: the share that one pass finds at each length, which coverage and planning rest on."""

from collections.abc import Iterable

import cv2
import numpy as np

from barnowl.records import Floats
from barnowl_onboard.thermal.detector import PERSON_LENGTH_M, PersonDetector
from barnowl_training.thermal import scoring
from barnowl_training.thermal.crops import Picture, scaled
from barnowl_training.thermal.overhead import through_the_payload

FOUND_STRENGTH = 0.4
"""A little above what the tracker believes, since fusion then withholds some."""

_LENGTHS_PX = (3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48)
_MAX_ENLARGEMENT = 1.5  # past this a person is a blur that no lens would give
_LEAST_PEOPLE, _MOST_PEOPLE = 25, 300
_LOOKS = 4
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
            found = [_strength(rng, detector, *person, length_px) >= FOUND_STRENGTH for person in chosen]
            recalls[length_px] = round(float(np.mean(found)), 3)
    return recalls


def _strength(
    rng: np.random.Generator, detector: PersonDetector, picture: Picture, box: Floats, length_px: int
) -> float:
    """The mean score over a few looks, as the tracker takes it: at one heading, and with the scale known."""
    side_px = round(_WINDOW_PX * box[2:].max() / length_px)
    angle_deg, camera_seed = rng.uniform(0, 360), rng.integers(2**32)
    person = np.array([[(_WINDOW_PX - length_px) / 2] * 2 + [length_px] * 2])
    centre, scores = box[:2] + box[2:] / 2 - 0.5, []
    for shift_px in rng.uniform(-2, 2, (_LOOKS, 2)):
        turn = cv2.getRotationMatrix2D(centre.tolist(), angle_deg, 1)
        turn[:, 2] += side_px / 2 - 0.5 - centre + shift_px * side_px / _WINDOW_PX
        cut = cv2.warpAffine(picture.grey, turn, (side_px, side_px), borderMode=cv2.BORDER_REPLICATE)
        heat = scaled(Picture(np.asarray(cut, np.uint8)), _WINDOW_PX / side_px).grey.astype(np.float32)
        noise = rng.standard_normal(heat.shape, np.float32)
        seen = through_the_payload(np.random.default_rng(camera_seed), heat, noise).clip(0, 255).astype(np.uint8)
        found = scoring.as_boxes(detector.detect(seen, PERSON_LENGTH_M / length_px))
        scores.append(found[scoring.centred_in(found, person + np.r_[shift_px, 0, 0])[:, 0], 4].max(initial=0))
    return float(np.mean(scores))
