import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl_onboard.classify import texture
from barnowl_onboard.classify.features import FEATURES
from barnowl_onboard.classify.windows import looped, windows_of

RATE_HZ = 16_000


def hiss(seconds):
    return np.random.default_rng(0).standard_normal(round(seconds * RATE_HZ), np.float32)


def wave(hz, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE_HZ)) / RATE_HZ).astype(np.float32)


def test_the_shapes_are_the_papers():
    assert FEATURES["rotor-spectra"].shape == (12, 247, 1)
    assert FEATURES["fine-mel"].shape == (1, 1000, 1)
    assert FEATURES["log-mel+difference"].shape == (8, 64, 2)
    assert {FEATURES[name].shape for name in ("lofar", "demon", "spectrum", "histogram")} == {(8, 128, 1)}


@pytest.mark.parametrize("name", FEATURES)
def test_gain_does_not_matter_and_silence_is_finite(name):
    features = FEATURES[name]
    sound = hiss(features.window_s) + wave(300, features.window_s)
    assert np.abs(features.compute(sound * 2**-12) - features.compute(sound * 2**15)).mean() < 1e-3
    assert np.isfinite(features.compute(0 * sound)).all()


def test_a_line_falls_in_its_bin():
    rotor = FEATURES["rotor-spectra"].compute(hiss(1) + wave(300, 1))
    assert (10 + rotor.mean(axis=0).argmax()) * 3000 / 512 == pytest.approx(300, abs=3)
    lofar = FEATURES["lofar"].compute(hiss(2) + wave(406, 2))
    assert lofar.mean(axis=0).argmax() * 8 + 6 == 406


def test_a_beat_in_the_hiss_falls_at_its_rate():
    beating = hiss(4) * (1 + 0.5 * wave(21, 4))
    demon = FEATURES["demon"].compute(beating[: 2 * RATE_HZ]).mean(axis=0).ravel()
    assert (np.flatnonzero(demon > 0.8) + 1).mean() == 21  # the line is clipped, so its top is three bins wide
    combs = FEATURES["log-mel+difference+combs"].compute(beating)[..., 2]
    assert 8 * 16 ** ((combs[4:].mean(axis=0).argmax() + 0.5) / 64) == pytest.approx(21, rel=0.04)


def test_evenly_spaced_lines_fall_at_their_spacing():
    lines = hiss(4) + sum(0.3 * wave(23 * harmonic, 4) for harmonic in range(2, 15))
    combs = FEATURES["log-mel+difference+combs"].compute(lines)[..., 2]
    assert 8 * 16 ** ((combs[:4].mean(axis=0).argmax() + 0.5) / 64) == pytest.approx(23, rel=0.04)


def test_a_steady_line_shows_in_its_own_bands_and_noise_in_none():
    steadiness = texture.lines(hiss(4) + wave(300, 4))[:-1].mean(axis=0)
    edges_hz = np.geomspace(100, 7700, 66) - 100
    assert edges_hz[steadiness.argmax() + 1] == pytest.approx(300, rel=0.1)
    assert steadiness.max() > 2 > 0.5 > np.abs(texture.lines(hiss(4))[:-1].mean(axis=0)).max()


@pytest.mark.parametrize(("hz", "row"), [(1, 0), (5, 1), (20, 2), (50, 3)])
def test_a_throb_shows_at_its_rate_and_in_all_bands_together(hz, row):
    logs = np.random.default_rng(0).normal(0, 0.3, (512, 64)) + np.sin(2 * np.pi * hz * np.arange(512) / 128)[:, None]
    rows = texture.throbs(logs, 128).mean(axis=1)
    assert rows[:4].argmax() == row
    assert rows[5] > 1.5


@given(st.lists(st.integers(0, 90), max_size=8), st.integers(1, 20))
def test_windows_cover_the_recording_however_it_is_cut(sizes, hop):
    sound, window = np.arange(sum(sizes), dtype=np.float32), 20
    found = list(windows_of(np.split(sound, np.cumsum(sizes)), window, hop))
    ends = sorted({*range(window, len(sound) + 1, hop), len(sound)} - {0})
    assert [end for end, _ in found] == ends
    for end, samples in found:
        assert len(samples) == window
        assert samples[: min(end, window)].tolist() == sound[max(end - window, 0) : end].tolist()


def test_a_looped_click_does_not_become_a_rotor():
    assert looped(np.ones(800, np.float32), 4 * RATE_HZ).sum() == 4 * 800
