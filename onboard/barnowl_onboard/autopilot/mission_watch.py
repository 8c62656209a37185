"""Where the aircraft is in its mission, for deciding whether it may leave and how to rejoin."""

import math

from barnowl.mavlink import missions
from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity
from barnowl.mavlink.missions import MissionItem

ASK_EVERY_S = 0.2
GIVE_UP_AFTER = 25


class MissionWatch:
    """On ArduPilot it reads the items flown so far, because AUTO also covers the mission's own return and landing,
    and because the firmware forgets the mission's speed on leaving AUTO. PX4 does neither."""

    def __init__(self, autopilot: Identity) -> None:
        self._autopilot = autopilot
        self._seq = self._state = self._total = 0
        self.forget()

    def forget(self) -> None:
        self._items: list[MissionItem] = []
        self._asked_at_s, self._unanswered = -math.inf, 0

    @property
    def searching(self) -> bool:
        """False if it is known to be paused, finished, or doing anything but fly to a waypoint."""
        if self._state in (mav.MISSION_STATE_PAUSED, mav.MISSION_STATE_COMPLETE):
            return False
        if not 0 < self._seq <= len(self._items):
            return True
        return self._items[self._seq - 1].command in (missions.WAYPOINT, missions.SPLINE_WAYPOINT)

    @property
    def speed_m_s(self) -> float | None:
        """The last ground speed that the mission set."""
        changes = [item.params for item in self._items[: self._seq] if item.command == missions.CHANGE_SPEED]
        return next((speed for kind, speed, *_ in reversed(changes) if kind <= 1 and speed > 0), None)

    def hear(self, message: Message) -> None:
        kind = message.get_msgId()
        if kind == mav.MAVLINK_MSG_ID_MISSION_CURRENT:
            if message.total != self._total:
                self.forget()
            self._seq, self._state, self._total = message.seq, message.mission_state, message.total
        elif message.seq == len(self._items) + 1 and message.mission_type == mav.MAV_MISSION_TYPE_MISSION:
            self._items.append(MissionItem.from_message(message))
            self._asked_at_s, self._unanswered = -math.inf, 0

    def step(self, now_s: float) -> Message | None:
        autopilot = self._autopilot
        wanted = autopilot.firmware == "ardupilot" and len(self._items) < self._seq
        if not wanted or now_s - self._asked_at_s < ASK_EVERY_S or self._unanswered >= GIVE_UP_AFTER:
            return None
        self._asked_at_s, self._unanswered = now_s, self._unanswered + 1
        return mav.MAVLink_mission_request_int_message(autopilot.system, autopilot.component, len(self._items) + 1)
