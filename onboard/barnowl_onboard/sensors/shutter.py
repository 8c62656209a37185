"""When to close a T2's shutter. Each event blinds it for 1.4 s, which is 7 m of track at 5 m/s."""

import math

from barnowl.geodesy import distance_and_bearing
from barnowl.records import Attitude, Position, Telemetry

# The sensor drifts fast for its first two minutes, so the interval starts short and doubles.
FIRST_INTERVAL_S = 8.0
_DRIFT_LIMIT_C = 1.0
_TURNING_RAD_S, _SLOW_M_S = math.radians(15), 1.5
_BASELINE_S, _MOTION_HOLDS_S = 0.4, 0.6


class ShutterSchedule:
    """Due at the end of the interval, or in its second half at a moment when little new ground passes: in a turn, a
    hover or on the ground. A sensor that cools or warms quickly, as at take-off, brings it forward."""

    def __init__(self, longest_interval_s: float) -> None:
        self._longest_interval_s = longest_interval_s
        self._interval_s = self._last_s = self._last_plane_c = 0.0
        self._cheap_until_s = -math.inf
        self._attitude: Attitude | None = None
        self._position: Position | None = None

    def restart(self, at_s: float, focal_plane_c: float) -> None:
        """The next event is to follow soon."""
        self._interval_s, self._last_s, self._last_plane_c = FIRST_INTERVAL_S, at_s, focal_plane_c

    def fired(self, at_s: float, focal_plane_c: float) -> None:
        self._interval_s = min(max(2 * self._interval_s, FIRST_INTERVAL_S), self._longest_interval_s)
        self._last_s, self._last_plane_c = at_s, focal_plane_c

    def due(self, at_s: float, focal_plane_c: float) -> bool:
        elapsed_s = at_s - self._last_s
        progress = elapsed_s / self._interval_s
        if elapsed_s >= 2 * FIRST_INTERVAL_S:
            progress = max(progress, abs(focal_plane_c - self._last_plane_c) / _DRIFT_LIMIT_C)
        return progress >= (0.5 if at_s <= self._cheap_until_s else 1.0)

    def observe(self, sample: Telemetry) -> None:
        if isinstance(sample, Attitude):
            before = self._attitude = self._attitude or sample
            if (span_s := sample.at_s - before.at_s) >= _BASELINE_S:
                self._attitude = sample
                if abs(math.remainder(sample.yaw_rad - before.yaw_rad, math.tau)) > _TURNING_RAD_S * span_s:
                    self._cheap_until_s = sample.at_s + _MOTION_HOLDS_S
        elif isinstance(sample, Position):
            start = self._position = self._position or sample
            if (span_s := sample.at_s - start.at_s) >= _BASELINE_S:
                self._position = sample
                moved_m, _ = distance_and_bearing((start.lat_deg, start.lon_deg), (sample.lat_deg, sample.lon_deg))
                if moved_m < _SLOW_M_S * span_s:
                    self._cheap_until_s = sample.at_s + _MOTION_HOLDS_S
