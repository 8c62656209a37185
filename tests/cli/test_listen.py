import json

import cv2
import numpy as np
import pytest
import soundfile
import soxr

from barnowl_sim.sounds import shipped_call, synthesise_rotors, synthesise_whistle
from barnowl_training.sound.mixing import mix_at_snr


@pytest.fixture
def flight(tmp_path):
    rng = np.random.default_rng(0)
    sound = mix_at_snr(shipped_call(), 0.05 * synthesise_rotors(rng, 14), -3, start_s=4)
    sound = mix_at_snr(synthesise_whistle(rng, 2900, blasts=1), sound, -12, start_s=10)
    soundfile.write(tmp_path / "flight.wav", sound, 16000)
    return sound


def heard(result, name):
    lines = [line for line in map(json.loads, result.stdout.splitlines()) if line["file"] == name]
    assert all(line["start_s"] < line["end_s"] and 0.5 <= line["score"] <= 1 for line in lines)
    return {line["label"]: round(line["start_s"]) for line in reversed(lines)}


def test_a_stereo_mp3_gives_what_the_clean_file_does_and_a_bad_file_stops_nothing(barnowl, tmp_path, flight):
    fast = soxr.resample(flight, 16000, 48000)
    soundfile.write(tmp_path / "phone.mp3", np.c_[fast, fast / 2], 48000)
    (tmp_path / "memo.m4a").write_bytes(b"\0\0\0\x1cftypM4A " + bytes(200))
    result = barnowl("listen", "flight.wav", "memo.m4a", "gone.wav", "phone.mp3", "--json", check=False)
    assert heard(result, "flight.wav") == heard(result, "phone.mp3") == {"voice": 4, "whistle": 10}
    assert result.returncode == 1
    assert "memo.m4a: not a WAV" in result.stderr
    assert "gone.wav: No such file" in result.stderr


@pytest.mark.usefixtures("flight")
def test_pictures_are_marked_and_never_overwritten(barnowl, tmp_path):
    result = barnowl("listen", "flight.wav", "flight.wav", "--save", "pictures")
    assert "whistle" in result.stdout
    for name in ("flight.png", "flight-2.png"):
        cyan = np.all(cv2.imread(str(tmp_path / "pictures" / name)) == (255, 255, 0), axis=2)
        assert cyan.sum() > 500
