"""The shipped model, on synthetic rotors, whistles and voice."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl.records import AudioBlock
from barnowl_onboard.sound.detector import SHIPPED_MODEL, CallDetector
from barnowl_onboard.sources.audio import read_audio
from barnowl_sim.levels import noise_rms
from barnowl_sim.sounds import shipped_call, synthesise_rotors, synthesise_whistle, synthesise_wind
from barnowl_training.sound.mixing import mix_at_snr

RATE_HZ = 16000


def rotors(seed=0, seconds=12, manoeuvres=0.01):
    return 0.03 * synthesise_rotors(np.random.default_rng(seed), seconds, manoeuvres=manoeuvres)


def whistle(pitch_hz=3000, blasts=1, **options):
    return synthesise_whistle(np.random.default_rng(1), pitch_hz, blasts, **options)


def hear(*blocks, detector=None):
    detector = detector or CallDetector()
    return [event for block in blocks for event in detector.feed(block)] + detector.finish()


def hear_whole(sound):
    return hear(AudioBlock(0.0, sound))


@pytest.fixture(scope="module")
def call_in_flight():
    return mix_at_snr(shipped_call(), rotors(), -5, start_s=6)


@pytest.mark.parametrize("seed", range(4))
def test_a_call_is_heard_under_the_rotors(seed):
    events = hear_whole(mix_at_snr(shipped_call(), rotors(seed), -8, start_s=6))
    assert {event.label for event in events} == {"voice"}
    assert all(5.5 < event.start_s < event.end_s < 8.3 for event in events)
    assert max(event.snr_db for event in events) == pytest.approx(-8, abs=4.5)  # the rotors hide some of its harmonics


@pytest.mark.parametrize(
    ("pitch_hz", "pea", "snr_db", "within_hz"),
    [(2050, False, -15, 5), (3217, False, -15, 5), (4450, False, -15, 5), (2400, True, -12, 40), (3800, True, -12, 60)],
)
def test_a_whistle_is_timed_and_measured(pitch_hz, pea, snr_db, within_hz):
    noise = rotors(pitch_hz)
    [event] = hear_whole(mix_at_snr(whistle(pitch_hz, pea=pea), noise, snr_db, start_s=6))
    assert (event.label, event.blasts) == ("whistle", 1)
    assert (event.start_s, event.end_s) == pytest.approx((6, 6.7), abs=0.12)
    assert event.pitch_hz == pytest.approx(pitch_hz, abs=within_hz)
    assert event.level_dbfs == pytest.approx(20 * np.log10(noise_rms(noise)) + snr_db, abs=2)


@pytest.mark.parametrize("pea", [True, False])
def test_one_loud_blast_is_heard_at_every_pitch(pea):
    noise, pitches_hz = rotors(seconds=8), range(2000, 4501, 100)
    heard = [hear_whole(mix_at_snr(whistle(pitch_hz, pea=pea), noise, -3, start_s=6)) for pitch_hz in pitches_hz]
    assert [[event.label for event in events] for events in heard] == [["whistle"]] * len(pitches_hz)


@pytest.mark.parametrize("gap_s", [0.2, 1.0])
def test_three_blasts_rank_above_one(gap_s):
    one, three = (hear_whole(mix_at_snr(whistle(blasts=n, gap_s=gap_s), rotors(), -12, 6))[-1] for n in (1, 3))
    assert (one.blasts, three.blasts) == (1, 3)
    assert three.score > one.score


def test_a_long_blast_does_not_become_the_background():
    events = hear_whole(mix_at_snr(whistle(blast_s=5), rotors(seconds=18), -12, start_s=10))
    assert sum(event.end_s - event.start_s for event in events) > 4
    assert events[-1].blasts == 1


def test_rotors_wind_and_silence_raise_nothing():
    for seed in range(6):
        wind = 0.02 * synthesise_wind(np.random.default_rng(seed), 30)
        assert hear_whole(rotors(seed, 30, manoeuvres=0.01 * seed) + wind) == []
    for seconds in (0, 0.001, 5):
        assert hear_whole(np.zeros(round(seconds * RATE_HZ), np.float32)) == []


@pytest.mark.parametrize("gain", [1e-3, 0.1])
def test_a_short_clean_recording_is_heard_at_any_gain(gain):
    assert {event.label for event in hear_whole(gain * shipped_call())} == {"voice"}
    [event] = hear_whole(gain * whistle(pea=True))
    assert event.label == "whistle"
    assert event.pitch_hz == pytest.approx(3000, rel=0.03)
    assert event.level_dbfs == pytest.approx(20 * np.log10(gain), abs=2)


@settings(max_examples=10)
@given(st.sets(st.integers(1, 12 * RATE_HZ - 1), max_size=60))
def test_the_size_of_the_blocks_changes_nothing(call_in_flight, cuts):
    edges = [0, *sorted(cuts), len(call_in_flight)]
    blocks = [AudioBlock(start / RATE_HZ, call_in_flight[start:end]) for start, end in pairwise(edges)]
    assert hear(*blocks) == hear_whole(call_in_flight) != []


@pytest.mark.parametrize("gap_s", [0.5, 300])
def test_times_stay_on_the_flight_clock_across_lost_sound(gap_s):
    sound = mix_at_snr(whistle(), rotors(), -10, start_s=9)
    [event] = hear(AudioBlock(100, sound[: 4 * RATE_HZ]), AudioBlock(104 + gap_s, sound[4 * RATE_HZ :]))
    assert event.start_s == pytest.approx(109 + gap_s, abs=0.1)


def test_the_shutter_blanks_voices_but_not_whistles(call_in_flight):
    detector = CallDetector()
    detector.blank(0, 12)
    events = hear(AudioBlock(0.0, mix_at_snr(whistle(), call_in_flight, -10, 9.5)), detector=detector)
    assert [event.label for event in events] == ["whistle"]


def test_a_file_is_a_source_on_the_flight_clock(tmp_path, call_in_flight):
    soundfile.write(tmp_path / "flight.wav", call_in_flight, RATE_HZ, "FLOAT")
    starts_s = [event.start_s - 50 for event in hear(*read_audio(tmp_path / "flight.wav", start_s=50))]
    assert starts_s == pytest.approx([event.start_s for event in hear_whole(call_in_flight)])


def test_a_model_for_other_code_is_refused(tmp_path):
    card = json.loads(SHIPPED_MODEL.with_suffix(".json").read_text())
    (tmp_path / "own.json").write_text(json.dumps(card | {"format_version": 99}))
    shutil.copy(SHIPPED_MODEL, tmp_path / "own.tflite")
    with pytest.raises(InputError, match="does not fit this code"):
        CallDetector(tmp_path / "own.tflite")
    (tmp_path / "own.json").write_text(json.dumps(card))
    shutil.copy(SHIPPED_MODEL.with_name("thermal.tflite"), tmp_path / "own.tflite")
    with pytest.raises(InputError, match="does not fit this code"):
        CallDetector(tmp_path / "own.tflite")
