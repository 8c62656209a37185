"""Handing messages to the link on a thread of its own: an SD card can stall for seconds, and the search must not."""

import logging
import queue
import threading
from collections.abc import Callable
from typing import Self

from barnowl import wire
from barnowl_onboard.link.uplink import Uplink

log = logging.getLogger(__name__)

# About a minute. Past that `send` waits, since a contact is worth more than the next frames.
_QUEUE_MESSAGES = 500


class Courier:
    """Its attributes are the uplink's as of the last status, since asking the uplink would wait for the disk too.

    `on_message` is given each message, on the courier's thread, once the uplink has it.
    """

    def __init__(self, uplink: Uplink, on_message: Callable[[wire.Upward], object] | None = None) -> None:
        self.ground_heard = False
        self.waiting = 0
        self._uplink, self._on_message = uplink, on_message
        self._queue: queue.Queue[wire.Upward | None] = queue.Queue(_QUEUE_MESSAGES)
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Everything sent is in the outbox when this returns."""
        self._queue.put(None)
        self._thread.join()

    def send(self, message: wire.Upward) -> None:
        self._queue.put(message)

    def _run(self) -> None:
        while message := self._queue.get():
            try:
                self._uplink.send(message)
                if isinstance(message, wire.Status):
                    self.ground_heard, self.waiting = self._uplink.ground_heard, self._uplink.waiting
                if self._on_message:
                    self._on_message(message)
            except Exception:  # The next message may be a person.
                log.exception("a %s message met a fault", message.kind)
