"""Keeping one sensor open on a thread of its own, whatever happens to it. Times are on `time.monotonic`."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import Protocol, Self

from barnowl.errors import InputError
from barnowl.records import Sample

log = logging.getLogger(__name__)

# Longer than any shutter, during which a camera may repeat one picture.
HUNG_AFTER_S = 2.5
DRIVER_HUNG = "its driver has hung; unplug it and plug it in again"
_RETRY_S = 0.5
_STUCK_AFTER_S = 4.0
_MOST_THREADS = 4


class SensorError(InputError):
    """A sensor that is absent or has failed. The text says what to do."""


class Port[Reading](Protocol):
    def read(self) -> Reading | None:
        """None if nothing came in about a second. Raises `SensorError` once the device has gone."""

    def close(self) -> None: ...


class Sensor[Reading](Protocol):
    @property
    def start_up_s(self) -> float:
        """How long the device may take to show life once it is open."""

    @property
    def alive_at_s(self) -> float: ...

    @property
    def fault(self) -> str: ...

    def open(self) -> Port[Reading]: ...

    def convert(self, reading: Reading) -> Sample | None: ...


class SensorReader[Reading]:
    """Calls `deliver`, on the reading thread, with each sample. Call `supervise` now and then from another."""

    def __init__(self, name: str, sensor: Sensor[Reading], deliver: Callable[[Sample], object]) -> None:
        self._name, self._sensor, self._deliver = name, sensor, deliver
        self._error = self._logged = ""
        self._threads: list[threading.Thread] = []
        self._dismissed = threading.Event()
        self._moved_at_s = math.inf

    def __enter__(self) -> Self:
        self._start_thread()
        return self

    def __exit__(self, *_: object) -> None:
        self._dismissed.set()
        self._threads[-1].join(HUNG_AFTER_S)

    @property
    def fault(self) -> str:
        """Why nothing comes, if that is known."""
        return self._error or self._sensor.fault

    @property
    def down(self) -> bool:
        """It has failed, and has not been read since."""
        return bool(self._error)

    def supervise(self) -> None:
        """A thread that is stuck inside a device's driver cannot be ended. It is left there, and another takes over."""
        if time.monotonic() - self._moved_at_s < _STUCK_AFTER_S:
            return
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._error = DRIVER_HUNG
        if len(self._threads) < _MOST_THREADS:
            self._dismissed.set()
            self._start_thread()

    def _start_thread(self) -> None:
        self._dismissed, self._moved_at_s = threading.Event(), time.monotonic()
        self._threads.append(threading.Thread(target=self._run, args=[self._dismissed], name=self._name, daemon=True))
        self._threads[-1].start()

    def _run(self, dismissed: threading.Event) -> None:
        while not dismissed.is_set():
            # The fault is noted before the port is closed, since closing a dead device can itself hang or fail.
            with suppress(Exception), ExitStack() as opened:
                try:
                    self._read(opened.enter_context(closing(self._sensor.open())), dismissed)
                except (InputError, OSError) as error:
                    self._error = str(error)
                except Exception as error:
                    # Not even a fault of ours may end the sensor for the rest of the flight.
                    if repr(error) != self._logged:
                        log.exception("%s failed", self._name)
                    self._error = self._logged = repr(error)
            self._moved_at_s = time.monotonic()
            dismissed.wait(_RETRY_S)

    def _read(self, port: Port[Reading], dismissed: threading.Event) -> None:
        opened_at_s = time.monotonic()
        while not dismissed.is_set():
            reading = port.read()
            if dismissed.is_set():
                return
            self._moved_at_s = now_s = time.monotonic()
            if reading is not None:
                self._error = ""
                if sample := self._sensor.convert(reading):
                    self._deliver(sample)
            alive_at_s = self._sensor.alive_at_s
            deadline_s = (
                alive_at_s + HUNG_AFTER_S if alive_at_s > opened_at_s else opened_at_s + self._sensor.start_up_s
            )
            if now_s > deadline_s:
                raise SensorError(self._sensor.fault or "it has stopped sending; check its USB cable")
