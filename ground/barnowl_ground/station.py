"""A ground station without its map: the broker, the receivers and the incident's store."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from barnowl import wire
from barnowl.errors import InputError
from barnowl.mqtt import Endpoint, trust_only
from barnowl.pairing import sign
from barnowl.settings import Settings
from barnowl.settings.link import Address, LinkSettings, LocalLink, parse_address
from barnowl_ground.link.broker import EmbeddedBroker
from barnowl_ground.link.credentials import STATION_LOGIN, Credentials
from barnowl_ground.link.live import Live
from barnowl_ground.link.receiver import Receiver
from barnowl_ground.store import IncidentStore

if TYPE_CHECKING:
    from barnowl_ground.link.radio import RadioReceiver

CONNECT_WAIT_S = 3.0
COMMAND_STATUS_AGE_S = 6.0


class Station:
    """Runs on background threads from entry to exit. An external broker that is away is a fault in `live`."""

    store: IncidentStore

    def __init__(self, incident_folder: Path, settings: Settings) -> None:
        self.settings = settings
        self.live = Live()
        self.network_port: int | None = None
        """Where paired aircraft connect, if the built-in broker listens on a network."""
        self._folder = incident_folder
        self._broker = settings.ground.broker
        self._credentials = Credentials(self._broker.credentials)
        self._local_command_key = secrets.token_bytes(32)
        self._hosts_a_payload = False
        self._radio: RadioReceiver | None = None
        self._parts = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            endpoint = self._external_endpoint() if self._broker.external else self._start_broker(parts)
            self._address: Address = endpoint.addresses[0]
            radio_credentials = self._paired("radio") if self._broker.radio else None
            self.store = parts.enter_context(IncidentStore(self._folder))
            self._receiver = parts.enter_context(Receiver(endpoint, self.store.commit, self.live))
            if radio_credentials:
                self._radio = parts.enter_context(self._radio_receiver(radio_credentials))
            self._receiver.wait_until_connected(CONNECT_WAIT_S)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    @property
    def local_link(self) -> LinkSettings:
        """For a payload in this process."""
        if self._address.tls:
            raise InputError(f"ground.broker.external: {self._address} serves paired aircraft only; remove it for this")
        self._hosts_a_payload = True
        return LocalLink(broker=str(self._address), command_key=self._local_command_key)

    def send_command(
        self,
        aircraft: str,
        action: Literal["look_closer", "resume"],
        contact_number: int | None = None,
        *,
        flight: str | None = None,
    ) -> None:
        """Sent now or not at all; the aircraft's status tells what came of it. `flight` is the contact's."""
        heard = self.live.statuses().get(aircraft)
        if heard is None or heard.age_s > COMMAND_STATUS_AGE_S:
            raise InputError(f"{aircraft} is not being heard, so nothing was sent; ask the pilot")
        status = heard.message
        if flight not in (None, status.flight):
            raise InputError(f"{aircraft} found that contact on an earlier flight, so nothing was sent; ask the pilot")
        command = wire.Command(
            aircraft=aircraft,
            action=action,
            flight=status.flight,
            contact_number=contact_number,
            status_utc_s=status.utc_s,
            nonce=secrets.token_hex(8),
        )
        command = sign(command, self._command_key(aircraft))
        by_mqtt = self._receiver.publish(command)
        by_radio = self._radio is not None and self._radio.send_command(command)
        if not (by_mqtt or by_radio):
            raise InputError("the broker is away, so nothing was sent; ask the pilot")

    def _command_key(self, aircraft: str) -> bytes:
        hears_others = self._broker.listen or self._broker.external or self._broker.radio
        may_be_paired = (hears_others or not self._hosts_a_payload) and self._credentials.exist
        own = self._credentials.read().aircraft.get(aircraft) if may_be_paired else None
        return bytes.fromhex(own.command_key) if own else self._local_command_key

    def _start_broker(self, parts: ExitStack) -> Endpoint:
        broker = parts.enter_context(EmbeddedBroker(self._broker, self.live.refuse))
        self.network_port = broker.network_port
        return broker.station_endpoint

    def _radio_receiver(self, credentials: Credentials) -> RadioReceiver:
        from barnowl_ground.link.radio import RadioReceiver  # pymavlink is slow to import.

        return RadioReceiver(self._broker, credentials, self.store.commit, self.live)

    def _external_endpoint(self) -> Endpoint:
        address = parse_address(self._broker.external or "")
        if not address.tls:
            return Endpoint((address,))
        logins = self._paired("external").read()
        return Endpoint((address,), STATION_LOGIN, logins.station_password, trust_only(logins.certificate))

    def _paired(self, key: str) -> Credentials:
        if not self._credentials.exist:
            raise InputError(
                f"{self._credentials.folder}: no credentials, which ground.broker.{key} needs; "
                "run barnowl pair, or copy this folder from the station that did"
            )
        return self._credentials
