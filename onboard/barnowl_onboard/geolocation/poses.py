"""The aircraft's pose at any recent instant, or the reason why there is none to trust."""

import math
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass

from barnowl.geodesy import LocalFrame, distance_and_bearing
from barnowl.records import Attitude, GimbalAttitude, HeightSource, Position, Telemetry, VehicleStatus
from barnowl.terrain import Terrain

MAX_GAP_S = 2.5  # real logs run as slowly as 1 Hz, and lose a message now and then
MAX_HOLD_S = 0.25  # with a sample on one side only
USEFUL_POSITION_S = 60.0  # an older position would only mislead a team
KEPT_SAMPLES = 1500  # 15 s at PX4's 100 Hz: a sound is reported some seconds after it began

HEIGHT_NOISE_M = 1.0
MAX_VERTICAL_ACCELERATION_M_S2 = 4.0
MAX_CLIMB_M_S = 10.0
POSITION_NOISE_M = 10.0
MAX_SPEED_M_S = 40.0
MAX_FROM_HOME_M = 100_000.0  # beyond any battery, so the GPS is spoofed
MAX_HEIGHT_M = 10_000.0
MAX_SIGMA_M = 1000.0  # a pin that is vaguer than this would only mislead a team
LASTING_JUMP_S = 3.0  # a new value that lasts this long is the truth, and the old one was the fault

UNKNOWN_SLOPE = 0.03  # one sigma of how the ground rises or falls between home and here
TYPICAL_TURN_RAD_S = math.radians(8)  # what the attitude may do unseen between two samples


@dataclass(frozen=True, slots=True)
class Pose:
    """In metres east and north of `PoseTrack.origin`."""

    at_s: float
    east_m: float
    north_m: float
    height_agl_m: float
    height_source: HeightSource
    attitude: Attitude
    gimbal: GimbalAttitude | None = None
    velocity_m_s: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """East, north, up."""
    gps_sigma_m: float = 0.0
    ground_sigma_m: float = 0.0
    """Doubt about the level of the ground, beyond the height's own bias."""
    attitude_sigma_rad: float = 0.0
    """Doubt that comes of interpolating."""


@dataclass(frozen=True, slots=True)
class NoPose:
    reason: str


@dataclass(frozen=True, slots=True)
class _Fix:
    at_s: float
    east_m: float
    north_m: float
    above_home_m: float
    height_agl_m: float
    height_source: HeightSource
    gps_sigma_m: float
    ground_sigma_m: float


class _Series[Timed: (_Fix, Attitude, GimbalAttitude)]:
    def __init__(self) -> None:
        self.samples: deque[Timed] = deque(maxlen=KEPT_SAMPLES)
        self._times_s: deque[float] = deque(maxlen=KEPT_SAMPLES)

    def add(self, sample: Timed) -> None:
        if not self._times_s or sample.at_s > self._times_s[-1]:
            self.samples.append(sample)
            self._times_s.append(sample.at_s)

    def awaited(self, at_s: float, now_s: float) -> bool:
        return bool(self._times_s) and self._times_s[-1] < at_s and now_s - self._times_s[-1] <= MAX_GAP_S

    def around(self, at_s: float) -> tuple[Timed, Timed, float] | None:
        """The samples to blend, and the share of the second."""
        index = bisect_left(self._times_s, at_s)
        if index == 0 and len(self.samples) > 1 and self._times_s[0] == at_s:
            index = 1
        near = [self.samples[i] for i in (index - 1, index) if 0 <= i < len(self.samples)]
        if len(near) == 2 and near[1].at_s - near[0].at_s <= MAX_GAP_S:
            return near[0], near[1], (at_s - near[0].at_s) / (near[1].at_s - near[0].at_s)
        return next(((sample, sample, 0.0) for sample in near if abs(sample.at_s - at_s) <= MAX_HOLD_S), None)


class _HeightGate:
    """Refuses a height that no aircraft could have reached from the last one that it passed."""

    def __init__(self) -> None:
        self._passed: deque[tuple[float, float]] = deque(maxlen=5)

    def passes(self, at_s: float, height_m: float) -> bool:
        if self._passed:
            (first_s, first_m), (last_s, last_m) = self._passed[0], self._passed[-1]
            elapsed_s = at_s - last_s
            climb_m_s = min(max((last_m - first_m) / max(last_s - first_s, 0.4), -MAX_CLIMB_M_S), MAX_CLIMB_M_S)
            reach_m = HEIGHT_NOISE_M + MAX_VERTICAL_ACCELERATION_M_S2 * elapsed_s**2 / 2
            expected_m = sorted([last_m, last_m + climb_m_s * elapsed_s])
            if elapsed_s >= LASTING_JUMP_S:
                self._passed.clear()
            elif not expected_m[0] - reach_m <= height_m <= expected_m[1] + reach_m:
                return False
        self._passed.append((at_s, height_m))
        return True


class PoseTrack:
    """Takes telemetry in time order. Positions that cannot be true are left out, and their neighbours bridge them."""

    def __init__(self, terrain: Terrain | None = None, needs_gimbal: bool = False) -> None:
        self.origin: LocalFrame | None = None
        self.last_position: Position | None = None
        self._terrain = terrain
        self._needs_gimbal = needs_gimbal
        self._fixes: _Series[_Fix] = _Series()
        self._attitudes: _Series[Attitude] = _Series()
        self._gimbals: _Series[GimbalAttitude] = _Series()
        self._barometer, self._rangefinder = _HeightGate(), _HeightGate()
        self._home: tuple[float, float] | None = None
        self._fault = "no telemetry"

    def add(self, sample: Telemetry) -> None:
        match sample:
            case Attitude() if math.isfinite(sample.roll_rad + sample.pitch_rad + sample.yaw_rad):
                self._attitudes.add(sample)
            case GimbalAttitude() if math.isfinite(sample.roll_rad + sample.pitch_rad + sample.yaw_rad):
                self._gimbals.add(sample)
            case Position():
                self._fault = self._add_position(sample) or "the position is stale"
            case VehicleStatus():
                self._home = sample.home_lat_lon_deg or self._home
                self._fault = sample.position_fault or self._fault

    def awaits_telemetry(self, at_s: float, now_s: float) -> bool:
        """Whether a sample that brackets `at_s` may yet come."""
        return (
            self._fixes.awaited(at_s, now_s)
            or self._attitudes.awaited(at_s, now_s)
            or (self._needs_gimbal and self._gimbals.awaited(at_s, now_s))
        )

    def latest(self, now_s: float) -> Pose | NoPose:
        """The newest pose, unless it is stale by `now_s`."""
        needed = (self._fixes, self._attitudes, self._gimbals)[: 2 + self._needs_gimbal]
        newest_s = min(series.samples[-1].at_s if series.samples else -math.inf for series in needed)
        return self.at(newest_s if now_s - newest_s <= MAX_GAP_S else now_s)

    def at(self, at_s: float) -> Pose | NoPose:
        fixes, attitudes = self._fixes.around(at_s), self._attitudes.around(at_s)
        if fixes is None:
            return NoPose(self._fault)
        if attitudes is None:
            return NoPose("no attitude or heading")
        gimbals = self._gimbals.around(at_s) if self._needs_gimbal else None
        if self._needs_gimbal and gimbals is None:
            return NoPose("no gimbal attitude")
        before, after, share = fixes
        step = (after.east_m - before.east_m, after.north_m - before.north_m, after.above_home_m - before.above_home_m)
        span_s = (after.at_s - before.at_s) or math.inf
        nearer = after if share > 0.5 else before
        unseen_s = min(abs(sample.at_s - at_s) for sample in attitudes[:2])
        return Pose(
            at_s=at_s,
            east_m=before.east_m + share * step[0],
            north_m=before.north_m + share * step[1],
            height_agl_m=before.height_agl_m + share * (after.height_agl_m - before.height_agl_m),
            height_source=nearer.height_source,
            attitude=Attitude(at_s, *_blend_angles(*attitudes)),
            gimbal=GimbalAttitude(at_s, *_blend_angles(*gimbals)) if gimbals else None,
            velocity_m_s=(step[0] / span_s, step[1] / span_s, step[2] / span_s),
            gps_sigma_m=nearer.gps_sigma_m,
            ground_sigma_m=nearer.ground_sigma_m,
            attitude_sigma_rad=TYPICAL_TURN_RAD_S * unseen_s,
        )

    def explain(self, fault: NoPose, at_s: float) -> str:
        """The reason that something has no place, with all that is known of where to look for it."""
        last = self.last_position
        if last is None or at_s - last.at_s > USEFUL_POSITION_S:
            return fault.reason
        age_s = max(at_s - last.at_s, 0)
        return f"{fault.reason}; the aircraft was at {last.lat_deg:.5f}, {last.lon_deg:.5f}, {age_s:.0f} s before"

    def _add_position(self, position: Position) -> str | None:
        """Returns the fault, if the position is refused."""
        lat_deg, lon_deg = position.lat_deg, position.lon_deg
        if fault := self._why_impossible(position):
            return fault
        self.origin = self.origin or LocalFrame(lat_deg, lon_deg)
        east_m, north_m = self.origin.to_metres(lat_deg, lon_deg)
        if self._fixes.samples:
            last = self._fixes.samples[-1]
            elapsed_s, moved_m = position.at_s - last.at_s, math.hypot(east_m - last.east_m, north_m - last.north_m)
            if elapsed_s < LASTING_JUMP_S and moved_m > POSITION_NOISE_M + MAX_SPEED_M_S * elapsed_s:
                return "the position jumps"
        if not self._barometer.passes(position.at_s, position.height_above_home_m):
            return "the height jumps"
        home_m = self.origin.to_metres(*self._home) if self._home else (0.0, 0.0)
        height_m, source, ground_sigma_m = self._height(position, math.dist(home_m, (east_m, north_m)))
        gps_sigma_m, above_home_m = position.gps_sigma_m or 0.0, position.height_above_home_m
        self._fixes.add(
            _Fix(position.at_s, east_m, north_m, above_home_m, height_m, source, gps_sigma_m, ground_sigma_m)
        )
        self.last_position = position
        return None

    def _why_impossible(self, position: Position) -> str | None:
        lat_deg, lon_deg = position.lat_deg, position.lon_deg
        if not (abs(lat_deg) <= 90 and abs(lon_deg) <= 180) or math.hypot(lat_deg, lon_deg) < 1e-4:
            return "no GPS fix"
        if not (position.gps_sigma_m or 0.0) <= MAX_SIGMA_M:
            return "the GPS doubts its own position"
        if self._home and distance_and_bearing(self._home, (lat_deg, lon_deg))[0] > MAX_FROM_HOME_M:
            return f"the GPS is too far from home to be true ({lat_deg:.5f}, {lon_deg:.5f})"
        return "no height" if _if_possible(position.height_above_home_m) is None else None

    def _height(self, position: Position, from_home_m: float) -> tuple[float, HeightSource, float]:
        over_terrain_m = _if_possible(self._height_over_own_terrain(position))
        if over_terrain_m is None:
            over_terrain_m = _if_possible(position.terrain_agl_m)
        ranged_m = _if_possible(position.rangefinder_agl_m)
        if ranged_m is not None and self._rangefinder.passes(position.at_s, ranged_m):
            # A rangefinder reads the top of the canopy, and the person is on the ground below it.
            return ranged_m, "rangefinder", 0.0 if over_terrain_m is None else abs(over_terrain_m - ranged_m) / 2
        if over_terrain_m is not None:
            return over_terrain_m, "terrain", 0.0
        return position.height_above_home_m, "home", UNKNOWN_SLOPE * from_home_m

    def _height_over_own_terrain(self, position: Position) -> float | None:
        """The model is used as a difference from home, so that its datum cancels."""
        if self._terrain is None or self.origin is None:
            return None
        here_m = self._terrain.elevation_m(position.lat_deg, position.lon_deg)
        home_m = self._terrain.elevation_m(*(self._home or (self.origin.lat_deg, self.origin.lon_deg)))
        return None if here_m is None or home_m is None else position.height_above_home_m - (here_m - home_m)


def _if_possible(height_m: float | None) -> float | None:
    return height_m if height_m is not None and abs(height_m) <= MAX_HEIGHT_M else None


def _blend_angles(
    before: Attitude | GimbalAttitude, after: Attitude | GimbalAttitude, share: float
) -> tuple[float, float, float]:
    """Each angle turns the short way round."""
    return (
        before.roll_rad + share * math.remainder(after.roll_rad - before.roll_rad, math.tau),
        before.pitch_rad + share * math.remainder(after.pitch_rad - before.pitch_rad, math.tau),
        before.yaw_rad + share * math.remainder(after.yaw_rad - before.yaw_rad, math.tau),
    )
