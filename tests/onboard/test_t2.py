"""The T2's driver against the simulated camera, and against real sensors' patterns."""

import math

import cv2
import numpy as np
import pytest

from barnowl.geodesy import LocalFrame
from barnowl.records import Attitude, Position
from barnowl.settings.camera import CameraSettings
from barnowl_onboard.sensors.correction import Correction, find_bad_pixels
from barnowl_onboard.sensors.shutter import ShutterSchedule
from barnowl_onboard.sensors.t2 import CLOSE_SHUTTER, T2Driver
from barnowl_sim.t2 import SimulatedT2

SCENE_C = np.full((192, 256), 2.0)
SCENE_C[90:96, 100:119] = 14.0


class Bench:
    def __init__(self, camera, model="auto", deaf_to=()):
        self.camera, self.deaf_to, self.commands, self.now_s = camera, deaf_to, [], 0.0
        self.driver = T2Driver(CameraSettings(model=model), self.send)

    def send(self, value):
        self.commands.append(value)
        if value not in self.deaf_to:
            self.camera.command(value)

    def run(self, seconds, scene=lambda _: SCENE_C, spoil=lambda buffer: buffer):
        frames = []
        for _ in range(round(seconds * 25)):
            self.now_s += 0.04
            frame = self.driver.step(self.now_s, spoil(self.camera.capture(self.now_s, scene(self.now_s))))
            assert not (frame and frame.usable and self.camera.shutter_closed)
            frames.append(frame)
        return [frame for frame in frames if frame]


def roughness(pixels):
    """What stands out from its surroundings, away from the person."""
    return (pixels.astype(np.float32) - cv2.medianBlur(pixels, 5))[np.r_[:80, 106:192]]


@pytest.mark.parametrize("generation", ["v1", "v2"])
@pytest.mark.parametrize("shape", [(196, 256, 2), (1, 100_352)])
def test_each_generation_is_recognised_and_gives_true_temperatures(generation, shape):
    bench = Bench(SimulatedT2(generation))
    frames = bench.run(3, spoil=lambda buffer: buffer.reshape(shape))
    assert bench.driver.generation == generation
    assert frames[0].usable
    assert frames[0].at_s < 2
    degrees_c = bench.driver.apparent_c(frames[-1].pixels)
    assert degrees_c[91:95, 102:117].mean() == pytest.approx(14, abs=0.4)
    assert degrees_c[100:110, 120:140].mean() == pytest.approx(2, abs=0.4)


def test_the_setting_overrides_the_generation():
    bench = Bench(SimulatedT2("v2"), model="t2_v1")
    bench.run(1)
    assert bench.driver.generation == "v1"


def test_only_harmless_commands_are_sent_and_raw_mode_both_before_and_after_streaming_starts():
    bench = Bench(SimulatedT2())
    assert bench.commands == [0x8004]
    bench.run(10)
    assert bench.commands == [0x8004, 0x8020, 0x8004, 0x8000, 0x8000]


def test_a_camera_outside_raw_mode_gives_no_frames_until_it_obeys():
    bench = Bench(SimulatedT2(), deaf_to=[0x8004])
    assert not bench.run(2)
    assert "16-bit" in bench.driver.fault
    bench.deaf_to = []
    assert bench.run(3)[-1].usable
    assert not bench.driver.fault


def test_short_buffers_are_dropped():
    bench = Bench(SimulatedT2())
    bench.run(2)
    assert not bench.run(0.2, spoil=lambda buffer: buffer.ravel()[:-513])
    assert bench.run(0.04)[0].usable


def test_no_reference_is_taken_while_the_sensor_settles():
    bench = Bench(SimulatedT2(settling_s=4))
    assert not bench.run(4)
    assert "settling" in bench.driver.fault
    assert roughness(bench.run(2)[-1].pixels).std() < 5


def test_dead_hot_and_stuck_pixels_leave_no_false_target():
    camera = SimulatedT2()
    camera.stuck_pixels |= {(0, 0): 16383, (40, 40): 6100, (40, 41): 0, (41, 40): 12000, (191, 255): 6700}
    assert np.abs(roughness(Bench(camera).run(3)[-1].pixels)).max() < 25


def test_a_blinking_pixel_is_bad():
    frames = np.random.default_rng(0).normal(0, 2.5, (7, 192, 256)) + np.random.default_rng(1).normal(
        6000, 230, (192, 256)
    )
    frames[::2, 50, 60] += 400
    assert find_bad_pixels(list(frames.astype(np.uint16)))[50, 60]


def test_column_stripes_go_and_the_person_keeps_their_contrast():
    random = np.random.default_rng(0)
    shutter = [random.normal(6000, 2.5, (192, 256)).astype(np.uint16) for _ in range(7)]
    correction = Correction(shutter, np.zeros((192, 256), bool))
    scene = 5000 + random.normal(0, 4, 256) + np.zeros((192, 1))
    scene[80:100, 100:106] += 300
    for _ in range(50):
        pixels = correction.apply((scene + random.normal(0, 2.5, scene.shape)).astype(np.uint16))
    assert pixels[110:].mean(axis=0).std() < 1.5
    assert pixels[80:100, 100:106].mean() - pixels[110:].mean() == pytest.approx(300, abs=3)


@pytest.mark.parametrize("speed_px_s", [0, 50])
def test_a_shutter_that_does_not_close_never_prints_the_scene_on_later_frames(speed_px_s):
    bench = Bench(SimulatedT2(), deaf_to=[CLOSE_SHUTTER])
    assert not bench.run(4, scene=lambda at_s: np.roll(SCENE_C, round(at_s * speed_px_s), axis=0))
    assert bench.driver.fault == "the shutter does not close"


def test_a_shutter_that_jams_later_keeps_the_last_reference():
    bench = Bench(SimulatedT2())
    bench.run(3)
    bench.deaf_to = [CLOSE_SHUTTER]
    pixels = bench.run(8)[-1].pixels
    assert bench.commands.count(CLOSE_SHUTTER) == 2
    assert pixels[93, 110] > pixels[105, 110] + 300


def test_a_reader_that_lags_times_the_shutter_from_its_command():
    camera, lag_s, at_s = SimulatedT2(), 0.4, 0.0
    driver = T2Driver(CameraSettings(), lambda value: camera.command(value, at_s + lag_s))
    for at_s in np.arange(0, 2.5, 0.04):
        frame = driver.step(at_s, camera.capture(at_s, SCENE_C), read_at_s=at_s + lag_s)
    assert frame.pixels[93, 110] > frame.pixels[105, 110] + 300


@pytest.mark.parametrize("generation", ["v1", "v2"])
def test_a_shutter_event_is_blind_for_1_4_s(generation):
    frames = Bench(SimulatedT2(generation)).run(12)
    assert sum(not frame.usable for frame in frames) * 0.04 == pytest.approx(1.4, abs=0.05)


@pytest.mark.parametrize("generation", ["v1", "v2"])
def test_a_frozen_picture_is_never_usable_and_soon_stops(generation):
    bench = Bench(SimulatedT2(generation))
    bench.run(3)
    frozen = bench.camera.capture(bench.now_s, SCENE_C)
    frames = bench.run(4, spoil=lambda _: frozen)
    assert not any(frame.usable for frame in frames[1:])
    assert frames[-1].at_s < 5.1
    assert bench.driver.fault == "the picture is frozen"
    assert bench.driver.alive_at_s < 3.1


def test_a_v1_that_shows_its_own_shutter_unasked_is_not_usable():
    bench = Bench(SimulatedT2("v1"))
    bench.run(1)
    random = np.random.default_rng(0)

    def flatten(buffer):
        buffer.view(np.uint16)[:192, :, 0] = random.normal(5830, 3, (192, 256))
        return buffer

    assert [frame.usable for frame in bench.run(1, spoil=flatten)] == [False] * 25


@pytest.mark.parametrize(("seed", "soonest_s", "latest_s"), [(0, 0, 0.5), (1, 1.4, 2)])
def test_after_reopening_the_last_reference_serves_only_the_same_sensor(seed, soonest_s, latest_s):
    bench = Bench(SimulatedT2(seed=0))
    bench.run(3)
    bench.camera = SimulatedT2(seed=seed)
    bench.driver.start()
    first = next(frame for frame in bench.run(2.5) if frame.usable)
    assert soonest_s < first.at_s - 3 < latest_s
    assert roughness(first.pixels).std() < 6


def fire_times_s(seconds, motion=lambda at_s: (0.0, 5 * at_s), plane_c=lambda _: 30.0):
    schedule, times_s, ground = ShutterSchedule(180), [], LocalFrame(47, 8)
    schedule.restart(0, plane_c(0))
    for at_s in np.arange(0, seconds, 0.25):
        yaw_rad, north_m = motion(at_s)
        schedule.observe(Attitude(at_s, 0, 0, yaw_rad))
        schedule.observe(Position(at_s, *ground.to_degrees(0, north_m), 30))
        if schedule.due(at_s, plane_c(at_s)):
            schedule.fired(at_s, plane_c(at_s))
            times_s.append(at_s)
    return times_s


def test_on_an_endless_leg_the_interval_doubles_up_to_its_limit():
    assert np.diff([0, *fire_times_s(620)]).tolist() == [8, 16, 32, 64, 128, 180, 180]


def test_yaw_that_wavers_about_south_is_no_turn():
    assert fire_times_s(60, lambda at_s: (math.copysign(3.14, math.sin(at_s)), 5 * at_s)) == [8, 24, 56]


@pytest.mark.parametrize("turns_by", ["yawing", "stopping"])
def test_once_warm_every_shutter_event_falls_in_a_turn(turns_by):
    def motion(at_s):
        legs, turning_s = at_s // 50, max(0, at_s % 50 - 46)
        if turns_by == "yawing":
            return (legs + turning_s / 4) * math.pi, 5 * at_s
        return 0.0, 5 * (at_s - 4 * legs - turning_s)

    times_s = [at_s for at_s in fire_times_s(900, motion) if at_s > 60]
    assert len(times_s) >= 6
    assert all(at_s % 50 >= 46 for at_s in times_s)


def test_a_sensor_that_cools_quickly_is_corrected_sooner():
    times_s = fire_times_s(400, plane_c=lambda at_s: 30 - max(0, at_s - 260) / 20)
    assert np.diff([at_s for at_s in times_s if at_s > 260]) == pytest.approx(20, abs=0.3)


def with_noise(pattern, seed):
    return (pattern + np.random.default_rng(seed).normal(0, 2.5, pattern.shape)).clip(0).astype(np.uint16)


@pytest.mark.data
def test_the_real_dead_pixel_is_the_only_outlier_of_its_sensor(data):
    pattern = np.load(data / "flight/camera/t2splus-v2-raw.npy")[:192]
    bad = find_bad_pixels([pattern + np.uint16(step) for step in range(7)])
    assert np.argwhere(bad).tolist() == [[77, 201]]


@pytest.mark.data
def test_one_real_dark_frame_corrects_the_other(data):
    first, second = (np.load(data / f"thermal/raw_frames/t2s_plus/{name}.npy").squeeze() for name in ("dark", "dark_2"))
    shutter = [with_noise(first, seed) for seed in range(7)]
    bad = find_bad_pixels(shutter)
    pixels = Correction(shutter, bad).apply(second.astype(np.uint16))
    assert bad.sum() < 5
    assert roughness(second.astype(np.uint16)).std() > 200
    assert roughness(pixels).std() < 4
    assert pixels.mean() == pytest.approx(6000 + second.mean() - first.mean(), abs=1)


@pytest.mark.parametrize("generation", ["v1", "v2"])
@pytest.mark.filterwarnings("error")
def test_random_metadata_in_every_frame_costs_the_temperatures_but_not_the_person(generation):
    bench, random = Bench(SimulatedT2(generation)), np.random.default_rng(0)

    def spoil(buffer):
        buffer[192:] = random.integers(256, size=(4, 256, 2))
        return buffer

    usable = [frame.pixels for frame in bench.run(40, spoil=spoil) if frame.usable]
    assert (bench.driver.generation, bench.driver.apparent_c(usable[-1])) == (generation, None)
    assert len(usable) > 0.85 * 40 * 25
    assert all(pixels[93, 110] > pixels[105, 110] + 300 for pixels in usable)
