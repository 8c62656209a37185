"""The lens and how the camera sits on the aircraft: all that geolocation needs to know of it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from barnowl.errors import InputError
from barnowl.settings.section import Section

PIXEL_PITCH_MM = 0.012


class LensSettings(Section):
    """The swath differs fourfold between lenses of one camera, so there is no default."""

    focal_mm: float | None = Field(None, ge=1, le=100)
    """Focal length on a sensor with 12 um pixels (T2 family, P2 Pro): 3.2, 4, 6.8, 9 or 13."""
    focal_px: float | None = Field(None, ge=50, le=20_000)
    """Focal length in pixels, in place of `focal_mm`, for any camera. `barnowl calibrate` measures it."""
    distortion: tuple[float, float] = (0.0, 0.0)
    """Radial coefficients k1 and k2, as OpenCV defines them. Barrel distortion has k1 below 0."""

    @model_validator(mode="after")
    def _one_focal_length(self) -> Self:
        if self.focal_mm is not None and self.focal_px is not None:
            raise ValueError("set focal_mm or focal_px, not both")
        return self

    def require_focal_px(self) -> float:
        if self.focal_px is not None:
            return self.focal_px
        if self.focal_mm is not None:
            return self.focal_mm / PIXEL_PITCH_MM
        raise InputError("the lens is not set, and every position depends on it; set focal_mm or focal_px under [lens]")


class MountSettings(Section):
    """By default the camera is fixed, looks straight down, and has the top of its image towards the nose."""

    pitch_deg: float = Field(-90.0, ge=-135, le=0)
    """Where the camera looks: -90 is straight down, 0 straight ahead."""
    yaw_deg: float = Field(0.0, ge=-360, le=360)
    """How far the top of the image is turned clockwise from the nose, seen from above."""
    roll_deg: float = Field(0.0, ge=-45, le=45)
    """How far the mount leans, right side down, which swings the view to the left."""
    mirrored: bool = False
    """The image is flipped left to right."""
    kind: Literal["fixed", "gimbal"] = "fixed"
    """With `gimbal`, the attitude that the gimbal reports takes the place of the three angles."""
