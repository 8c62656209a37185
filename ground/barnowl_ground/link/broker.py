"""The built-in broker: amqtt on a thread of its own, behind a gate for each client."""

import asyncio
import errno
import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

from amqtt.broker import Broker

from barnowl.errors import InputError
from barnowl.mqtt import Endpoint
from barnowl.settings.broker import BrokerSettings
from barnowl.settings.link import Address
from barnowl_ground.link.credentials import STATION_LOGIN, Credentials
from barnowl_ground.link.gate import LOGIN_TIMEOUT_S, Gate

LOOPBACK = "127.0.0.1"
MAX_CLIENTS = 200
MAX_QUEUED_MESSAGES = 100
PAIRING_CHECK_S = 2.0

_AMQTT_CONFIG = {
    "listeners": {"default": {"type": "external"}},
    # The gate has checked the login by the time that amqtt sees a client.
    "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
}

Identify = Callable[[str, str], str | None]


class EmbeddedBroker:
    """`refuse` is told the reason for each login or packet that is turned away."""

    def __init__(self, settings: BrokerSettings, refuse: Callable[[str], None]) -> None:
        self.local_port = 0
        self.network_port: int | None = None
        self._settings = settings
        self._refuse = refuse
        self._credentials = Credentials(settings.credentials)
        self._station_password = secrets.token_hex(32)
        self._local_gates: set[Gate] = set()
        self._network_gates: set[Gate] = set()
        self._amqtt: Any = None
        self._stop: Future[None] = Future()
        self._started: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name="broker", daemon=True)

    def __enter__(self) -> Self:
        for name in ("amqtt", "transitions"):
            logging.getLogger(name).setLevel(logging.ERROR)
        self._thread.start()
        self._started.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join(LOGIN_TIMEOUT_S)

    @property
    def station_endpoint(self) -> Endpoint:
        return Endpoint((Address(LOOPBACK, self.local_port, tls=False),), STATION_LOGIN, self._station_password)

    def _run(self) -> None:
        try:
            asyncio.run(self._serve())
        except BaseException as error:
            if self._started.done():
                raise
            self._started.set_exception(error)

    async def _serve(self) -> None:
        self._amqtt = Broker(_AMQTT_CONFIG)
        self._amqtt._broadcast_queue = asyncio.Queue(MAX_QUEUED_MESSAGES)  # amqtt's own has no bound.
        await self._amqtt.start()
        try:
            with ExitStack() as servers:
                await self._listen(servers)
                self._started.set_result(None)
                stop = asyncio.wrap_future(self._stop)
                while not (await asyncio.wait([stop], timeout=PAIRING_CHECK_S))[0]:
                    self._drop_withdrawn_logins()
        finally:
            for gate in self._local_gates | self._network_gates:
                gate.drop()
            await self._amqtt.shutdown()

    async def _listen(self, servers: ExitStack) -> None:
        local = servers.enter_context(_bind(LOOPBACK, self._settings.local_port, "local_port"))
        self.local_port = local.getsockname()[1]
        serve = partial(self._serve_client, self._local_gates, self._identify_locally)
        servers.callback((await asyncio.start_server(serve, sock=local)).close)
        if self._settings.listen:
            context = self._credentials.server_context()
            network = servers.enter_context(_bind(self._settings.listen, self._settings.port, "port"))
            self.network_port = network.getsockname()[1]
            serve = partial(self._serve_client, self._network_gates, self._identify_by_pairing)
            server = await asyncio.start_server(serve, sock=network, ssl=context, ssl_handshake_timeout=LOGIN_TIMEOUT_S)
            servers.callback(server.close)

    async def _serve_client(
        self, gates: set[Gate], identify: Identify, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        gate = Gate(reader, writer, self._refuse, self._catch_up)
        gates.add(gate)
        try:
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if len(gates) <= MAX_CLIENTS and await gate.admit(identify):
                await self._amqtt.external_connected(gate, gate, "default")
        except OSError, asyncio.CancelledError:  # asyncio prints a traceback for a handler that is cancelled.
            pass
        finally:
            gates.remove(gate)
            gate.drop()

    async def _catch_up(self, client_id: str) -> None:
        """Wait until amqtt has taken the last message: its queue has no bound, and dies with the client."""
        await asyncio.sleep(0)
        session, _ = self._amqtt.sessions.get(client_id, (None, None))
        turns = 0
        while session is not None and not session.delivered_message_queue.empty():
            turns += 1
            await asyncio.sleep(0 if turns < 20 else 0.002)

    def _identify_locally(self, login: str, password: str) -> str | None:
        is_station = login == STATION_LOGIN and hmac.compare_digest(password.encode(), self._station_password.encode())
        return STATION_LOGIN if is_station else None

    def _identify_by_pairing(self, login: str, password: str) -> str:
        with suppress(InputError):
            if self._credentials.admits(login, password):
                return login
        raise PermissionError

    def _drop_withdrawn_logins(self) -> None:
        with suppress(InputError, OSError):
            passwords = self._credentials.read().passwords if self._network_gates else {}
            for gate in self._network_gates:
                if gate.login is not None and passwords.get(gate.login) != gate.password:
                    gate.drop()


def _bind(host: str, port: int, port_key: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            fix = f"stop the other station or broker, or set {port_key} under [ground.broker]"
            raise InputError(f"port {port} is in use; {fix}") from error
        fix = 'set listen under [ground.broker] to an address of this machine, or "0.0.0.0"'
        raise InputError(f"the broker cannot listen at {host}, port {port}; {fix}") from error
