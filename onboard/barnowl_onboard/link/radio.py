"""What goes over the telemetry radio next. It reads no clock: each step is given the time.

The radio is the pilot's, and the autopilot silently drops what it cannot forward. So packets go one at a time within a
byte rate, and a contact is repeated until the ground has it by either route.
"""

import math
from dataclasses import dataclass

from barnowl import radio, wire
from barnowl_onboard.link.outbox import ANY_STATION, Entry, Outbox

REPEAT_S = 0.35
UPDATE_S = 2.0
EAGER_TRIES = 14
UNANSWERED_S = 2.0
STATUS_S = 2.0
GROUND_SILENCE_S = 5.0


@dataclass(slots=True)
class _Progress:
    received_revision: int = -1
    tries: int = 0
    sent_s: float = -math.inf


class RadioSender:
    """Not thread-safe."""

    def __init__(self, outbox: Outbox, key: bytes, bytes_per_s: float) -> None:
        self._outbox = outbox
        self._key = key
        self._bytes_per_s = bytes_per_s
        self._progress: dict[str, _Progress] = {}
        self._status: wire.Status | None = None
        self._status_offered_s = -math.inf
        self._status_sent_s = -math.inf
        self._contact_sent_s = -math.inf
        self._ground_heard_s = -math.inf
        self.free_s = -math.inf
        """When the pace next allows a packet."""

    def offer(self, status: wire.Status, now_s: float) -> None:
        self._status, self._status_offered_s = status, now_s

    def acknowledge(self, receipt: radio.Receipt, now_s: float) -> None:
        """The contact stays in the outbox, for the stations that have no radio."""
        self._ground_heard_s = now_s
        if progress := self._progress.get(f"contact/{receipt.flight}/{receipt.number}"):
            progress.received_revision = max(progress.received_revision, receipt.revision)
            progress.tries = 0

    def step(self, now_s: float, *, with_status: bool) -> bytes | None:
        """The packet to send now, if there is one."""
        if now_s < self.free_s:
            return None
        entry, new = self._next_contact(now_s)
        # A new position may hold the status back, but not until the aircraft looks dead.
        status_due = now_s - self._status_sent_s >= STATUS_S * (2 if new else 1)
        message: radio.Packet
        if with_status and status_due and self._status and now_s - self._status_offered_s < STATUS_S:
            message, self._status_sent_s = self._status, now_s
        elif entry and (body := self._outbox.body(entry)):
            message, self._contact_sent_s = wire.Contact.model_validate_json(body), now_s
            self._progress[entry.key].tries += 1
            self._progress[entry.key].sent_s = now_s
        else:
            return None
        packet = radio.pack(message, self._key)
        self.free_s = now_s + (len(packet) + radio.FRAMING_BYTES) / self._bytes_per_s
        return packet

    def _next_contact(self, now_s: float) -> tuple[Entry | None, bool]:
        """Also says whether it is a new one. Those go first, then updates and those long unanswered, in turn."""
        owed = list(self._outbox.owed(ANY_STATION, wire.Contact.priority))
        self._progress = {entry.key: self._progress.get(entry.key) or _Progress() for entry in owed}
        # With nobody listening, old contacts share one slow turn and leave the radio to the pilot.
        answered = now_s - self._ground_heard_s < GROUND_SILENCE_S or now_s - self._contact_sent_s >= UNANSWERED_S
        due: list[tuple[bool, int, float, Entry]] = []
        for entry in reversed(owed):  # After a restart, what is found now must not wait behind the last flight.
            progress = self._progress[entry.key]
            eager = progress.tries < EAGER_TRIES
            new = eager and progress.received_revision < 0
            interval_s = REPEAT_S if new else UPDATE_S
            lacking = progress.received_revision < entry.revision
            if lacking and now_s - progress.sent_s >= interval_s and (eager or answered):
                due.append((not new, progress.tries if new else 0, progress.sent_s, entry))
        if not due:
            return None, False
        old, _, _, entry = min(due, key=lambda candidate: candidate[:3])
        return entry, not old
