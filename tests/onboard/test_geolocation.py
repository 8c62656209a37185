import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl.camera import Camera
from barnowl.records import Attitude, GimbalAttitude, Position, VehicleStatus
from barnowl.settings import Settings
from barnowl.settings.optics import MountSettings
from barnowl.settings.payload import GeolocationSettings
from barnowl_onboard.flight.checklist import check_lens
from barnowl_onboard.geolocation.estimates import combine
from barnowl_onboard.geolocation.poses import NoPose, Pose, PoseTrack
from barnowl_onboard.geolocation.view import View

CAMERA = Camera(256, 192, 300)
CENTRE, TOP, RIGHT = (128, 96), (128, 6), (228, 96)
BIASES = GeolocationSettings()
TEN_DEGREES_M = 30 * math.tan(math.radians(10))


def pose(roll=0.0, pitch=0.0, yaw=0.0, height_m=30.0, **more):
    return Pose(0, 0, 0, height_m, "home", Attitude(0, *map(math.radians, (roll, pitch, yaw))), **more)


def place(pixel, at, elevation=None, **mount):
    return View(CAMERA, MountSettings(**mount), at, elevation).place(pixel, BIASES)


def track(*samples):
    poses = PoseTrack()
    for sample in samples:
        poses.add(sample)
        poses.add(Attitude(sample.at_s, 0, 0, 0))
    return poses


@pytest.mark.parametrize(
    ("pixel", "at", "mount", "east_north_m"),
    [
        (CENTRE, pose(), {}, (0, 0)),
        (TOP, pose(), {}, (0, 9)),
        (RIGHT, pose(), {}, (10, 0)),
        (TOP, pose(yaw=90), {}, (9, 0)),
        (RIGHT, pose(yaw=90), {}, (0, -10)),
        (TOP, pose(yaw=-135), {}, (-9 / 2**0.5, -9 / 2**0.5)),
        (CENTRE, pose(pitch=-10), {}, (0, -TEN_DEGREES_M)),
        (CENTRE, pose(roll=10), {}, (-TEN_DEGREES_M, 0)),
        (CENTRE, pose(roll=10, yaw=90), {}, (0, TEN_DEGREES_M)),
        (CENTRE, pose(), {"pitch_deg": -45}, (0, 30)),
        (CENTRE, pose(), {"pitch_deg": -45, "yaw_deg": 90}, (30, 0)),
        (CENTRE, pose(), {"roll_deg": 10}, (-TEN_DEGREES_M, 0)),
        (RIGHT, pose(), {"mirrored": True}, (-10, 0)),
        (CENTRE, pose(roll=20, gimbal=GimbalAttitude(0, 0, -math.pi / 4, math.pi)), {}, (0, -30)),
    ],
)
def test_known_answers(pixel, at, mount, east_north_m):
    assert place(pixel, at, **mount).position_m == pytest.approx(east_north_m, abs=1e-6)


@pytest.mark.parametrize(
    ("lat_deg", "lon_deg", "expected"),
    [
        (60, 10, (60.0000807809, 10.0001792115)),
        (-60, -70, (-59.9999192191, -69.9998207885)),
        (0, 179.99995, (0.0000813933, -179.9999601685)),
    ],
)
def test_hemispheres_and_the_antimeridian(lat_deg, lon_deg, expected):
    """10 m east and 9 m north, by WGS84's radii of curvature."""
    poses = track(Position(0, lat_deg, lon_deg, 30))
    found = poses.origin.to_degrees(*place((228, 6), poses.at(0)).position_m)
    assert found == pytest.approx(expected, abs=2e-8)


def test_a_flight_across_the_antimeridian_is_interpolated_the_short_way():
    poses = track(Position(0, -17, 179.99998, 30), Position(1, -17, -179.99996, 30))
    middle = poses.at(0.5)
    assert poses.origin.to_degrees(middle.east_m, middle.north_m) == pytest.approx((-17, -179.99999), abs=1e-8)


@given(
    st.tuples(st.floats(-20, 20), st.floats(-20, 20), st.floats(-180, 180), st.floats(3, 120)),
    st.tuples(st.floats(0, 256), st.floats(0, 192)),
    st.floats(-100, -65),
    st.floats(-0.2, 0.1),
)
def test_a_projected_ground_point_is_placed_where_it_was(angles_and_height, pixel, mount_pitch_deg, k1):
    mount, at = MountSettings(pitch_deg=mount_pitch_deg, yaw_deg=30), pose(*angles_and_height)
    point_m = View(CAMERA, mount, at).place(pixel, BIASES).position_m
    view = View(replace(CAMERA, distortion=(k1, 0.02)), mount, at)
    assert view.place(tuple(view.project(point_m)[0]), BIASES).position_m == pytest.approx(point_m, abs=0.01)


def test_the_ray_meets_a_slope():
    """It falls 1 m for each metre north, and the hill rises 0.5 m, so 30 m are gone after 20."""
    found = place(CENTRE, pose(), lambda east_m, north_m: 500 + north_m / 2, pitch_deg=-45)
    assert found.position_m == pytest.approx((0, 20), abs=0.1)


@pytest.mark.parametrize(("at", "mount"), [(pose(height_m=0.2), {}), (pose(), {"pitch_deg": -2})])
def test_nothing_is_placed_from_the_ground_or_on_the_horizon(at, mount):
    assert isinstance(place(CENTRE, at, **mount), NoPose)


@pytest.mark.parametrize(
    ("distortion", "fits"),
    [((-0.5, 0), True), ((0.5, 0.2), True), ((-3, 0), False), ((30, 0), False), ((-0.3, -9), False)],
)
def test_a_mistyped_distortion_gives_no_pin_and_no_coverage_and_fails_the_check(distortion, fits):
    view = View(replace(CAMERA, distortion=distortion), MountSettings(), pose())
    assert isinstance(view.place(RIGHT, BIASES), NoPose) == (view.ground_pixel_m is None) == (not fits)
    assert check_lens(Settings(lens={"focal_px": 300, "distortion": distortion})).passed == fits


def test_a_pin_that_is_uncertain_by_kilometres_is_not_placed():
    assert place(RIGHT, pose(ground_sigma_m=500)).radius_m > 300
    assert "kilometres" in place(RIGHT, pose(ground_sigma_m=300_000)).reason


def test_the_radius_grows_with_range_and_no_number_of_looks_removes_the_gps_bias():
    near, high, slanted = place(CENTRE, pose()), place(CENTRE, pose(height_m=90)), place(CENTRE, pose(pitch=60))
    assert near.radius_m < high.radius_m < slanted.radius_m
    assert combine([place(CENTRE, pose(yaw=yaw)) for yaw in range(0, 360, 10)]).radius_m >= 2.44 * BIASES.gps_bias_m


def test_the_circle_holds_the_truth_95_times_in_100():
    rng, inside = np.random.default_rng(0), []
    for _ in range(1500):
        believed = replace(pose(pitch=-12, yaw=rng.uniform(0, 360)), velocity_m_s=(0, 5, 0))
        errors_rad = np.radians(rng.normal(0, [1, 1, 3]) + rng.normal(0, [0.5, 0.5, 0]))
        turned = Attitude(0, *np.add(errors_rad, (0, believed.attitude.pitch_rad, believed.attitude.yaw_rad)))
        true = Pose(0, *rng.normal(0, [1.5, math.hypot(1.5, 0.25)]), 30 + rng.normal(0, 1.5), "home", turned)
        pixel = tuple(rng.uniform(0, [256, 192]))
        found = place(pixel, believed)
        inside.append(math.dist(found.position_m, place(pixel, true).position_m) <= found.radius_m)
    assert 0.935 <= np.mean(inside) <= 0.97


def test_the_pose_is_interpolated_and_the_heading_turns_through_north():
    poses = PoseTrack()
    for at_s, lat_deg, height_m, yaw_deg in [(0, 50, 30, 350), (1, 50.00009, 32, 30)]:
        poses.add(Position(at_s, lat_deg, 8, height_m))
        poses.add(Attitude(at_s, 0, 0, math.radians(yaw_deg)))
    at = poses.at(0.25)
    assert (at.north_m, at.height_agl_m) == pytest.approx((2.5, 30.5), abs=0.01)
    assert math.remainder(at.attitude.yaw_rad, math.tau) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        ({"rangefinder_agl_m": 21, "terrain_agl_m": 25}, (21, "rangefinder")),
        ({"terrain_agl_m": 25}, (25, "terrain")),
        ({}, (30, "home")),
    ],
)
def test_height_comes_from_the_best_source(heights, expected):
    at = track(Position(0, 50, 8, 30, **heights)).at(0)
    assert (at.height_agl_m, at.height_source) == expected


@pytest.mark.parametrize(
    ("samples", "at_s", "reason"),
    [
        ([], 0, "no telemetry"),
        ([Position(0, 0, 0, 30)], 0, "no GPS fix"),
        ([Position(0, math.nan, 8, 30)], 0, "no GPS fix"),
        ([VehicleStatus(0, position_fault="GPS glitch")], 0, "GPS glitch"),
        ([Position(0, 50, 8, 30)], 1, "stale"),
        ([Position(0, 50, 8, 30), Position(10, 50, 8, 30)], 5, "stale"),
        ([Position(0, 50, 8, 30), Position(0.5, 50, 8, 7)], 0.5, "the height jumps"),
        ([Position(0, 50, 8, 30), Position(0.5, 50.01, 8, 30)], 0.5, "the position jumps"),
        ([VehicleStatus(0, home_lat_lon_deg=(50, 8)), Position(9, 51, 8, 30)], 9, "true (51.00000, 8.00000)"),
        ([Position(0, 50, 8, 2e6)], 0, "no height"),
        ([Position(0, 50, 8, 30, gps_sigma_m=3750)], 0, "the GPS doubts"),
    ],
)
def test_an_untrustworthy_pose_is_refused_with_its_reason(samples, at_s, reason):
    assert reason in track(*samples).at(at_s).reason


@pytest.mark.parametrize("height_m", [math.nan, math.inf, 2e6])
def test_an_impossible_height_gives_way_to_the_next_source(height_m):
    at = track(Position(0, 50, 8, 30, rangefinder_agl_m=height_m, terrain_agl_m=height_m)).at(0)
    assert (at.height_agl_m, at.height_source) == (30, "home")


def test_one_wrong_height_is_bridged_and_a_lasting_one_is_believed():
    heights_m = [30, 30, 7, 30, *[12] * 10]
    poses = track(*(Position(index / 2, 50, 8, height_m) for index, height_m in enumerate(heights_m)))
    assert (poses.at(1).height_agl_m, poses.at(6).height_agl_m) == (30, 12)
