import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl_onboard.sensors.t2_metadata import parse_metadata, surface_c, tell_generation
from barnowl_sim.t2 import metadata_words

COUNTS = np.array([4000, 5000, 5830, 6000, 6500, 8000, 12000], np.uint16)
INDOORS = {"air_c": 25, "humidity": 0.45, "distance_m": 1, "emissivity": 0.98}
ALOFT = {"air_c": 5, "humidity": 0.8, "distance_m": 30, "emissivity": 0.98}


def test_temperatures_match_the_vendors_library():
    apparent_c = parse_metadata(metadata_words("v1"), "v1").apparent_c(COUNTS)
    assert apparent_c == pytest.approx([-37.51, 5.51, 27.25, 31.11, 41.66, 68.44, 122.10], abs=0.011)
    indoors_c = [-39.86, 4.98, 27.30, 31.25, 42.03, 69.29, 123.62]
    assert surface_c(apparent_c, **INDOORS) == pytest.approx(indoors_c, abs=0.011)
    aloft_c = [-47.47, 5.62, 31.91, 36.55, 49.22, 81.21, 144.88]
    assert surface_c(apparent_c, **ALOFT) == pytest.approx(aloft_c, abs=0.011)


def test_counts_colder_than_the_curve_have_no_temperature_rather_than_a_warm_one():
    assert np.isnan(parse_metadata(metadata_words("v1"), "v1").apparent_c(np.array([0, 3800], np.uint16))).all()


def test_a_v2_shutter_below_freezing():
    assert parse_metadata(metadata_words("v2", shutter_c=-12.5), "v2").shutter_c == -12.5


def test_the_cameras_own_emissivity_is_ignored():
    words = metadata_words("v2")
    words[391:393] = np.array([0.02], "<f4").view("<u2")
    assert parse_metadata(words, "v2") == parse_metadata(metadata_words("v2"), "v2")


def test_rough_ground_does_not_turn_a_v1_into_a_v2():
    forest = np.random.default_rng(0).normal(5500, 60, (192, 256)).astype(np.uint16)
    assert tell_generation(forest, metadata_words("v1")) == "v1"


WORD = st.integers(0, 0xFFFF) | st.sampled_from([0, 0x7F80, 0x7FC0, 0xFF80, 0x7F7F, 0xFFFF])
PLACE = st.sampled_from([1, 256, 257, *range(259, 269), *range(280, 288), 559])


@given(st.dictionaries(PLACE, WORD, max_size=4), st.sampled_from(["v1", "v2"]))
@pytest.mark.filterwarnings("error")
def test_damaged_metadata_is_refused_or_gives_a_rising_curve(damage, generation):
    words = metadata_words(generation)
    words[list(damage)] = list(damage.values())
    if metadata := parse_metadata(words, generation):
        degrees_c = metadata.apparent_c(COUNTS)
        assert (np.diff(degrees_c[~np.isnan(degrees_c)]) > 0).all()
        assert metadata.firmware.isprintable()


@pytest.mark.filterwarnings("error")
def test_random_words_are_refused():
    random = np.random.default_rng(1)
    sizes = [0, 1, 1023, *[1024] * 2000]
    assert not any(parse_metadata(random.integers(2**16, size=size, dtype=np.uint16), "v2") for size in sizes)


@pytest.mark.data
def test_the_real_v2_frame(data):
    stream = np.load(data / "flight/camera/t2splus-v2-raw.npy")
    image, words = stream[:192], stream[192:].ravel()
    assert tell_generation(image, words) == "v2"
    metadata = parse_metadata(words, "v2")
    assert (metadata.focal_plane_c, metadata.shutter_c) == pytest.approx((34.78, 32.65), abs=0.005)
    assert metadata.firmware == "1.10.2023052515"
    apparent_c = metadata.apparent_c(np.array([5000, 6000, 6500], np.uint16))
    assert apparent_c == pytest.approx([12.41, 36.30, 46.37], abs=0.011)
    assert surface_c(apparent_c, **INDOORS) == pytest.approx([12.08, 36.56, 46.83], abs=0.011)


@pytest.mark.data
@pytest.mark.parametrize("name", ["t2s_plus/flat.npy", "ht301/frame.npy", "c200/frame.npy"])
def test_real_corrected_frames_are_not_taken_for_a_v2s(data, name):
    image = np.load(data / "thermal/raw_frames" / name).squeeze().astype(np.uint16)
    assert tell_generation(image, metadata_words("v1")) == "v1"
