"""Whether a sensor is delivering."""

from collections import deque
from statistics import median_low

from barnowl.wire import SensorHealth

STALE_AFTER_S = 2.0  # longer than the shutter's 1.4 s


class Pulse:
    """The times of one sensor's last good samples."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=26)
        self._steps_s: deque[float] = deque(maxlen=5)
        self.interval_s: float | None = None
        """The usual time between samples, which a gap does not change."""
        self.fault = ""
        """What is wrong with the samples that have come since the last good one."""

    def beat(self, at_s: float) -> None:
        if self._times_s:
            self._steps_s.append(at_s - self._times_s[-1])
            self.interval_s = median_low(self._steps_s)
        self._times_s.append(at_s)
        self.fault = ""

    def rate_hz(self, now_s: float) -> float:
        if len(self._times_s) < 2 or now_s - self._times_s[-1] > STALE_AFTER_S:
            return 0.0
        return round((len(self._times_s) - 1) / max(self._times_s[-1] - self._times_s[0], 1e-3), 1)

    def health(self, now_s: float) -> SensorHealth:
        if not self._times_s:
            return SensorHealth(state="stale" if self.fault else "missing", detail=self.fault)
        age_s = round(max(now_s - self._times_s[-1], 0.0), 1)
        if age_s > STALE_AFTER_S:
            return SensorHealth(state="stale", age_s=age_s, detail=self.fault)
        return SensorHealth(state="ok", age_s=age_s)
