import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl_onboard.inference import SHIPPED_MODELS
from barnowl_onboard.thermal.contrast import to_grey
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, PersonDetector
from tests.onboard.thermal_scenes import counts, field, lay, people_at

DETECTOR = PersonDetector()


def near(people, x, y, reach_px):
    return [person for person in people if np.hypot(*np.subtract(person.centre_px, (x, y))) < reach_px]


@pytest.mark.parametrize("knows_scale", [True, False])
@pytest.mark.parametrize("length_px", [12, 19, 40, 70, 100, 160, 250])
def test_a_rendered_body_is_found_once_at_any_length(length_px, knows_scale):
    frames = [people_at([(128, 96)], seed, length_px) for seed in range(10)]
    found = [DETECTOR.detect(frame, 1.7 / length_px if knows_scale else None) for frame in frames]
    assert sum(len(near(people, 128, 96, length_px / 3)) == 1 for people in found) >= 9
    assert sum(map(len, found)) <= 12


@pytest.mark.parametrize("pose", ["standing", "sitting", "curled"])
def test_other_poses_are_found_from_thirty_metres(pose):
    rng, found = np.random.default_rng(0), 0
    for _ in range(20):
        scene_k = field(rng)
        lay(rng, scene_k, 100, 80, 19, pose)
        found += len(near(DETECTOR.detect(counts(rng, scene_k), 0.09), 100, 80, 6))
    assert found >= 18


def test_empty_ground_and_a_hot_pixel_are_nobody():
    frames = [people_at([], seed) for seed in range(20)]
    for frame in frames[10:]:
        frame[50, 70] += 300
    assert [DETECTOR.detect(frame, 0.09) for frame in frames] == [[]] * 20


def test_a_fire_in_the_frame_does_not_hide_a_person():
    frame = people_at([(60, 50)])
    frame[150:160, 200:210] = 16000
    assert near(DETECTOR.detect(frame), 60, 50, 8)


def test_a_shape_of_impossible_size_is_dropped():
    frame = people_at([(128, 96)], length_px=50)
    assert DETECTOR.detect(frame, 1.7 / 50)
    assert not DETECTOR.detect(frame, 10 / 50)


@given(scale=st.integers(1, 8), offset=st.integers(0, 10_000))
def test_gain_does_not_depend_on_the_counts_offset_or_scale(scale, offset):
    frame = people_at([(60, 50)])[:96, :128]
    assert np.abs(to_grey(frame * np.uint16(scale) + np.uint16(offset)) - to_grey(frame).astype(int)).max() <= 1


@given(rows=st.integers(1, 130), columns=st.integers(1, 130), top=st.sampled_from([1, 2, 256, 65536]))
def test_any_frame_gives_boxes_inside_it_best_first(rows, columns, top):
    frame = (
        np.random.default_rng(rows).integers(top, size=(rows, columns)).astype(np.uint8 if top == 256 else np.uint16)
    )
    people = PersonDetector(min_score=0).detect(frame)
    assert [person.score for person in people] == sorted((person.score for person in people), reverse=True)
    for person in people:
        assert 0 <= person.left_px < person.left_px + person.width_px <= columns + 1e-6
        assert 0 <= person.top_px < person.top_px + person.height_px <= rows + 1e-6


@pytest.fixture
def model(tmp_path):
    shutil.copy(SHIPPED_MODEL.with_suffix(".json"), tmp_path / "ours.json")
    return shutil.copy(SHIPPED_MODEL, tmp_path / "ours.tflite")


@pytest.mark.parametrize("change", [{"format_version": 2}, {"kind": "sound"}, {"recall_by_length_px": {"8": 80}}])
def test_a_card_for_other_code_is_refused(model, change):
    card = model.with_suffix(".json")
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(InputError, match=next(iter(change))):
        PersonDetector(model)


@pytest.mark.parametrize(
    "content", [b"", SHIPPED_MODEL.read_bytes()[:9999], (SHIPPED_MODELS / "sound.tflite").read_bytes()], ids=len
)
def test_a_network_that_is_not_this_detector_is_refused(model, content):
    model.write_bytes(content)
    with pytest.raises(InputError, match=r"ours\.tflite"):
        PersonDetector(model)
