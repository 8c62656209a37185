"""The payload's link and the simulated copter, joined by real MAVLink bytes and stepped by simulated time."""

import struct

from barnowl import wire
from barnowl.mavlink.codec import Codec, mav
from barnowl.settings import Settings
from barnowl_onboard.autopilot.companion import Companion
from barnowl_sim.vehicle import RADIO_PORT, Copter

HOME = (-35.363261, 149.165230)
HOME_AMSL_M = 585.0
STEP_S = 0.1


class Wire:
    """One direction of the cable. `change` returns each message, altered or not, or None to lose it."""

    def __init__(self):
        self.change = None
        self._reader = Codec(0, 0)

    def carry(self, data):
        if self.change is None:
            return data
        out = b""
        for message in self._reader.decode(data):
            if changed := self.change(message):
                out += Codec(message.get_srcSystem(), message.get_srcComponent()).encode(changed)
        return out


class Rig:
    def __init__(self, copter=None, marker=None, **tables):
        self.copter = copter or Copter(HOME, HOME_AMSL_M)
        self.up, self.down = Wire(), Wire()
        self.records, self.frames, self.packets, self.states, self.path = [], [], [], [], []
        self._marker = marker
        self.settings = Settings.model_validate(tables)
        self.restart_payload()

    def restart_payload(self):
        self.link = Companion(
            self.settings,
            on_frame=lambda *frame: self.frames.append(frame),
            on_radio=self.packets.append,
            marker=self._marker,
        )

    @property
    def now_s(self):
        return self.copter.now_s

    def step(self):
        self.copter.advance_to(self.now_s + STEP_S)
        self.records += self.link.receive(self.down.carry(self.copter.take()), self.now_s)
        self.copter.receive(self.up.carry(self.link.step(self.now_s)))
        self.path.append(self.copter.state)
        if (status := self.link.look_closer) and self.states[-1:] != [status.state]:
            self.states.append(status.state)

    def run(self, seconds):
        for _ in range(round(seconds / STEP_S)):
            self.step()

    def run_until(self, condition, limit_s=200):
        deadline_s = self.now_s + limit_s
        while not condition():
            assert self.now_s < deadline_s, (self.states, self.link.look_closer)
            self.step()

    def sent(self, kind):
        """What the payload has sent, whether or not it arrived."""
        messages = Codec(0, 0).decode(
            b"".join(frame for _, frame in self.frames), {getattr(mav, f"MAVLINK_MSG_ID_{kind}")}
        )
        return [message for message in messages if message.get_srcComponent() == 191]

    def flight_commands(self):
        commands = self.sent("COMMAND_INT") + self.sent("COMMAND_LONG")
        return [command for command in commands if command.command != mav.MAV_CMD_SET_MESSAGE_INTERVAL]

    def texts(self):
        return [message.text for message in self.sent("STATUSTEXT")]

    def from_the_radio(self, message, system=255):
        self.copter.receive(Codec(system, 190).encode(message), RADIO_PORT)

    def contact(self, east_m, north_m, number=1, **changes):
        lat, lon = self.copter.frame.to_degrees(east_m, north_m)
        fields = {"lat": lat, "lon": lon, "radius_m": 4, "confidence": 0.5, "evidence": "heat"} | changes
        contact = wire.Contact(
            aircraft="owl", flight="f1", number=number, first_seen_utc_s=0, last_seen_utc_s=0, **fields
        )
        self.link.report(contact, self.now_s)

    def click(self, action="look_closer", number=1, flight="f1"):
        command = wire.Command(
            aircraft="owl", action=action, flight=flight, contact_number=number, status_utc_s=0, nonce="n"
        )
        self.link.obey(command, self.now_s)

    def pretend_px4(self, **parameters):
        """Gives the copter the differences that PX4's source shows."""
        self.copter.parameters.update({"COM_LOW_BAT_ACT": 3, "GF_MAX_HOR_DIST": 0} | parameters)
        self.down.change, self.up.change = _as_px4, _from_px4


def flying(copter=None, **tables):
    copter = copter or Copter(HOME)
    copter.start_flying([(0, 0, 30), (0, 500, 30)])
    rig = Rig(copter, **tables)
    rig.run(5)
    return rig


def _as_px4(message):
    kind = message.get_type()
    if kind == "HEARTBEAT":
        message.autopilot = mav.MAV_AUTOPILOT_PX4
        message.custom_mode = {3: 4 << 16 | 4 << 24, 4: 4 << 16 | 3 << 24}.get(message.custom_mode, 3 << 16)
    elif kind == "PARAM_VALUE":
        value, value_type = message.param_value, mav.MAV_PARAM_TYPE_REAL32
        if message.param_id != "GF_MAX_HOR_DIST":
            (value,), value_type = struct.unpack("<f", struct.pack("<i", int(value))), mav.MAV_PARAM_TYPE_INT32
        return mav.MAVLink_param_value_message(message.param_id.encode(), value, value_type, 1, 0)
    return message


def _from_px4(message):
    if message.get_type() == "COMMAND_INT":
        if message.param2 != 1:
            return None
        message.frame = mav.MAV_FRAME_GLOBAL
    elif message.get_type() == "COMMAND_LONG" and message.command == mav.MAV_CMD_DO_SET_MODE:
        if (message.param1, message.param2, message.param3) != (1, 4, 4):
            return None
        message.param2 = 3
    return message
