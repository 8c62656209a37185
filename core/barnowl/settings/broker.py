"""The [ground.broker] table."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from barnowl.mavlink.address import MavlinkAddress
from barnowl.settings.link import PLAIN_PORT, TLS_PORT, BrokerAddress
from barnowl.settings.section import Section, UserPath


class BrokerSettings(Section):
    """How the ground station hears its aircraft."""

    listen: str | None = Field(None, min_length=1)
    """The address at which paired aircraft connect, by TLS; "0.0.0.0" is every network. Unset, none can."""
    port: int = Field(TLS_PORT, ge=0, le=65535)
    """The port of `listen`."""
    local_port: int = Field(PLAIN_PORT, ge=0, le=65535)
    """The loopback port, where programs on this machine need no login. 0 picks a free one."""
    external: BrokerAddress | None = None
    """A broker that several stations share, in place of the built-in one."""
    radio: MavlinkAddress | None = None
    """The MAVLink endpoint of the telemetry radio, such as "udpin:127.0.0.1:14551"."""
    radio_system_id: int = Field(252, ge=1, le=254)
    """Never 255: the autopilot would take this station for the pilot's, and miss the loss of that one."""
    radio_signing_passphrase: SecretStr | None = None
    """If the autopilot uses MAVLink signing."""
    credentials: UserPath = Path("~/.barnowl/credentials")
    """The folder in which `barnowl pair` keeps the certificate and logins, for every incident."""

    @model_validator(mode="after")
    def _one_broker(self) -> Self:
        if self.listen and self.external:
            raise ValueError("'listen' opens the built-in broker and 'external' replaces it; keep one of them")
        return self
