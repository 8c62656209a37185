"""The [microphone] table."""

from pydantic import Field

from barnowl.settings.section import Section


class MicrophoneSettings(Section):
    """The microphone, which is read at its own rate."""

    device: str | None = None
    """Part of its name, in either case. By default it is the only USB input, or else the system's default."""
    channel: int = Field(1, ge=1, le=32)
    """Which channel to read, counted from 1."""
