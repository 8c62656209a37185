"""The live link to the autopilot: a thread and a port around `Companion`. Its flight clock is `time.monotonic`."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from barnowl import wire
from barnowl.mavlink.codec import mav
from barnowl.mavlink.heartbeats import Identity
from barnowl.mavlink.transport import Port
from barnowl.records import Position, Telemetry
from barnowl.settings import Settings
from barnowl_onboard.autopilot.companion import Companion
from barnowl_onboard.autopilot.parameters import ParameterFault

POLL_S = 0.02

logger = logging.getLogger(__name__)


class Autopilot:
    """A context manager. Any thread may call it. The callbacks run on its own thread, and must not block.

    `on_frame` is given each frame of both directions with its time, and `on_radio` each packet from the ground.
    `marker` is a file that lasts across restarts, in which look closer notes that it has left the mission.
    """

    def __init__(
        self,
        settings: Settings,
        on_telemetry: Callable[[Telemetry], None] | None = None,
        *,
        on_frame: Callable[[float, bytes], None] | None = None,
        on_radio: Callable[[bytes], None] | None = None,
        marker: Path | None = None,
    ) -> None:
        self._port = Port(settings.autopilot.address, settings.autopilot.baud)
        self._on_telemetry, self._on_frame, self._on_radio = on_telemetry, on_frame, on_radio
        # The callbacks run outside the lock, so that they may take locks of their own, or call back.
        self._frames: list[tuple[float, bytes]] = []
        self._packets: list[bytes] = []
        self._companion = Companion(
            settings, on_frame=lambda *frame: self._frames.append(frame), on_radio=self._packets.append, marker=marker
        )
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="autopilot", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        with self._lock:
            self._port.write(self._companion.farewell())
        self._port.close()

    @property
    def fault(self) -> str | None:
        """Why the link is of no use, with the fix. None while the autopilot is heard."""
        with self._lock:
            fault = self._companion.fault(time.monotonic())
        return f"{fault} ({self._port.fault})" if fault and self._port.fault else fault

    @property
    def identity(self) -> Identity | None:
        return self._companion.decoder.autopilot

    @property
    def position(self) -> Position | None:
        """The last good one, however old."""
        return self._companion.decoder.position

    @property
    def gps(self) -> tuple[int, int] | None:
        """The fix type (3 or more is a 3D fix) and the number of satellites."""
        return self._companion.gps

    @property
    def traffic(self) -> tuple[wire.Traffic, ...]:
        with self._lock:
            return self._companion.traffic.nearest(self.position, time.monotonic())

    @property
    def look_closer(self) -> wire.LookCloserStatus | None:
        with self._lock:
            return self._companion.look_closer

    def parameter_faults(self) -> list[ParameterFault] | None:
        """None until the parameters are read, which takes a second or two from the first heartbeat."""
        with self._lock:
            return self._companion.parameter_faults()

    def tell_pilot(self, text: str, severity: int = mav.MAV_SEVERITY_NOTICE) -> None:
        with self._lock:
            self._companion.tell_pilot(text, severity)

    def report(self, contact: wire.Contact) -> None:
        with self._lock:
            self._companion.report(contact, time.monotonic())

    def obey(self, command: wire.Command) -> None:
        with self._lock:
            self._companion.obey(command, time.monotonic())

    def send_radio(self, packet: bytes) -> None:
        with self._lock:
            self._companion.send_radio(packet)

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._exchange(self._port.read(POLL_S), time.monotonic())
            except Exception:  # Without this thread the payload has no position for the rest of the flight.
                logger.exception("the autopilot link dropped some messages")
                self._stop.wait(POLL_S)

    def _exchange(self, data: bytes, now_s: float) -> None:
        self._frames.clear()
        self._packets.clear()
        with self._lock:
            records = self._companion.receive(data, now_s)
            reply = self._companion.step(now_s)
        self._port.write(reply)
        if self._on_telemetry:
            for record in records:
                self._on_telemetry(record)
        if self._on_frame:
            for at_s, frame in self._frames:
                self._on_frame(at_s, frame)
        if self._on_radio:
            for packet in self._packets:
                self._on_radio(packet)
