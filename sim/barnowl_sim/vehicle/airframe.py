"""How the copter moves and leans as it follows a moving set point.

Horizontal vectors are complex numbers, north + i east, so that their phase is a heading. The constants are fitted to
ArduCopter's own simulator flying a survey at 5 m/s.
"""

import cmath
import math
import random
from dataclasses import dataclass

GRAVITY_M_S2 = 9.807
LAG_S = 0.65
"""Of each of three lags in series, which stand for the jerk-limited position controller and round the corners."""
TILT_PER_M_S, TILT_PER_M2_S2 = 0.017, 0.00235
"""The tangent of the lean that drag asks for, against the airspeed along each of the body's axes."""
TILT_PER_GROUND_M_S = 0.012
"""The recording leans with ground speed too."""
MAX_TILT = math.tan(math.radians(30))
MAX_YAW_RATE_RAD_S = math.radians(60)
YAW_LAG_S = 0.2
GUST_LASTS_S = 2.0


@dataclass(frozen=True)
class Wind:
    """At the aircraft's height."""

    speed_m_s: float = 0.0
    from_deg: float = 0.0
    gust_m_s: float = 0.0
    """One sigma, on each axis."""


@dataclass(frozen=True, slots=True)
class TrueState:
    """In metres from home, with the angles as in `barnowl.records.Attitude`."""

    at_s: float
    east_m: float
    north_m: float
    up_m: float
    roll_rad: float
    pitch_rad: float
    yaw_rad: float
    east_m_s: float
    north_m_s: float
    up_m_s: float
    airborne: bool


class Airframe:
    """`place` and `up_m` are where the autopilot believes that it is, which is what it steers by."""

    def __init__(self, wind: Wind, rng: random.Random) -> None:
        self._wind = -cmath.rect(wind.speed_m_s, math.radians(wind.from_deg))
        self._gust_m_s, self._rng = wind.gust_m_s, rng
        self._gust_target = self._gust = 0j
        self.roll_rad = self.pitch_rad = self.yaw_rad = 0.0
        self.roll_rad_s = self.pitch_rad_s = self.yaw_rad_s = 0.0
        self.put(0j, 0.0)

    @property
    def stopping_point(self) -> tuple[complex, float]:
        """The set point that brings it to rest with no overshoot: about 1.3 s ahead at a steady speed."""
        return self._lagged[0], self._lagged_up_m[0]

    def put(self, place: complex, up_m: float) -> None:
        """At rest."""
        self.place, self.up_m = place, up_m
        self.velocity, self.up_m_s = 0j, 0.0
        self._lagged, self._lagged_up_m = (place, place), (up_m, up_m)
        self.roll_rad = self.pitch_rad = self.roll_rad_s = self.pitch_rad_s = self.yaw_rad_s = 0.0

    def follow(self, place: complex, up_m: float, step_s: float) -> None:
        share = step_s / LAG_S
        (first, second), (first_up_m, second_up_m) = self._lagged, self._lagged_up_m
        self.place += share * (second - self.place)
        self.up_m += share * (second_up_m - self.up_m)
        first, second = first + share * (place - first), second + share * (first - second)
        self._lagged = first, second
        self._lagged_up_m = first_up_m + share * (up_m - first_up_m), second_up_m + share * (first_up_m - second_up_m)
        self.velocity, self.up_m_s = (second - self.place) / LAG_S, (self._lagged_up_m[1] - self.up_m) / LAG_S
        self._turn(first - second, step_s)
        self._lean((first - 2 * second + self.place) / LAG_S**2, step_s)

    def _turn(self, course: complex, step_s: float) -> None:
        wanted_rad_s = 0.0
        if abs(self.velocity) > 0.4:
            error_rad = math.remainder(cmath.phase(self.velocity + course * 1.5) - self.yaw_rad, math.tau)
            wanted_rad_s = max(-MAX_YAW_RATE_RAD_S, min(MAX_YAW_RATE_RAD_S, error_rad / (3 * YAW_LAG_S)))
        self.yaw_rad_s += (wanted_rad_s - self.yaw_rad_s) * step_s / YAW_LAG_S
        self.yaw_rad = math.remainder(self.yaw_rad + self.yaw_rad_s * step_s, math.tau)

    def _lean(self, acceleration: complex, step_s: float) -> None:
        if self._gust_m_s:
            share = step_s / GUST_LASTS_S
            kick = complex(self._rng.gauss(), self._rng.gauss()) * self._gust_m_s * math.sqrt(2 * share)
            self._gust_target += kick - share * self._gust_target
            self._gust += (self._gust_target - self._gust) * step_s / YAW_LAG_S
        to_body = cmath.rect(1, -self.yaw_rad)
        air = (self.velocity - self._wind - self._gust) * to_body
        drag = TILT_PER_M_S * air + TILT_PER_M2_S2 * complex(air.real * abs(air.real), air.imag * abs(air.imag))
        tilt = (acceleration / GRAVITY_M_S2 + TILT_PER_GROUND_M_S * self.velocity) * to_body + drag
        forward_right = tilt * min(1, MAX_TILT / (abs(tilt) or 1))
        pitch_rad = -math.atan(forward_right.real)
        roll_rad = math.atan(forward_right.imag * math.cos(pitch_rad))
        self.roll_rad_s, self.pitch_rad_s = (roll_rad - self.roll_rad) / step_s, (pitch_rad - self.pitch_rad) / step_s
        self.roll_rad, self.pitch_rad = roll_rad, pitch_rad
