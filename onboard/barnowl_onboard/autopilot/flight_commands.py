"""The commands that the payload sends, as ArduCopter and PX4 each want them."""

import math

from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity
from barnowl.records import Position

_CUSTOM_MODE = 1
_COPTER_AUTO, _PX4_MISSION = (3,), (4, 4)
_GROUND_SPEED, _UNCHANGED = 1, -1


def command(autopilot: Identity, number: int, *parameters: float) -> Message:
    padded = [*parameters, *[0.0] * (7 - len(parameters))]
    return mav.MAVLink_command_long_message(autopilot.system, autopilot.component, number, 0, *padded)


def reposition(
    autopilot: Identity, position: Position, place: tuple[float, float], above_home_m: float, *, leave_mission: bool
) -> Message:
    """Fly to a point and hover. Unless told to `leave_mission`, ArduCopter denies it outside GUIDED, so that it cannot
    undo the pilot's choice of mode. PX4 takes it in no other form than with that flag."""
    frame, altitude_m = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, above_home_m
    if autopilot.firmware == "px4":  # It ignores the frame, and takes the altitude above the sea.
        assert position.altitude_amsl_m is not None
        frame, leave_mission = mav.MAV_FRAME_GLOBAL, True
        altitude_m += position.altitude_amsl_m - position.height_above_home_m
    parameters = _UNCHANGED, int(leave_mission), 0, math.nan, *(round(degrees * 1e7) for degrees in place), altitude_m
    return mav.MAVLink_command_int_message(
        autopilot.system, autopilot.component, frame, mav.MAV_CMD_DO_REPOSITION, 0, 0, *parameters
    )


def resume_mission(autopilot: Identity) -> Message:
    mode = _PX4_MISSION if autopilot.firmware == "px4" else _COPTER_AUTO
    return command(autopilot, mav.MAV_CMD_DO_SET_MODE, _CUSTOM_MODE, *mode)


def change_speed(autopilot: Identity, speed_m_s: float) -> Message:
    return command(autopilot, mav.MAV_CMD_DO_CHANGE_SPEED, _GROUND_SPEED, speed_m_s, _UNCHANGED)
