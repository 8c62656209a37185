"""The autopilot's time since boot, placed on the flight clock."""

import math
from collections import deque

DRIFT = 0.002
"""The most that two clocks run apart, in seconds a second. One real log shows 0.0012."""
REBOOT_STEP_S = 1.0
"""Messages of different kinds are stamped up to 0.2 s out of order."""
LATE_S = 0.25
LATE_FOR_S = 3.0


class BootClock:
    """A message can arrive late but never early, so the least gap between arrival and stamp is the best measure of
    the offset. TIMESYNC's round trip then takes out the delay that even the quickest message has."""

    def __init__(self) -> None:
        self._gap_s = math.inf
        self._boot_s = self._arrived_s = -math.inf
        self._late_since_s: float | None = None
        self._least_lag_s = 0.0
        self._asked_at_s: deque[tuple[int, float]] = deque(maxlen=8)
        self._round_trips_s: deque[float] = deque(maxlen=16)
        self._delay_s = 0.0

    def restarted(self, boot_s: float) -> bool:
        return boot_s < self._boot_s - REBOOT_STEP_S

    def observe(self, boot_s: float, arrived_s: float) -> float:
        """When, on the flight clock, a message with this stamp was made."""
        gap_s = arrived_s - boot_s
        if self.restarted(boot_s):
            self._gap_s = gap_s
        self._gap_s = min(gap_s, self._gap_s + DRIFT * min(abs(arrived_s - self._arrived_s), 10))
        self._boot_s, self._arrived_s = boot_s, arrived_s
        self._follow_lasting_lag(gap_s - self._gap_s, arrived_s)
        return boot_s + self._gap_s - self._delay_s

    def asked(self, token: int, at_s: float) -> None:
        self._asked_at_s.append((token, at_s))

    def answered(self, token: int, at_s: float) -> None:
        for asked_token, asked_at_s in self._asked_at_s:
            if asked_token == token and 0 <= at_s - asked_at_s < LATE_S:
                self._round_trips_s.append(at_s - asked_at_s)
                self._delay_s = min(self._round_trips_s) / 2

    def _follow_lasting_lag(self, lag_s: float, arrived_s: float) -> None:
        """A backlog clears at once. A lag that lasts is a reboot that went unseen, or a simulator running slow."""
        if lag_s < LATE_S:
            self._late_since_s = None
        elif self._late_since_s is None:
            self._late_since_s, self._least_lag_s = arrived_s, lag_s
        else:
            self._least_lag_s = min(self._least_lag_s, lag_s)
            if arrived_s - self._late_since_s > LATE_FOR_S:
                self._gap_s += self._least_lag_s
                self._late_since_s = None
