"""Bytes to MAVLink messages and back, with signing.

pymavlink packs and unpacks the fields. The framing is done here, because its parser passes unknown ids with no
checksum, loses the good frames behind a false start, and trusts a signature's timestamp before the signature.
"""

import hashlib
import hmac
import re
from collections.abc import Callable, Container
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mav

__all__ = [
    "Codec",
    "Message",
    "addressed_to",
    "find_frame",
    "frame_id",
    "is_signed",
    "mav",
    "signing_key",
    "tunnel_message",
]

type Message = Any
"""One of pymavlink's message objects. Its kind is `get_msgId()`: in some, `id` is a field."""

TUNNEL_BYTES = 128
_START = re.compile(b"[\xfd\xfe]")
_VERSION_2 = 0xFD
_SIGNATURE_BYTES = 13
_SIGNING_TICKS_PER_MINUTE = 6_000_000
_CRC_EXTRA = {number: bytes([kind.crc_extra]) for number, kind in mav.mavlink_map.items()}


def signing_key(passphrase: str | None) -> bytes | None:
    """The key that Mission Planner, QGroundControl and MAVProxy make of a passphrase."""
    return hashlib.sha256(passphrase.encode()).digest() if passphrase else None


def frame_id(frame: bytes) -> int:
    return int.from_bytes(frame[7:10], "little") if frame[0] == _VERSION_2 else frame[5]


def find_frame(data: bytes, start: int, *, whole: bool = False) -> tuple[int, int | None]:
    """The start and end of the next frame with a good checksum. With no end, the start is where one may yet be
    arriving; `whole` says that nothing more will."""
    while match := _START.search(data, start):
        start = match.start()
        header = data[start : start + 10]
        version_2 = header[0] == _VERSION_2
        if len(header) < (10 if version_2 else 6):
            return start, None
        extra = _CRC_EXTRA.get(frame_id(header))
        if extra and not (version_2 and header[2] > 1):
            crc_at = start + (10 if version_2 else 6) + header[1]
            end = crc_at + 2 + (_SIGNATURE_BYTES if version_2 and header[2] else 0)
            if end <= len(data):
                if mav.x25crc(data[start + 1 : crc_at] + extra).crc == data[crc_at] | data[crc_at + 1] << 8:
                    return start, end
            elif not whole:
                return start, None
        start += 1
    return len(data), None


def addressed_to(message: Message, system: int, component: int) -> bool:
    """Whether the message is for this component, or for everyone."""
    return getattr(message, "target_system", 0) in (0, system) and getattr(message, "target_component", 0) in (
        0,
        component,
    )


def is_signed(message: Message) -> bool:
    return bool(message.get_header().incompat_flags & mav.MAVLINK_IFLAG_SIGNED)


def tunnel_message(target_system: int, target_component: int, payload_type: int, data: bytes) -> Message:
    if len(data) > TUNNEL_BYTES:
        raise ValueError(f"a TUNNEL carries {TUNNEL_BYTES} bytes, not {len(data)}")
    padded = data.ljust(TUNNEL_BYTES, b"\0")
    return mav.MAVLink_tunnel_message(target_system, target_component, payload_type, len(data), padded)


class Codec:
    """One end of one link. It sends MAVLink 2 and reads both versions.

    With a `key` it signs, and drops what is not signed with that key. Its timestamps follow the newest one that it
    has verified and never the wall clock, which on a Pi can be days out in either direction.
    """

    def __init__(self, system: int, component: int, key: bytes | None = None) -> None:
        self._library = mav.MAVLink(None, system, component)
        self._library.signing.secret_key, self._library.signing.sign_outgoing = key, key is not None
        self._unpacker = mav.MAVLink(None)
        self._key = key
        self._newest_by_stream: dict[bytes, int] = {}
        self._waiting = b""
        self.refused_frames = 0
        """Frames dropped for their signature."""

    @property
    def system(self) -> int:
        return int(self._library.srcSystem)

    @system.setter
    def system(self, system: int) -> None:
        self._library.srcSystem = system

    @property
    def component(self) -> int:
        return int(self._library.srcComponent)

    @property
    def signs(self) -> bool:
        return self._key is not None

    def encode(self, message: Message) -> bytes:
        frame: bytes = message.pack(self._library)
        self._library.seq = (self._library.seq + 1) % 256
        return frame

    def decode(
        self, data: bytes, wanted: Container[int] | None = None, on_frame: Callable[[bytes], None] | None = None
    ) -> list[Message]:
        """The messages that `data` completes, unpacking only the `wanted` ids. `on_frame` sees every good frame."""
        data, messages = self._waiting + data, []
        start, end = find_frame(data, 0)
        while end is not None:
            frame = data[start:end]
            if self._key is None or self._authentic(frame, self._key):
                if on_frame:
                    on_frame(frame)
                if wanted is None or frame_id(frame) in wanted:
                    messages.append(self.unpack(frame))
            else:
                self.refused_frames += 1
            start, end = find_frame(data, end)
        self._waiting = data[start:]
        return messages

    def unpack(self, frame: bytes) -> Message:
        return self._unpacker.decode(bytearray(frame))

    def _authentic(self, frame: bytes, key: bytes) -> bool:
        if frame[0] != _VERSION_2 or not frame[2]:
            return bool(frame_id(frame) == mav.MAVLINK_MSG_ID_RADIO_STATUS)  # Radios have no key.
        if not hmac.compare_digest(hashlib.sha256(key + frame[:-6]).digest()[:6], frame[-6:]):
            return False
        signing = self._library.signing
        stream, timestamp = frame[5:7] + frame[-13:-12], int.from_bytes(frame[-12:-6], "little")
        if timestamp <= self._newest_by_stream.get(stream, signing.timestamp - _SIGNING_TICKS_PER_MINUTE):
            return False
        self._newest_by_stream[stream] = timestamp
        signing.timestamp = max(signing.timestamp, timestamp + 1)
        return True
