"""What goes over MQTT next. It reads no clock: each step is given the time.

TCP cannot reorder what it has been handed, so little is handed over at once: a new contact waits behind at most
`BACKLOG_BYTES` and one message.
"""

from collections import deque
from dataclasses import dataclass

from barnowl import wire
from barnowl.mqtt import Session
from barnowl_onboard.link.outbox import ANY_STATION, PRIORITIES, Entry, Outbox

BACKLOG_BYTES = 16_000
UNACKNOWLEDGED_LIMIT = 100
UNHEARD_LIMIT = 2
RESEND_AFTER_S = 2.0
STATION_SILENCE_S = 5.0
HEARTBEAT_S = 1.0
LIVE_LIFE_S = 1.0
LIVE_INTERVAL_S = {"status": 0.05, "airspace": 0.05, "preview": 0.2}
"""A replay makes these far faster than anyone can watch them. Only the newest of each goes."""

Live = wire.Status | wire.Airspace | wire.Preview


@dataclass(slots=True)
class _Attempt:
    number: int
    """Its place among the session's messages."""
    at_broker_s: float | None = None


class Sender:
    """Not thread-safe."""

    def __init__(self, outbox: Outbox, aircraft: str) -> None:
        self._outbox = outbox
        self._aircraft = aircraft
        self._session: Session | None = None
        self._backlog: deque[tuple[int, int]] = deque()
        self._backlog_bytes = 0
        self._attempts: list[dict[Entry, _Attempt]] = [{} for _ in PRIORITIES]
        self._stations_heard_s: dict[str, float] = {}
        self._live: dict[str, tuple[Live, float]] = {}
        self._live_sent: dict[str, tuple[int, float]] = {}
        self._connected_s = 0.0

    def stations(self, now_s: float) -> list[str]:
        heard = self._stations_heard_s.items()
        self._stations_heard_s = {name: at_s for name, at_s in heard if now_s - at_s < STATION_SILENCE_S}
        return list(self._stations_heard_s)

    def offer(self, message: Live, now_s: float) -> bool:
        """Says whether this is news to `step`, rather than a fresher form of what it already holds."""
        news = message.kind not in self._live
        self._live[message.kind] = (message, now_s)
        return news

    @property
    def settled(self) -> bool:
        """The broker has the last status, or cannot be given it."""
        return self._session is None or not (self._backlog or self._live.keys() - {"preview"})

    def acknowledge(self, acknowledgement: wire.Acknowledgement, now_s: float) -> None:
        self._outbox.acknowledge(acknowledgement.station, acknowledgement.committed)
        if not acknowledgement.committed and acknowledgement.station not in self.stations(now_s):
            self._forget_attempts()  # This station has only now begun to listen.
        self._stations_heard_s[acknowledgement.station] = now_s

    def step(self, session: Session | None, now_s: float) -> float:
        """Publishes what there is room for. Returns how soon to step again if nothing happens."""
        if session is not self._session:
            self._session, self._connected_s = session, now_s
            self._backlog.clear()
            self._backlog_bytes = 0
            self._live_sent.clear()
            self._forget_attempts()
        self._live = {kind: held for kind, held in self._live.items() if now_s - held[1] < LIVE_LIFE_S}
        if session is None:
            return HEARTBEAT_S
        stations = self.stations(now_s)
        self._settle(session, stations, now_s)
        self._send_in_order(session, stations, now_s)
        return min((LIVE_INTERVAL_S[kind] for kind in self._live), default=RESEND_AFTER_S / 4)

    def _send_in_order(self, session: Session, stations: list[str], now_s: float) -> None:
        limit = UNACKNOWLEDGED_LIMIT if stations else UNHEARD_LIMIT
        alerts_sent = all(self._send_owed(session, ANY_STATION, priority, limit) for priority in PRIORITIES[:-1])
        for kind in ("status", "airspace"):
            # Pictures go first, but may not make the aircraft look dead.
            overdue = now_s - self._live_sent.get(kind, (0, self._connected_s))[1] > HEARTBEAT_S
            if alerts_sent or overdue:
                self._send_live(session, kind, now_s)
        idle = (
            alerts_sent
            and all(self._send_owed(session, name, urgency, limit) for name in stations for urgency in PRIORITIES[:-1])
            and all(self._send_owed(session, name, PRIORITIES[-1], limit) for name in [ANY_STATION, *stations])
        )
        if idle and stations and not self._backlog:
            self._send_live(session, "preview", now_s)

    def _forget_attempts(self) -> None:
        for attempts in self._attempts:
            attempts.clear()

    def _settle(self, session: Session, stations: list[str], now_s: float) -> None:
        while self._backlog and self._backlog[0][0] <= session.receipts:
            self._backlog_bytes -= self._backlog.popleft()[1]
        for attempts in self._attempts:
            for entry, attempt in list(attempts.items()):
                # The wait starts at the broker's receipt, so that a slow link is not made slower by repeats.
                if attempt.at_broker_s is None and attempt.number <= session.receipts:
                    attempt.at_broker_s = now_s
                if not self._outbox.is_owed(entry, stations):
                    del attempts[entry]
                elif attempt.at_broker_s is not None and now_s - attempt.at_broker_s > RESEND_AFTER_S:
                    del attempts[entry]
                    self._outbox.move_to_back(entry)

    def _send_owed(self, session: Session, station: str, priority: int, limit: int) -> bool:
        """Says whether all of them are on their way."""
        attempts = self._attempts[priority]
        urgent = priority == wire.Contact.priority and station == ANY_STATION
        room_bytes = BACKLOG_BYTES - self._backlog_bytes
        chosen: list[Entry] = []
        complete = True
        for entry in self._outbox.owed(station, priority):
            if entry not in attempts:
                if len(attempts) + len(chosen) >= limit or (room_bytes <= 0 and not urgent):
                    complete = False
                    break
                chosen.append(entry)
                room_bytes -= entry.size_bytes
        for entry in chosen:
            if (body := self._outbox.body(entry)) is not None:
                attempts[entry] = _Attempt(self._publish(session, entry.key.partition("/")[0], body))
        return complete

    def _send_live(self, session: Session, kind: str, now_s: float) -> None:
        number, sent_s = self._live_sent.get(kind, (0, now_s - LIVE_LIFE_S))
        if kind in self._live and number <= session.receipts and now_s - sent_s >= LIVE_INTERVAL_S[kind]:
            message, _ = self._live.pop(kind)
            self._live_sent[kind] = (self._publish(session, kind, wire.encode(message)), now_s)

    def _publish(self, session: Session, kind: str, body: bytes) -> int:
        session.publish(wire.topic(self._aircraft, "up", kind), body, receipt=True)
        self._backlog.append((session.published, len(body)))
        self._backlog_bytes += len(body)
        return session.published
