"""Poses that were logged as text, whatever the format, and their conversion to telemetry."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from barnowl.errors import InputError
from barnowl.geodesy import distance_and_bearing
from barnowl.records import Attitude, GimbalAttitude, Position, Telemetry, VehicleStatus

MAX_HEIGHT_M = 400.0  # no thermal camera finds people from higher: such a column is an altitude above the sea
COURSE_SPAN_S = 1.0
MIN_COURSE_SPEED_M_S = 1.0


@dataclass(frozen=True, slots=True)
class LoggedPose:
    """None marks a value that the log lacks."""

    at_s: float
    lat_deg: float | None
    lon_deg: float | None
    height_m: float | None
    heading_deg: float | None
    roll_deg: float = 0.0
    pitch_deg: float = 0.0
    gimbal_deg: tuple[float, float, float] | None = None
    """Roll, pitch and yaw."""
    file: str = ""


@dataclass(frozen=True)
class PoseLog:
    path: Path
    poses: list[LoggedPose]
    """In time order."""
    utc_at_zero_s: float | None

    def __post_init__(self) -> None:
        if not self.poses:
            raise InputError(f"{self.path}: it holds no poses; give the flight's log")
        for pose in self.poses:
            if abs(pose.lat_deg or 0) > 90 or abs(pose.lon_deg or 0) > 180:
                fix = "swap the two" if abs(pose.lat_deg or 0) <= 180 >= 2 * abs(pose.lon_deg or 0) else "use degrees"
                raise InputError(f"{self.path}: latitude {pose.lat_deg}, longitude {pose.lon_deg} is no place; {fix}")
        heights_m = [pose.height_m for pose in self.poses if pose.height_m is not None]
        if heights_m and median(heights_m) > MAX_HEIGHT_M:
            raise InputError(
                f"{self.path}: heights near {median(heights_m):.0f} m are above the limit of {MAX_HEIGHT_M:.0f} m; "
                "give metres above the take-off point, not above the sea"
            )

    @property
    def has_gimbal(self) -> bool:
        return any(pose.gimbal_deg for pose in self.poses)

    @property
    def has_heading(self) -> bool:
        return any(pose.heading_deg is not None for pose in self.poses)

    def headed_along_track(self) -> PoseLog:
        """With the course over the ground as each heading. While the aircraft hovers there is none."""
        poses, ahead = [], 0
        for pose in self.poses:
            while ahead < len(self.poses) - 1 and self.poses[ahead].at_s - pose.at_s < COURSE_SPAN_S:
                ahead += 1
            poses.append(replace(pose, heading_deg=_course_deg(pose, self.poses[ahead])))
        return replace(self, poses=poses)

    def telemetry(self) -> Iterator[Telemetry]:
        start_s = self.poses[0].at_s
        yield VehicleStatus(start_s, utc_s=None if self.utc_at_zero_s is None else self.utc_at_zero_s + start_s)
        for pose in self.poses:
            if pose.lat_deg is not None and pose.lon_deg is not None and pose.height_m is not None:
                yield Position(pose.at_s, pose.lat_deg, pose.lon_deg, pose.height_m)
            if pose.heading_deg is not None:
                yield Attitude(pose.at_s, *map(math.radians, (pose.roll_deg, pose.pitch_deg, pose.heading_deg)))
            if pose.gimbal_deg:
                yield GimbalAttitude(pose.at_s, *map(math.radians, pose.gimbal_deg))


def _course_deg(start: LoggedPose, end: LoggedPose) -> float | None:
    if not (start.lat_deg and start.lon_deg and end.lat_deg and end.lon_deg):
        return None
    distance_m, bearing_deg = distance_and_bearing((start.lat_deg, start.lon_deg), (end.lat_deg, end.lon_deg))
    return bearing_deg if distance_m > MIN_COURSE_SPEED_M_S * max(end.at_s - start.at_s, COURSE_SPAN_S) else None
