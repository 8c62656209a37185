"""Messages as packets small enough for a MAVLink TUNNEL. docs/messages.md gives the layout.

A packet is its version, its kind, its fields, and a tag over all those and the aircraft's name. The name itself is not
sent: the key that fits tells whose packet it is.
"""

import hmac
import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from barnowl import wire

TUNNEL_PAYLOAD_TYPE = 0xB0E1
"""In MAVLink's private range."""
RADIO_VERSION = 1
MAX_PACKET_BYTES = 128
TAG_BYTES = 10
FRAMING_BYTES = 17
"""What MAVLink 2 and TUNNEL add."""


@dataclass(frozen=True)
class Receipt:
    """The ground has committed this contact."""

    aircraft: str
    flight: str
    number: int
    revision: int


Packet = wire.Contact | wire.Status | wire.Command | Receipt


class ForeignPacketError(ValueError):
    """No key fits: the packet is another aircraft's, or forged."""


# A field is a struct code, the values that one byte chooses from, or text. None is NaN, -1 or no text.
_TEXT = "text"
_FLAG = (False, True)
_HEALTH = ("ok", "stale", "missing")
_LAYOUTS: dict[int, tuple[type[Packet], dict[str, str | tuple[object, ...]]]] = {
    1: (
        wire.Contact,
        {
            "flight": _TEXT,
            **dict.fromkeys(["number", "revision", "sightings", "sounds", "merged_into"], "i"),
            **dict.fromkeys(["lat", "lon", "radius_m", "confidence", "first_seen_utc_s", "last_seen_utc_s"], "d"),
            "evidence": ("heat", "sound", "both"),
            "sound_label": (None, "voice", "whistle"),
            "height_source": (None, "rangefinder", "terrain", "home"),
            "moving": _FLAG,
            "simulated": _FLAG,
            "unplaced_reason": _TEXT,
        },
    ),
    2: (Receipt, {"flight": _TEXT, "number": "i", "revision": "i"}),
    3: (
        wire.Status,
        {
            "flight": _TEXT,
            **dict.fromkeys(["utc_s", "where.lat", "where.lon"], "d"),
            **dict.fromkeys(["where.height_agl_m", "where.heading_deg", "battery_percent", "frame_rate_hz"], "f"),
            **dict.fromkeys(["camera.state", "microphone.state", "pose.state"], _HEALTH),
            "airborne": (None, *_FLAG),
            "simulated": _FLAG,
            "look_closer.active": (None, *_FLAG),
            "look_closer.needs_pilot": (None, *_FLAG),
            "look_closer.contact_number": "i",
            "look_closer.state": _TEXT,
            "mode": _TEXT,
            "look_closer.detail": _TEXT,
        },
    ),
    4: (
        wire.Command,
        {
            "flight": _TEXT,
            "action": ("look_closer", "resume"),
            "contact_number": "i",
            "status_utc_s": "d",
            "nonce": _TEXT,
            "signature": _TEXT,
        },
    ),
}
_KINDS = {cls: kind for kind, (cls, _) in _LAYOUTS.items()}


def pack(packet: Packet, key: bytes) -> bytes:
    """Text that does not fit is cut short. All else in a contact arrives exactly as it would by MQTT."""
    kind = _KINDS[type(packet)]
    layout = _LAYOUTS[kind][1]
    body = bytearray([RADIO_VERSION, kind])
    for index, (name, form) in enumerate(layout.items()):
        value: Any = packet
        for part in name.split("."):
            value = getattr(value, part, None)
        if isinstance(form, tuple):
            body.append(form.index(value))
        elif form == _TEXT:
            room = MAX_PACKET_BYTES - TAG_BYTES - len(body) - (len(layout) - index)
            text = _fitted(value or "", room)
            body += bytes([len(text)]) + text
        else:
            body += struct.pack(f"<{form}", (-1 if form == "i" else math.nan) if value is None else value)
    return bytes(body) + _tag(bytes(body), packet.aircraft, key)


def unpack(data: bytes, keys: Mapping[str, bytes]) -> Packet:
    """`keys` is by aircraft. Nothing is parsed until a tag fits."""
    body, tag = data[:-TAG_BYTES], data[-TAG_BYTES:]
    aircraft = next((name for name, key in keys.items() if hmac.compare_digest(tag, _tag(body, name, key))), None)
    if aircraft is None:
        raise ForeignPacketError
    if body and body[0] > RADIO_VERSION:
        raise wire.RefusedMessageError("newer_version", f"radio version {body[0]}; this release reads {RADIO_VERSION}")
    try:
        cls, layout = _LAYOUTS[body[1]]
        return cls(aircraft=aircraft, **_read_fields(body[2:], layout, cls))
    except (LookupError, TypeError, UnicodeDecodeError, ValidationError, struct.error) as error:
        raise wire.RefusedMessageError("malformed", f"radio packet of {len(data)} bytes") from error


def _read_fields(body: bytes, layout: dict[str, str | tuple[object, ...]], cls: type[Packet]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    value: Any
    for name, form in layout.items():
        if isinstance(form, tuple):
            value, size = form[body[0]], 1
        elif form == _TEXT:
            size = 1 + body[0]
            value = struct.unpack_from(f"{body[0]}s", body, 1)[0].decode() or None
        else:
            (value,), size = struct.unpack_from(f"<{form}", body), struct.calcsize(form)
            value = None if (value == -1 if form == "i" else math.isnan(value)) else value
        body = body[size:]
        table, _, key = name.rpartition(".")
        (fields.setdefault(table, {}) if table else fields)[key] = value
    if cls is wire.Status:
        where, look_closer = fields["where"], fields["look_closer"]
        fields["where"] = None if where["lat"] is None else where | {"utc_s": fields["utc_s"]}
        fields["look_closer"] = None if look_closer["active"] is None else look_closer
        look_closer.update(state=look_closer["state"] or "", detail=look_closer["detail"] or "")
    return fields


def _fitted(text: str, room: int) -> bytes:
    data, mark = text.encode(), "…".encode()
    if len(data) <= room:
        return data
    return data[: room - len(mark)].decode(errors="ignore").encode() + mark if room >= len(mark) else b""


def _tag(body: bytes, aircraft: str, key: bytes) -> bytes:
    return hmac.digest(key, aircraft.encode() + b"\0" + body, "sha256")[:TAG_BYTES]
