"""Telling the pilot whether the payload is ready, in a few words and no more often than needed."""

import math
from collections.abc import Sequence

from barnowl_onboard.flight.checklist import Finding

READY, SEARCHING = "Barnowl ready", "Barnowl searching"
START_UP_S = 15.0

# In the air Wi-Fi is expected to end, and parameters and the microphone's gain are past mending.
_WATCHED_IN_FLIGHT = ("recorder", "power")
_STEADY_S = 2.0
# The pilot's ground station may connect long after the payload has started.
_REPEAT_ON_THE_GROUND_S = 30.0


class Announcer:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._told: list[str] = []
        self._changed_at_s = self._told_at_s = -math.inf

    def step(self, age_s: float, findings: Sequence[Finding], airborne: bool) -> list[str]:
        """What to say now, `age_s` after the payload started."""
        failed = [finding for finding in findings if not finding.passed]
        if any(finding.item == "autopilot" for finding in failed):
            # Nothing reaches the pilot, and what waited would be stale when it did.
            self._told, self._changed_at_s = [], age_s
            return []
        blind = [one.item for one in failed if one.blind]
        others = [one.item for one in failed if not one.blind and (not airborne or one.item in _WATCHED_IN_FLIGHT)]
        headings = {"Barnowl blind": blind, "Barnowl fault" if airborne else "Barnowl not ready": others}
        lines = [f"{heading}: {', '.join(items)}" for heading, items in headings.items() if items]
        starting = lines and not self._told and age_s < START_UP_S
        lines = lines or [SEARCHING if airborne else READY]
        if lines != self._lines:
            self._lines, self._changed_at_s = lines, age_s
        repeat = not airborne and age_s - self._told_at_s >= _REPEAT_ON_THE_GROUND_S
        if starting or age_s - self._changed_at_s < _STEADY_S or (lines == self._told and not repeat):
            return []
        self._told, self._told_at_s = lines, age_s
        return lines
