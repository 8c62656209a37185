"""What stands between one client and amqtt, which is shown only whole, small, permitted packets.

amqtt 0.12 lets a failed login or a reused client id deafen a live client, lets wills and retained messages past its
access rules, enforces no keepalive, and buffers without limit for a client that has stopped reading.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from amqtt.adapters import BufferReader
from amqtt.errors import AMQTTError, MQTTError, NoDataError
from amqtt.mqtt.connack import NOT_AUTHORIZED, UNACCEPTABLE_PROTOCOL_VERSION, ConnackPacket
from amqtt.mqtt.connect import ConnectPacket
from amqtt.mqtt.packet import CONNECT, DISCONNECT, PINGREQ, PUBACK, PUBLISH, SUBSCRIBE, UNSUBSCRIBE, MQTTFixedHeader
from amqtt.mqtt.subscribe import SubscribePacket

from barnowl.wire import MAX_MESSAGE_BYTES
from barnowl_ground.link.credentials import STATION_LOGIN

LOGIN_TIMEOUT_S = 10.0
LONGEST_KEEPALIVE_S = 120
MAX_HEADER_BYTES = 1024
MAX_UNSENT_BYTES = 16_000_000
MAX_SUBSCRIPTIONS = 32
MQTT_3_1_1 = 4
RETAIN_FLAG = 1

CLIENT_FAULTS = (OSError, EOFError, ValueError, AMQTTError, MQTTError, NoDataError)


def may_publish(login: str | None, topic: str) -> bool:
    """A login of None is a program on this machine, which may speak as any aircraft but never as the station."""
    levels = topic.split("/")
    if len(levels) != 4 or levels[0] != "barnowl" or "+" in topic or "#" in topic:
        return False
    return levels[2] == "down" if login == STATION_LOGIN else levels[2] == "up" and login in (None, levels[1])


def may_subscribe(login: str | None, topic_filter: str) -> bool:
    return login in (None, STATION_LOGIN) or topic_filter.startswith(f"barnowl/{login}/down/")


class Gate:
    """It is both the reader and the writer that amqtt is given. A broken rule ends the connection."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        refuse: Callable[[str], None],
        catch_up: Callable[[str], Awaitable[None]],
    ) -> None:
        self.login: str | None = None
        self.password = ""
        self._reader = reader
        self._writer = writer
        self._refuse = refuse
        self._catch_up = catch_up
        self._client_id = secrets.token_hex(11)
        self._idle_limit_s = LOGIN_TIMEOUT_S
        self._subscriptions = 0
        self._approved = BufferReader(b"")

    async def admit(self, identify: Callable[[str, str], str | None]) -> bool:
        """`identify` gives the login for a name and password, or raises PermissionError."""
        try:
            header = await self._read_header()
            if header.packet_type != CONNECT or header.remaining_length > MAX_HEADER_BYTES:
                raise ValueError("not MQTT")
            connect = await ConnectPacket.from_stream(BufferReader(await self._read_body(header)), header)
            if connect.proto_level != MQTT_3_1_1:
                self.write(ConnackPacket.build(0, UNACCEPTABLE_PROTOCOL_VERSION).to_bytes())
                return False
            self.password = connect.password or ""
            self.login = identify(connect.username or "", self.password)
            if connect.will_flag:
                raise PermissionError
        except PermissionError:
            self._refuse("login")
            self.write(ConnackPacket.build(0, NOT_AUTHORIZED).to_bytes())
            return False
        except CLIENT_FAULTS:
            return False
        self._idle_limit_s = 1.5 * min(connect.keep_alive or LONGEST_KEEPALIVE_S, LONGEST_KEEPALIVE_S) + 2
        connect.client_id, connect.clean_session_flag, connect.keep_alive = self._client_id, True, 0
        self._approved = BufferReader(connect.to_bytes())
        return True

    async def read(self, n: int = -1) -> bytes:
        data: bytes = await self._approved.read(n)
        if data or n == 0:
            return data
        await self._catch_up(self._client_id)
        try:
            self._approved = BufferReader(await self._next_packet())
        except CLIENT_FAULTS:
            self._writer.transport.abort()
            return b""
        return await self.read(n)

    async def _next_packet(self) -> bytes:
        header = await self._read_header()
        while header.packet_type == PUBLISH and header.remaining_length > MAX_MESSAGE_BYTES + MAX_HEADER_BYTES:
            self._refuse("oversized")
            await self._read_body(header, keep=False)
            header = await self._read_header()
        if header.packet_type != PUBLISH and header.remaining_length > MAX_HEADER_BYTES:
            raise ValueError("no such control packet")
        body = await self._read_body(header)
        if not await self._permits(header, body):
            self._refuse("forbidden")
            raise PermissionError
        return bytes(header.to_bytes()) + body

    async def _permits(self, header: Any, body: bytes) -> bool:
        if header.packet_type == PUBLISH:
            topic_end = 2 + int.from_bytes(body[:2])
            qos = header.flags >> 1 & 3
            whole = len(body) >= topic_end + 2 * qos
            plain = qos < 2 and not header.flags & RETAIN_FLAG
            return whole and plain and may_publish(self.login, body[2:topic_end].decode())
        if header.packet_type == SUBSCRIBE:
            filters = (await SubscribePacket.from_stream(BufferReader(body), header)).payload.topics
            self._subscriptions += len(filters)
            whole = len(body) == 2 + sum(len(name.encode()) + 3 for name, _ in filters)
            allowed = all(may_subscribe(self.login, name) for name, _ in filters)
            return whole and allowed and self._subscriptions <= MAX_SUBSCRIPTIONS
        # amqtt reads on by a packet's contents, not its length, so spare bytes would pass as a packet of their own.
        if header.packet_type == UNSUBSCRIBE:
            return len(body) == 4 + int.from_bytes(body[2:4])
        return {PINGREQ: 0, DISCONNECT: 0, PUBACK: 2}.get(header.packet_type) == len(body)

    async def _read_header(self) -> Any:
        async with asyncio.timeout(self._idle_limit_s):
            start = await self._reader.readexactly(2)
            while start[-1] & 0x80 and len(start) < 5:
                start += await self._reader.readexactly(1)
        header = await MQTTFixedHeader.from_stream(BufferReader(start))
        if header is None:
            raise ValueError("no such length")
        return header

    async def _read_body(self, header: Any, *, keep: bool = True) -> bytes:
        """The time limit is on each piece, so a picture may crawl over a poor link."""
        pieces = []
        left = header.remaining_length
        while left:
            async with asyncio.timeout(self._idle_limit_s):
                piece = await self._reader.read(min(left, 65536))
            if not piece:
                raise EOFError
            left -= len(piece)
            if keep:
                pieces.append(piece)
        return b"".join(pieces)

    def feed_eof(self) -> None:
        self._reader.feed_eof()

    def write(self, data: bytes) -> None:
        if self._writer.transport.is_closing():
            return
        if self._writer.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._writer.transport.abort()
        else:
            self._writer.write(data)

    async def drain(self) -> None:
        """Never waits: amqtt would pile up a task for each message meanwhile, where `write` can bound bytes."""

    def get_peer_info(self) -> tuple[str, int]:
        return self._client_id, 0

    def get_ssl_info(self) -> None:
        return None

    async def close(self) -> None:
        self.drop()

    def drop(self) -> None:
        transport = self._writer.transport
        if transport.is_closing():
            return
        if transport.get_write_buffer_size():
            transport.abort()
        else:
            transport.close()
