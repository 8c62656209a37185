import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from barnowl.camera import Camera, rotation
from barnowl.geodesy import LocalFrame, distance_and_bearing

angles = st.floats(-3, 3)
metres = st.floats(-5000, 5000)


def test_a_minute_of_latitude_is_about_a_nautical_mile():
    distance_m, bearing_deg = distance_and_bearing((45, 7), (45 + 1 / 60, 7))
    assert (distance_m, bearing_deg) == pytest.approx((1852.2, 0), abs=0.1)


@given(st.floats(-85, 85), st.floats(-180, 180), metres, metres)
def test_metres_return_from_degrees_anywhere(lat_deg, lon_deg, east_m, north_m):
    frame = LocalFrame(lat_deg, lon_deg)
    assert frame.to_metres(*frame.to_degrees(east_m, north_m)) == pytest.approx((east_m, north_m), abs=1e-4)
    assert frame.all_to_metres(frame.all_to_degrees([[east_m, north_m]]))[0] == pytest.approx(
        (east_m, north_m), abs=1e-4
    )


@given(angles, angles, angles)
def test_rotation_is_the_aerospace_one(roll_rad, pitch_rad, yaw_rad):
    expected = Rotation.from_euler("ZYX", [yaw_rad, pitch_rad, roll_rad]).as_matrix()
    assert rotation(roll_rad, pitch_rad, yaw_rad) == pytest.approx(expected, abs=1e-12)


def test_barrel_distortion_draws_a_ray_towards_the_centre():
    camera = Camera(256, 192, 300, (-0.2, 0))
    assert camera.pixels([0.4, 0, 1])[0] == pytest.approx((128 + 300 * 0.4 * (1 - 0.2 * 0.16), 96))


def test_what_is_behind_the_camera_has_no_pixel():
    assert np.isnan(Camera(256, 192, 300).pixels([0, math.pi, -1])).all()
