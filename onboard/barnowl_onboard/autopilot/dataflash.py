"""ArduPilot's on-board `.bin` logs, turned into the MAVLink messages that the autopilot would have sent.

pymavlink's reader is not used, because it prints to standard output when a log is damaged.
"""

import math
import struct
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from barnowl.mavlink.codec import Message, mav

RECORD_START = b"\xa3\x95"
_FORMAT_TYPE = 0x80
_FORMAT = struct.Struct("<BB4s16s64s")
FILE_START = RECORD_START + bytes([_FORMAT_TYPE])
_CODES = {"a": "64s", "n": "4s", "N": "16s", "Z": "64s", "c": "h", "C": "H", "e": "i", "E": "I", "L": "i", "M": "B"}
_CODES |= {"g": "e"} | {code: code for code in "bBhHiIfdqQ"}
_SCALES = {"c": 0.01, "C": 0.01, "e": 0.01, "E": 0.01}
_GPS_EPOCH_UTC_S = 315_964_800 - 18
"""Less the leap seconds since, as ArduPilot takes them."""
_WEEK_S = 604_800
_ARMED, _DISARMED, _LANDED, _NOT_LANDED = 10, 11, 18, 28
_RANGE_GOOD = 4
_TERRAIN_GOOD = 2

Record = dict[str, Any]


@dataclass(frozen=True)
class _Layout:
    name: str
    fields: struct.Struct
    columns: list[str]
    scales: list[float | None]


def read_records(data: bytes, names: Container[str]) -> Iterator[tuple[str, Record]]:
    """Latitudes and longitudes stay in degrees times 1e7."""
    lengths, layouts = {_FORMAT_TYPE: 3 + _FORMAT.size}, dict[int, _Layout]()
    start = data.find(RECORD_START)
    while 0 <= start < len(data) - 3:
        kind = data[start + 2]
        end = start + lengths.get(kind, 0)
        # There is no checksum, so a record counts only if the next one starts where it ends.
        if end == start or end > len(data) or not RECORD_START.startswith(data[end : end + 2]):
            start = data.find(RECORD_START, start + 1)
            continue
        if kind == _FORMAT_TYPE:
            described, length, *texts = _FORMAT.unpack_from(data, start + 3)
            name, codes, columns = (text.partition(b"\0")[0].decode("ascii", "replace") for text in texts)
            fields = struct.Struct("<" + "".join(_CODES.get(code, "") for code in codes))
            if described not in lengths and length == 3 + fields.size:
                lengths[described] = length
                if name in names:
                    layouts[described] = _Layout(name, fields, columns.split(","), [*map(_SCALES.get, codes)])
        elif layout := layouts.get(kind):
            values = zip(layout.columns, layout.fields.unpack_from(data, start + 3), layout.scales, strict=False)
            yield layout.name, {column: value * scale if scale else value for column, value, scale in values}
        start = end


class _Translator:
    def __init__(self, has_estimates: bool) -> None:
        self._has_estimates = has_estimates
        self._armed = self._flying = False
        self._mode = 0
        self._beat_ms = -1000

    def translate(self, name: str, record: Record, boot_ms: int) -> Iterator[Message]:
        if name in ("EV", "ARM", "MODE") and self._changes_state(name, record):
            self._beat_ms = -1000
        if not 0 <= boot_ms - self._beat_ms < 1000:
            self._beat_ms = boot_ms
            armed = mav.MAV_MODE_FLAG_SAFETY_ARMED if self._armed else 0
            state = mav.MAV_STATE_ACTIVE if self._flying else mav.MAV_STATE_STANDBY
            yield mav.MAVLink_heartbeat_message(
                mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_ARDUPILOTMEGA, armed, self._mode, state, 3
            )
        if name == "GPS" and not record.get("I"):
            yield from self._gps(record, boot_ms)
        elif message := _sensor_message(name, record, boot_ms):
            yield message

    def _changes_state(self, name: str, record: Record) -> bool:
        before = self._armed, self._flying, self._mode
        if name == "MODE":
            self._mode = record["Mode"]
        elif name == "ARM":
            self._armed = bool(record["ArmState"])
        elif record["Id"] in (_ARMED, _DISARMED):
            self._armed = record["Id"] == _ARMED
        elif record["Id"] in (_LANDED, _NOT_LANDED):
            self._flying = record["Id"] == _NOT_LANDED
            self._armed |= self._flying  # A log that opens at arming can miss that event.
        return before != (self._armed, self._flying, self._mode)

    def _gps(self, record: Record, boot_ms: int) -> Iterator[Message]:
        yield mav.MAVLink_gps_raw_int_message(0, record["Status"], *[0] * 8)
        week, week_ms = (record["GWk"], record["GMS"]) if "GWk" in record else (record["Week"], record["TimeMS"])
        if week:
            yield mav.MAVLink_system_time_message((_GPS_EPOCH_UTC_S + week * _WEEK_S) * 1e6 + week_ms * 1e3, boot_ms)
        if not self._has_estimates:
            yield _position(record, record["RelAlt" if "RelAlt" in record else "RAlt"], boot_ms)


def _position(record: Record, height_m: float, boot_ms: int) -> Message:
    heights_mm = round(record["Alt"] * 1000), round(height_m * 1000)
    return mav.MAVLink_global_position_int_message(boot_ms, record["Lat"], record["Lng"], *heights_mm, 0, 0, 0, 0)


def _sensor_message(name: str, record: Record, boot_ms: int) -> Message | None:
    first = not (record.get("C") or record.get("Instance") or record.get("Inst"))
    match name:
        case "ATT":
            roll, pitch, yaw = (math.remainder(math.radians(record[key]), math.tau) for key in ("Roll", "Pitch", "Yaw"))
            return mav.MAVLink_attitude_message(boot_ms, roll, pitch, yaw, 0, 0, 0)
        case "POS":
            return _position(record, record["RelHomeAlt" if "RelHomeAlt" in record else "RelAlt"], boot_ms)
        case "EKF4" | "NKF4" | "XKF4" if record.get("C", 0) == record.get("PI", 0):
            return mav.MAVLink_ekf_status_report_message(record["SS"], 0, 0, 0, 0, 0)
        case "TERR":
            spacing_m = record["Spacing"] if record["Status"] == _TERRAIN_GOOD else 0
            return mav.MAVLink_terrain_report_message(0, 0, spacing_m, record["TerrH"], record["CHeight"], 0, 0)
        case "RFND":
            range_cm = record["Dist"] * 100 if record["Stat"] == _RANGE_GOOD else 0
            return mav.MAVLink_distance_sensor_message(boot_ms, 0, 2**16, range_cm, 0, 0, record["Orient"], 0)
        case "ORGN" if record["Type"] == 1:
            return mav.MAVLink_home_position_message(record["Lat"], record["Lng"], 0, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)
        case "BAT" if first:
            return mav.MAVLink_sys_status_message(*[0] * 6, record["RemPct"], *[0] * 6)
        case "MNT" if first:
            angles_cdeg = (100 * record[key] for key in ("Pitch", "Roll", "YawB"))
            return mav.MAVLink_mount_status_message(0, 0, *angles_cdeg) if math.isfinite(record["YawB"]) else None
    return None


def _boot_ms(record: Record, previous_ms: int) -> int:
    """In old logs a GPS record's TimeMS is the time of week, and events have no time."""
    if "TimeUS" in record:
        return int(record["TimeUS"] // 1000)
    return int(record["T"] if "T" in record else record.get("TimeMS", previous_ms))


_NAMES = {"ATT", "POS", "GPS", "EKF4", "NKF4", "XKF4", "TERR", "RFND", "ORGN", "BAT", "MNT", "EV", "ARM", "MODE"}


def read_dataflash(data: bytes) -> Iterator[tuple[float, Message]]:
    """Messages with their times since boot."""
    # Logs before Copter 3.4 have no estimated position with a height above home, only the receiver's.
    _, estimate = next(read_records(data, {"POS"}), ("", {}))
    translator = _Translator(has_estimates="RelHomeAlt" in estimate or "RelAlt" in estimate)
    boot_ms = 0
    for name, record in read_records(data, _NAMES):
        try:
            boot_ms = _boot_ms(record, boot_ms)
            messages = list(translator.translate(name, record, boot_ms))
        except KeyError, TypeError, ValueError, OverflowError:  # Fields vary by version, and damage leaves NaN.
            continue
        for message in messages:
            yield boot_ms / 1000, message
