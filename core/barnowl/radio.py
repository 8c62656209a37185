"""Messages as packets small enough for a MAVLink TUNNEL. docs/messages.md gives the layout.

A packet is its version, its kind, its fields as a MessagePack array, and a tag over all those and the aircraft's name.
The name itself is not sent: the key that fits tells whose packet it is. Each byte saved buys repeats on a poor radio.
"""

import hmac
from collections.abc import Mapping
from typing import Any

import msgpack
from pydantic.dataclasses import dataclass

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

    aircraft: wire.Name
    flight: wire.Name
    number: wire.Count
    revision: wire.Count


Packet = wire.Contact | wire.Status | wire.Command | Receipt


class ForeignPacketError(ValueError):
    """No key fits: the packet is another aircraft's, or forged."""


_Layout = dict[str, int | tuple[object, ...] | None]
"""A field is multiplied by a scale and rounded, or is its index among a few values, or (None) goes as it is."""

_DEGREES = 10_000_000
_HEALTH = ("ok", "stale", "missing")
_LAYOUTS: dict[int, tuple[type[Packet], _Layout]] = {
    1: (
        wire.Contact,
        {
            **dict.fromkeys(["flight", "number", "revision", "sightings", "sounds", "merged_into"]),
            "lat": _DEGREES,
            "lon": _DEGREES,
            "radius_m": 100,
            "confidence": 1000,
            "first_seen_utc_s": 1,
            "last_seen_utc_s": 1,
            "evidence": ("heat", "sound", "both"),
            "sound_label": (None, "voice", "whistle"),
            "height_source": (None, "rangefinder", "terrain", "home"),
            **dict.fromkeys(["moving", "simulated", "unplaced_reason"]),
        },
    ),
    2: (Receipt, dict.fromkeys(["flight", "number", "revision"])),
    3: (
        wire.Status,
        {
            **dict.fromkeys(["flight", "utc_s"]),
            "where.lat": _DEGREES,
            "where.lon": _DEGREES,
            "where.height_agl_m": 10,
            "where.heading_deg": 1,
            "battery_percent": 1,
            "frame_rate_hz": 1,
            **dict.fromkeys(["camera.state", "microphone.state", "pose.state"], _HEALTH),
            **dict.fromkeys(["airborne", "simulated", "mode"]),
            **dict.fromkeys(
                f"look_closer.{name}" for name in ("state", "active", "needs_pilot", "contact_number", "detail")
            ),
        },
    ),
    4: (wire.Command, dict.fromkeys(["flight", "action", "contact_number", "status_utc_s", "nonce", "signature"])),
}
_KINDS = {cls: kind for kind, (cls, _) in _LAYOUTS.items()}


def pack(packet: Packet, key: bytes) -> bytes:
    """Text that does not fit is cut short, and ends in an ellipsis."""
    kind = _KINDS[type(packet)]
    values = []
    for name, form in _LAYOUTS[kind][1].items():
        value: Any = packet
        for part in name.split("."):
            value = getattr(value, part, None)
        if isinstance(form, tuple):
            value = form.index(value)
        elif form and value is not None:
            value = round(value * form)
        values.append(value)
    while len(body := bytes([RADIO_VERSION, kind]) + msgpack.packb(values)) > MAX_PACKET_BYTES - TAG_BYTES:
        # The first is the flight, which must arrive whole.
        _, longest = max((len(text.encode()), at) for at, text in enumerate(values) if at and isinstance(text, str))
        values[longest] = values[longest][:-2] + "…"
    return bytes(body) + _tag(body, packet.aircraft, key)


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
        return cls(aircraft=aircraft, **_fields(msgpack.unpackb(body[2:]), layout, cls))
    except (LookupError, TypeError, ValueError) as error:
        raise wire.RefusedMessageError("malformed", f"radio packet of {len(data)} bytes") from error


def _fields(values: list[Any], layout: _Layout, cls: type[Packet]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    # Further values are ignored, so that a later release can add some without a new version.
    for (name, form), value in zip(layout.items(), values[: len(layout)], strict=True):
        if isinstance(form, tuple):
            value = form[value]
        elif form and value is not None:
            value /= form
        table, _, key = name.rpartition(".")
        (fields.setdefault(table, {}) if table else fields)[key] = value
    if cls is wire.Status:
        fields["where"] = None if fields["where"]["lat"] is None else fields["where"] | {"utc_s": fields["utc_s"]}
        fields["look_closer"] = None if fields["look_closer"]["state"] is None else fields["look_closer"]
    return fields


def _tag(body: bytes, aircraft: str, key: bytes) -> bytes:
    return hmac.digest(key, aircraft.encode() + b"\0" + body, "sha256")[:TAG_BYTES]
