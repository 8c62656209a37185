"""What the link benchmarks share: a paired aircraft and station on loopback, and made-up contacts."""

import socket
from pathlib import Path

from barnowl import wire
from barnowl.pairing import PAIRING_VERSION, Pairing
from barnowl.settings import Settings
from barnowl.settings.link import LinkSettings
from barnowl_ground.link.credentials import Credentials

AIRCRAFT = "owl"
LOOPBACK = "127.0.0.1"


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def paired_link(folder: Path, port: int) -> LinkSettings:
    credentials = Credentials(folder / "credentials")
    pairing = Pairing(
        version=PAIRING_VERSION,
        aircraft=AIRCRAFT,
        brokers=(f"{LOOPBACK}:{port}",),
        secrets=credentials.pair(AIRCRAFT),
        certificate=credentials.read().certificate,
    )
    (folder / "pairing.toml").write_text(pairing.to_toml())
    return LinkSettings(pairing=folder / "pairing.toml")


def station_settings(folder: Path, **broker: object) -> Settings:
    return Settings.model_validate({"ground": {"broker": {"credentials": folder / "credentials", **broker}}})


def contact(flight: str, number: int, revision: int, utc_s: float) -> wire.Contact:
    """Each has a place of its own, from which a mix-up would show."""
    return wire.Contact(
        aircraft=AIRCRAFT,
        flight=flight,
        number=number,
        revision=revision,
        lat=40 + number * 1e-3,
        lon=int(flight, 16) * 1e-3,
        radius_m=5,
        confidence=0.8,
        evidence="heat",
        first_seen_utc_s=utc_s,
        last_seen_utc_s=utc_s,
        simulated=True,
    )


def status(flight: str, utc_s: float) -> wire.Status:
    ok = wire.SensorHealth(state="ok")
    where = wire.TrackPoint(utc_s=utc_s, lat=40, lon=0, height_agl_m=30, heading_deg=0)
    return wire.Status(
        aircraft=AIRCRAFT, flight=flight, utc_s=utc_s, where=where, mode="AUTO", camera=ok, microphone=ok, pose=ok
    )


def media(contact: wire.Contact, role: str, data: bytes) -> wire.Media:
    picture = {"role": role, "utc_s": contact.last_seen_utc_s, "data": data}
    return wire.Media.model_validate(contact.model_dump(exclude={"kind"}) | picture)
