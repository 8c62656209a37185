"""The [link] table."""

import ipaddress
from pathlib import Path
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from barnowl.settings.section import Section, UserPath

PLAIN_PORT = 1883
TLS_PORT = 8883


class Address(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_address(text: str, tls_port: int = TLS_PORT) -> Address:
    """`host`, `host:port` or `mqtts://host:port` use TLS. `mqtt://host:port` does not, and must be this machine."""
    text = text.strip()
    advice = "write a broker's address as 192.168.4.2 or mqtts://192.168.4.2:8883"
    try:
        url = urlsplit(text if "://" in text else f"mqtts://{text}")
        host, port = (url.hostname or "").encode("idna").decode(), url.port
    except ValueError as error:
        raise ValueError(advice) from error
    extras = url.username or url.path.strip("/") or url.query or url.fragment
    if url.scheme not in ("mqtt", "mqtts") or not host or " " in host or "," in host or port == 0 or extras:
        raise ValueError(advice)
    tls = url.scheme == "mqtts"
    if not tls and not is_loopback(host):
        raise ValueError("mqtt:// is not encrypted, so it is for this machine only; use mqtts:// and barnowl pair")
    return Address(host, port or (tls_port if tls else PLAIN_PORT), tls)


BrokerAddress = Annotated[str, AfterValidator(lambda text: str(parse_address(text)))]


class LinkSettings(Section):
    """How the aircraft reaches the ground."""

    pairing: UserPath | None = None
    """The file from `barnowl pair`. Without one, only a ground station on this machine is reached."""
    broker: BrokerAddress | None = None
    """The broker's address, in place of those in the pairing file (or of `mqtt://127.0.0.1:1883`)."""
    outbox: UserPath = Path("outbox.sqlite")
    """The file in which messages wait for the ground."""
    outbox_limit_mb: float = Field(200, ge=2, le=4000)
    """Past this the oldest track is dropped, then the oldest pictures. An hour of flight needs a few megabytes."""
    radio_bytes_per_s: float = Field(400, ge=0, le=5000)
    """The most that alerts take of the telemetry radio. 0 sends none."""


class LocalLink(LinkSettings):
    """The link of a payload that runs in the station's own process, and so needs no pairing to be commanded."""

    command_key: bytes = Field(exclude=True, repr=False)
