"""Where an autopilot is, written as MAVProxy writes it."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

_NETWORK = re.compile(r"(udp|udpin|udpout|tcp|tcpin):(?://)?([A-Za-z0-9_.-]+):([0-9]{1,5})", re.IGNORECASE)
_SERIAL = re.compile(r"(/[^,]+|COM[0-9]+)(?:, *([1-9][0-9]{3,6}))?", re.IGNORECASE)
_FORMS = "/dev/ttyAMA0, COM3,57600, tcp:HOST:PORT, udpin:HOST:PORT or udpout:HOST:PORT"


@dataclass(frozen=True)
class Address:
    kind: str
    """serial, tcp, tcpin, udpin or udpout. The two that end in `in` listen."""
    name: str
    """The device or the host."""
    port: int = 0
    baud: int | None = None


def parse_address(text: str) -> Address:
    if (match := _NETWORK.fullmatch(text.strip())) and int(match[3]) < 2**16:
        kind = match[1].lower()
        return Address("udpin" if kind == "udp" else kind, match[2], int(match[3]))
    if match := _SERIAL.fullmatch(text.strip()):
        return Address("serial", match[1], baud=int(match[2]) if match[2] else None)
    raise ValueError(f"this is not a MAVLink address; write it like {_FORMS}")


def _checked(text: str) -> str:
    parse_address(text)
    return text.strip()


MavlinkAddress = Annotated[str, AfterValidator(_checked)]
"""For a field of the settings."""
