"""Asking the autopilot for the messages that the payload needs, and asking again when they stop."""

import math
from collections import Counter

from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity
from barnowl.settings.autopilot import AutopilotSettings
from barnowl_onboard.autopilot.flight_commands import command

REVIEW_S = 2.0
REPLY_S = 0.25
TRIES = 3


class Streams:
    """Rates are lost at a reboot, and a ground station behind the same router overwrites them. An acknowledgement
    names only the command, so one request is in flight at a time."""

    def __init__(self, autopilot: Identity, settings: AutopilotSettings) -> None:
        self._autopilot = autopilot
        px4 = autopilot.firmware == "px4"
        self._needed_hz: dict[int, float] = {
            mav.MAVLINK_MSG_ID_GPS_RAW_INT: 2,
            mav.MAVLINK_MSG_ID_ESTIMATOR_STATUS if px4 else mav.MAVLINK_MSG_ID_EKF_STATUS_REPORT: 2,
            mav.MAVLINK_MSG_ID_ATTITUDE: settings.attitude_hz,
            mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: settings.position_hz,
            mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 1,
            mav.MAVLINK_MSG_ID_SYS_STATUS: 1,
            mav.MAVLINK_MSG_ID_MISSION_CURRENT: 1,
        }
        # These may be denied, or be silent for want of a sensor.
        self._rates_hz = self._needed_hz | {
            mav.MAVLINK_MSG_ID_SYSTEM_TIME: 1,
            mav.MAVLINK_MSG_ID_HOME_POSITION: 1,
            mav.MAVLINK_MSG_ID_DISTANCE_SENSOR: 5,
            mav.MAVLINK_MSG_ID_ALTITUDE if px4 else mav.MAVLINK_MSG_ID_TERRAIN_REPORT: 2,
            mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: 10,
            mav.MAVLINK_MSG_ID_ADSB_VEHICLE: 5,
        }
        self._counts = Counter[int]()
        self._flowed: set[int] = set()
        self._to_ask: list[int] = []
        self._tries = 0
        self._asked_at_s = self._reviewed_at_s = -math.inf

    def hear(self, message: Message) -> None:
        """Takes each of the autopilot's messages that is addressed to the payload or to all."""
        number = message.get_msgId()
        self._counts[number] += 1
        if number == mav.MAVLINK_MSG_ID_COMMAND_ACK and message.command == mav.MAV_CMD_SET_MESSAGE_INTERVAL:
            self._move_on()

    def step(self, now_s: float) -> Message | None:
        if self._to_ask:
            self._reviewed_at_s = now_s
            self._counts.clear()
        elif now_s - self._reviewed_at_s >= REVIEW_S:
            self._review(now_s)
        if not self._to_ask or now_s - self._asked_at_s < REPLY_S:
            return None
        if self._tries == TRIES:
            self._move_on()
            return None
        self._tries, self._asked_at_s = self._tries + 1, now_s
        number = self._to_ask[0]
        return command(self._autopilot, mav.MAV_CMD_SET_MESSAGE_INTERVAL, number, 1e6 / self._rates_hz[number])

    def ask_for_all(self) -> None:
        self._to_ask, self._tries = list(self._rates_hz), 0

    def _move_on(self) -> None:
        if self._tries:
            self._to_ask, self._tries, self._asked_at_s = self._to_ask[1:], 0, -math.inf

    def _review(self, now_s: float) -> None:
        slow = [number for number, hz in self._rates_hz.items() if self._counts[number] < hz * REVIEW_S / 2]
        if self._counts[mav.MAVLINK_MSG_ID_ATTITUDE]:
            self._to_ask = [number for number in slow if number in self._needed_hz or number in self._flowed]
        else:
            self.ask_for_all()
        self._flowed = self._rates_hz.keys() - slow
        self._reviewed_at_s = now_s
        self._counts.clear()
