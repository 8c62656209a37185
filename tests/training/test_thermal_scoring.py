from pathlib import Path

import numpy as np
import pytest

from barnowl.datasets.images import LabelledImage
from barnowl.errors import InputError
from barnowl_training.thermal import scoring
from barnowl_training.thermal.flights import training_flights

NONE = np.empty((0, 4))
PERSON = np.array([[100.0, 100, 10, 20]])


def boxes(*rows):
    return np.array(rows, float)


@pytest.mark.parametrize(("x", "hit"), [(114.9, True), (115.1, False), (95.1, True), (94.9, False)])
def test_a_hit_is_a_centre_within_the_box_grown_by_a_quarter_of_its_long_side(x, hit):
    assert bool(scoring.match(boxes([x - 1, 109, 2, 2, 0.9]), PERSON, NONE).people[0]) == hit


@pytest.mark.parametrize(("height", "hit"), [(10.1, True), (9.9, False)])
def test_average_precision_needs_half_overlap(height, hit):
    assert bool(scoring.match(boxes([100, 100, 10, height, 0.9]), PERSON, NONE, by_overlap=True).people[0]) == hit


def test_a_second_box_is_false_and_one_in_a_dont_care_region_is_nothing():
    found = boxes([100, 100, 10, 20, 0.5], [101, 100, 10, 20, 0.9], [0, 0, 9, 9, 0.8])
    matches = scoring.match(found, PERSON, boxes([0, 0, 10, 10]))
    assert (matches.people.tolist(), matches.false.tolist()) == ([0.9], [0.5])


def test_figures_of_a_known_ranking():
    frames = [
        scoring.Matches(np.array([0.9, 0.5]), np.array([0.7])),
        scoring.Matches(np.array([0.2, 0]), np.array([0.3])),
    ]
    assert scoring.average_precision(frames) == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    threshold = scoring.threshold_at(frames)
    assert (scoring.recall(frames, threshold), scoring.false_per_frame(frames, threshold)) == (0.5, 0.5)


def flight(name, people=PERSON, set_aside=False):
    return LabelledImage(Path(name), people, NONE, name, set_aside)


def test_flights_that_the_folder_sets_aside_are_held_back():
    assert training_flights([flight("a"), flight("b"), flight("c", set_aside=True)], Path()) == {"a", "b"}


def test_both_sides_of_a_split_get_people():
    trained = training_flights([flight("a"), flight("b"), *(flight(name, NONE) for name in "cdefgh")], Path())
    assert len(trained & {"a", "b"}) == 1


def test_one_image_is_too_few():
    with pytest.raises(InputError, match="too few images"):
        training_flights([flight("a")], Path())
