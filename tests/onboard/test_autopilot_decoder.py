import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from barnowl.camera import rotation
from barnowl.mavlink.codec import Codec, mav
from barnowl.records import Position
from barnowl_onboard.autopilot.clock import BootClock
from barnowl_onboard.autopilot.companion import Companion
from barnowl_onboard.autopilot.decoder import DECODED_IDS, TelemetryDecoder
from tests.onboard.copter_rig import Rig

ARDUPILOT, PX4 = 3, 12


class Feed:
    """Passes messages through real bytes, each 10 ms after the last."""

    def __init__(self, autopilot=ARDUPILOT, system=None):
        self.decoder, self.now_s, self.boot_s, self.autopilot = TelemetryDecoder(system), 0.0, 100.0, autopilot
        if autopilot:
            self.heartbeat()

    def __call__(self, name, *fields, source=(1, 1), **named):
        self.wait(0.01)
        frame = Codec(*source).encode(getattr(mav, f"MAVLink_{name}_message")(*fields, **named))
        return self.decoder.feed(Codec(0, 0).decode(frame)[0], self.now_s)

    def wait(self, seconds):
        self.now_s, self.boot_s = self.now_s + seconds, self.boot_s + seconds

    @property
    def boot_ms(self):
        return round((self.boot_s + 0.01) * 1000)

    def heartbeat(self, armed=False, mode=0, state=3, kind=2):
        return self("heartbeat", kind, self.autopilot, 128 * armed, mode, state, 3)

    def position(self, height_m=30, lat=48e7, lon=14e7, amsl_m=None, **options):
        heights_mm = round((amsl_m or 500 + height_m) * 1000), round(height_m * 1000)
        return self("global_position_int", self.boot_ms, int(lat), int(lon), *heights_mm, 0, 0, 0, 65535, **options)

    def attitude(self, roll_deg=0, pitch_deg=0, yaw_deg=0):
        return self("attitude", self.boot_ms, *np.radians([roll_deg, pitch_deg, yaw_deg]), 0, 0, 0)

    def gps(self, fix_type, h_acc=0):
        return self("gps_raw_int", 0, fix_type, 0, 0, 0, 65535, 65535, 65535, 65535, 255, h_acc=h_acc)

    def estimator(self, flags):
        if self.autopilot == PX4:
            return self("estimator_status", 0, flags, *[0] * 8)
        return self("ekf_status_report", flags, *[0] * 5)

    def distance(self, range_cm, orientation=25, quality=0):
        return self("distance_sensor", 0, 20, 4000, range_cm, 0, 0, orientation, 255, signal_quality=quality)

    def gimbal(self, roll_deg, pitch_deg, yaw_deg, flags):
        x, y, z, w = Rotation.from_euler("ZYX", [yaw_deg, pitch_deg, roll_deg], degrees=True).as_quat()
        return self("gimbal_device_attitude_status", 0, 0, 5, flags, [w, x, y, z], 0, 0, 0, 0, source=(1, 154))


def test_it_latches_on_the_autopilot_and_ignores_every_other_sender():
    feed = Feed(autopilot=None)
    assert feed("heartbeat", 6, 8, 0, 0, 4, 3, source=(255, 190)) is None
    assert feed("heartbeat", 26, 3, 0, 0, 4, 3, source=(10, 154)) is None
    assert feed.position(source=(10, 1)) is None
    assert feed("heartbeat", 2, 3, 0, 3, 4, 3, source=(10, 1)).mode == "AUTO"
    assert feed("heartbeat", 2, 3, 0, 6, 4, 3, source=(11, 1)) is None
    assert feed.position(source=(11, 1)) is feed.position(source=(10, 100)) is None
    assert feed.position(source=(10, 1)).lat_deg == 48


def test_a_chosen_system_is_waited_for():
    feed = Feed(system=2)
    assert feed.decoder.autopilot is None
    assert feed("heartbeat", 2, 3, 0, 3, 4, 3, source=(2, 1))


@pytest.mark.parametrize(
    ("autopilot", "kind", "number", "name"),
    [
        (ARDUPILOT, 2, 4, "GUIDED"),
        (ARDUPILOT, 1, 4, "MODE 4"),
        (PX4, 2, 4 << 16 | 4 << 24, "MISSION"),
        (PX4, 2, 3 << 16, "POSITION"),
    ],
)
def test_modes(autopilot, kind, number, name):
    feed = Feed(autopilot=None)
    feed.autopilot = autopilot
    assert feed.heartbeat(mode=number, kind=kind).mode == name


def test_no_position_is_given_without_a_fix_and_an_estimate():
    feed = Feed()
    assert feed.position(lat=0, lon=0).position_fault == "no GPS fix"
    assert feed.position(lat=100e7) is None
    feed.gps(2)
    assert feed.position() is None
    feed.gps(3)
    for flags in (167, 831 | 128, 0):
        feed.estimator(flags)
        assert not isinstance(feed.position(), Position)
        assert "no position estimate" in feed.heartbeat().position_fault
    feed.estimator(831)
    assert feed.position(lat=0).gps_sigma_m is None
    feed.gps(3, h_acc=2500)
    assert feed.position().gps_sigma_m == 2.5
    assert feed.heartbeat().position_fault is None


def test_px4_without_a_home_puts_its_altitude_where_the_height_should_be():
    feed = Feed(PX4)
    feed.estimator(16 | 128)
    assert "no home" in feed.position(530, amsl_m=530).position_fault
    feed("home_position", int(48e7), int(14e7), 0, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)
    assert feed.position(30, amsl_m=30).height_above_home_m == 30
    feed.gps(1)
    assert feed.heartbeat().position_fault == "no GPS fix"


def test_the_range_is_made_vertical_follows_the_climb_and_expires():
    feed = Feed()
    feed.position(30)
    feed.attitude(roll_deg=20, pitch_deg=-15)
    feed.distance(3000)
    feed.distance(300, orientation=0)
    vertical_m = 30 * math.cos(math.radians(20)) * math.cos(math.radians(15))
    assert feed.position(31).rangefinder_agl_m == pytest.approx(vertical_m + 1)
    feed.wait(2)
    assert feed.position().rangefinder_agl_m is None


@pytest.mark.parametrize(("range_cm", "quality", "roll_deg"), [(20, 0, 0), (4000, 0, 0), (900, 1, 0), (900, 0, 50)])
def test_a_bad_range_withdraws_the_last_good_one(range_cm, quality, roll_deg):
    feed = Feed()
    feed.position()
    feed.attitude()
    feed.distance(900)
    feed.attitude(roll_deg)
    feed.distance(range_cm, quality=quality)
    feed("rangefinder", 9, 0)
    assert feed.position().rangefinder_agl_m is None


@pytest.mark.parametrize(("spacing", "reported_m", "height_m"), [(100, 33, 33), (0, 585, None), (100, -1044, None)])
def test_terrain(spacing, reported_m, height_m):
    feed = Feed()
    feed.position()
    feed("terrain_report", 0, 0, spacing, 0, reported_m, 0, 0)
    assert feed.position().terrain_agl_m == height_m


@pytest.mark.parametrize(("clearance_m", "height_m"), [(12, 12), (math.nan, None), (-1, None)])
def test_px4s_clearance(clearance_m, height_m):
    feed = Feed(PX4)
    feed.position()
    feed("altitude", 0, 0, 0, 0, 0, 0, clearance_m)
    assert feed.position().terrain_agl_m == height_m


@pytest.mark.parametrize(("flags", "yaw_deg"), [(64, 10), (32, 100), (16, 10), (0, 100), (16 | 32, 100)])
def test_a_gimbals_yaw_is_turned_to_north(flags, yaw_deg):
    feed = Feed()
    feed.attitude(yaw_deg=90)
    gimbal = feed.gimbal(0, -90, 10, flags)
    assert np.degrees([gimbal.roll_rad, gimbal.pitch_rad, gimbal.yaw_rad]) == pytest.approx([0, -90, yaw_deg], abs=0.01)
    assert feed("mount_status", 0, 0, -9000, 0, 0) is None


@given(st.floats(-40, 40), st.floats(-130, 30) | st.floats(-90.01, -89.99), st.floats(-180, 180))
def test_a_gimbals_angles_give_back_its_rotation(roll_deg, pitch_deg, yaw_deg):
    gimbal = Feed().gimbal(roll_deg, pitch_deg, yaw_deg, 64)
    expected = rotation(*np.radians([roll_deg, pitch_deg, yaw_deg]))
    assert rotation(gimbal.roll_rad, gimbal.pitch_rad, gimbal.yaw_rad) == pytest.approx(expected, abs=1e-5)


def test_old_firmwares_mount_status_is_pitch_roll_yaw():
    feed = Feed()
    feed.attitude(yaw_deg=90)
    gimbal = feed("mount_status", 0, 0, -8000, 200, 1000)
    assert np.degrees([gimbal.roll_rad, gimbal.pitch_rad, gimbal.yaw_rad]) == pytest.approx([2, -80, 100])


def test_airborne():
    feed = Feed()
    assert not feed.heartbeat(armed=False, state=4).airborne
    assert not feed.heartbeat(armed=True, state=3).airborne
    assert feed.heartbeat(armed=True, state=5).airborne
    for landed_state, airborne in [(1, False), (3, True), (2, True), (4, True), (1, False)]:
        feed("extended_sys_state", 0, landed_state)
        assert feed.heartbeat(armed=True, state=4).airborne is airborne
    feed.wait(5)
    assert feed.heartbeat(armed=True, state=4).airborne


def test_unknown_time_and_battery_are_none():
    feed = Feed()
    feed("system_time", 0, feed.boot_ms)
    feed("sys_status", 0, 0, 0, 0, 65535, -1, -1, *[0] * 6)
    status = feed.heartbeat()
    assert status.utc_s is status.battery_percent is None
    feed("system_time", int(1.7e15), feed.boot_ms)
    feed.wait(2)
    assert feed.heartbeat().utc_s == pytest.approx(1.7e9 + 2.01, abs=0.002)


@pytest.mark.parametrize("boot_s", [100, 2**32 / 1000 - 1], ids=["reboot", "wrap"])
def test_time_runs_on_through_a_reboot_and_the_fix_must_be_won_again(boot_s):
    feed = Feed()
    feed.boot_s = boot_s
    feed.gps(3)
    feed.position()
    feed.wait(8)
    feed.boot_s = 3
    assert feed.position().position_fault == "no GPS fix"
    feed.gps(3)
    assert feed.position().at_s == pytest.approx(feed.now_s, abs=0.002)


@pytest.mark.parametrize("drift", [-0.001, 0, 0.001])
def test_poses_take_the_time_when_they_were_made_not_when_they_came(drift):
    rng, clock, errors_s = random.Random(1), BootClock(), []
    for step in range(2500):
        made_s = step * 0.04
        if step % 25 == 0:
            clock.asked(step, made_s)
            clock.answered(step, made_s + 0.04 + rng.expovariate(200))
        arrived_s = made_s + 0.02 + rng.expovariate(30)
        arrived_s = max(arrived_s, 60.0) if made_s > 50 else arrived_s  # The reader stalls for 10 s.
        errors_s.append(clock.observe(50 + made_s * (1 + drift), arrived_s) - made_s)
    assert np.abs(errors_s[100:1250]).max() < 0.01
    assert np.abs(errors_s[100:]).max() < 0.04


def test_a_lasting_lag_is_taken_as_the_new_offset():
    clock = BootClock()
    clock.observe(10, 10)
    stamps_s = [clock.observe(20 + step, 100 + step) for step in range(6)]
    assert stamps_s[-1] == pytest.approx(105)


@pytest.mark.parametrize("seed", range(3))
def test_well_framed_nonsense_raises_nothing_and_gives_only_finite_numbers(seed):
    rng, codec = random.Random(seed), Codec(1, 1)
    link = Companion(Rig(look_closer={"enabled": True}).settings, on_radio=lambda packet: None)
    link.receive(codec.encode(mav.MAVLink_heartbeat_message(2, (ARDUPILOT, PX4)[seed % 2], 0, 0, 3, 3)), 0)
    for step in range(1500):
        kind = mav.mavlink_map[rng.choice([*sorted(DECODED_IDS), 22, 42, 73, 77, 246, 385])]
        payload = bytes(rng.choice([0, 1, 25, 255, rng.randrange(256)]) for _ in range(kind.unpacker.size))
        body = bytes([len(payload), 0, 0, 0, 1, 1]) + kind.id.to_bytes(3, "little") + payload
        frame = b"\xfd" + body + mav.x25crc(body + bytes([kind.crc_extra])).crc.to_bytes(2, "little")
        for record in link.receive(frame, step / 100):
            values = [getattr(record, name) for name in record.__slots__]
            assert all(math.isfinite(value) for value in values if isinstance(value, float))
        link.step(step / 100)
