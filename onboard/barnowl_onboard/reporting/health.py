"""Whether a sensor is delivering."""

from collections import deque
from statistics import fmean, median_low

from barnowl.wire import SensorHealth

STALE_AFTER_S = 2.0  # longer than the shutter's 1.4 s


class Pulse:
    """The timing of one sensor's good samples."""

    def __init__(self) -> None:
        self._last_s: float | None = None
        self._steps_s: deque[float] = deque(maxlen=25)
        self.interval_s: float | None = None
        """The usual time between samples, which a gap does not change."""
        self.fault = ""
        """What is wrong with the samples that have come since the last good one."""

    def beat(self, at_s: float) -> None:
        if self._last_s is not None:
            self._steps_s.append(at_s - self._last_s)
            self.interval_s = median_low(self._steps_s)
        self._last_s, self.fault = at_s, ""

    def rate_hz(self, now_s: float) -> float:
        """Dropped samples lower it, but the one longest gap, which may be the shutter's, does not."""
        if self._last_s is None or not self._steps_s or now_s - self._last_s > STALE_AFTER_S:
            return 0.0
        return round(1 / max(fmean(sorted(self._steps_s)[:-1] or self._steps_s), 1e-3), 1)

    def health(self, now_s: float) -> SensorHealth:
        if self._last_s is None:
            return SensorHealth(state="stale" if self.fault else "missing", detail=self.fault)
        age_s = round(max(now_s - self._last_s, 0.0), 1)
        if age_s > STALE_AFTER_S:
            return SensorHealth(state="stale", age_s=age_s, detail=self.fault)
        return SensorHealth(state="ok", age_s=age_s)
