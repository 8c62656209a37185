"""Alarms in the incident's log, for the operator who looked away and for the debrief."""

import math
from collections.abc import Iterable

from barnowl_ground.store import IncidentStore
from barnowl_ground.web.alerts import Alert

SAME_ALARM_S = 60.0
"""One that returns sooner is not logged again, so a loose plug cannot bury the log."""


class AlarmLog:
    def __init__(self, store: IncidentStore) -> None:
        self._store = store
        self._seen_s: dict[str, float] = {}

    def note(self, alerts: Iterable[Alert], now_s: float) -> None:
        for alarm in (alert for alert in alerts if alert.level == "alarm"):
            is_new = now_s - self._seen_s.get(alarm.key, -math.inf) > SAME_ALARM_S
            self._seen_s[alarm.key] = now_s
            if is_new:
                self._store.remark("Alarm", alarm.text)
