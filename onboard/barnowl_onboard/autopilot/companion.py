"""The payload's side of the conversation with the autopilot: bytes and the time go in, and bytes come out."""

import math
from collections import deque
from collections.abc import Callable
from pathlib import Path

from barnowl import wire
from barnowl.mavlink.address import parse_address
from barnowl.mavlink.codec import Codec, Message, addressed_to, is_signed, mav, signing_key, tunnel_message
from barnowl.mavlink.heartbeats import PAYLOAD_COMPONENT, Identity, heartbeat
from barnowl.radio import TUNNEL_PAYLOAD_TYPE
from barnowl.records import Telemetry
from barnowl.settings import Settings
from barnowl.terrain import Terrain
from barnowl_onboard.autopilot.decoder import DECODED_IDS, TelemetryDecoder
from barnowl_onboard.autopilot.look_closer import TAKE_OVER, LookCloser
from barnowl_onboard.autopilot.look_rules import Situation
from barnowl_onboard.autopilot.mission_watch import MISSION_IDS, MissionWatch
from barnowl_onboard.autopilot.parameters import ParameterFault, ParameterReader, judge_parameters
from barnowl_onboard.autopilot.streams import Streams
from barnowl_onboard.autopilot.traffic import TrafficList

SILENT_AFTER_S = 3.0
POSITION_LASTS_S = 1.5
TEXT_BYTES = 50
TEXT_EVERY_S = 0.5
"""PX4's forwarding queue holds about two messages."""
_WAITING_TEXTS = 64
_WANTED_IDS = DECODED_IDS | {
    *MISSION_IDS,
    mav.MAVLINK_MSG_ID_COMMAND_ACK,
    mav.MAVLINK_MSG_ID_PARAM_VALUE,
    mav.MAVLINK_MSG_ID_TUNNEL,
    mav.MAVLINK_MSG_ID_ADSB_VEHICLE,
}


class _Exchanges:
    """The exchanges that start once an autopilot is known."""

    def __init__(self, autopilot: Identity, settings: Settings) -> None:
        self.autopilot = autopilot
        self.streams = Streams(autopilot, settings.autopilot)
        self.parameters = ParameterReader(autopilot)
        self.mission = MissionWatch(autopilot)


class Companion:
    """It reads no clock, so a simulator steps it as the live link does: `receive`, then `step`.

    `on_frame` is given every frame, in both directions, with its time. `marker` is `LookCloser`'s.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        on_frame: Callable[[float, bytes], None] | None = None,
        on_radio: Callable[[bytes], None] | None = None,
        marker: Path | None = None,
    ) -> None:
        self.decoder = TelemetryDecoder(settings.autopilot.system_id)
        self.traffic = TrafficList()
        self.gps: tuple[int, int] | None = None
        """The fix type and the number of satellites."""
        self._settings, self._on_frame, self._on_radio = settings, on_frame, on_radio
        passphrase = settings.autopilot.signing_passphrase
        key = signing_key(passphrase.get_secret_value() if passphrase else None)
        self._codec = Codec(settings.autopilot.system_id or 1, PAYLOAD_COMPONENT, key)
        self._speaks_first = parse_address(settings.autopilot.address).kind == "udpout"
        self._exchanges: _Exchanges | None = None
        self._look: LookCloser | None = None
        if settings.look_closer.enabled:
            terrain = Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None
            self._look = LookCloser(settings.look_closer, self.tell_pilot, terrain, marker)
        self._radio_packets: deque[Message] = deque(maxlen=32)
        self._texts: deque[Message] = deque(maxlen=_WAITING_TEXTS)
        self._announced: dict[int, bool] = {}
        """Whether each contact had a position when the pilot was told of it."""
        self._flight: str | None = None
        self._heard_at_s = self._beat_at_s = self._text_at_s = -math.inf
        self._new_heartbeat = self._autopilot_signs = self._answered = False
        self._epoch: tuple[int, bool, str | None] = (0, False, None)

    @property
    def look_closer(self) -> wire.LookCloserStatus | None:
        """None while the settings have it off."""
        return self._look.status if self._look else None

    def fault(self, now_s: float) -> str | None:
        """Why the link is of no use, with the fix."""
        if now_s - self._heard_at_s > SILENT_AFTER_S:
            if self._codec.refused_frames and not self._exchanges:
                return "the autopilot does not sign with our key; correct signing_passphrase under [autopilot]"
            return "no heartbeat from the autopilot; check the wires, and address and baud under [autopilot]"
        if self._autopilot_signs and not self._codec.signs and not self._answered:
            return "the autopilot ignores unsigned messages; set signing_passphrase under [autopilot]"
        return None

    def parameter_faults(self) -> list[ParameterFault] | None:
        """None until the parameters have been read."""
        exchanges = self._exchanges
        if exchanges is None or not exchanges.parameters.complete:
            return None
        obstacle_height_m = self._settings.look_closer.obstacle_height_m
        return judge_parameters(exchanges.autopilot.firmware, exchanges.parameters.values, obstacle_height_m)

    def tell_pilot(self, text: str, severity: int = mav.MAV_SEVERITY_NOTICE) -> None:
        """One ASCII chunk, which is all that every ground station shows. QGroundControl speaks severities up to 5."""
        line = text.encode("ascii", "replace")
        line = line if len(line) <= TEXT_BYTES else line[: TEXT_BYTES - 3] + b"..."
        message = mav.MAVLink_statustext_message(severity, line)
        self._texts.appendleft(message) if severity <= mav.MAV_SEVERITY_CRITICAL else self._texts.append(message)

    def report(self, contact: wire.Contact, now_s: float) -> None:
        """Takes every revision of every contact. The pilot is told when one is new, or first has a position."""
        self._flight = contact.flight
        if self._look:
            self._look.targets.note(contact, now_s)
        placed, was_placed = contact.lat is not None, self._announced.get(contact.number)
        if contact.merged_into is None and (was_placed is None or placed > was_placed):
            self._announced[contact.number] = placed
            where = f"{contact.lat:.5f} {contact.lon:.5f}" if placed else "no position"
            text = f"Contact {wire.pilots_label(contact.number)} {contact.evidence} {contact.confidence:.0%} {where}"
            self.tell_pilot(text, mav.MAV_SEVERITY_WARNING)

    def obey(self, command: wire.Command, now_s: float) -> None:
        """Takes a command whose signature and age have been checked."""
        if self._look is None:
            return
        if command.action == "resume":
            self._look.resume()
        else:  # Another flight's number would name some other contact.
            self._look.request(command.contact_number if command.flight == self._flight else None, now_s)

    def send_radio(self, packet: bytes) -> None:
        if self._exchanges:
            self._radio_packets.append(tunnel_message(0, 0, TUNNEL_PAYLOAD_TYPE, packet))

    def receive(self, data: bytes, now_s: float) -> list[Telemetry]:
        on_frame, records = self._on_frame, []
        for message in self._codec.decode(
            data, _WANTED_IDS, (lambda frame: on_frame(now_s, frame)) if on_frame else None
        ):
            if record := self.decoder.feed(message, now_s):
                records.append(record)
            autopilot = self.decoder.autopilot
            if autopilot is None or not addressed_to(message, autopilot.system, PAYLOAD_COMPONENT):
                continue
            if self._exchanges is None:
                self._exchanges, self._codec.system = _Exchanges(autopilot, self._settings), autopilot.system
            if autopilot.sent(message):
                self._hear_autopilot(message, self._exchanges, now_s)
            self._hear_anyone(message, now_s)
        return records

    def step(self, now_s: float) -> bytes:
        """What to send now."""
        exchanges, messages = self._exchanges, list[Message | None]()
        if now_s - self._beat_at_s >= 1 and (exchanges or self._speaks_first):
            self._beat_at_s = now_s
            messages.append(heartbeat("payload"))
            if exchanges:
                messages.append(mav.MAVLink_timesync_message(0, round(now_s * 1e9)))
                self.decoder.timesync_sent(round(now_s * 1e9), now_s)
        if self._look:
            self._look.notice_silence(now_s)
            if exchanges and self._new_heartbeat:
                messages.append(self._look.act(self._situation(exchanges, now_s), now_s))
        self._new_heartbeat = False
        if exchanges and now_s - self._heard_at_s <= SILENT_AFTER_S:
            messages += [exchanges.streams.step(now_s), exchanges.parameters.step(now_s)]
            if self._look and self.decoder.armed and self.decoder.mode in ("AUTO", "MISSION"):
                messages.append(exchanges.mission.step(now_s))
            if self._texts and now_s - self._text_at_s >= TEXT_EVERY_S:
                self._text_at_s = now_s
                messages.append(self._texts.popleft())
        messages += self._radio_packets
        self._radio_packets.clear()
        frames = [self._codec.encode(message) for message in messages if message]
        if self._on_frame:
            for frame in frames:
                self._on_frame(now_s, frame)
        return b"".join(frames)

    def farewell(self) -> bytes:
        """What to send as the payload stops."""
        if not (self._look and self._look.status.active):
            return b""
        return self._codec.encode(mav.MAVLink_statustext_message(mav.MAV_SEVERITY_CRITICAL, TAKE_OVER.encode()))

    def _hear_autopilot(self, message: Message, exchanges: _Exchanges, now_s: float) -> None:
        exchanges.streams.hear(message)
        kind = message.get_msgId()
        if kind == mav.MAVLINK_MSG_ID_HEARTBEAT:
            self._hear_heartbeat(message, exchanges, now_s)
        elif kind == mav.MAVLINK_MSG_ID_COMMAND_ACK:
            if exchanges.parameters.complete and not self._answered:  # It could not hear us when we asked for them.
                exchanges.parameters.read_again()
            self._answered = True
            if self._look:
                self._look.hear_acknowledgement(message)
        elif kind == mav.MAVLINK_MSG_ID_PARAM_VALUE:
            exchanges.parameters.hear(message)
        elif kind in MISSION_IDS:
            exchanges.mission.hear(message)
        elif kind == mav.MAVLINK_MSG_ID_GPS_RAW_INT:
            self.gps = message.fix_type, message.satellites_visible % 255

    def _hear_heartbeat(self, message: Message, exchanges: _Exchanges, now_s: float) -> None:
        decoder, (reboots, armed, mode) = self.decoder, self._epoch
        if decoder.reboots != reboots or now_s - self._heard_at_s > SILENT_AFTER_S:
            exchanges.streams.ask_for_all()
        if (decoder.reboots, decoder.armed) != (reboots, armed) or now_s - self._heard_at_s > SILENT_AFTER_S:
            exchanges.parameters.read_again()
            exchanges.mission.forget()
        elif decoder.mode != mode and not (self._look and self._look.steering):
            exchanges.mission.forget()
        self._epoch = decoder.reboots, decoder.armed, decoder.mode
        self._heard_at_s, self._new_heartbeat = now_s, True
        self._autopilot_signs = is_signed(message)
        if self._look:
            self._look.watch(self._situation(exchanges, now_s), now_s)

    def _hear_anyone(self, message: Message, now_s: float) -> None:
        kind = message.get_msgId()
        if kind == mav.MAVLINK_MSG_ID_TUNNEL and message.payload_type == TUNNEL_PAYLOAD_TYPE and self._on_radio:
            self._on_radio(bytes(message.payload[: message.payload_length]))
        elif kind == mav.MAVLINK_MSG_ID_ADSB_VEHICLE:
            self.traffic.hear(message, now_s)

    def _situation(self, exchanges: _Exchanges, now_s: float) -> Situation:
        decoder, position = self.decoder, self.decoder.position
        level_flight = decoder.landed_state in (mav.MAV_LANDED_STATE_IN_AIR, mav.MAV_LANDED_STATE_UNDEFINED)
        return Situation(
            autopilot=exchanges.autopilot,
            armed=decoder.armed,
            mode=decoder.mode,
            failsafe=decoder.failsafe,
            position=position if position and now_s - position.at_s < POSITION_LASTS_S else None,
            speed_m_s=decoder.speed_m_s,
            searching=decoder.airborne(now_s) and level_flight and exchanges.mission.searching,
            mission_speed_m_s=exchanges.mission.speed_m_s,
            battery_percent=decoder.battery_percent,
            home=decoder.home_lat_lon_deg,
            parameters=exchanges.parameters.values if exchanges.parameters.complete else None,
            fence=exchanges.mission.fence,
        )
