"""The file that pairs one aircraft with a ground station, and the signing of commands with its key."""

import hmac
import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from barnowl.errors import InputError
from barnowl.settings.link import BrokerAddress
from barnowl.settings.section import Section, read_toml
from barnowl.settings.versioned import Versioned
from barnowl.wire import Command, Name

PAIRING_VERSION = 1
SIGNATURE_BYTES = 16

Secret = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", repr=False)]


class Secrets(Section):
    """What one aircraft shares with the ground alone."""

    password: Secret
    radio_key: Secret
    command_key: Secret


class Pairing(Versioned):
    readable_version = PAIRING_VERSION
    aircraft: Name
    """Also the login."""
    brokers: Annotated[tuple[BrokerAddress, ...], Field(min_length=1)]
    """Tried in turn."""
    certificate: str
    """The broker's own (PEM). Nothing else is trusted."""
    secrets: Secrets

    def to_toml(self) -> str:
        return "\n".join(
            [
                "# A Barnowl pairing. Keep it private: whoever holds it can speak as this aircraft.",
                f"version = {self.version}",
                f'aircraft = "{self.aircraft}"',
                f"brokers = {json.dumps(self.brokers)}",
                f'certificate = """\n{self.certificate}"""',
                "\n[secrets]",
                *(f'{name} = "{value}"' for name, value in self.secrets),
                "",
            ]
        )


def read_pairing(path: Path, aircraft: str) -> Pairing:
    if not path.is_file():
        raise InputError(f"{path}: no such pairing file; write it on the ground station with barnowl pair {aircraft}")
    try:
        pairing = read_toml(path, Pairing)
    except InputError as error:
        raise InputError(f"{error}; if the file is damaged, copy it again from the ground station") from error
    if pairing.aircraft != aircraft:
        raise InputError(
            f'{path}: this pairs "{pairing.aircraft}", not "{aircraft}"; '
            f'set aircraft = "{pairing.aircraft}" in the settings, or run barnowl pair {aircraft}'
        )
    return pairing


def signature_of(command: Command, key: bytes) -> str:
    fields = (
        command.version,
        command.aircraft,
        command.flight,
        command.action,
        "" if command.contact_number is None else command.contact_number,
        round(command.status_utc_s * 1000),
        command.nonce,
    )
    return hmac.digest(key, "\n".join(map(str, fields)).encode(), "sha256")[:SIGNATURE_BYTES].hex()


def sign(command: Command, key: bytes) -> Command:
    return command.model_copy(update={"signature": signature_of(command, key)})
