"""The [look_closer] table."""

from typing import Self

from pydantic import Field, model_validator

from barnowl.settings.section import Section


class LookCloserSettings(Section):
    """Leaving the mission to hover over a contact. It is the only feature that sends flight commands."""

    enabled: bool = False
    """Obey the operator's "look closer"."""
    automatic: bool = False
    """Also go unasked to a doubtful contact. It needs `enabled`."""
    obstacle_height_m: float | None = Field(None, ge=0, le=150)
    """The tallest tree, mast or wire in the area. Until this is set, the aircraft keeps its height."""
    margin_m: float = Field(5.0, ge=3, le=50)
    """How far above that to stay by a rangefinder. By terrain data alone, the aircraft stays 5 m higher still."""
    look_s: float = Field(15.0, ge=1, le=120)
    """How long to look and listen."""
    max_distance_m: float = Field(100.0, ge=5, le=500)
    """The farthest contact to leave the mission for."""
    min_battery_percent: float = Field(40.0, ge=20, le=100)
    """No look starts below this, and one is cut short 5 points lower."""
    doubtful_confidence: tuple[float, float] = (0.2, 0.8)
    """A contact is doubtful from the first confidence up to the second."""
    max_automatic_looks: int = Field(5, ge=1, le=100)
    """In one flight."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.automatic and not self.enabled:
            raise ValueError("automatic does nothing by itself; set enabled = true too, or automatic = false")
        if not 0 <= self.doubtful_confidence[0] < self.doubtful_confidence[1] <= 1:
            raise ValueError("doubtful_confidence is two rising numbers from 0 to 1, such as [0.2, 0.8]")
        return self
