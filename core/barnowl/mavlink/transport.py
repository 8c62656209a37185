"""Serial, UDP and TCP ports that reopen themselves, and a MAVLink connection over one."""

import contextlib
import select
import socket
import threading
import time
from collections.abc import Container
from typing import Protocol, Self

import serial

from barnowl.errors import InputError
from barnowl.mavlink.address import Address, parse_address
from barnowl.mavlink.codec import Codec, Message

RADIO_BAUD = 57_600
REOPEN_AFTER_S = 0.5
_BLOCK_S = 0.5
_READ_BYTES = 65_536
_UDP_PEERS = 8


class _Channel(Protocol):
    def read(self, timeout_s: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        self._line = serial.Serial(device, baud, write_timeout=_BLOCK_S, exclusive=True)

    def read(self, timeout_s: float) -> bytes:
        if self._line.timeout != timeout_s:
            self._line.timeout = timeout_s
        return bytes(self._line.read(1) + self._line.read(self._line.in_waiting))

    def write(self, data: bytes) -> None:
        self._line.write(data)

    def close(self) -> None:
        self._line.close()


class _Tcp:
    def __init__(self, stream: socket.socket) -> None:
        self.socket = stream
        stream.settimeout(_BLOCK_S)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def read(self, timeout_s: float) -> bytes:
        if not select.select([self.socket], [], [], timeout_s)[0]:
            return b""
        if data := self.socket.recv(_READ_BYTES):
            return data
        raise ConnectionError("the other end closed the connection")

    def write(self, data: bytes) -> None:
        self.socket.sendall(data)

    def close(self) -> None:
        self.socket.close()


class _TcpListener:
    """Serves the newest client."""

    def __init__(self, address: Address) -> None:
        self.socket = socket.create_server((address.name, address.port))
        self._client: _Tcp | None = None

    def read(self, timeout_s: float) -> bytes:
        client = self._client
        ready = select.select([self.socket, *([client.socket] if client else [])], [], [], timeout_s)[0]
        try:
            if self.socket in ready:
                self._replace(_Tcp(self.socket.accept()[0]))
            elif client and ready:
                return client.read(0)
        except OSError:
            self._replace(None)
        return b""

    def write(self, data: bytes) -> None:
        if client := self._client:
            with contextlib.suppress(OSError):  # The reader finds the same fault, and drops the client.
                client.write(data)

    def close(self) -> None:
        self._replace(None)
        self.socket.close()

    def _replace(self, client: _Tcp | None) -> None:
        old, self._client = self._client, client
        if old:
            old.close()


class _Udp:
    """A listener answers the last few peers that it has heard, and can send nothing before it hears one."""

    def __init__(self, address: Address) -> None:
        where = socket.gethostbyname(address.name), address.port
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.settimeout(_BLOCK_S)
        self._listens = address.kind == "udpin"
        self._peers: tuple[tuple[str, int], ...] = () if self._listens else (where,)
        try:
            self.socket.bind(where) if self._listens else self.socket.connect(where)
        except OSError:
            self.socket.close()
            raise

    def read(self, timeout_s: float) -> bytes:
        datagrams: list[bytes] = []
        with contextlib.suppress(ConnectionError):  # An earlier datagram found nobody listening.
            while len(datagrams) < 256 and select.select([self.socket], [], [], 0 if datagrams else timeout_s)[0]:
                data, peer = self.socket.recvfrom(_READ_BYTES)
                datagrams.append(data)
                if self._listens and self._peers[:1] != (peer,):
                    self._peers = (peer, *(other for other in self._peers if other != peer))[:_UDP_PEERS]
        return b"".join(datagrams)

    def write(self, data: bytes) -> None:
        for peer in self._peers:
            with contextlib.suppress(ConnectionError):
                self.socket.sendto(data, peer) if self._listens else self.socket.send(data)

    def close(self) -> None:
        self.socket.close()


class Port:
    """Bytes to and from an address, for one reading thread and any number of writers.

    Reading and writing never raise: a broken port sets `fault`, drops what is written, and is reopened by `read`.
    So is a serial line or a TCP client that stays silent, since neither need notice that its peer has gone.
    """

    def __init__(self, address: str, baud: int = RADIO_BAUD, silence_s: float = 3.0) -> None:
        try:
            self.address = parse_address(address)
        except ValueError as error:
            raise InputError(f"{address}: {error}") from error
        self.name = address
        self.fault: str | None = None
        self._baud, self._silence_s = self.address.baud or baud, silence_s
        self._channel: _Channel | None = None
        self._lock = threading.Lock()
        self._heard_at_s = self._reopen_at_s = 0.0
        self._write_failed = False

    @property
    def local_port(self) -> int:
        """The number that a listener on port 0 was given."""
        return int(self._channel.socket.getsockname()[1]) if isinstance(self._channel, _Udp | _TcpListener) else 0

    def open(self) -> None:
        """Opens it now, for a caller that would rather fail than wait."""
        if not self._channel and not self._reopen():
            raise InputError(f"{self.fault}; check the address, the cable, and that no other program is using it")

    def read(self, timeout_s: float) -> bytes:
        channel = self._channel or (self._reopen() if time.monotonic() >= self._reopen_at_s else None)
        if channel is None:
            time.sleep(timeout_s)
            return b""
        try:
            data = channel.read(timeout_s)
        except OSError as error:
            self._fail(error.strerror or str(error))
            return b""
        if data:
            self._heard_at_s, self.fault = time.monotonic(), None
        elif self._write_failed:
            self._fail("writing failed")
        elif self.address.kind in ("serial", "tcp") and time.monotonic() - self._heard_at_s > self._silence_s:
            self._fail("nothing arrives")
        return data

    def write(self, data: bytes) -> None:
        with self._lock:
            try:
                if self._channel and data:
                    self._channel.write(data)
                    self._write_failed = False
            except OSError:
                self._write_failed = True

    def close(self) -> None:
        with self._lock:
            channel, self._channel = self._channel, None
            if channel:
                with contextlib.suppress(OSError):
                    channel.close()

    def _reopen(self) -> _Channel | None:
        try:
            self._channel = self._connect()
        except (OSError, ValueError) as error:  # pyserial refuses a baud rate with ValueError.
            self._fail(getattr(error, "strerror", None) or str(error))
        self._heard_at_s, self._write_failed = time.monotonic(), False
        return self._channel

    def _connect(self) -> _Channel:
        address = self.address
        if address.kind == "serial":
            return _Serial(address.name, self._baud)
        if address.kind == "tcp":
            return _Tcp(socket.create_connection((address.name, address.port), timeout=2))
        return _TcpListener(address) if address.kind == "tcpin" else _Udp(address)

    def _fail(self, cause: str) -> None:
        self.close()
        self.fault, self._reopen_at_s = f"{self.name}: {cause}", time.monotonic() + REOPEN_AFTER_S


class Connection:
    """Messages to and from an address, as `system` and `component`. One thread receives; any may send."""

    def __init__(
        self, address: str, system: int, component: int, *, baud: int = RADIO_BAUD, key: bytes | None = None
    ) -> None:
        self.port = Port(address, baud)
        self.codec = Codec(system, component, key)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def receive(self, timeout_s: float, wanted: Container[int] | None = None) -> list[Message]:
        """Waits at most about `timeout_s`, and may return early with nothing."""
        data = self.port.read(timeout_s)
        with self._lock:
            return self.codec.decode(data, wanted)

    def send(self, message: Message) -> None:
        with self._lock:
            self.port.write(self.codec.encode(message))

    def close(self) -> None:
        self.port.close()
