"""MAVLink messages to telemetry records on the flight clock. Flight, replay and simulation all pass through here."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity, identify
from barnowl.records import Attitude, GimbalAttitude, Position, Telemetry, VehicleStatus
from barnowl_onboard.autopilot.clock import BootClock

RANGE_LASTS_S = 1.2
TERRAIN_LASTS_S = 3.0
LANDED_STATE_LASTS_S = 3.0
MAX_RANGE_TILT_RAD = math.radians(35)
MIN_TERRAIN_HEIGHT_M = -30.0
"""Before it has a home, ArduPilot reports minus the terrain's altitude as its height."""
_UTC_RANGE_S = (1.2e9, 2**33)
_NO_FIX, _NO_ESTIMATE, _NO_HOME = "no GPS fix", "the autopilot has no position estimate", "the autopilot has no home"


@dataclass(frozen=True, slots=True)
class _Ground:
    """A measured ground level, which stays true while the aircraft climbs."""

    above_home_m: float = 0.0
    until_s: float = -math.inf

    def height_m(self, above_home_m: float, at_s: float) -> float | None:
        return above_home_m - self.above_home_m if at_s <= self.until_s else None


class TelemetryDecoder:
    """Follows the first autopilot that it hears (with this `system` id, if given), and ignores every other sender.

    Records of one kind come in time order. Those of different kinds can be out of order by the link's delay.
    """

    def __init__(self, system: int | None = None) -> None:
        self.autopilot: Identity | None = None
        self.armed = self.failsafe = False
        self.mode: str | None = None
        self.battery_percent: float | None = None
        self.home_lat_lon_deg: tuple[float, float] | None = None
        self.position: Position | None = None
        """The latest good one."""
        self.speed_m_s = 0.0
        self.landed_state = 0
        self.reboots = 0
        self._system = system
        self._clock = BootClock()
        self._attitude: Attitude | None = None
        self._gimbal_at_s = self._landed_state_at_s = -math.inf
        self._has_gimbal_device = self._standing_by = False
        self._climb_m_s = 0.0
        self._range, self._terrain = _Ground(), _Ground()
        # None until reported: a log may hold no such messages at all.
        self._has_fix: bool | None = None
        self._has_estimate: bool | None = None
        self._gps_sigma_m: float | None = None
        self._utc_at_zero_s: float | None = None
        self._fault: str | None = None

    def feed(self, message: Message, arrived_s: float) -> Telemetry | None:
        handle = _HANDLERS.get(message.get_msgId())
        if handle is None:
            return None
        if self.autopilot is None:
            identity = identify(message)
            if identity is None or self._system not in (None, identity.system):
                return None
            self.autopilot = identity
        if self.autopilot.sent(message):
            return handle(self, message, arrived_s)
        if message.get_srcSystem() == self.autopilot.system:
            if message.get_msgId() == _GIMBAL_DEVICE:
                return handle(self, message, arrived_s)
            if message.get_msgId() == mav.MAVLINK_MSG_ID_TIMESYNC and message.tc1 == 0:  # The payload's, in its log.
                self.timesync_sent(message.ts1, arrived_s)
        return None

    def timesync_sent(self, token: int, at_s: float) -> None:
        self._clock.asked(token, at_s)

    def status(self, at_s: float) -> VehicleStatus:
        utc_s = None if self._utc_at_zero_s is None else self._utc_at_zero_s + at_s
        return VehicleStatus(
            at_s, utc_s, self.airborne(at_s), self.mode, self.battery_percent, self.home_lat_lon_deg, self._fault
        )

    def airborne(self, at_s: float) -> bool:
        if at_s - self._landed_state_at_s < LANDED_STATE_LASTS_S:
            return bool(self.armed and self.landed_state != mav.MAV_LANDED_STATE_ON_GROUND)
        return self.armed and not self._standing_by

    @property
    def _px4(self) -> bool:
        return self.autopilot is not None and self.autopilot.firmware == "px4"

    def _stamp(self, message: Message, arrived_s: float) -> float:
        boot_s = message.time_boot_ms / 1000
        if self._clock.restarted(boot_s):
            self.reboots += 1
            self.home_lat_lon_deg = None
            self._range = self._terrain = _Ground()
            self._has_fix, self._has_estimate = self._has_fix and False, self._has_estimate and False
        return self._clock.observe(boot_s, arrived_s)

    def _on_heartbeat(self, message: Message, arrived_s: float) -> VehicleStatus:
        assert self.autopilot
        self.armed = bool(message.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
        self.mode = self.autopilot.mode_name(message.custom_mode)
        self._standing_by = message.system_status == mav.MAV_STATE_STANDBY
        self.failsafe = message.system_status in (mav.MAV_STATE_CRITICAL, mav.MAV_STATE_EMERGENCY)
        return self.status(arrived_s)

    def _on_attitude(self, message: Message, arrived_s: float) -> Attitude | None:
        at_s = self._stamp(message, arrived_s)
        if (self._attitude and at_s <= self._attitude.at_s) or not math.isfinite(
            message.roll + message.pitch + message.yaw
        ):
            return None
        self._attitude = Attitude(at_s, message.roll, message.pitch, message.yaw)
        return self._attitude

    def _on_position(self, message: Message, arrived_s: float) -> Position | VehicleStatus | None:
        at_s = self._stamp(message, arrived_s)
        earlier_fault, self._fault = self._fault, self._position_fault(message)
        if self._fault:
            return self.status(arrived_s) if self._fault != earlier_fault else None
        if self.position and at_s <= self.position.at_s:
            return None
        height_m = message.relative_alt / 1000
        self._climb_m_s, self.speed_m_s = -message.vz / 100, math.hypot(message.vx, message.vy, message.vz) / 100
        self.position = Position(
            at_s,
            message.lat / 1e7,
            message.lon / 1e7,
            height_m,
            message.alt / 1000,
            self._range.height_m(height_m, arrived_s),
            self._terrain.height_m(height_m, arrived_s),
            self._gps_sigma_m,
        )
        return self.position

    def _position_fault(self, message: Message) -> str | None:
        """ArduPilot sends 0,0 before a fix, and its last position for ever after the estimate fails."""
        on_earth = (message.lat or message.lon) and abs(message.lat) <= 90e7 and abs(message.lon) <= 180e7
        if self._has_fix is False or not on_earth:
            return _NO_FIX
        if self._has_estimate is False:
            return _NO_ESTIMATE
        if self._px4 and self.home_lat_lon_deg is None and message.relative_alt == message.alt:
            return _NO_HOME
        return None

    def _on_gps(self, message: Message, _: float) -> None:
        self._has_fix = message.fix_type >= mav.GPS_FIX_TYPE_3D_FIX
        self._gps_sigma_m = message.h_acc / 1000 if 0 < message.h_acc < 2**32 - 1 else None
        if not self._has_fix:  # PX4 then sends no position to find the fault in.
            self._fault = _NO_FIX

    def _on_estimator(self, message: Message, _: float) -> None:
        # PX4 also sets the constant-position flag while it merely stands still.
        frozen = message.flags & mav.EKF_CONST_POS_MODE and not self._px4
        self._has_estimate = bool(message.flags & mav.EKF_POS_HORIZ_ABS) and not frozen
        if not self._has_estimate:
            self._fault = self._fault or _NO_ESTIMATE

    def _ground(self, below_m: float, arrived_s: float, lasts_s: float) -> _Ground:
        if self.position is None or arrived_s - self.position.at_s > lasts_s or not math.isfinite(below_m):
            return _Ground()
        height_m = self.position.height_above_home_m + self._climb_m_s * (arrived_s - self.position.at_s)
        return _Ground(height_m - below_m, arrived_s + lasts_s)

    def _on_distance(self, message: Message, arrived_s: float) -> None:
        if message.orientation != mav.MAV_SENSOR_ROTATION_PITCH_270:  # Proximity sensors share this message.
            return
        self._range = _Ground()
        in_range = message.min_distance < message.current_distance < message.max_distance
        if in_range and message.signal_quality != 1 and self._attitude:
            upright = math.cos(self._attitude.roll_rad) * math.cos(self._attitude.pitch_rad)
            if upright > math.cos(MAX_RANGE_TILT_RAD):
                self._range = self._ground(message.current_distance / 100 * upright, arrived_s, RANGE_LASTS_S)

    def _on_altitude(self, message: Message, arrived_s: float) -> None:
        """PX4's estimate of the clearance. It is no direct reading, so it ranks with terrain data."""
        clearance_m = message.bottom_clearance if message.bottom_clearance > 0 else math.nan
        self._terrain = self._ground(clearance_m, arrived_s, RANGE_LASTS_S)

    def _on_terrain(self, message: Message, arrived_s: float) -> None:
        # With no data the spacing is 0, and the height is the altitude above the sea.
        known = message.spacing and message.current_height > MIN_TERRAIN_HEIGHT_M
        self._terrain = self._ground(message.current_height if known else math.nan, arrived_s, TERRAIN_LASTS_S)

    def _on_gimbal_device(self, message: Message, arrived_s: float) -> GimbalAttitude | None:
        self._has_gimbal_device = True
        if not 0.5 < math.hypot(*message.q) < 1.5:
            return None
        flags = message.flags
        from_north = flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME or (
            flags & mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK and not flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME
        )
        return self._gimbal(arrived_s, *_euler_angles(*message.q), from_north=bool(from_north))

    def _on_mount(self, message: Message, arrived_s: float) -> GimbalAttitude | None:
        angles = (math.radians(angle / 100) for angle in (message.pointing_b, message.pointing_a, message.pointing_c))
        return None if self._has_gimbal_device else self._gimbal(arrived_s, *angles, from_north=False)

    def _gimbal(
        self, arrived_s: float, roll_rad: float, pitch_rad: float, yaw_rad: float, *, from_north: bool
    ) -> GimbalAttitude | None:
        """Stamped by arrival, since a gimbal counts from a boot of its own."""
        if arrived_s <= self._gimbal_at_s:
            return None
        if not from_north:
            if self._attitude is None:
                return None
            yaw_rad = math.remainder(yaw_rad + self._attitude.yaw_rad, math.tau)
        self._gimbal_at_s = arrived_s
        return GimbalAttitude(arrived_s, roll_rad, pitch_rad, yaw_rad)

    def _on_time(self, message: Message, arrived_s: float) -> None:
        at_s, utc_s = self._stamp(message, arrived_s), message.time_unix_usec / 1e6
        if _UTC_RANGE_S[0] < utc_s < _UTC_RANGE_S[1]:
            self._utc_at_zero_s = utc_s - at_s

    def _on_timesync(self, message: Message, arrived_s: float) -> None:
        if message.tc1:
            self._clock.answered(message.ts1, arrived_s)

    def _on_home(self, message: Message, _: float) -> None:
        if (
            (message.latitude or message.longitude)
            and abs(message.latitude) <= 90e7
            and abs(message.longitude) <= 180e7
        ):
            self.home_lat_lon_deg = message.latitude / 1e7, message.longitude / 1e7

    def _on_landed_state(self, message: Message, arrived_s: float) -> None:
        self.landed_state = message.landed_state
        if message.landed_state:
            self._landed_state_at_s = arrived_s

    def _on_battery(self, message: Message, _: float) -> None:
        self.battery_percent = float(message.battery_remaining) if 0 <= message.battery_remaining <= 100 else None


def _euler_angles(w: float, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Roll, pitch and yaw. This half-angle form stays exact looking straight down, where roll is taken as 0."""
    up, down = math.hypot(w + y, z - x), math.hypot(w - y, z + x)
    total_rad = 2 * math.atan2(z + x, w - y)
    difference_rad = 2 * math.atan2(z - x, w + y) if up > 1e-6 else total_rad
    roll_rad, yaw_rad = (total_rad - difference_rad) / 2, (total_rad + difference_rad) / 2
    pitch_rad = 2 * math.atan2(up, down) - math.pi / 2
    if abs(math.remainder(roll_rad, math.tau)) > math.pi / 2:
        # Just past straight down. A pitch beyond -pi/2 keeps roll and yaw from leaping half a turn.
        roll_rad, pitch_rad, yaw_rad = roll_rad + math.pi, -math.pi - pitch_rad, yaw_rad + math.pi
    return math.remainder(roll_rad, math.tau), math.remainder(pitch_rad, math.tau), math.remainder(yaw_rad, math.tau)


_GIMBAL_DEVICE = mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS
# RANGEFINDER is left out: it cannot say that it is out of range, and DISTANCE_SENSOR carries the same reading.
_HANDLERS: dict[int, Callable[[TelemetryDecoder, Message, float], Telemetry | None]] = {
    mav.MAVLINK_MSG_ID_HEARTBEAT: TelemetryDecoder._on_heartbeat,
    mav.MAVLINK_MSG_ID_ATTITUDE: TelemetryDecoder._on_attitude,
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: TelemetryDecoder._on_position,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT: TelemetryDecoder._on_gps,
    mav.MAVLINK_MSG_ID_EKF_STATUS_REPORT: TelemetryDecoder._on_estimator,
    mav.MAVLINK_MSG_ID_ESTIMATOR_STATUS: TelemetryDecoder._on_estimator,
    mav.MAVLINK_MSG_ID_DISTANCE_SENSOR: TelemetryDecoder._on_distance,
    mav.MAVLINK_MSG_ID_ALTITUDE: TelemetryDecoder._on_altitude,
    mav.MAVLINK_MSG_ID_TERRAIN_REPORT: TelemetryDecoder._on_terrain,
    _GIMBAL_DEVICE: TelemetryDecoder._on_gimbal_device,
    mav.MAVLINK_MSG_ID_MOUNT_STATUS: TelemetryDecoder._on_mount,
    mav.MAVLINK_MSG_ID_SYSTEM_TIME: TelemetryDecoder._on_time,
    mav.MAVLINK_MSG_ID_TIMESYNC: TelemetryDecoder._on_timesync,
    mav.MAVLINK_MSG_ID_HOME_POSITION: TelemetryDecoder._on_home,
    mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: TelemetryDecoder._on_landed_state,
    mav.MAVLINK_MSG_ID_SYS_STATUS: TelemetryDecoder._on_battery,
}
DECODED_IDS = frozenset(_HANDLERS)
