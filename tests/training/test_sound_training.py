import json

import numpy as np
import pytest
import soundfile

from barnowl.datasets.audio import read_clips
from barnowl.errors import InputError
from barnowl_sim import sounds
from barnowl_sim.levels import loudest_rms, noise_rms
from barnowl_training.sound import examples
from barnowl_training.sound.evaluate import Bench, hearing_range_m, needed_snr_db
from barnowl_training.sound.mixing import mix_at_snr


@pytest.fixture
def small_data(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "SCENE_POOL", 3)
    monkeypatch.setattr(examples, "SOURCE_POOL", 30)
    rng = np.random.default_rng(0)
    rows = ["path,label,role,split,licence"]
    for split in ("train", "val"):
        for label, role, sound in [
            ("rotors", "ego_noise", sounds.synthesise_rotors(rng, 32)),
            ("help_call", "human", sounds.shipped_call()),
            ("wind", "negative", sounds.synthesise_wind(rng, 2)),
        ]:
            soundfile.write(tmp_path / f"{label}-{split}.wav", 0.02 * sound, 16000)
            rows.append(f"{label}-{split}.wav,{label},{role},{split},{split} terms")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    return tmp_path


def test_a_mix_has_the_stated_snr_whatever_rumble_the_rotors_carry():
    rotors = sounds.synthesise_rotors(np.random.default_rng(0), 5)
    noise = rotors + 3 * np.sin(2 * np.pi * 15 * np.arange(len(rotors), dtype=np.float32) / 16000)
    added = mix_at_snr(sounds.shipped_call(), noise, -15, start_s=2) - noise
    assert 20 * np.log10(loudest_rms(added) / noise_rms(rotors)) == pytest.approx(-15, abs=0.1)
    assert not added[:32000].any()


def test_the_curve_becomes_a_range():
    assert needed_snr_db({0: 1.0, -10: 0.8, -20: 0.2}, 0.5) == pytest.approx(-15)
    assert needed_snr_db({0: 0.8, -10: 0.4}, 0.9) is None
    assert hearing_range_m(110, 83, -15.5) == pytest.approx(100, rel=0.01)  # 40 dB of spreading, 2.5 of air


def test_examples_are_labelled_where_their_sound_lies(small_data, monkeypatch):
    monkeypatch.setattr(examples, "LOUD_SHARE", 1)
    source = examples.Examples(read_clips(small_data, split="train"), np.random.default_rng(0))
    planes, levels_db, labels, row_shares = source.batch(150)
    assert np.isfinite(planes).all()
    names = np.array(source.labels)[labels]
    assert (levels_db[np.isin(names, ["wind", "nothing"])] == -99).all()
    whistles = np.flatnonzero((names == "whistle") & (levels_db[..., 1].max(axis=1) > -4))
    held = planes[whistles, ..., 2].reshape(len(whistles), 16, 4, -1, examples.ROW_BANDS).max(axis=(2, 4))
    loudest = held[np.arange(len(whistles)), levels_db[whistles, :, 1].argmax(axis=1), -examples.WHISTLE_ROWS :]
    assert (
        np.mean(loudest[np.arange(len(whistles)), row_shares[whistles].argmax(axis=1)] > 1.5)
        > np.mean(loudest > 1.5) + 0.25
    )


def test_data_without_voices_is_refused(small_data):
    with pytest.raises(InputError, match="role human"):
        examples.Examples(read_clips(small_data, roles=["negative", "ego_noise"]), np.random.default_rng(0))


@pytest.mark.train
def test_an_interrupted_training_goes_on_and_gives_a_model_that_flies(small_data, monkeypatch):
    from barnowl_training.sound import thresholds, train

    monkeypatch.setattr(train, "CHECKPOINT_STEPS", 2)
    monkeypatch.setattr(thresholds, "SYNTHETIC_AIRFRAMES", 1)
    taken = []

    def interrupted_once(steps):
        for step in steps:
            taken.append(step)
            if taken == [1, 2, 3]:
                raise KeyboardInterrupt
            yield step

    out = small_data / "models" / "own.tflite"
    with pytest.raises(KeyboardInterrupt):
        train.train_detector(small_data, out, 4, progress=interrupted_once)
    train.train_detector(small_data, out, 4, progress=interrupted_once)
    assert taken == [1, 2, 3, 3, 4]
    assert sorted(path.name for path in out.parent.iterdir()) == ["own.json", "own.tflite"]
    assert json.loads(out.with_suffix(".json").read_text())["data_licences"] == ["train terms"]
    bench = Bench(small_data, out, "val")
    assert bench.events(bench.flights[0]) == []
