"""Serving the map: on loopback, and by HTTPS on a network if the settings say so."""

import logging
import socket
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import ifaddr
import uvicorn
from starlette.types import ASGIApp

from barnowl.errors import InputError
from barnowl_ground.link.credentials import Credentials
from barnowl_ground.station import Station
from barnowl_ground.web.alarm_log import AlarmLog
from barnowl_ground.web.app import build_app
from barnowl_ground.web.login import Login, map_password
from barnowl_ground.web.search import Payload, Search

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8080
COVERAGE_INTERVAL_S = 0.5
COVERAGE_PAUSE_S = 0.02

logger = logging.getLogger(__name__)


class MapServer:
    """Runs on background threads from entry to exit."""

    url: str

    def __init__(self, station: Station, payload: Payload) -> None:
        self.search = Search(station, payload)
        self.network_urls: list[str] = []
        self.password: str | None = None
        self._ground = station.settings.ground
        self._stopping = threading.Event()
        self._parts = ExitStack()

    def __enter__(self) -> Self:
        ground, credentials = self._ground, Credentials(self._ground.broker.credentials)
        self.password = map_password(credentials) if ground.listen else None
        app = build_app(self.search, Login(self.password))
        # Read now what the first page will ask for.
        self.search.store.contacts()
        self.search.track_pieces()
        with ExitStack() as parts:
            self.url = f"http://{LOOPBACK}:{_serve(parts, app, _local_listener(ground.port))}/"
            if ground.listen:
                credentials.server_context()  # Names a damaged certificate here, and not on the server's thread.
                listener = _listener(ground.listen, ground.network_port, "ground.listen or ground.network_port")
                port = _serve(parts, app, listener, credentials.key_path)
                self.network_urls = [f"https://{host}:{port}/" for host in _hosts_of(ground.listen)]
            parts.enter_context(self.search.cot)
            _run(parts, self._keep_up, self._stopping.set)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def wait(self, *, open_browser: bool) -> None:
        """Returns at Ctrl-C."""
        if open_browser:
            # Some browsers' launchers return only when the browser closes.
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)

    def _keep_up(self) -> None:
        behind, alarms = True, AlarmLog(self.search.store)
        while not self._stopping.wait(COVERAGE_PAUSE_S if behind else COVERAGE_INTERVAL_S):
            try:
                behind = self.search.advance_coverage()
                alarms.note(self.search.alerts(), time.monotonic())
            except Exception:
                logger.exception("coverage or the log is not up to date")
                self._stopping.wait(10)


def _local_listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    return _listener(LOOPBACK, port or 0, "ground.port")


def _listener(host: str, port: int, keys: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"the map cannot listen on {host}:{port}: {cause}; change {keys}") from error


def _serve(parts: ExitStack, app: ASGIApp, listener: socket.socket, certificate: Path | None = None) -> int:
    parts.enter_context(listener)
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        ws_max_size=1024,
        timeout_graceful_shutdown=2,
        ssl_certfile=certificate,
    )
    server = uvicorn.Server(config)
    _run(parts, lambda: server.run([listener]), lambda: setattr(server, "should_exit", True))
    return int(listener.getsockname()[1])


def _run(parts: ExitStack, work: Callable[[], None], stop: Callable[[], None]) -> None:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    parts.callback(thread.join)
    parts.callback(stop)


def _hosts_of(listen: str) -> list[str]:
    if listen != "0.0.0.0":
        return [f"[{listen}]" if ":" in listen else listen]
    addresses = [str(each.ip) for adapter in ifaddr.get_adapters() for each in adapter.ips if each.is_IPv4]
    return [address for address in addresses if not address.startswith("127.")] or [LOOPBACK]
