"""The [autopilot] table."""

from pydantic import Field, SecretStr

from barnowl.mavlink.address import MavlinkAddress
from barnowl.settings.section import Section


class AutopilotSettings(Section):
    """The payload's link to the flight controller."""

    address: MavlinkAddress = "/dev/ttyAMA0"
    """A serial device, `tcp:HOST:PORT`, `udpin:HOST:PORT` (listen) or `udpout:HOST:PORT`."""
    baud: int = Field(921_600, ge=57_600, le=4_000_000)
    """Of a serial device, in full: ArduPilot's `SERIAL2_BAUD` 921 is 921600."""
    system_id: int | None = Field(None, ge=1, le=254)
    """The autopilot's, where the link carries several aircraft. By default, the first one heard."""
    signing_passphrase: SecretStr | None = Field(None, exclude=True)
    """The autopilot's MAVLink signing passphrase, if it has one. It is left out of recordings."""
    attitude_hz: int = Field(25, ge=5, le=50)
    """How often the autopilot is asked to report its attitude."""
    position_hz: int = Field(10, ge=2, le=25)
    """How often the autopilot is asked to report its position."""
