import cv2
import numpy as np
import pytest

from barnowl_onboard import inference
from barnowl_onboard.inference import SHIPPED_MODELS, Network, fastest_runner, lacks_int8_dot_product
from barnowl_onboard.thermal.contrast import to_grey
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, PersonDetector
from barnowl_onboard.winograd import WinogradNetwork
from tests.onboard.thermal_scenes import people_at

PLACES = [(20, 14), (128, 96), (170, 100), (240, 176)]


def test_one_network_gives_litert_s_outputs_to_within_its_rounding_at_any_size():
    network, rng = WinogradNetwork(SHIPPED_MODEL), np.random.default_rng(0)
    grey = np.tile(to_grey(people_at(PLACES)), (3, 3))
    for rows, columns in [(16, 16), (512, 640), *(16 * rng.integers(1, 20, (6, 2))).tolist()]:
        values = (grey[:rows, :columns] ^ np.uint8(128)).view(np.int8)[None, :, :, None]
        expected = Network(SHIPPED_MODEL, values.shape).run_quantised(values)
        for ours, theirs in zip(network.run_quantised(values), expected, strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            assert np.abs(ours.astype(int) - theirs).mean() < 2.5


@pytest.mark.parametrize("seed", range(5))
def test_both_runtimes_find_the_same_people(monkeypatch, seed):
    found = []
    for lacks in (False, True):
        monkeypatch.setattr(inference, "lacks_int8_dot_product", lambda lacks=lacks: lacks)
        found.append(sorted(PersonDetector().detect(people_at(PLACES, seed)), key=lambda box: box.left_px))
    assert len(found[0]) == len(PLACES)
    for litert, winograd in zip(*found, strict=True):
        assert winograd.centre_px == pytest.approx(litert.centre_px, abs=0.5)
        assert winograd.score == pytest.approx(litert.score, abs=0.1)


def test_a_network_with_other_operators_stays_in_litert(monkeypatch):
    monkeypatch.setattr(inference, "lacks_int8_dot_product", lambda: True)
    path = SHIPPED_MODELS / "sound.tflite"
    network = Network(path)
    values = np.random.default_rng(0).integers(-128, 128, network.input_shape, np.int8)
    np.testing.assert_array_equal(fastest_runner(path)(values), network.run_quantised(values))


@pytest.mark.parametrize(
    ("features", "lacks"),
    [
        ({"AVX2"}, True),
        ({"AVX2", "AVX512F"}, True),
        ({"AVX2", "AVX_VNNI"}, False),
        ({"AVX2", "AVX512F", "AVX512VNNI"}, False),
        ({"NEON"}, False),
        ({"NEON", "NEON_DOTPROD"}, False),
    ],
)
def test_only_x86_with_no_dot_product_leaves_litert(monkeypatch, features, lacks):
    monkeypatch.setattr(cv2, "checkHardwareSupport", lambda number: cv2.getHardwareFeatureName(number) in features)
    assert lacks_int8_dot_product() == lacks
