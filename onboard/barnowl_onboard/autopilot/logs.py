"""Telemetry from a ground station's `.tlog` or an autopilot's `.bin`."""

import dataclasses
import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from barnowl.errors import InputError
from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity, identify
from barnowl.mavlink.tlog import read_tlog
from barnowl.records import Telemetry, VehicleStatus
from barnowl_onboard.autopilot.dataflash import FILE_START, read_dataflash
from barnowl_onboard.autopilot.decoder import DECODED_IDS, TelemetryDecoder

REORDER_S = 5.0
MAX_STEP_S = 5.0
"""A longer step between two records' times is checked against the autopilot's clock."""
MAX_PAUSE_S = 3600.0
MAX_LOG_BYTES = 2_000_000_000
_HEAD_BYTES = 1_000_000
_NO_AUTOPILOT = "no autopilot is heard in this file; give a MAVLink .tlog or an ArduPilot .bin"
_STAMPED = {mav.MAVLINK_MSG_ID_ATTITUDE, mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT}

Timed = tuple[float, Message]


def read_telemetry(path: Path, utc_at_zero_s: float | None = None, system: int | None = None) -> Iterator[Telemetry]:
    """Records in time order, on a clock that starts at the log's first message and runs on through reboots and
    steps of the recorder's clock.

    The payload stamps its own logs with the flight clock plus `utc_at_zero_s`. Given that, the clock is the flight's.
    """
    data = _read_log(path)
    decoder = TelemetryDecoder(system)
    recorder_utc_s = None
    if data.startswith(FILE_START):
        decoder.autopilot = _only_autopilot(path, islice(read_dataflash(data), 1), None)
        timed = _mend_clock(read_dataflash(data))
    elif utc_at_zero_s is not None:
        timed = ((logged_s - utc_at_zero_s, message) for logged_s, message in read_tlog(data, DECODED_IDS))
    else:
        decoder.autopilot = _only_autopilot(path, read_tlog(data, {mav.MAVLINK_MSG_ID_HEARTBEAT}), system)
        timed = _mend_clock(read_tlog(data, DECODED_IDS), decoder.autopilot.system)
        recorder_utc_s = _recorder_utc_s(data)
    records = (record for at_s, message in timed if (record := decoder.feed(message, at_s)))
    if recorder_utc_s is not None:
        records = (_dated(record, recorder_utc_s) for record in records)
    return _in_order(records)


def _read_log(path: Path) -> bytes:
    """A video given by mistake is refused without searching all of it for frames."""
    if path.stat().st_size > MAX_LOG_BYTES:
        raise InputError(f"{path}: above the limit of {MAX_LOG_BYTES / 1e9:g} GB for a log; give one flight's log")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        if len(head) == _HEAD_BYTES and not head.startswith(FILE_START) and not any(read_tlog(head, DECODED_IDS)):
            raise InputError(f"{path}: {_NO_AUTOPILOT}")
        return head + file.read()


def _only_autopilot(path: Path, timed: Iterable[Timed], system: int | None) -> Identity:
    by_system: dict[int, Identity] = {}
    for _, message in timed:
        if (identity := identify(message)) and system in (None, identity.system):
            by_system.setdefault(identity.system, identity)
    if not by_system:
        raise InputError(f"{path}: {_NO_AUTOPILOT}")
    if len(by_system) > 1:
        systems = " and ".join(map(str, sorted(by_system)))
        raise InputError(f"{path}: this holds aircraft {systems}; set system_id under [autopilot] to the camera's")
    return by_system.popitem()[1]


def _recorder_utc_s(data: bytes) -> float | None:
    """The first record's time, if the autopilot never gives a better one: a recorder's clock can be days out."""
    if any(message.time_unix_usec for _, message in read_tlog(data, {mav.MAVLINK_MSG_ID_SYSTEM_TIME})):
        return None
    logged_s, _ = next(read_tlog(data, DECODED_IDS))
    return logged_s if logged_s < 2**32 else None


def _dated(record: Telemetry, utc_at_zero_s: float) -> Telemetry:
    return (
        dataclasses.replace(record, utc_s=utc_at_zero_s + record.at_s) if isinstance(record, VehicleStatus) else record
    )


def _mend_clock(timed: Iterable[Timed], system: int = 0) -> Iterator[Timed]:
    zero_s: float | None = None
    now_s, boot_s, boot_at_s = 0.0, math.inf, 0.0
    for logged_s, message in timed:
        zero_s = logged_s if zero_s is None else zero_s
        at_s = logged_s - zero_s
        stamped = message.get_msgId() in _STAMPED and message.get_srcSystem() == system
        if -1 <= at_s - now_s <= MAX_STEP_S:
            now_s = max(now_s, at_s)
        elif stamped:
            by_boot_s = boot_at_s + message.time_boot_ms / 1000 - boot_s
            if not boot_at_s <= by_boot_s < boot_at_s + MAX_PAUSE_S:
                now_s = at_s if 0 < at_s - now_s < MAX_PAUSE_S else now_s + 1
            else:
                now_s = max(now_s, at_s if at_s > now_s and abs(at_s - by_boot_s) <= MAX_STEP_S else by_boot_s)
            zero_s = logged_s - now_s
        if stamped:
            boot_s, boot_at_s = message.time_boot_ms / 1000, now_s
        yield now_s, message


def _in_order(records: Iterable[Telemetry]) -> Iterator[Telemetry]:
    """Poses carry the time when they were made and statuses the time when they came, so they cross a little."""
    waiting: list[tuple[float, int, Telemetry]] = []
    released_s = -math.inf
    for number, record in enumerate(records):
        if record.at_s >= released_s:
            heapq.heappush(waiting, (record.at_s, number, record))
        while waiting and waiting[0][0] < record.at_s - REORDER_S:
            released_s, _, oldest = heapq.heappop(waiting)
            yield oldest
    yield from (record for _, _, record in sorted(waiting))
