"""A CSV file of poses."""

from pathlib import Path, PureWindowsPath
from statistics import median

import numpy as np

from barnowl.errors import InputError
from barnowl.tables import Row, read_table
from barnowl_onboard.sources.log_times import read_times, spread_repeats
from barnowl_onboard.sources.pose_log import LoggedPose, PoseLog

_REQUIRED = ("time", "lat", "lon", "height_m")
_GIMBAL = ("gimbal_roll_deg", "gimbal_pitch_deg", "gimbal_yaw_deg")
_OPTIONAL = ("heading_deg", "roll_deg", "pitch_deg", "file", *_GIMBAL)
# A bare "altitude" is left out on purpose: it may be above the sea, and would move every pin.
_SPELLINGS = {
    "time": ("timestamp", "datetime", "time_s", "time_utc", "utc", "datetime_utc", "log_time"),
    "lat": ("latitude", "lat_deg", "latitude_deg"),
    "lon": ("longitude", "lng", "long", "lon_deg", "longitude_deg"),
    "height_m": ("height", "height_agl_m", "agl_m", "rel_alt", "relative_alt_m", "relative_altitude"),
    "heading_deg": ("heading", "yaw_deg", "hdg"),
    "file": ("filename", "image", "image_name"),
}
_MAX_LEAN_DEG = 60


def read_pose_table(path: Path) -> PoseLog:
    aliases = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
    rows = read_table(path, _REQUIRED, (*_OPTIONAL, "roll", "pitch"), aliases)
    if not rows:
        raise InputError(f"{path}: there are no rows under the header; give the flight's poses")
    for angle in ("roll", "pitch"):
        if angle in rows[0].cells:
            raise InputError(f"{path}: {angle} may be degrees or radians; give degrees and name it {angle}_deg")
    times_s, is_utc = read_times(rows, "time")
    order, start_s = np.argsort(times_s, kind="stable"), float(times_s.min())
    offsets_s = spread_repeats(times_s[order] - start_s).round(6).tolist()
    poses = [_pose(rows[index], at_s) for index, at_s in zip(order, offsets_s, strict=True)]
    if median(abs(pose.pitch_deg) for pose in poses) > _MAX_LEAN_DEG:
        raise InputError(f"{path}: pitch_deg is the airframe's, and too steep; name the camera's gimbal_pitch_deg")
    return PoseLog(path, poses, start_s if is_utc else None)


def _pose(row: Row, at_s: float) -> LoggedPose:
    heading_deg = row.number("heading_deg")
    gimbal_roll_deg, gimbal_pitch_deg, gimbal_yaw_deg = (row.number(column) for column in _GIMBAL)
    view_yaw_deg = heading_deg if gimbal_yaw_deg is None else gimbal_yaw_deg
    if abs(view_yaw_deg or 0) > 360:
        raise row.error(f"a heading of {view_yaw_deg:g} is not in degrees; give degrees clockwise from true north")
    gimbal_deg = None
    if gimbal_pitch_deg is not None and view_yaw_deg is not None:
        gimbal_deg = (gimbal_roll_deg or 0.0, gimbal_pitch_deg, view_yaw_deg)
    return LoggedPose(
        at_s,
        row.number("lat"),
        row.number("lon"),
        row.number("height_m"),
        view_yaw_deg if heading_deg is None else heading_deg,
        row.number("roll_deg") or 0.0,
        row.number("pitch_deg") or 0.0,
        gimbal_deg,
        PureWindowsPath(row["file"]).name,
    )
