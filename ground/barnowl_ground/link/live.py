"""What is true of the aircraft now, and is not stored. Ages are on this machine's monotonic clock."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from barnowl import wire

MAX_SENDERS = 200

Route = Literal["mqtt", "radio"]


@dataclass(frozen=True)
class Heard[Current: (wire.Status, wire.Preview, wire.Airspace)]:
    message: Current
    age_s: float
    route: Route


class Live:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[tuple[str, str], tuple[wire.Message, float, Route]] = {}
        self._refused: Counter[str] = Counter()
        self._faults: dict[str, str] = {}

    def statuses(self) -> dict[str, Heard[wire.Status]]:
        """By aircraft, as are the next two."""
        return self._heard(wire.Status)

    def previews(self) -> dict[str, Heard[wire.Preview]]:
        return self._heard(wire.Preview)

    def airspace(self) -> dict[str, Heard[wire.Airspace]]:
        return self._heard(wire.Airspace)

    def refused(self) -> dict[str, int]:
        """Counts by reason."""
        with self._lock:
            return dict(self._refused)

    def faults(self) -> list[str]:
        """What now keeps this station from hearing or storing, each as a line for the operator."""
        with self._lock:
            return list(self._faults.values())

    def hear(self, message: wire.Status | wire.Preview | wire.Airspace, route: Route) -> None:
        key = (message.kind, message.aircraft)
        with self._lock:
            self._latest[key] = (message, time.monotonic(), route)
            if len(self._latest) > 3 * MAX_SENDERS:
                del self._latest[min(self._latest, key=lambda other: self._latest[other][1])]

    def refuse(self, reason: str) -> None:
        with self._lock:
            self._refused[reason] += 1

    def set_fault(self, part: str, text: str | None) -> None:
        with self._lock:
            if text is None:
                self._faults.pop(part, None)
            else:
                self._faults[part] = text

    def _heard[Current: (wire.Status, wire.Preview, wire.Airspace)](
        self, kind: type[Current]
    ) -> dict[str, Heard[Current]]:
        with self._lock:
            now_s = time.monotonic()
            return {
                message.aircraft: Heard(message, now_s - at_s, route)
                for message, at_s, route in self._latest.values()
                if isinstance(message, kind)
            }
