"""From the telemetry radio into the store, as one more MAVLink system beside the pilot's station."""

import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from barnowl import radio, wire
from barnowl.errors import InputError
from barnowl.mavlink.codec import Message, mav, signing_key, tunnel_message
from barnowl.mavlink.heartbeats import GROUND_COMPONENT, heartbeat
from barnowl.mavlink.transport import Connection
from barnowl.settings.broker import BrokerSettings
from barnowl_ground.link.credentials import Credentials
from barnowl_ground.link.live import Live
from barnowl_ground.link.receiver import Commit, commit_what_can_be

HEARTBEAT_S = 1.0
SILENCE_S = 5.0
MQTT_STATUS_STANDS_S = 2.0
COMMAND_COPIES = 5
COMMAND_REPEAT_S = 0.3
READ_S = 0.1

_WANTED = {mav.MAVLINK_MSG_ID_HEARTBEAT, mav.MAVLINK_MSG_ID_TUNNEL}


class RadioReceiver:
    def __init__(self, settings: BrokerSettings, credentials: Credentials, commit: Commit, live: Live) -> None:
        passphrase = settings.radio_signing_passphrase
        key = signing_key(passphrase.get_secret_value() if passphrase else None)
        self._link = Connection(settings.radio or "", settings.radio_system_id, GROUND_COMPONENT, key=key)
        self._credentials = credentials
        self._commit = commit
        self._live = live
        self._keys = self._read_keys()
        self._senders: dict[str, tuple[int, int]] = {}
        self._commands: dict[str, tuple[wire.Command, float, int]] = {}
        self._commands_lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="radio", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._link.close()

    def send_command(self, command: wire.Command) -> bool:
        """A few copies over a second, in place of any earlier command. False if this radio never heard the aircraft."""
        if command.aircraft not in self._senders:
            return False
        with self._commands_lock:
            self._commands[command.aircraft] = (command, -math.inf, COMMAND_COPIES)
        return True

    def _run(self) -> None:
        beat_s, heard_s = -math.inf, time.monotonic()
        while not self._closing.is_set():
            for message in self._link.receive(READ_S, _WANTED):
                heard_s = time.monotonic()
                if (
                    message.get_msgId() == mav.MAVLINK_MSG_ID_TUNNEL
                    and message.payload_type == radio.TUNNEL_PAYLOAD_TYPE
                ):
                    self._hear(message)
            now_s = time.monotonic()
            self._repeat_commands(now_s)
            if now_s - beat_s >= HEARTBEAT_S:
                beat_s = now_s
                self._link.send(heartbeat("ground"))
                with suppress(InputError, OSError):
                    self._keys = self._read_keys()
                silence = f"{self._link.port.name}: nothing arrives" if now_s - heard_s > SILENCE_S else None
                fault = self._link.port.fault or silence
                self._live.set_fault("radio", fault and f"Telemetry radio at {fault}")

    def _read_keys(self) -> Mapping[str, bytes]:
        return {name: bytes.fromhex(own.radio_key) for name, own in self._credentials.read().aircraft.items()}

    def _hear(self, tunnel: Message) -> None:
        try:
            packet = radio.unpack(bytes(tunnel.payload[: tunnel.payload_length]), self._keys)
        except radio.ForeignPacketError:
            self._live.refuse("unpaired")
            return
        except wire.RefusedMessageError as error:
            self._live.refuse(error.reason)
            return
        if not isinstance(packet, wire.Contact | wire.Status):
            return  # Another station's.
        self._senders[packet.aircraft] = (tunnel.get_srcSystem(), tunnel.get_srcComponent())
        if isinstance(packet, wire.Status):
            self._hear_status(packet)
        elif commit_what_can_be(self._commit, [packet], self._live):
            self._send(radio.Receipt(packet.aircraft, packet.flight, packet.number, packet.revision))

    def _hear_status(self, status: wire.Status) -> None:
        last = self._live.statuses().get(status.aircraft)
        if last is not None and last.route == "mqtt" and last.age_s < MQTT_STATUS_STANDS_S:
            return
        if last is not None and last.message.flight == status.flight:
            if last.message.utc_s == status.utc_s:
                return
            status = status.model_copy(update={"home": last.message.home})
        self._live.hear(status, "radio")

    def _repeat_commands(self, now_s: float) -> None:
        with self._commands_lock:
            for aircraft, (command, sent_s, copies_left) in self._commands.items():
                if copies_left and now_s - sent_s >= COMMAND_REPEAT_S:
                    self._commands[aircraft] = (command, now_s, copies_left - 1)
                    self._send(command)

    def _send(self, packet: radio.Packet) -> None:
        if key := self._keys.get(packet.aircraft):
            system, component = self._senders[packet.aircraft]
            self._link.send(tunnel_message(system, component, radio.TUNNEL_PAYLOAD_TYPE, radio.pack(packet, key)))
