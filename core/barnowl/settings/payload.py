"""Settings of the pipeline that flight, replay and simulation share."""

from pydantic import Field

from barnowl.settings.section import Section, UserPath


class ModelSettings(Section):
    """Models from `barnowl train`, in place of the shipped ones."""

    thermal: UserPath | None = None
    """A person detector's `.tflite` file."""
    sound: UserPath | None = None
    """A call detector's `.tflite` file."""
    fusion: UserPath | None = None
    """The folder that holds the fusion networks and arrays."""


class GeolocationSettings(Section):
    """The terrain, and the one-sigma errors that stay the same through a flight. Every radius is built from them."""

    terrain: UserPath | None = None
    """An elevation model (GeoTIFF or SRTM `.hgt`), used when no rangefinder reads the height."""
    gps_bias_m: float = Field(1.5, gt=0, le=50)
    """On each horizontal axis. A larger error that the receiver reports takes its place."""
    compass_bias_deg: float = Field(3.0, ge=0, le=45)
    """Heading, with the mount's yaw."""
    tilt_bias_deg: float = Field(1.0, ge=0, le=20)
    """Roll and pitch, with the mount's."""
    height_bias_m: float = Field(1.5, ge=0, le=50)
    """Height above the ground."""
    timing_bias_s: float = Field(0.05, ge=0, le=2)
    """Between a frame and its pose."""
