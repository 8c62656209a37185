"""The [ground.cot] table: Cursor-on-Target for ATAK."""

from pydantic import Field

from barnowl.settings.section import Section


class CotSettings(Section):
    """Nothing is sent until `host` is set. Events are not encrypted, so use a network that only the team can join."""

    host: str | None = Field(None, min_length=1)
    """Where events go: one device's address, or 239.2.3.1 for every ATAK on the local network."""
    port: int = Field(6969, ge=1, le=65535)
    """6969 for 239.2.3.1, 4242 for one device, 8087 for a TAK server."""
    tcp: bool = False
    """Keep a TCP connection, as a TAK server wants, in place of UDP."""
    repeat_s: float = Field(30.0, ge=0.1, le=600)
    """How often every contact is sent again, as events get lost."""
