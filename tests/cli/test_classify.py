import json
import shutil

import cv2
import numpy as np
import pytest
import soundfile

from barnowl.errors import InputError
from barnowl_cli.classifiers import evaluate_irbnet, train_lofar, train_sae
from barnowl_cli.classify import classify
from barnowl_onboard.inference import SHIPPED_MODELS
from tests.onboard.sky import RATE_HZ, birdsong, helicopter


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_a_bad_file_fails_the_command_but_the_others_are_labelled(barnowl, tmp_path):
    soundfile.write("pass.wav", np.r_[birdsong(14), helicopter(14)], RATE_HZ)
    (tmp_path / "notes.wav").write_text("not sound")
    result = barnowl("classify", "notes.wav", "pass.wav", "--model", "irbnet", "--json", check=False)
    assert result.returncode == 1
    assert "notes.wav: not a WAV" in result.stderr
    (line,) = map(json.loads, result.stdout.splitlines())
    assert (line["file"], line["label"]) == ("pass.wav", "helicopter")
    assert (line["timeline"][0]["label"], line["timeline"][-1]["end_s"]) == ("background", 28)


@pytest.mark.parametrize("model", ["irbnet", "CNN_LSTM"])
def test_rate_channels_gain_and_length_do_not_change_the_label(model, tmp_path, capsys):
    soundfile.write("stereo.flac", np.tile(helicopter(5, 44_100)[:, None], 2), 44_100)
    soundfile.write("faint.wav", helicopter(3) / 1000, RATE_HZ, "FLOAT")
    soundfile.write("birds.wav", birdsong(5), RATE_HZ)
    soundfile.write("muted.wav", np.zeros(10), RATE_HZ)
    classify(
        [tmp_path / name for name in ("stereo.flac", "faint.wav", "birds.wav", "muted.wav")], model=model, json=True
    )
    assert [line["label"] for line in lines(capsys)] == ["helicopter", "helicopter", "background", "background"]


@pytest.mark.parametrize(("picture", "seconds"), [("log-mel", 5.3), ("lofar", 0.1), ("demon", 4)])
def test_a_picture_is_saved(picture, seconds, tmp_path):
    soundfile.write("pass.wav", helicopter(seconds), RATE_HZ)
    classify([tmp_path / "pass.wav"], picture=picture)
    assert cv2.imread("pictures/pass.png")[100:350, 200:1200].std() > 20


@pytest.mark.parametrize(("model", "fix"), [("sae", "barnowl train sae"), ("irbent", "give irbnet, cnn-lstm")])
def test_a_model_that_is_not_there_is_named_with_the_fix(model, fix, tmp_path):
    with pytest.raises(InputError, match=fix):
        classify([tmp_path / "pass.wav"], model=model)


def test_a_model_with_the_card_of_another_is_refused(tmp_path):
    shutil.copy(SHIPPED_MODELS / "irbnet.tflite", "mine.tflite")
    shutil.copy(SHIPPED_MODELS / "cnn-lstm.json", "mine.json")
    with pytest.raises(InputError, match="another model's"):
        classify([tmp_path / "pass.wav"], model="mine.tflite")


def write_classes(folder, **counts):
    for label, count in counts.items():
        (folder / label).mkdir()
        for number in range(count):
            soundfile.write(folder / label / f"{number}.wav", birdsong(1), RATE_HZ)


def test_training_refuses_too_little_data_before_it_starts(tmp_path):
    write_classes(tmp_path, ferry=3)
    with pytest.raises(InputError, match="only ferry"):
        train_sae(data=tmp_path)
    write_classes(tmp_path, tug=2)
    with pytest.raises(InputError, match="no recording of tug"):
        train_sae(data=tmp_path)
    with pytest.raises(InputError, match="takes lofar, demon"):
        train_lofar(data=tmp_path, features="mfcc")
    with pytest.raises(InputError, match="but not ferry, tug"):
        evaluate_irbnet(data=tmp_path)
