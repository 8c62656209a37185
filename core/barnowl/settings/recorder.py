"""The [recorder] table."""

from pathlib import Path

from pydantic import Field

from barnowl.settings.section import Section, UserPath


class RecorderSettings(Section):
    """Each start of the payload makes one recording. None is ever deleted."""

    enabled: bool = True
    """Whether to record."""
    folder: UserPath = Path("flights")
    """Where the recordings go, one folder each."""
    max_gb_per_hour: float = Field(2.0, ge=0.5, le=20)
    """The frames' JPEG quality falls as far as it must to stay under this."""
    min_free_gb: float = Field(1.0, ge=0.1)
    """Recording stops with this much disk left, which keeps room for the alerts."""
