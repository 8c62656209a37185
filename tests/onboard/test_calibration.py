import math

import pytest

from barnowl.errors import InputError
from barnowl.settings import Settings
from barnowl.settings.optics import MountSettings
from barnowl_onboard.flight.calibration import calibrate
from tests.onboard.calibration_flight import calibration_flight

GUESS = Settings(lens={"focal_mm": 4})


@pytest.mark.parametrize(
    ("focal_px", "mount", "faults"),
    [
        (310, MountSettings(pitch_deg=-86, roll_deg=-3, yaw_deg=5), {"late_s": 0.12}),
        (750, MountSettings(pitch_deg=-91, roll_deg=1, yaw_deg=178, mirrored=True), {}),
        (267, MountSettings(pitch_deg=-90, roll_deg=2, yaw_deg=-93), {"decoy_m": (22, 8)}),
    ],
)
def test_lens_mount_and_latency_are_recovered(focal_px, mount, faults):
    found = calibrate(calibration_flight(focal_px, mount, **faults), GUESS)
    assert found.mirrored == mount.mirrored
    assert found.focal_px == pytest.approx(focal_px, rel=0.03)
    assert (found.pitch_deg, found.roll_deg) == pytest.approx((mount.pitch_deg, mount.roll_deg), abs=1)
    assert abs(math.remainder(found.yaw_deg - mount.yaw_deg, 360)) < 1.5
    assert found.latency_s == pytest.approx(GUESS.camera.latency_s + faults.get("late_s", 0), abs=0.07)


def test_one_straight_pass_is_refused_rather_than_guessed_from():
    with pytest.raises(InputError, match="too few sides"):
        calibrate(calibration_flight(333, MountSettings(), crossings=[(0, 0.7, 1)]), GUESS)


def test_a_flight_that_misses_the_target_is_refused():
    with pytest.raises(InputError, match="shows in 0 frames"):
        calibrate(calibration_flight(333, MountSettings(), crossings=[(0, 4, 40)]), GUESS)
