import numpy as np
import pytest

from barnowl_training.classify.fleet import write_fleet
from barnowl_training.classify.passes import SOUND_MPS, Pass
from barnowl_training.classify.recordings import aircraft, helicopter_or_not, labels_of, papers_three, read_recordings
from barnowl_training.classify.scenes import Scenes
from barnowl_training.classify.scoring import Outcome, figures_of

RATE_HZ = 16_000


def tone(hz):
    return np.sin(2 * np.pi * hz * np.arange(RATE_HZ * 3 // 2) / RATE_HZ).astype(np.float32)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_distant_pass_has_the_doppler_shift_and_the_loss_of_its_range(side):
    heard = Pass(50, 100, 0, reflection=0).heard(tone(200), side * 20, RATE_HZ)
    assert np.abs(np.fft.rfft(heard)).argmax() == pytest.approx(200 / (1 + side * 50 / SOUND_MPS), abs=1)
    assert 20 * np.log10(heard.std() * 2**0.5) == pytest.approx(-20.8, abs=0.5)


def test_overhead_the_ground_cancels_the_tone_whose_echo_is_half_a_wave_late():
    overhead, notch_hz = Pass(1, 100, 0, microphone_height_m=1, reflection=0.9), SOUND_MPS / 4
    assert overhead.heard(tone(notch_hz), 0, RATE_HZ)[500:].std() * 2**0.5 == pytest.approx(0.1, abs=0.02)
    assert overhead.heard(tone(2 * notch_hz), 0, RATE_HZ)[500:].std() * 2**0.5 == pytest.approx(1.9, abs=0.05)


@pytest.fixture(scope="module")
def ships(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(folder, 2)
    return read_recordings(folder, aircraft)


@pytest.mark.parametrize("passes", [False, True])
def test_scenes_are_whole_varied_and_seeded(ships, passes):
    first, second = (Scenes(ships, 4096, np.random.default_rng(1), passes=passes) for _ in range(2))
    sounds = np.array([first.make("ship-00") for _ in range(20)])
    assert sounds.shape == (20, 4096)
    assert len({*sounds.std(axis=1)}) == 20
    assert np.array_equal(sounds[0], second.make("ship-00"))


def test_balanced_accuracy_weighs_classes_alike(ships):
    figures = figures_of([Outcome(ship, "ship-00", 2, 1) for ship in ships[:8]])
    assert (figures["accuracy"], figures["balanced_accuracy"], figures["window_accuracy"]) == (7 / 8, 0.5, 0.5)
    assert figures["right_by_class"] == ["ship-00 7/7", "ship-01 0/1"]


def test_no_mistake_in_a_few_recordings_is_not_certainty(ships):
    assert figures_of([Outcome(ship, ship.label, 1, 1) for ship in ships])["accuracy_interval"][0] < 0.8


@pytest.mark.data
def test_the_tasks_take_what_the_cards_say(data):
    assert labels_of(read_recordings(data, papers_three)) == ["car_horn", "children_playing", "drone"]
    assert labels_of(read_recordings(data, helicopter_or_not)) == ["background", "helicopter"]
    recordings = read_recordings(data, aircraft)
    assert labels_of(recordings) == ["airplane", "background", "drone", "helicopter"]
    assert {one.label for one in recordings if one.is_own_drone} == {"drone"}
    assert {"engine", "chainsaw", "car_horn", "children_playing"} < {one.clip.label for one in recordings}
    assert all(one.clip.may_train for one in recordings)
