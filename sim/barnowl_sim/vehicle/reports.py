"""What the copter reports of itself, which is the truth spoilt by bias and noise."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from barnowl.geodesy import LocalFrame
from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import COPTER_MODES
from barnowl_sim.vehicle.airframe import Airframe, TrueState
from barnowl_sim.vehicle.navigator import Navigator

MODE_NUMBERS = {name: number for number, name in COPTER_MODES.items()}
FULL_HEIGHT_BIAS_ABOVE_M = 10.0
"""The height's bias grows from nothing at take-off, where the autopilot takes its zero."""
_ESTIMATE_GOOD, _ESTIMATE_FROZEN = 831, 167


@dataclass(frozen=True)
class SensorErrors:
    """One-sigma sizes. Each bias is drawn once for the flight, and noise for each message."""

    gps_bias_m: float = 0.0
    compass_bias_deg: float = 0.0
    tilt_bias_deg: float = 0.0
    height_bias_m: float = 0.0
    """It spoils the barometer, the terrain report and the rangefinder alike."""
    timing_bias_s: float = 0.0
    gps_noise_m: float = 0.0
    compass_noise_deg: float = 0.0
    tilt_noise_deg: float = 0.0
    height_noise_m: float = 0.0
    timing_noise_s: float = 0.0


@dataclass(frozen=True)
class Sensors:
    errors: SensorErrors = SensorErrors()
    rangefinder_max_m: float | None = None
    """None for no rangefinder."""
    terrain: bool = True
    """Whether the autopilot holds terrain data."""


class Reporter:
    def __init__(
        self,
        airframe: Airframe,
        navigator: Navigator,
        frame: LocalFrame,
        home_amsl_m: float,
        ground_m: Callable[[float, float], float],
        sensors: Sensors,
        rng: random.Random,
    ) -> None:
        self.sensors = sensors
        self.has_fix = True
        self.failsafe = False
        self.battery_percent = 100.0
        self.boot_s, self.utc_s = 45.0, 0.0
        self._airframe, self._navigator, self._frame = airframe, navigator, frame
        self._home_amsl_m, self._ground_m, self._gauss = home_amsl_m, ground_m, rng.gauss
        errors = sensors.errors
        self._place_bias = complex(rng.gauss(), rng.gauss()) * errors.gps_bias_m
        self._angle_biases_rad = [
            math.radians(rng.gauss(0, sigma_deg))
            for sigma_deg in (errors.tilt_bias_deg, errors.tilt_bias_deg, errors.compass_bias_deg)
        ]
        self._height_bias_m, self._timing_bias_s = (
            rng.gauss(0, errors.height_bias_m),
            rng.gauss(0, errors.timing_bias_s),
        )
        self._lat_lon_e7 = self._home_e7 = round(frame.lat_deg * 1e7), round(frame.lon_deg * 1e7)
        self.makers: dict[int, Callable[[], Message | None]] = {
            mav.MAVLINK_MSG_ID_HEARTBEAT: self._heartbeat,
            mav.MAVLINK_MSG_ID_ATTITUDE: self._attitude,
            mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: self._position,
            mav.MAVLINK_MSG_ID_GPS_RAW_INT: self._gps,
            mav.MAVLINK_MSG_ID_EKF_STATUS_REPORT: self._estimator,
            mav.MAVLINK_MSG_ID_DISTANCE_SENSOR: self._distance,
            mav.MAVLINK_MSG_ID_TERRAIN_REPORT: self._terrain,
            mav.MAVLINK_MSG_ID_MISSION_CURRENT: self._mission,
            mav.MAVLINK_MSG_ID_SYS_STATUS: self._battery,
            mav.MAVLINK_MSG_ID_HOME_POSITION: self._home,
            mav.MAVLINK_MSG_ID_SYSTEM_TIME: lambda: mav.MAVLink_system_time_message(
                int(self.utc_s * 1e6), self._boot_ms
            ),
            mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: lambda: mav.MAVLink_extended_sys_state_message(
                mav.MAV_VTOL_STATE_MC, navigator.landed_state
            ),
            mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION: lambda: mav.MAVLink_autopilot_version_message(
                64495, 0x04070000, 0, 0, 0, [0] * 8, [0] * 8, [0] * 8, 0, 0, 0
            ),
        }

    def truth(self, at_s: float) -> TrueState:
        """The autopilot steers by what it believes, so the biases put the real aircraft off its line."""
        airframe = self._airframe
        place = airframe.place - self._place_bias
        up_m = airframe.up_m - self._height_bias_m * min(1, abs(airframe.up_m) / FULL_HEIGHT_BIAS_ABOVE_M)
        angles_rad = airframe.roll_rad, airframe.pitch_rad, airframe.yaw_rad
        velocity = airframe.velocity.imag, airframe.velocity.real, airframe.up_m_s
        return TrueState(at_s, place.imag, place.real, up_m, *angles_rad, *velocity, self._navigator.airborne)

    @property
    def _boot_ms(self) -> int:
        return round(self.boot_s * 1000) % 2**32

    def _noise(self, sigma: float) -> float:
        return self._gauss(0, sigma) if sigma else 0.0

    def _lateness_s(self) -> float:
        """The values are older than their stamp says. A shifted stamp would be undone by clock synchronisation."""
        return self._timing_bias_s + self._noise(self.sensors.errors.timing_noise_s)

    def _heartbeat(self) -> Message:
        navigator = self._navigator
        base_mode = (
            89 if navigator.mode in ("AUTO", "GUIDED", "LOITER", "RTL", "BRAKE") else 81
        ) | 128 * navigator.armed
        flying_state = mav.MAV_STATE_CRITICAL if self.failsafe else mav.MAV_STATE_ACTIVE
        state = flying_state if navigator.airborne else mav.MAV_STATE_STANDBY
        return mav.MAVLink_heartbeat_message(
            mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_ARDUPILOTMEGA, base_mode, MODE_NUMBERS[navigator.mode], state, 3
        )

    def _attitude(self) -> Message:
        body, errors, late_s = self._airframe, self.sensors.errors, self._lateness_s()
        roll_bias, pitch_bias, yaw_bias = self._angle_biases_rad
        tilt_noise_rad, compass_noise_rad = math.radians(errors.tilt_noise_deg), math.radians(errors.compass_noise_deg)
        return mav.MAVLink_attitude_message(
            self._boot_ms,
            body.roll_rad - body.roll_rad_s * late_s + roll_bias + self._noise(tilt_noise_rad),
            body.pitch_rad - body.pitch_rad_s * late_s + pitch_bias + self._noise(tilt_noise_rad),
            math.remainder(
                body.yaw_rad - body.yaw_rad_s * late_s + yaw_bias + self._noise(compass_noise_rad), math.tau
            ),
            body.roll_rad_s,
            body.pitch_rad_s,
            body.yaw_rad_s,
        )

    def _position(self) -> Message:
        body, errors, late_s = self._airframe, self.sensors.errors, self._lateness_s()
        if self.has_fix:  # Without one the firmware repeats its last position.
            place = body.place - body.velocity * late_s
            east_m, north_m = place.imag + self._noise(errors.gps_noise_m), place.real + self._noise(errors.gps_noise_m)
            lat_deg, lon_deg = self._frame.to_degrees(east_m, north_m)
            self._lat_lon_e7 = round(lat_deg * 1e7), round(lon_deg * 1e7)
        up_m = body.up_m - body.up_m_s * late_s + self._noise(errors.height_noise_m)
        return mav.MAVLink_global_position_int_message(
            self._boot_ms,
            *self._lat_lon_e7,
            round((self._home_amsl_m + up_m) * 1000),
            round(up_m * 1000),
            round(body.velocity.real * 100),
            round(body.velocity.imag * 100),
            round(-body.up_m_s * 100),
            round(math.degrees(body.yaw_rad + self._angle_biases_rad[2]) * 100) % 36_000,
        )

    def _gps(self) -> Message:
        fix_type, satellites = (mav.GPS_FIX_TYPE_3D_FIX, 14) if self.has_fix else (mav.GPS_FIX_TYPE_NO_FIX, 2)
        altitude_mm = round((self._home_amsl_m + self._airframe.up_m) * 1000)
        return mav.MAVLink_gps_raw_int_message(
            self._boot_ms * 1000,
            fix_type,
            *self._lat_lon_e7,
            altitude_mm,
            121,
            200,
            65535,
            65535,
            satellites,
            h_acc=300,
        )

    def _estimator(self) -> Message:
        return mav.MAVLink_ekf_status_report_message(
            _ESTIMATE_GOOD if self.has_fix else _ESTIMATE_FROZEN, 0, 0, 0, 0, 0
        )

    def _clearance_m(self) -> float:
        place = self._airframe.place - self._place_bias
        return self._airframe.up_m - self._ground_m(place.imag, place.real)

    def _distance(self) -> Message | None:
        if self.sensors.rangefinder_max_m is None:
            return None
        upright = math.cos(self._airframe.roll_rad) * math.cos(self._airframe.pitch_rad)
        range_m = (self._clearance_m() + self._noise(self.sensors.errors.height_noise_m)) / upright
        max_cm = round(self.sensors.rangefinder_max_m * 100)
        range_cm = max(0, min(max_cm, round(range_m * 100)))
        return mav.MAVLink_distance_sensor_message(
            self._boot_ms, 20, max_cm, range_cm, 0, 0, mav.MAV_SENSOR_ROTATION_PITCH_270, 0
        )

    def _terrain(self) -> Message:
        altitude_m = self._home_amsl_m + self._airframe.up_m
        spacing_m, height_m = (100, self._clearance_m()) if self.sensors.terrain else (0, altitude_m)
        return mav.MAVLink_terrain_report_message(*self._lat_lon_e7, spacing_m, altitude_m - height_m, height_m, 0, 504)

    def _mission(self) -> Message:
        navigator = self._navigator
        total, in_auto = max(len(navigator.mission) - 1, 0), navigator.mode == "AUTO"
        if not total:
            state = mav.MISSION_STATE_NO_MISSION
        elif navigator.complete:
            state = mav.MISSION_STATE_COMPLETE
        elif in_auto:
            state = mav.MISSION_STATE_PAUSED if navigator.paused else mav.MISSION_STATE_ACTIVE
        else:
            state = mav.MISSION_STATE_NOT_STARTED
        return mav.MAVLink_mission_current_message(navigator.current, total, state, int(in_auto))

    def _battery(self) -> Message:
        millivolts, centiamps = round(13_200 + 36 * self.battery_percent), 1500 * self._navigator.airborne
        return mav.MAVLink_sys_status_message(0, 0, 0, 0, millivolts, centiamps, round(self.battery_percent), *[0] * 6)

    def _home(self) -> Message:
        altitude_mm = round(self._home_amsl_m * 1000)
        return mav.MAVLink_home_position_message(*self._home_e7, altitude_mm, 0, 0, 0, [math.nan] * 4, 0, 0, 0)
