"""Reading the autopilot's parameters, and judging whether they are fit for a search."""

import math
import struct
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Firmware, Identity

ASK_EVERY_S = 0.03
ROUND_GAP_S = 0.5
ROUNDS = 5
_NAMES = {
    "ardupilot": (
        "BATT_MONITOR", "BATT_FS_LOW_ACT", "BATT_LOW_VOLT", "BATT_LOW_MAH", "MIS_RESTART", "FENCE_ENABLE", "FENCE_TYPE",
        "FENCE_RADIUS", "FENCE_MARGIN", "FS_THR_ENABLE", "TERRAIN_ENABLE", "MAV_SYSID", "MAV_GCS_SYSID", "RTL_ALT_M",
        "MAV3_OPTIONS", "SYSID_THISMAV", "SYSID_MYGCS", "RTL_ALT", "SERIAL2_OPTIONS",
    ),
    "px4": ("COM_LOW_BAT_ACT", "GF_MAX_HOR_DIST", "NAV_RCL_ACT", "RTL_RETURN_ALT", "MAV_0_FORWARD", "MAV_1_FORWARD"),
    "other": (),
}  # fmt: skip
_NOT_BESIDE = {
    "MAV_SYSID": ("SYSID_THISMAV", "SYSID_MYGCS", "SERIAL2_OPTIONS"),
    "SYSID_THISMAV": ("MAV_SYSID", "MAV_GCS_SYSID", "MAV3_OPTIONS"),
    "RTL_ALT": ("RTL_ALT_M",),
    "RTL_ALT_M": ("RTL_ALT",),
}
"""ArduCopter 4.7 renamed these, and some of its development builds have only half of the new names."""
_ARDUPILOT_ENDS_THE_FLIGHT = (1, 2, 3, 4, 6, 7)
"""Land or return, in their variants. 5 stops the motors."""
_PX4_ENDS_THE_FLIGHT = (1, 2, 3)
_FENCE_CIRCLE = 2
_SERIAL_NO_FORWARD, _MAV_NO_FORWARD = 1 << 10, 1 << 1

Parameters = Mapping[str, float]


class ParameterReader:
    """An autopilot says nothing of a name that it lacks, so each is asked for several times."""

    def __init__(self, autopilot: Identity) -> None:
        self.values: dict[str, float] = {}
        self.complete = False
        self._autopilot = autopilot
        self._names = _NAMES[autopilot.firmware]
        self.read_again()

    def read_again(self) -> None:
        self._unanswered, self._queue = set(self._names), deque[str]()
        self._rounds, self._due_s = 0, -math.inf

    def hear(self, message: Message) -> None:
        name, value = message.param_id, message.param_value
        if name not in self._names:
            return
        self._unanswered -= {name, *_NOT_BESIDE.get(name, ())}
        if self._autopilot.firmware == "px4" and message.param_type == mav.MAV_PARAM_TYPE_INT32:
            (value,) = struct.unpack("<i", struct.pack("<f", value))  # PX4 copies an integer's bytes into the float.
        if math.isfinite(value):
            self.values[name] = value

    def step(self, now_s: float) -> Message | None:
        if now_s < self._due_s:
            return None
        if not self._queue:
            if self._rounds == ROUNDS or not self._unanswered:
                self.complete, self._due_s = True, math.inf
                return None
            self._rounds += 1
            self._queue.extend(name for name in self._names if name in self._unanswered)
        name = self._queue.popleft()
        self._due_s = now_s + (ASK_EVERY_S if self._queue else ROUND_GAP_S)
        autopilot = self._autopilot
        return mav.MAVLink_param_request_read_message(autopilot.system, autopilot.component, name.encode(), -1)


@dataclass(frozen=True)
class ParameterFault:
    cause: str
    fix: str
    serious: bool = True
    """If not, it is advice: a search can be flown as it is."""


def battery_failsafe_fault(firmware: Firmware, values: Parameters) -> ParameterFault | None:
    cause = "a low battery does not end the flight"
    if firmware == "px4":
        works = values.get("COM_LOW_BAT_ACT") in _PX4_ENDS_THE_FLIGHT
        return None if works else ParameterFault(cause, "set COM_LOW_BAT_ACT to 3")
    if not values.get("BATT_MONITOR"):
        return ParameterFault(cause, "set BATT_MONITOR (4 for an analogue power module), reboot, and calibrate it")
    if values.get("BATT_FS_LOW_ACT") not in _ARDUPILOT_ENDS_THE_FLIGHT:
        return ParameterFault(cause, "set BATT_FS_LOW_ACT to 2")
    if not values.get("BATT_LOW_VOLT") and not values.get("BATT_LOW_MAH"):
        return ParameterFault(cause, "set BATT_LOW_VOLT to 3.5 V for each cell")
    return None


def fence_radius_m(firmware: Firmware, values: Parameters) -> float:
    """How far from home the aircraft may go: without limit if it has no circular fence."""
    if firmware == "px4":
        return values.get("GF_MAX_HOR_DIST") or math.inf
    if values.get("FENCE_ENABLE") and int(values.get("FENCE_TYPE", _FENCE_CIRCLE)) & _FENCE_CIRCLE:
        return values.get("FENCE_RADIUS", 0) - values.get("FENCE_MARGIN", 0)
    return math.inf


def judge_parameters(
    firmware: Firmware, values: Parameters, obstacle_height_m: float | None = None
) -> list[ParameterFault]:
    if firmware == "other":
        return [ParameterFault("the firmware is neither ArduPilot nor PX4", "check its failsafes yourself", False)]
    if not values:
        return [
            ParameterFault(
                "the autopilot gave no parameters", "check the wire to its RX pin, signing, and SYSID_ENFORCE"
            )
        ]
    faults = [battery_failsafe_fault(firmware, values)]
    faults += _px4_faults(values) if firmware == "px4" else _ardupilot_faults(values)
    for name, per_metre in (("RTL_ALT_M", 1), ("RTL_ALT", 100), ("RTL_RETURN_ALT", 1)):
        if obstacle_height_m is not None and values.get(name, math.inf) / per_metre <= obstacle_height_m:
            cause = f"the aircraft returns at {values[name] / per_metre:g} m, which does not clear the obstacles"
            faults.append(ParameterFault(cause, f"set {name} to {(obstacle_height_m + 10) * per_metre:g} or more"))
    return [fault for fault in faults if fault]


_NO_RC_FAILSAFE = "losing the pilot's radio does not end the flight"
_NO_FORWARDING = "contacts cannot reach the telemetry radio"


def _ardupilot_faults(values: Parameters) -> list[ParameterFault]:
    newer = "MAV_SYSID" in values
    own, station = ("MAV_SYSID", "MAV_GCS_SYSID") if newer else ("SYSID_THISMAV", "SYSID_MYGCS")
    options, no_forward = ("MAV3_OPTIONS", _MAV_NO_FORWARD) if newer else ("SERIAL2_OPTIONS", _SERIAL_NO_FORWARD)
    checks = [
        (values.get("FS_THR_ENABLE") == 0, ParameterFault(_NO_RC_FAILSAFE, "set FS_THR_ENABLE to 1")),
        (
            int(values.get(options, 0)) & no_forward,
            ParameterFault(f"on TELEM2, {_NO_FORWARDING}", f"subtract {no_forward} from {options}"),
        ),
        (
            own in values and values[own] == values.get(station),
            ParameterFault("the payload is taken for the ground station", f"make {own} differ from {station}"),
        ),
        (
            values.get("MIS_RESTART"),
            ParameterFault("an interrupted search starts again from its beginning", "set MIS_RESTART to 0", False),
        ),
        (
            values.get("TERRAIN_ENABLE") == 0,
            ParameterFault("the autopilot reports no terrain height", "set TERRAIN_ENABLE to 1", False),
        ),
        (values.get("FENCE_ENABLE") == 0, ParameterFault("there is no fence", "set FENCE_ENABLE to 1", False)),
    ]
    return [fault for found, fault in checks if found]


def _px4_faults(values: Parameters) -> list[ParameterFault]:
    checks = [
        ("NAV_RCL_ACT", ParameterFault(_NO_RC_FAILSAFE, "set NAV_RCL_ACT to 2")),
        ("MAV_0_FORWARD", ParameterFault(_NO_FORWARDING, "set MAV_0_FORWARD to 1")),
        ("MAV_1_FORWARD", ParameterFault(_NO_FORWARDING, "set MAV_1_FORWARD to 1")),
        ("GF_MAX_HOR_DIST", ParameterFault("there is no circular fence", "set GF_MAX_HOR_DIST", False)),
    ]
    return [fault for name, fault in checks if values.get(name) == 0]
