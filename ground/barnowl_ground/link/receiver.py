"""From MQTT into the store. A message is acknowledged only after its commit."""

import logging
import queue
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self

from barnowl import wire
from barnowl.mqtt import Connection, Endpoint
from barnowl_ground.link.live import MAX_SENDERS, Live

MAX_BATCH = 500
GREETING_S = 1.0

log = logging.getLogger(__name__)

Commit = Callable[[Sequence[wire.Stored]], object]


def commit_what_can_be(commit: Commit, messages: Sequence[wire.Stored], live: Live) -> Sequence[wire.Stored]:
    """Returns those now on disk. The aircraft sends the others again, and one bad message holds up no other."""
    try:
        commit(messages)
    except Exception as error:
        log.debug("A commit failed", exc_info=True)
        done = [] if len(messages) == 1 else [commit_what_can_be(commit, [one], live) for one in messages]
        committed = [message for batch in done for message in batch]
        if len(committed) < len(messages):
            live.set_fault("store", f"Alerts cannot be stored ({error}), and wait on the aircraft. Check the disk.")
        return committed
    live.set_fault("store", None)
    return messages


class Receiver:
    def __init__(self, endpoint: Endpoint, commit: Commit, live: Live) -> None:
        self._commit = commit
        self._live = live
        self._name = secrets.token_hex(4)
        self._connection = Connection(endpoint, wire.topic("+", "up", "+"), self._hear)
        self._arrivals: queue.Queue[wire.Stored | None] = queue.Queue(2 * MAX_BATCH)
        self._greeted_s: dict[str, float] = {}
        self._thread = threading.Thread(target=self._commit_arrivals, name="receiver", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        self._connection.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._arrivals.put(None)
        self._thread.join()
        self._connection.close()

    def wait_until_connected(self, timeout_s: float) -> bool:
        return self._connection.wait_until_connected(timeout_s)

    def publish(self, message: wire.Downward) -> bool:
        """False if the broker is away. Nothing is kept for later."""
        session = self._connection.session
        if session is not None:
            session.publish(wire.topic_of(message), wire.encode(message))
        return session is not None

    def _hear(self, topic: str, payload: bytes) -> None:
        try:
            message = wire.decode(payload)
        except wire.RefusedMessageError as error:
            self._live.refuse(error.reason)
            return
        # The broker vouches for the topic alone, so a body that claims another aircraft is a forgery.
        if isinstance(message, wire.Downward) or wire.topic_of(message) != topic:
            self._live.refuse("wrong_topic")
        elif isinstance(message, wire.Stored):
            with suppress(queue.Full):
                self._arrivals.put(message, timeout=1.0)
        else:
            self._live.hear(message, "mqtt")
            self._greet(message.aircraft)

    def _greet(self, aircraft: str) -> None:
        """An empty acknowledgement tells the aircraft that this station listens, and is owed its flight."""
        now_s = time.monotonic()
        if len(self._greeted_s) > MAX_SENDERS:
            self._greeted_s.clear()
        if aircraft not in self._greeted_s or now_s - self._greeted_s[aircraft] >= GREETING_S:
            self._greeted_s[aircraft] = now_s
            self._acknowledge(aircraft, [])

    def _acknowledge(self, aircraft: str, committed: list[tuple[str, int]]) -> None:
        self.publish(wire.Acknowledgement(aircraft=aircraft, station=self._name, committed=tuple(committed)))

    def _commit_arrivals(self) -> None:
        batch: list[wire.Stored | None] = []
        while None not in batch:
            batch = []
            with suppress(queue.Empty):
                batch.append(self._arrivals.get(timeout=GREETING_S / 2))
                while len(batch) < MAX_BATCH:
                    batch.append(self._arrivals.get_nowait())
            fault = self._connection.fault
            self._live.set_fault("broker", fault and f"No link to the broker at {fault}")
            if messages := [message for message in batch if message is not None]:
                self._commit_batch(messages)

    def _commit_batch(self, messages: list[wire.Stored]) -> None:
        committed = defaultdict(list)
        for message in commit_what_can_be(self._commit, messages, self._live):
            committed[message.aircraft].append((message.key, message.revision))
        for aircraft, keys in committed.items():
            self._acknowledge(aircraft, keys)
