"""Recording on a thread of its own, so that a slow or full card never holds up an alert."""

import logging
import queue
import threading
import time
from datetime import UTC, datetime
from typing import Self

from barnowl.recording import RecordingWriter
from barnowl.records import Sample
from barnowl.settings import Settings
from barnowl.wire import Stored
from barnowl_onboard.flight.host import free_gb

log = logging.getLogger(__name__)

# About ten seconds, and 25 MB: an SD card can stall for several.
_QUEUE_ITEMS = 3000
_SYNC_INTERVAL_S = 1.0
_CLOSE_TIMEOUT_S = 10.0


class Recorder:
    """`add` takes a sample, a message or tlog records, from any thread, and never blocks or raises."""

    def __init__(self, settings: Settings, flight: str, *, utc_at_zero_s: float, simulated: bool = False) -> None:
        self._settings, self._flight, self._utc_at_zero_s, self._simulated = settings, flight, utc_at_zero_s, simulated
        self.folder = settings.recorder.folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{flight}"
        self.recording = settings.recorder.enabled
        self.fault = ""
        """Why it has stopped."""
        self.lost = 0
        self._queue: queue.Queue[Sample | Stored | bytes] = queue.Queue(_QUEUE_ITEMS)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_TIMEOUT_S)

    def add(self, item: Sample | Stored | bytes) -> None:
        if self.recording:
            try:
                self._queue.put_nowait(item)
            except queue.Full:
                self.lost += 1

    def _run(self) -> None:
        try:
            if self.recording and self._has_room():
                with RecordingWriter(
                    self.folder,
                    self._settings,
                    self._flight,
                    utc_at_zero_s=self._utc_at_zero_s,
                    simulated=self._simulated,
                ) as writer:
                    self._write(writer)
        except OSError as error:
            self.fault = f"recording stopped: {error.strerror} in {self._settings.recorder.folder}"
        except Exception as error:  # Alerts must go on.
            log.exception("the recorder failed")
            self.fault = f"recording stopped: {error!r}"
        self.recording = False
        if self.fault:
            log.warning("%s", self.fault)

    def _write(self, writer: RecordingWriter) -> None:
        synced_at_s = time.monotonic()
        while True:
            # Waking for each item would take the interpreter from the pipeline hundreds of times a second.
            closing = self._closing.wait(0.1)
            for _ in range(self._queue.qsize()):
                item = self._queue.get_nowait()
                if isinstance(item, bytes):
                    writer.add_tlog(item)
                elif isinstance(item, Stored):
                    writer.add_message(item)
                else:
                    writer.add(item)
            if closing:
                return
            if time.monotonic() - synced_at_s >= _SYNC_INTERVAL_S:
                synced_at_s = time.monotonic()
                writer.sync()
                if not self._has_room():
                    return

    def _has_room(self) -> bool:
        left_gb = free_gb(self.folder)
        if left_gb < self._settings.recorder.min_free_gb:
            self.fault = f"recording stopped: {left_gb:.1f} GB of disk left; move old flights off the aircraft"
        return not self.fault
