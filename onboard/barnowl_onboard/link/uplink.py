"""The payload's end of the link: one call to send, and a thread that gets each message to the ground."""

import logging
import ssl
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from barnowl import wire
from barnowl.errors import InputError
from barnowl.mqtt import Connection, Endpoint, trust_only
from barnowl.pairing import Pairing, read_pairing
from barnowl.radio import ForeignPacketError, Receipt, unpack
from barnowl.settings.link import PLAIN_PORT, LinkSettings, LocalLink, parse_address
from barnowl_onboard.link.commands import CommandGuard, RefusedCommandError
from barnowl_onboard.link.outbox import Outbox
from barnowl_onboard.link.radio import RadioSender
from barnowl_onboard.link.sender import Sender

RADIO_STEP_S = 0.05
RADIO_STATUS_AFTER_S = 2.5
REFUSAL_SHOWN_S = 15.0
LAST_STATUS_WAIT_S = 0.5

log = logging.getLogger(__name__)


class Uplink:
    """Thread-safe. With no `outbox_path`, nothing is kept on disk.

    `on_command` gets only verified commands, each once, on a network thread. `radio` sends one TUNNEL payload, and is
    used only by a paired aircraft; give the payloads that arrive to `hear_radio`.
    """

    def __init__(
        self,
        link: LinkSettings,
        aircraft: str,
        outbox_path: Path | None,
        on_command: Callable[[wire.Command], None] | None = None,
        radio: Callable[[bytes], object] | None = None,
    ) -> None:
        pairing = read_pairing(link.pairing, aircraft) if link.pairing else None
        self._aircraft = aircraft
        self._on_command = on_command
        self._send_by_radio = radio
        self._radio_keys = {aircraft: bytes.fromhex(pairing.secrets.radio_key)} if pairing else {}
        self._guard = CommandGuard(_command_key(link, pairing))
        self._refusal: tuple[str, float] | None = None
        self._wake = threading.Event()
        self._state = threading.Condition()
        self._closing = False
        self._connection = Connection(
            _endpoint(link, pairing), wire.topic(aircraft, "down", "+"), self._hear_mqtt, self._wake.set
        )
        self._outbox = Outbox(outbox_path, aircraft, link.outbox_limit_mb * 1e6)
        self._sender = Sender(self._outbox, aircraft)
        self._radio: RadioSender | None = None
        if radio and pairing and link.radio_bytes_per_s:
            self._radio = RadioSender(self._outbox, self._radio_keys[aircraft], link.radio_bytes_per_s)
        self._ground_heard_s = float("-inf")
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)

    def __enter__(self) -> Self:
        self._connection.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._state:
            self._state.wait_for(lambda: self._sender.settled, LAST_STATUS_WAIT_S)
            self._closing = True
        self._wake.set()
        self._thread.join()
        self._connection.close()
        with self._state:
            self._outbox.close()

    def send(self, message: wire.Upward) -> None:
        """A stored message is on disk when this returns, if the disk can take it. It never waits for the network."""
        if message.aircraft != self._aircraft:
            raise ValueError(f"a message of {message.aircraft} on the uplink of {self._aircraft}")
        now_s = time.monotonic()
        with self._state:
            if isinstance(message, wire.Stored):
                self._outbox.put(message)
                self._wake.set()
            elif self._sender.offer(message, now_s):
                self._wake.set()
            if isinstance(message, wire.Status):
                self._guard.note(message, now_s)
                if self._radio:
                    self._radio.offer(message, now_s)

    def hear_radio(self, payload: bytes) -> None:
        try:
            packet = unpack(payload, self._radio_keys)
        except ForeignPacketError, wire.RefusedMessageError:
            return
        if isinstance(packet, wire.Command):
            self._obey(packet)
        elif isinstance(packet, Receipt) and self._radio:
            with self._state:
                self._radio.acknowledge(packet, time.monotonic())

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._connection.wait_until_connected(timeout_s)

    def wait_until_delivered(self, timeout_s: float) -> bool:
        with self._state:
            return self._state.wait_for(lambda: not self._outbox.waiting, timeout_s)

    @property
    def waiting(self) -> int:
        """Stored messages that no station has committed."""
        with self._state:
            return self._outbox.waiting

    @property
    def connected(self) -> bool:
        """To the broker. A shared broker can be up with no station behind it."""
        return self._connection.session is not None

    @property
    def ground_heard(self) -> bool:
        """A station has answered over MQTT in the last few seconds."""
        with self._state:
            return bool(self._sender.stations(time.monotonic()))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Each fits `wire.Text`."""
        outbox, fault, refusal = self._outbox, self._connection.fault, self._refusal
        lines = [
            fault and f"No link: {fault}",
            outbox.disk_fault and f"The outbox cannot use the disk ({outbox.disk_fault}): alerts wait in memory",
            outbox.damaged_file and f"The outbox was damaged, and is kept as {outbox.damaged_file.name}",
            outbox.dropped and f"The outbox has dropped {outbox.dropped} messages: import the recording after landing",
            refusal and time.monotonic() - refusal[1] < REFUSAL_SHOWN_S and f"A command was refused: {refusal[0]}",
        ]
        return tuple(line[:200] for line in lines if isinstance(line, str))

    def _run(self) -> None:
        while not self._closing:
            self._wake.clear()
            try:
                pause_s = self._step(time.monotonic())
            except Exception:
                log.exception("The uplink failed a step, and carries on")
                pause_s = 1.0
            self._wake.wait(pause_s)

    def _step(self, now_s: float) -> float:
        with self._state:
            pause_s = self._sender.step(self._connection.session, now_s)
            self._state.notify_all()
            if self._radio is None or self._send_by_radio is None:
                return pause_s
            packet = self._radio.step(now_s, with_status=now_s - self._ground_heard_s > RADIO_STATUS_AFTER_S)
        if packet:
            self._send_by_radio(packet)
        return min(pause_s, self._radio.free_s - now_s if self._radio.free_s > now_s else RADIO_STEP_S)

    def _hear_mqtt(self, _topic: str, payload: bytes) -> None:
        try:
            message = wire.decode(payload)
        except wire.RefusedMessageError:
            return
        if message.aircraft != self._aircraft:
            return
        if isinstance(message, wire.Command):
            self._obey(message)
        elif isinstance(message, wire.Acknowledgement):
            with self._state:
                if not self._closing:
                    self._ground_heard_s = time.monotonic()
                    self._sender.acknowledge(message, self._ground_heard_s)
                    self._state.notify_all()
            self._wake.set()

    def _obey(self, command: wire.Command) -> None:
        try:
            with self._state:
                admitted = self._guard.admit(command, time.monotonic())
            if admitted and self._on_command is None:
                raise RefusedCommandError("this payload takes none")
        except RefusedCommandError as error:
            self._refusal = (str(error), time.monotonic())
            return
        if admitted and self._on_command:
            self._on_command(command)


def _command_key(link: LinkSettings, pairing: Pairing | None) -> bytes | None:
    if isinstance(link, LocalLink):
        return link.command_key
    return bytes.fromhex(pairing.secrets.command_key) if pairing else None


def _endpoint(link: LinkSettings, pairing: Pairing | None) -> Endpoint:
    if pairing is None:
        address = parse_address(link.broker or f"mqtt://127.0.0.1:{PLAIN_PORT}")
        if address.tls:
            raise InputError(
                f"link.broker: {address} needs a login; run barnowl pair, and set link.pairing to its file"
            )
        return Endpoint((address,))
    try:
        trust = trust_only(pairing.certificate)
    except (ssl.SSLError, ValueError, TypeError) as error:
        raise InputError(f"{link.pairing}: the certificate is damaged; copy the file again") from error
    addresses = tuple(map(parse_address, [link.broker] if link.broker else pairing.brokers))
    return Endpoint(addresses, pairing.aircraft, pairing.secrets.password, trust)
