"""A mission's items, and their upload to ArduPilot or PX4, which is checked by reading them back."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from barnowl.errors import InputError
from barnowl.mavlink.codec import Message, addressed_to, is_signed, mav
from barnowl.mavlink.heartbeats import GROUND_COMPONENT, GROUND_SYSTEM, Identity, heartbeat, identify
from barnowl.mavlink.transport import RADIO_BAUD, Connection

SEA_LEVEL, NO_POSITION, ABOVE_HOME, ABOVE_TERRAIN = 0, 2, 3, 10
WAYPOINT, RETURN_HOME, LAND, TAKEOFF, SPLINE_WAYPOINT, CHANGE_SPEED = 16, 20, 21, 22, 82, 178

_SAME_FRAME = {5: SEA_LEVEL, 6: ABOVE_HOME, 11: ABOVE_TERRAIN}
_WITH_POSITION = {WAYPOINT, 17, 18, 19, LAND, TAKEOFF, SPLINE_WAYPOINT}
_REQUESTS = {mav.MAVLINK_MSG_ID_MISSION_REQUEST, mav.MAVLINK_MSG_ID_MISSION_REQUEST_INT}
_ACK = mav.MAVLINK_MSG_ID_MISSION_ACK
_TRIES = 8

Progress = Callable[[int, int], None]
"""Called with the items done and the items in all."""


@dataclass(frozen=True)
class MissionItem:
    """One command. Home is never among a mission's items: the upload adds it where ArduPilot wants it."""

    command: int
    frame: int = ABOVE_HOME
    params: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    lat_deg: float = 0.0
    lon_deg: float = 0.0
    altitude_m: float = 0.0

    @classmethod
    def from_message(cls, item: Message) -> MissionItem:
        params = item.param1, item.param2, item.param3, item.param4
        return cls(item.command, _SAME_FRAME.get(item.frame, item.frame), params, item.x / 1e7, item.y / 1e7, item.z)

    def to_message(self, system: int, component: int, seq: int, mission_type: int = 0) -> Message:
        place = round(self.lat_deg * 1e7), round(self.lon_deg * 1e7), self.altitude_m
        return mav.MAVLink_mission_item_int_message(
            system, component, seq, self.frame, self.command, 0, 1, *self.params, *place, mission_type
        )

    def flies_like(self, other: MissionItem) -> bool:
        """Autopilots round what they store, and drop the fields that a command does not use."""
        if self.command != other.command:
            return False
        if self.command == CHANGE_SPEED:
            return abs(self.params[1] - other.params[1]) < 0.05
        return self.command not in _WITH_POSITION or (
            self.frame == other.frame
            and math.hypot(self.lat_deg - other.lat_deg, self.lon_deg - other.lon_deg) < 1e-6
            and abs(self.altitude_m - other.altitude_m) < 0.05
            and (self.command != WAYPOINT or abs(self.params[0] - other.params[0]) < 1)
        )


class MissionTransfer:
    """The mission protocol with the autopilot on a connection."""

    def __init__(self, connection: Connection, system: int | None = None, reply_s: float = 1.5) -> None:
        self._connection, self._reply_s = connection, reply_s
        self._inbox: deque[Message] = deque()
        self._beat_at_s = -math.inf
        self._may_need_key = False
        connection.port.open()
        self.autopilot, self.armed = self._find_autopilot(system)
        self._target = self.autopilot.system, self.autopilot.component
        self._first_item = 1 if self.autopilot.firmware == "ardupilot" else 0  # Its item 0 is home, never flown.

    def upload(self, items: Sequence[MissionItem], progress: Progress | None = None) -> None:
        rows = [MissionItem(WAYPOINT, SEA_LEVEL)] * self._first_item + list(items)
        message, requested = mav.MAVLink_mission_count_message(*self._target, len(rows)), -1

        def moves_on(reply: Message) -> bool:
            if reply.get_msgId() == _ACK:  # ArduPilot answers a repeated item with "invalid sequence", and carries on.
                accepted = reply.type == mav.MAV_MISSION_ACCEPTED
                return requested == len(rows) - 1 if accepted else reply.type != mav.MAV_MISSION_INVALID_SEQUENCE
            return reply.get_msgId() in _REQUESTS and reply.seq < len(rows)

        while (reply := self._ask(message, moves_on)) and reply.get_msgId() != _ACK:
            requested = reply.seq
            message = rows[requested].to_message(*self._target, requested)
            if progress:
                progress(requested + 1, len(rows))
        if reply and reply.type != mav.MAV_MISSION_ACCEPTED:
            result = mav.enums["MAV_MISSION_RESULT"].get(reply.type)
            raise self._error(f"the autopilot refused the mission ({result.name if result else reply.type})")
        # The last acknowledgement is never repeated. If only that was lost, reading back shows it.
        if not reply and requested < len(rows) - 1:
            raise self._error("the autopilot stopped answering")

    def download(self, progress: Progress | None = None) -> list[MissionItem]:
        request = mav.MAVLink_mission_request_list_message(*self._target)
        count = self._require(request, lambda reply: reply.get_msgId() == mav.MAVLINK_MSG_ID_MISSION_COUNT).count
        items = []
        for seq in range(count):
            items.append(self._fetch(seq))
            if progress:
                progress(seq + 1, count)
        self._connection.send(mav.MAVLink_mission_ack_message(*self._target, mav.MAV_MISSION_ACCEPTED))
        return items[self._first_item :]

    def verify(self, items: Sequence[MissionItem], progress: Progress | None = None) -> None:
        stored = self.download(progress)
        if len(stored) != len(items):
            raise self._error(f"the autopilot holds {len(stored)} items, not the {len(items)} that were sent")
        for number, (sent, read) in enumerate(zip(items, stored, strict=True), 1):
            if not sent.flies_like(read):
                raise self._error(f"item {number} reads back changed")

    def _fetch(self, seq: int) -> MissionItem:
        request = mav.MAVLink_mission_request_int_message(*self._target, seq)
        item = self._require(
            request, lambda reply: reply.get_msgId() == mav.MAVLINK_MSG_ID_MISSION_ITEM_INT and reply.seq == seq
        )
        return MissionItem.from_message(item)

    def _find_autopilot(self, system: int | None) -> tuple[Identity, bool]:
        """Listens on after the first heartbeat, since a shared radio may carry several aircraft."""
        armed: dict[Identity, bool] = {}
        deadline_s = time.monotonic() + _TRIES * self._reply_s
        while message := self._next(deadline_s):
            if (identity := identify(message)) and system in (None, identity.system):
                repeated, armed[identity] = identity in armed, bool(message.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
                self._may_need_key = is_signed(message) and not self._connection.codec.signs
                if repeated or system:
                    break
        name = self._connection.port.name
        if len(armed) > 1:
            systems = " and ".join(sorted(str(identity.system) for identity in armed))
            raise InputError(f"{name}: aircraft {systems} are on this link; say which system id is meant")
        if not armed:
            cause = "signing_passphrase" if self._connection.codec.refused_frames else "address and the baud rate"
            raise InputError(f"{name}: no autopilot was heard; check that it is on, and the {cause}")
        return armed.popitem()

    def _require(self, message: Message, answers: Callable[[Message], bool]) -> Message:
        if reply := self._ask(message, answers):
            return reply
        raise self._error("the autopilot stopped answering")

    def _ask(self, message: Message, answers: Callable[[Message], bool]) -> Message | None:
        codec = self._connection.codec
        for _ in range(_TRIES):
            self._connection.send(message)
            deadline_s = time.monotonic() + self._reply_s
            while reply := self._next(deadline_s):
                ours = self.autopilot.sent(reply) and addressed_to(reply, codec.system, codec.component)
                if ours and getattr(reply, "mission_type", None) == mav.MAV_MISSION_TYPE_MISSION and answers(reply):
                    self._may_need_key = False  # Over USB it takes unsigned messages too.
                    return reply
        if self._may_need_key:
            name = self._connection.port.name
            raise InputError(
                f"{name}: the autopilot ignores unsigned messages; set signing_passphrase under [autopilot]"
            )
        return None

    def _next(self, deadline_s: float) -> Message | None:
        while (now_s := time.monotonic()) < deadline_s:
            if now_s >= self._beat_at_s + 1:
                self._beat_at_s = now_s
                self._connection.send(heartbeat("ground"))
            if self._inbox:
                return self._inbox.popleft()
            self._inbox.extend(self._connection.receive(0.05))
        return None

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._connection.port.name}: {cause}; do not fly the mission that it holds, upload again")


def upload_mission(
    address: str,
    items: Sequence[MissionItem],
    *,
    baud: int = RADIO_BAUD,
    key: bytes | None = None,
    system: int | None = None,
    progress: Progress | None = None,
) -> Identity:
    """Replaces the autopilot's mission and reads it back. `progress` runs through the items twice."""
    with Connection(address, GROUND_SYSTEM, GROUND_COMPONENT, baud=baud, key=key) as connection:
        transfer = MissionTransfer(connection, system)
        if transfer.armed:  # An upload is not atomic: the aircraft would fly a mixture of two missions.
            raise InputError(f"{address}: the aircraft is armed; land and disarm it before replacing its mission")
        transfer.upload(items, progress)
        transfer.verify(items, progress)
        return transfer.autopilot
