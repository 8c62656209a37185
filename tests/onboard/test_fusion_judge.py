import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl.records import Detection
from barnowl_onboard.fusion.classifier import Contacts, Machine, Projection, load_classifier
from barnowl_onboard.fusion.features import MFCC_SHAPE, SOUND_SAMPLES, sound_input
from barnowl_onboard.fusion.judge import SHIPPED_FUSION, SOUND_SECONDS, Fusion, Verdict, cut_crop
from barnowl_sim.bodies import render_body, render_rock, smooth_noise
from barnowl_sim.sounds import shipped_call, synthesise_rotors, synthesise_whistle
from barnowl_training.sound.mixing import mix_at_snr

seeds, scores = st.integers(0, 2**32 - 1), st.floats(0, 1)


@pytest.fixture(scope="module")
def fusion():
    return Fusion()


def crop_of(rng, sprite):
    """On grass, in the 16-bit counts of a noisy camera."""
    side = 3 * max(sprite.alpha.shape) + 20
    ground = 8000 + 15 * smooth_noise(rng, (side, side), 6) + 15 * smooth_noise(rng, (side, side), side / 4)
    rows, columns = sprite.alpha.shape
    top, left = (side - rows) // 2, (side - columns) // 2
    ground[top : top + rows, left : left + columns] += 400 * sprite.warmth * sprite.alpha
    frame = cv2.GaussianBlur(ground, (0, 0), 0.6) + rng.normal(0, 4, ground.shape)
    return cut_crop(frame.astype(np.uint16), Detection(left + 1, top + 1, columns - 2, rows - 2, 1))


def rotors(rng):
    return 0.1 * synthesise_rotors(rng, SOUND_SECONDS)


@given(seeds, scores, scores, st.sampled_from(["silence", "rotors", "hiss", "call", "short", "empty", "not numbers"]))
def test_no_sound_lowers_the_confidence(fusion, seed, heat_score, sound_score, kind):
    rng = np.random.default_rng(seed)
    crops = [crop_of(rng, render_rock(rng, 0.08) if seed % 2 else render_body(rng, "lying", 0.08))]
    sound = {
        "silence": lambda: np.zeros(SOUND_SAMPLES),
        "rotors": lambda: rotors(rng),
        "hiss": lambda: rng.normal(size=SOUND_SAMPLES),
        "call": shipped_call,
        "short": lambda: rng.normal(size=100),
        "empty": lambda: np.zeros(0),
        "not numbers": lambda: np.full(SOUND_SAMPLES, np.nan),
    }[kind]().astype(np.float32)
    by_heat = fusion.judge(crops, heat_score, None, 0)
    assert by_heat.evidence == "heat"
    assert 0 < by_heat.confidence <= fusion.judge(crops, heat_score, sound, sound_score).confidence < 1
    assert fusion.judge(crops, heat_score, sound, 0) == by_heat
    assert fusion.judge(crops, heat_score, None, sound_score) == by_heat


@given(seeds)
def test_that_holds_for_any_fitted_model(fusion, seed):
    rng = np.random.default_rng(seed)
    machine = Machine(rng.normal(size=(5, 2)), 100 * rng.normal(size=5), rng.normal(size=1), rng.random())
    classifier = fusion.classifier._replace(
        flight=fusion.classifier.flight._replace(machine=machine),
        fused=Projection(5 * rng.normal(size=(2, 1)), 5 * rng.normal(size=1)),
    )
    contacts = Contacts(rng.random((50, 1024)), rng.random(50), rng.random((50, 1024)), rng.random(50))
    silent = contacts._replace(sound_scores=np.zeros(50))
    assert (classifier.confidences(contacts) >= classifier.confidences(silent)).all()


@pytest.mark.parametrize("length_px", [8, 12, 30, 80, 250])
def test_a_silent_person_lying_in_grass_is_not_demoted(fusion, length_px):
    rng = np.random.default_rng(length_px)
    bodies = [render_body(rng, pose, 1.7 / length_px) for pose in ["lying", "lying", "curled"] * 4]
    confidences = np.array([fusion.judge([crop_of(rng, body)], 0.6, None, 0).confidence for body in bodies])
    assert (confidences >= fusion.card.doubtful_below).sum() >= 11


def test_people_come_before_warm_rocks_that_the_first_stage_scored_the_same(fusion):
    rng = np.random.default_rng(0)
    people, rocks = (
        np.array([fusion.judge([crop_of(rng, draw())], 0.6, None, 0).confidence for _ in range(20)])
        for draw in (lambda: render_body(rng, "lying", 0.06), lambda: render_rock(rng, 0.06, 1.5))
    )
    assert (people[:, None] > rocks).mean() > 0.95


@pytest.mark.parametrize("make_call", [lambda _: shipped_call(), synthesise_whistle], ids=["voice", "whistle"])
def test_a_call_makes_a_contact_or_raises_a_doubtful_one(fusion, make_call):
    rng = np.random.default_rng(1)
    sound = mix_at_snr(make_call(rng), rotors(rng), -8, 0.2)
    crops = [crop_of(rng, render_rock(rng, 0.06))]
    heard, both = fusion.judge([], 0, sound, 0.9), fusion.judge(crops, 0.4, sound, 0.9)
    assert (heard.evidence, both.evidence) == ("sound", "both")
    assert heard.confidence > 0.6
    assert both.confidence > fusion.judge(crops, 0.4, None, 0).confidence + 0.2


def test_rotors_that_just_tripped_the_call_detector_are_no_evidence(fusion):
    rng = np.random.default_rng(2)
    crops = [crop_of(rng, render_body(rng, "lying", 0.06))]
    assert {fusion.judge(crops, 0.8, rotors(rng), 0.52).evidence for _ in range(5)} == {"heat"}


def test_a_call_still_counts_if_its_recording_is_lost(fusion):
    verdict = fusion.judge([], 0, None, 0.9)
    assert verdict.evidence == "sound"
    assert verdict.confidence > fusion.card.doubtful_below
    assert fusion.judge([], 0, None, 0) == Verdict(0.0, "heat")


def test_the_cameras_offset_and_gain_do_not_matter(fusion):
    rng = np.random.default_rng(3)
    crop = crop_of(rng, render_body(rng, "sitting", 0.1))
    plain, scaled = (fusion.judge([each], 0.5, None, 0).confidence for each in (crop, (crop - 7000) * 4 + 50_000))
    assert scaled == pytest.approx(plain, abs=0.01)


def test_the_microphones_gain_does_not_matter():
    sound = mix_at_snr(shipped_call(), rotors(np.random.default_rng(0)), 0)
    assert sound_input(sound).shape == MFCC_SHAPE == (1, 1024, 1)
    np.testing.assert_allclose(sound_input(sound * np.float32(0.01)), sound_input(sound), atol=0.01)


@given(st.floats(-5, 70), st.floats(-5, 50), st.floats(0.1, 300), st.floats(0.1, 300))
def test_any_box_gives_a_square_copy_that_can_be_judged(fusion, left, top, width, height):
    frame = np.full((48, 64), 65535, np.uint16)
    crop = cut_crop(frame, Detection(left, top, width, height, 0.5))
    assert crop.shape[0] == crop.shape[1] >= max(width, height)
    assert not np.shares_memory(crop, frame)
    assert 0 < fusion.judge([crop], 0.5, None, 0).confidence < 1


def test_a_crop_is_centred_on_its_box():
    frame = np.zeros((100, 100), np.uint8)
    frame[30:40, 50:70] = 1
    np.testing.assert_array_equal(cut_crop(frame, Detection(50, 30, 20, 10, 1)), frame[15:55, 40:80])


def test_saved_arrays_come_back_the_same(fusion, tmp_path):
    fusion.classifier.save(tmp_path / "fusion.npz")
    np.testing.assert_equal(load_classifier(tmp_path / "fusion.npz"), fusion.classifier)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("fusion.npz", lambda content: content[:1000]),
        ("fusion.npz", lambda _: b""),
        ("image.tflite", lambda _: b"not a network"),
        ("fusion.json", lambda content: content.replace(b'"format_version": 1', b'"format_version": 2')),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(tmp_path, name, spoil):
    folder = shutil.copytree(SHIPPED_FUSION, tmp_path / "model")
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    with pytest.raises(InputError, match=name):
        Fusion(folder)
