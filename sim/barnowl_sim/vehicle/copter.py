"""The copter's MAVLink side: ports, routing, streams, commands, parameters and the mission protocol."""

import cmath
import math
import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from barnowl.geodesy import LocalFrame
from barnowl.mavlink import missions
from barnowl.mavlink.codec import Codec, Message, addressed_to, mav
from barnowl.mavlink.heartbeats import COPTER_MODES
from barnowl.mavlink.missions import MissionItem
from barnowl_sim.vehicle.airframe import Airframe, TrueState, Wind
from barnowl_sim.vehicle.navigator import Navigator
from barnowl_sim.vehicle.reports import Reporter, Sensors

PAYLOAD_PORT, RADIO_PORT = 0, 1
MAX_STEP_S = 0.05
MAX_RATE_HZ = 320
LOW_BATTERY_PERCENT = 15.0
_BUFFER_BYTES = 65_536
_FENCE_CEILING, _FENCE_CIRCLE = 1, 2
_HEARTBEAT, _FENCE_LIST = mav.MAVLINK_MSG_ID_HEARTBEAT, mav.MAV_MISSION_TYPE_FENCE

PARAMETERS = {
    "FRAME_CLASS": 1, "FRAME_TYPE": 1, "SERIAL2_PROTOCOL": 2, "SERIAL2_BAUD": 921, "MAV3_OPTIONS": 0,
    "MAV_GCS_SYSID": 255, "WP_SPD": 5, "RTL_ALT_M": 40, "MIS_RESTART": 0, "TERRAIN_ENABLE": 1, "FS_THR_ENABLE": 1,
    "BATT_MONITOR": 4, "BATT_LOW_VOLT": 14, "BATT_LOW_MAH": 0, "BATT_FS_LOW_ACT": 2, "BATT_FS_CRT_ACT": 1,
    "FENCE_ENABLE": 1, "FENCE_TYPE": 7, "FENCE_RADIUS": 2000, "FENCE_ALT_MAX": 120, "FENCE_MARGIN": 2,
}  # fmt: skip
"""ArduCopter 4.7's names, set as for a search."""


@dataclass
class _Port:
    codec: Codec
    out: bytearray = field(default_factory=bytearray)
    heard: set[int] = field(default_factory=set)
    """The systems that are routed to this port."""
    intervals_s: dict[int, float] = field(default_factory=lambda: {_HEARTBEAT: 1.0})
    due_s: dict[int, float] = field(default_factory=lambda: {_HEARTBEAT: 0.0})

    def write(self, frame: bytes) -> None:
        if len(self.out) < _BUFFER_BYTES:
            self.out += frame


class Copter:
    """Stepped by simulated time from 0: `receive` bytes, `advance_to` a time, `take` bytes, and read `state`.

    `ground_m(east_m, north_m)` is the ground's height above home. To cause a fault, set `reporter.has_fix`,
    `reporter.failsafe`, `reporter.battery_percent` or `reporter.sensors`, or call `reboot` or
    `pilot_selects`.
    """

    def __init__(
        self,
        home_lat_lon_deg: tuple[float, float],
        home_amsl_m: float = 100.0,
        *,
        ground_m: Callable[[float, float], float] = lambda east_m, north_m: 0.0,
        wind: Wind | None = None,
        sensors: Sensors | None = None,
        seed: int = 0,
        endurance_s: float = 1200.0,
        utc_at_zero_s: float = 1.8e9,
        parameters: Mapping[str, float] | None = None,
        system: int = 1,
        key: bytes | None = None,
    ) -> None:
        self.now_s = 0.0
        self.frame = LocalFrame(*home_lat_lon_deg)
        self.parameters: dict[str, float] = {**PARAMETERS, "MAV_SYSID": system, **(parameters or {})}
        self.commands: deque[Message] = deque(maxlen=1000)
        """The latest commands that it was sent, other than requests for messages."""
        self._airframe = Airframe(wind or Wind(), random.Random(f"wind {seed}"))
        self.navigator = Navigator(self._airframe, self.frame, home_amsl_m, ground_m, self.parameters)
        errors_rng = random.Random(f"errors {seed}")
        self.reporter = Reporter(
            self._airframe, self.navigator, self.frame, home_amsl_m, ground_m, sensors or Sensors(), errors_rng
        )
        self.reporter.utc_s = utc_at_zero_s
        self._home = MissionItem(missions.WAYPOINT, missions.SEA_LEVEL, (0, 0, 0, 0), *home_lat_lon_deg, home_amsl_m)
        self._system, self._endurance_s = system, endurance_s
        self._ports = [_Port(Codec(system, 1, key)), _Port(Codec(system, 1, key))]
        self._expected_items = 0
        self._battery_failed = False
        self.fence: list[MissionItem] = []
        """Polygons and circles, which it lists when asked but does not enforce."""

    @property
    def state(self) -> TrueState:
        return self.reporter.truth(self.now_s)

    @property
    def mode(self) -> str:
        return self.navigator.mode

    @property
    def finished(self) -> bool:
        """The mission has run to its end."""
        return self.navigator.complete

    def take_off(self, items: Sequence[MissionItem]) -> None:
        """Arms in AUTO, on the ground at home."""
        self.navigator.mission = [self._home, *items]
        self.navigator.armed = True
        self._set_mode("AUTO")

    def start_flying(self, east_north_up_m: Sequence[Sequence[float]], speed_m_s: float = 5.0) -> None:
        """Starts in AUTO, hovering at the first point and facing the second. It ends hovering at the last."""
        first, *rest = [(complex(north_m, east_m), float(up_m)) for east_m, north_m, up_m in east_north_up_m]
        self.parameters["WP_SPD"] = speed_m_s
        self.navigator.put_in_the_air(*first)
        self._airframe.yaw_rad = cmath.phase(rest[0][0] - first[0]) if rest else 0.0
        places = [(*self.frame.to_degrees(place.imag, place.real), up_m) for place, up_m in rest]
        self.take_off([MissionItem(missions.WAYPOINT, missions.ABOVE_HOME, (0, 0, 0, 0), *place) for place in places])

    def pilot_selects(self, mode: str) -> None:
        self._set_mode(mode, throttle_low=False)

    def reboot(self) -> None:
        """The boot clock restarts and the requested streams are forgotten."""
        self.reporter.boot_s = 0.0
        for port in self._ports:
            port.intervals_s, port.due_s = {_HEARTBEAT: 1.0}, {_HEARTBEAT: self.now_s}

    def advance_to(self, at_s: float) -> None:
        steps = math.ceil((at_s - self.now_s) / MAX_STEP_S - 1e-6)
        step_s = (at_s - self.now_s) / max(steps, 1)
        for left in range(steps - 1, -1, -1):
            self.now_s = at_s - left * step_s
            self.reporter.boot_s += step_s
            self.reporter.utc_s += step_s
            self.navigator.step(step_s)
            if self.navigator.airborne:
                self._drain_battery(step_s)
            for port in self._ports:
                self._stream(port)

    def take(self, port: int = PAYLOAD_PORT) -> bytes:
        out = self._ports[port].out
        data = bytes(out)
        out.clear()
        return data

    def receive(self, data: bytes, port: int = PAYLOAD_PORT) -> None:
        here, other = self._ports[port], self._ports[1 - port]
        for message in here.codec.decode(data) if data else ():
            here.heard.add(message.get_srcSystem())
            target = getattr(message, "target_system", 0)
            only_ours = target == self._system and getattr(message, "target_component", 0) == 1
            if other.heard and not only_ours and (target == 0 or target in other.heard):
                other.write(bytes(message.get_msgbuf()))
            if addressed_to(message, self._system, 1) and (handle := _HANDLERS.get(message.get_type())):
                handle(self, message, here)

    def _drain_battery(self, step_s: float) -> None:
        reporter = self.reporter
        reporter.battery_percent = max(0.0, reporter.battery_percent - 100 * step_s / self._endurance_s)
        if reporter.battery_percent < LOW_BATTERY_PERCENT and not self._battery_failed:
            self._battery_failed = reporter.failsafe = True
            if action := self.parameters["BATT_FS_LOW_ACT"]:
                self._set_mode("LAND" if action == 1 else "RTL")

    def _stream(self, port: _Port) -> None:
        for number, due_s in port.due_s.items():
            if due_s <= self.now_s + 1e-6:
                port.due_s[number] = max(due_s + port.intervals_s[number], self.now_s)
                self._send(port, self.reporter.makers[number]())

    def _send(self, port: _Port, message: Message | None) -> None:
        if message:
            port.write(port.codec.encode(message))

    def _set_mode(self, mode: str, *, throttle_low: bool = True) -> None:
        self.navigator.set_mode(mode, throttle_low=throttle_low)
        for port in self._ports:  # A change of mode is announced at once.
            port.due_s[_HEARTBEAT] = self.now_s

    def _on_command(self, message: Message, port: _Port) -> None:
        if message.command in (mav.MAV_CMD_SET_MESSAGE_INTERVAL, mav.MAV_CMD_REQUEST_MESSAGE):
            result = self._request_message(message, port)
        else:
            self.commands.append(message)
            result = self._obey(message)
        sender = message.get_srcSystem(), message.get_srcComponent()
        self._send(port, mav.MAVLink_command_ack_message(message.command, result, 0, 0, *sender))

    def _request_message(self, message: Message, port: _Port) -> int:
        number, interval_s = int(message.param1), message.param2 / 1e6
        if number not in self.reporter.makers or 0 < interval_s < 1 / MAX_RATE_HZ:
            return int(mav.MAV_RESULT_DENIED)
        if message.command == mav.MAV_CMD_REQUEST_MESSAGE:
            self._send(port, self.reporter.makers[number]())
        elif interval_s > 0:
            port.intervals_s[number], port.due_s[number] = interval_s, self.now_s
        elif number != _HEARTBEAT:
            port.due_s.pop(number, None)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _obey(self, message: Message) -> int:
        navigator = self.navigator
        match message.command:
            case mav.MAV_CMD_DO_REPOSITION if message.get_type() == "COMMAND_INT":
                return self._reposition(message)
            case mav.MAV_CMD_DO_SET_MODE if message.param2 in COPTER_MODES:
                self._set_mode(COPTER_MODES[message.param2])
            case mav.MAV_CMD_NAV_RETURN_TO_LAUNCH:
                self._set_mode("RTL")
            case mav.MAV_CMD_DO_PAUSE_CONTINUE if navigator.mode == "AUTO":
                navigator.pause(not message.param1)
            case mav.MAV_CMD_DO_SET_MISSION_CURRENT if 0 < message.param1 < len(navigator.mission):
                navigator.jump_to(int(message.param1))
            case mav.MAV_CMD_DO_CHANGE_SPEED:
                navigator.change_speed(message.param2)
            case mav.MAV_CMD_COMPONENT_ARM_DISARM if not navigator.airborne:
                navigator.armed = bool(message.param1)
            case _:
                return int(mav.MAV_RESULT_UNSUPPORTED)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _reposition(self, message: Message) -> int:
        if math.isnan(message.z) or (self.mode != "GUIDED" and not message.param2):
            return int(mav.MAV_RESULT_DENIED)
        place, up_m = self.navigator.locate(MissionItem.from_message(message))
        fences = int(self.parameters["FENCE_TYPE"]) if self.parameters["FENCE_ENABLE"] else 0
        too_far = fences & _FENCE_CIRCLE and abs(place) > self.parameters["FENCE_RADIUS"]
        if too_far or (fences & _FENCE_CEILING and up_m > self.parameters["FENCE_ALT_MAX"]):
            return int(mav.MAV_RESULT_FAILED)
        if self.mode != "GUIDED":
            self._set_mode("GUIDED")
        self.navigator.go_to(place, up_m)
        return int(mav.MAV_RESULT_ACCEPTED)

    def _on_set_mode(self, message: Message, _: _Port) -> None:
        if message.custom_mode in COPTER_MODES:
            self._set_mode(COPTER_MODES[message.custom_mode])

    def _on_data_stream(self, message: Message, port: _Port) -> None:
        """A ground station's request, for all its groups of messages at once."""
        for number in self.reporter.makers.keys() - {_HEARTBEAT, mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION}:
            if message.start_stop and message.req_message_rate:
                port.intervals_s[number], port.due_s[number] = 1 / message.req_message_rate, self.now_s

    def _on_timesync(self, message: Message, port: _Port) -> None:
        if message.tc1 == 0:
            self._send(port, mav.MAVLink_timesync_message(round(self.reporter.boot_s * 1e9), message.ts1))

    def _on_parameter(self, message: Message, port: _Port) -> None:
        if message.get_type() == "PARAM_SET" and message.param_id in self.parameters:
            self.parameters[message.param_id] = message.param_value
        for index, (name, value) in enumerate(self.parameters.items()):
            if getattr(message, "param_id", name) == name or getattr(message, "param_index", None) == index:
                described = mav.MAV_PARAM_TYPE_REAL32, len(self.parameters), index
                self._send(port, mav.MAVLink_param_value_message(name.encode(), value, *described))

    def _on_mission(self, message: Message, port: _Port) -> None:
        sender = message.get_srcSystem(), message.get_srcComponent()
        mission, kind = self.navigator.mission, message.get_type()
        if kind == "MISSION_REQUEST_LIST":
            count = len({mav.MAV_MISSION_TYPE_MISSION: mission, _FENCE_LIST: self.fence}.get(message.mission_type, ()))
            reply = mav.MAVLink_mission_count_message(*sender, count, message.mission_type)
        elif kind == "MISSION_REQUEST_INT" and message.mission_type == _FENCE_LIST and message.seq < len(self.fence):
            reply = self.fence[message.seq].to_message(*sender, message.seq, _FENCE_LIST)
        elif message.mission_type:
            reply = mav.MAVLink_mission_ack_message(*sender, mav.MAV_MISSION_UNSUPPORTED, message.mission_type)
        elif kind == "MISSION_REQUEST_INT" and message.seq < len(mission):
            reply = (mission[message.seq] if message.seq else self._home).to_message(*sender, message.seq)
        elif kind == "MISSION_COUNT" or (
            kind == "MISSION_ITEM_INT" and message.seq == len(mission) < self._expected_items
        ):
            reply = self._store(message, sender)
        else:
            reply = mav.MAVLink_mission_ack_message(*sender, mav.MAV_MISSION_INVALID_SEQUENCE)
            if self._expected_items:  # The firmware asks again for the item that it lacks.
                self._send(port, mav.MAVLink_mission_request_message(*sender, len(mission)))
        self._send(port, reply)

    def _store(self, message: Message, sender: tuple[int, int]) -> Message:
        mission = self.navigator.mission
        if message.get_type() == "MISSION_COUNT":
            mission.clear()
            self._expected_items = message.count
        else:
            mission.append(MissionItem.from_message(message))
        if len(mission) < self._expected_items:
            return mav.MAVLink_mission_request_message(*sender, len(mission))
        self._expected_items = 0
        return mav.MAVLink_mission_ack_message(*sender, mav.MAV_MISSION_ACCEPTED)


_HANDLERS: dict[str, Callable[[Copter, Message, _Port], None]] = {
    "COMMAND_LONG": Copter._on_command,
    "COMMAND_INT": Copter._on_command,
    "SET_MODE": Copter._on_set_mode,
    "REQUEST_DATA_STREAM": Copter._on_data_stream,
    "TIMESYNC": Copter._on_timesync,
    **dict.fromkeys(["PARAM_REQUEST_READ", "PARAM_REQUEST_LIST", "PARAM_SET"], Copter._on_parameter),
    **dict.fromkeys(
        ["MISSION_COUNT", "MISSION_ITEM_INT", "MISSION_REQUEST_LIST", "MISSION_REQUEST_INT"], Copter._on_mission
    ),
}
