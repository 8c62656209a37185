"""An MQTT connection that keeps itself up, and queues nothing while it is down.

Each connection has a new random client id and a clean session, with no will and nothing retained. So no broker holds
state for us, and nothing old is ever delivered late. Barnowl's own acknowledgements carry the guarantee.
"""

import logging
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from barnowl.settings.link import Address

KEEPALIVE_S = 5
CONNECT_TIMEOUT_S = 2.0
RECONNECT_PAUSES_S = (0.1, 0.1, 0.2, 0.5, 1.0)

# paho also logs each lost connection as an error, which on this link is routine, and shows in `fault`.
_callback_log = logging.getLogger(__name__)
_callback_log.addFilter(lambda record: "exception" in str(record.msg))


@dataclass(frozen=True)
class Endpoint:
    addresses: tuple[Address, ...]
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    trust: ssl.SSLContext | None = None
    """For the addresses that use TLS."""


def trust_only(certificate: str) -> ssl.SSLContext:
    """Accept only the holder of this certificate, at any address: a laptop's changes with each network."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(cadata=certificate)
    return context


class Session:
    """One connection's sending side. What it has published may be lost when it ends."""

    def __init__(self, client: paho.Client) -> None:
        self._client = client
        self.published = 0
        self.receipts = 0
        """The broker has this many of the messages published. It takes them in order."""

    def publish(self, topic: str, payload: bytes, *, receipt: bool = False) -> None:
        """Never blocks. The two counts agree only if every message asks for a receipt."""
        self.published += 1
        self._client.publish(topic, payload, qos=int(receipt))


class Connection:
    """The callbacks run on the network thread. `on_change` follows a connection, its loss and each receipt."""

    def __init__(
        self,
        endpoint: Endpoint,
        subscription: str,
        on_message: Callable[[str, bytes], None],
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.session: Session | None = None
        """None while the link is down."""
        self._endpoint = endpoint
        self._subscription = subscription
        self._on_message = on_message
        self._on_change = on_change
        self._faults: dict[Address, str] = {}
        self._up = threading.Event()
        self._ended = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._ended.set()
        # A thread that is stuck in a name look-up or a handshake ends by itself.
        self._thread.join(1.0)

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._up.wait(timeout_s)

    @property
    def fault(self) -> str | None:
        """Why the link is down."""
        return "; ".join(f"{address}: {cause}" for address, cause in self._faults.copy().items()) or None

    def _stay_connected(self) -> None:
        failed_rounds = 0
        while not self._closing.is_set():
            worked = any(self._connect_once(address) for address in self._endpoint.addresses)
            failed_rounds = 0 if worked else failed_rounds + 1
            self._closing.wait(RECONNECT_PAUSES_S[min(failed_rounds, len(RECONNECT_PAUSES_S) - 1)])

    def _connect_once(self, address: Address) -> bool:
        """Returns when the connection has ended, and says whether it ever worked."""
        self._ended.clear()
        if self._closing.is_set():
            return False
        client = self._new_client(address)
        try:
            client.connect(address.host, address.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError:
            self._faults[address] = "this is not the broker that was paired; run barnowl pair again"
            return False
        except OSError as error:
            self._faults[address] = f"no broker answers ({error.strerror or error})"
            return False
        client.loop_start()
        while not self._ended.wait(2 * KEEPALIVE_S) and self._up.is_set():
            pass
        worked = self._up.is_set()
        self._up.clear()
        self.session = None
        self._faults.setdefault(address, "the connection was lost")
        self._on_change()
        client.disconnect()
        client.loop_stop()
        return worked

    def _new_client(self, address: Address) -> paho.Client:
        client = paho.Client(CallbackAPIVersion.VERSION2, secrets.token_hex(11), reconnect_on_failure=False)
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.max_inflight_messages = 0  # The sender keeps its own window, in order of urgency.
        client.suppress_exceptions = True
        client.enable_logger(_callback_log)
        if address.tls:
            client.tls_set_context(self._endpoint.trust)
        if self._endpoint.username:
            client.username_pw_set(self._endpoint.username, self._endpoint.password)
        session = Session(client)

        def on_connect(_client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
            if reason.is_failure:
                self._faults[address] = f"the broker refused the login ({reason}); run barnowl pair again"
            else:
                client.subscribe(self._subscription)

        def on_subscribe(_client: paho.Client, _data: Any, _id: int, reasons: list[ReasonCode], _: Any) -> None:
            if reasons[0].is_failure:
                self._faults[address] = f"the broker does not let this login read {self._subscription}"
                self._ended.set()
            elif not self._ended.is_set():
                self._faults.clear()
                self.session = session
                self._up.set()
                self._on_change()

        def on_message(_client: paho.Client, _data: Any, message: paho.MQTTMessage) -> None:
            if not message.retain:  # A retained message is of unknown age, and would look new.
                self._on_message(message.topic, bytes(message.payload))

        def on_publish(*_: Any) -> None:
            session.receipts += 1
            self._on_change()

        client.on_socket_open = _send_without_delay
        client.on_connect = on_connect
        client.on_subscribe = on_subscribe
        client.on_message = on_message
        client.on_publish = on_publish
        client.on_disconnect = lambda *_: self._ended.set()
        return client


def _send_without_delay(_client: paho.Client, _data: Any, stream: Any) -> None:
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
