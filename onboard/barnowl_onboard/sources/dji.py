"""The `.SRT` subtitle track that a DJI aircraft writes beside each video. Its times are the video's own."""

import re
from datetime import UTC, datetime
from pathlib import Path

from barnowl.errors import InputError
from barnowl.tables import read_text
from barnowl_onboard.sources.pose_log import LoggedPose, PoseLog

_CUE = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d{3}) *-->.*")
_FIELD = re.compile(r"\b([a-z_]+) ?[: ] ?([-+]?\d+(?:\.\d+)?)", re.IGNORECASE)
_DATE = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)")
# Phantoms and the first Mavics write GPS(longitude, latitude, satellites). Matrices swap the two and end in "M".
_GPS = re.compile(r"(?:GPS|RTK) ?\(([-\d.]+), ?([-\d.]+), ?[-\d.]+(M?)\)")


def read_dji_subtitles(path: Path) -> PoseLog:
    """The aircraft's clock is in local time with no zone, and is taken as UTC."""
    text = read_text(path)
    parts = _CUE.split(text)[1:]
    cues = zip(*[iter(parts)] * 5, strict=True)
    try:
        poses = [_pose(3600 * int(h) + 60 * int(m) + int(s) + int(ms) / 1000, body) for h, m, s, ms, body in cues]
        date = _DATE.search(text)
        start = datetime(*map(int, date.groups()), tzinfo=UTC) if date else None  # type: ignore[misc, arg-type]
    except ValueError as error:
        raise InputError(
            f"{path}: damaged subtitles ({error}); copy the file from the aircraft's card again"
        ) from error
    if not any(pose.lat_deg is not None for pose in poses):
        raise InputError(f"{path}: no GPS positions in these subtitles; turn on Video Subtitles in the DJI app")
    if not any(pose.height_m is not None for pose in poses):
        raise InputError(f"{path}: no height above take-off (rel_alt) in these subtitles; give a CSV of poses instead")
    return PoseLog(path, sorted(poses, key=lambda pose: pose.at_s), start.timestamp() if start else None)


def _pose(at_s: float, body: str) -> LoggedPose:
    fields = {name.lower(): float(value) for name, value in _FIELD.findall(body)}

    def first(*names: str) -> float | None:
        return next((fields[name] for name in names if name in fields), None)

    lat_deg, lon_deg = first("latitude"), first("longitude", "longtitude")
    if gps := _GPS.search(body):
        lat_deg, lon_deg = (float(gps[1]), float(gps[2])) if gps[3] else (float(gps[2]), float(gps[1]))
    yaw_deg, pitch_deg = first("gb_yaw", "gimbal_yaw"), first("gb_pitch", "gimbal_pitch")
    gimbal_deg = None
    if yaw_deg is not None and pitch_deg is not None:
        gimbal_deg = (first("gb_roll", "gimbal_roll") or 0.0, pitch_deg, yaw_deg)
    height_m = first("rel_alt", "barometer", "h")
    return LoggedPose(at_s, lat_deg, lon_deg, height_m, yaw_deg if gimbal_deg else None, gimbal_deg=gimbal_deg)
