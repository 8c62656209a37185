"""The autopilot's mission and fence, and its place in the mission: whether to leave it, and how to rejoin."""

import math

from barnowl.mavlink import missions
from barnowl.mavlink.codec import Message, mav
from barnowl.mavlink.heartbeats import Identity
from barnowl.mavlink.missions import MissionItem

ASK_AGAIN_S = 0.5
MISSION_IDS = frozenset(
    {
        mav.MAVLINK_MSG_ID_MISSION_CURRENT,
        mav.MAVLINK_MSG_ID_MISSION_COUNT,
        mav.MAVLINK_MSG_ID_MISSION_ITEM_INT,
        mav.MAVLINK_MSG_ID_MISSION_ACK,
    }
)


class _Download:
    """One list of items, fetched a message at a time between the payload's other work."""

    def __init__(self, autopilot: Identity, mission_type: int) -> None:
        self.items: list[MissionItem] = []
        self.complete = False
        self._target, self._type = (autopilot.system, autopilot.component), mission_type
        self._count: int | None = None
        self._asked_at_s = -math.inf

    def hear(self, message: Message) -> None:
        if self.complete or message.mission_type != self._type:
            return
        kind = message.get_msgId()
        if kind == mav.MAVLINK_MSG_ID_MISSION_ACK:  # A refusal: the list has changed, or there is no such list.
            self.items, self._count = [], None
            self.complete = message.type == mav.MAV_MISSION_UNSUPPORTED
        elif kind == mav.MAVLINK_MSG_ID_MISSION_COUNT:
            self.items, self._count, self._asked_at_s = [], message.count, -math.inf
        elif self._count is not None and message.seq == len(self.items) < self._count:
            self.items.append(MissionItem.from_message(message))
            self._asked_at_s = -math.inf

    def step(self, now_s: float) -> Message | None:
        if now_s - self._asked_at_s < ASK_AGAIN_S:
            return None
        self._asked_at_s = now_s
        if self._count is None:
            return mav.MAVLink_mission_request_list_message(*self._target, self._type)
        if len(self.items) < self._count:
            return mav.MAVLink_mission_request_int_message(*self._target, len(self.items), self._type)
        self.complete = True
        return mav.MAVLink_mission_ack_message(*self._target, mav.MAV_MISSION_ACCEPTED, self._type)


class MissionWatch:
    """ArduPilot's mission is read, because AUTO also covers the mission's own return and landing, and because the
    firmware forgets the mission's speed on leaving AUTO. PX4 does neither, so only its fence is read."""

    def __init__(self, autopilot: Identity) -> None:
        self._autopilot = autopilot
        self._seq = self._state = self._total = 0
        self.forget()

    def forget(self) -> None:
        self._mission = _Download(self._autopilot, mav.MAV_MISSION_TYPE_MISSION)
        self._mission.complete = self._autopilot.firmware != "ardupilot"
        self._fence = _Download(self._autopilot, mav.MAV_MISSION_TYPE_FENCE)

    @property
    def fence(self) -> list[MissionItem] | None:
        """None until both it and the mission are read."""
        return self._fence.items if self._fence.complete else None

    @property
    def searching(self) -> bool:
        """False if it is known to be paused, finished, or doing anything but fly to a waypoint."""
        if self._state in (mav.MISSION_STATE_PAUSED, mav.MISSION_STATE_COMPLETE):
            return False
        items = self._mission.items
        if not 0 < self._seq < len(items):
            return not items
        return items[self._seq].command in (missions.WAYPOINT, missions.SPLINE_WAYPOINT)

    @property
    def speed_m_s(self) -> float | None:
        """The last ground speed that the mission set."""
        changes = [item.params for item in self._mission.items[: self._seq] if item.command == missions.CHANGE_SPEED]
        return next((speed for kind, speed, *_ in reversed(changes) if kind <= 1 and speed > 0), None)

    def hear(self, message: Message) -> None:
        if message.get_msgId() != mav.MAVLINK_MSG_ID_MISSION_CURRENT:
            self._mission.hear(message)
            self._fence.hear(message)
            return
        if message.total != self._total:
            self.forget()
        self._seq, self._state, self._total = message.seq, message.mission_state, message.total

    def step(self, now_s: float) -> Message | None:
        """One list after the other: PX4 serves one transfer at a time."""
        unread = next((download for download in (self._mission, self._fence) if not download.complete), None)
        return unread.step(now_s) if unread else None
