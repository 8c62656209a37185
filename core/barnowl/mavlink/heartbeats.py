"""Who sent a heartbeat, and what it says of the flight mode."""

from dataclasses import dataclass
from typing import Literal

from barnowl.mavlink.codec import Message, mav

PAYLOAD_COMPONENT = 191
GROUND_SYSTEM = 252
"""Never 255: ArduPilot would take our heartbeats for the pilot's station, and miss the loss of the real one."""
GROUND_COMPONENT = 190

Firmware = Literal["ardupilot", "px4", "other"]

COPTER_MODES = {
    0: "STABILIZE", 1: "ACRO", 2: "ALT_HOLD", 3: "AUTO", 4: "GUIDED", 5: "LOITER", 6: "RTL", 7: "CIRCLE", 9: "LAND",
    16: "POSHOLD", 17: "BRAKE", 21: "SMART_RTL", 27: "AUTO_RTL",
}  # fmt: skip
_PX4_MODES = {1: "MANUAL", 2: "ALTITUDE", 3: "POSITION", 5: "ACRO", 6: "OFFBOARD", 7: "STABILIZED"}
_PX4_AUTO = 4
_PX4_AUTO_MODES = {2: "TAKEOFF", 3: "HOLD", 4: "MISSION", 5: "RETURN", 6: "LAND"}
_FIRMWARES: dict[int, Firmware] = {mav.MAV_AUTOPILOT_ARDUPILOTMEGA: "ardupilot", mav.MAV_AUTOPILOT_PX4: "px4"}
_MULTIROTORS = {
    mav.MAV_TYPE_QUADROTOR, mav.MAV_TYPE_COAXIAL, mav.MAV_TYPE_HELICOPTER, mav.MAV_TYPE_HEXAROTOR,
    mav.MAV_TYPE_OCTOROTOR, mav.MAV_TYPE_TRICOPTER, mav.MAV_TYPE_DODECAROTOR, mav.MAV_TYPE_DECAROTOR,
}  # fmt: skip
# Some of these name an autopilot in their heartbeats although they are none.
_ACCESSORIES = {
    mav.MAV_TYPE_ANTENNA_TRACKER, mav.MAV_TYPE_GCS, mav.MAV_TYPE_ONBOARD_CONTROLLER, mav.MAV_TYPE_GIMBAL,
    mav.MAV_TYPE_ADSB, mav.MAV_TYPE_CAMERA,
}  # fmt: skip


@dataclass(frozen=True)
class Identity:
    """An autopilot."""

    system: int
    component: int
    firmware: Firmware
    copter: bool

    def sent(self, message: Message) -> bool:
        return bool(message.get_srcSystem() == self.system and message.get_srcComponent() == self.component)

    def mode_name(self, custom_mode: int) -> str:
        name = None
        if self.firmware == "px4":
            main, sub = custom_mode >> 16 & 255, custom_mode >> 24
            name = _PX4_AUTO_MODES.get(sub) if main == _PX4_AUTO else _PX4_MODES.get(main)
        elif self.firmware == "ardupilot" and self.copter:  # Planes and rovers number their modes differently.
            name = COPTER_MODES.get(custom_mode)
        return name or f"MODE {custom_mode}"


def identify(message: Message) -> Identity | None:
    """The sender, if this is an autopilot's heartbeat."""
    if message.get_msgId() != mav.MAVLINK_MSG_ID_HEARTBEAT:
        return None
    if message.autopilot == mav.MAV_AUTOPILOT_INVALID or message.type in _ACCESSORIES:
        return None
    firmware = _FIRMWARES.get(message.autopilot, "other")
    return Identity(message.get_srcSystem(), message.get_srcComponent(), firmware, message.type in _MULTIROTORS)


def heartbeat(role: Literal["payload", "ground"]) -> Message:
    """Send one each second: an autopilot forwards nothing to a port on which it has heard nobody.

    The ground's type is not GCS, because PX4 would take it for the pilot's station whatever its system id.
    """
    kind = mav.MAV_TYPE_ONBOARD_CONTROLLER if role == "payload" else mav.MAV_TYPE_GENERIC
    return mav.MAVLink_heartbeat_message(kind, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE, 3)
