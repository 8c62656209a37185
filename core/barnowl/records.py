"""What the sensors deliver and what the detectors find in it.

Every time here is on the flight clock: seconds from an arbitrary origin that never step back. `VehicleStatus`
ties that clock to UTC. Angles follow MAVLink: the body is forward-right-down, and yaw runs clockwise from north.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

AUDIO_RATE_HZ = 16_000

Pixels = NDArray[np.uint8] | NDArray[np.uint16]
"""(rows, columns), white-hot: 8-bit after automatic gain, or 16-bit counts of any offset and scale."""
Sound = NDArray[np.float32]
"""Mono at `AUDIO_RATE_HZ`, with full scale at 1."""
Floats = NDArray[np.float64]

SoundLabel = Literal["voice", "whistle"]
Evidence = Literal["heat", "sound", "both"]
HeightSource = Literal["rangefinder", "terrain", "home"]


@dataclass(frozen=True, slots=True)
class Frame:
    """One corrected thermal image. It is not `usable` while the shutter is closed or the picture is frozen."""

    at_s: float
    pixels: Pixels
    usable: bool = True


@dataclass(frozen=True, slots=True)
class AudioBlock:
    """A run of sound whose first sample was taken at `at_s`."""

    at_s: float
    samples: Sound

    @property
    def end_s(self) -> float:
        return self.at_s + len(self.samples) / AUDIO_RATE_HZ


@dataclass(frozen=True, slots=True)
class Position:
    """Where the aircraft was. Sources deliver none while there is no fix. Heights are vertical."""

    at_s: float
    lat_deg: float
    lon_deg: float
    height_above_home_m: float
    altitude_amsl_m: float | None = None
    rangefinder_agl_m: float | None = None
    terrain_agl_m: float | None = None
    gps_sigma_m: float | None = None


@dataclass(frozen=True, slots=True)
class Attitude:
    """How the airframe was turned."""

    at_s: float
    roll_rad: float
    pitch_rad: float
    yaw_rad: float


@dataclass(frozen=True, slots=True)
class GimbalAttitude:
    """How a stabilised camera was turned, against the horizon and north. A pitch of -pi/2 looks straight down."""

    at_s: float
    roll_rad: float
    pitch_rad: float
    yaw_rad: float


@dataclass(frozen=True, slots=True)
class VehicleStatus:
    """The autopilot's slow-changing state. None means not known."""

    at_s: float
    utc_s: float | None = None
    airborne: bool | None = None
    mode: str | None = None
    battery_percent: float | None = None
    home_lat_lon_deg: tuple[float, float] | None = None
    position_fault: str | None = None
    """Why no positions are coming, such as "no GPS fix"."""


@dataclass(frozen=True, slots=True)
class Tick:
    """Time passing, so that the payload still reports when every sensor is dead."""

    at_s: float


Telemetry = Position | Attitude | GimbalAttitude | VehicleStatus
Sample = Frame | AudioBlock | Telemetry | Tick


@dataclass(frozen=True, slots=True)
class Detection:
    """A possible person in one frame. The frame's top left corner is (0, 0), so its first pixel's centre is 0.5."""

    left_px: float
    top_px: float
    width_px: float
    height_px: float
    score: float

    @property
    def centre_px(self) -> tuple[float, float]:
        return self.left_px + self.width_px / 2, self.top_px + self.height_px / 2


@dataclass(frozen=True, slots=True)
class SoundEvent:
    """A call or a whistle."""

    start_s: float
    end_s: float
    label: SoundLabel
    score: float
    level_dbfs: float
    """The sound's own RMS level at its loudest, with the rotors' share taken out."""
    snr_db: float
    pitch_hz: float | None = None
    """A whistle's centre frequency, as received."""
    blasts: int = 1
    pitch_sigma_hz: float = 0.0
