"""`barnowl fly`: the pipeline between the rig and the link. The flight clock is `time.monotonic`."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from barnowl import wire
from barnowl.mavlink.tlog import tlog_record
from barnowl.records import Sample, Tick, VehicleStatus
from barnowl.settings import Settings
from barnowl_onboard.flight.checklist import check_speed
from barnowl_onboard.flight.courier import Courier
from barnowl_onboard.flight.health import Health
from barnowl_onboard.flight.host import notify_systemd
from barnowl_onboard.flight.recorder import Recorder
from barnowl_onboard.flight.rig import Rig
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.pipeline import Pipeline
from barnowl_onboard.reporting.identity import new_flight_id

log = logging.getLogger(__name__)

_TICK_S, _REVIEW_S = 0.1, 1.0
_LAST_DELIVERY_S = 2.0

OnMessage = Callable[[wire.Upward], object]


class Payload:
    """All of the aircraft's side but the rig's threads, which `fly` starts. One thread calls `step`."""

    def __init__(self, settings: Settings, on_message: OnMessage | None = None) -> None:
        settings.lens.require_focal_px()
        # First, so that the real pipeline takes over the memory of the one that is timed.
        speed = check_speed(settings)
        self.flight = new_flight_id()
        # Taken once, since a Pi's wall clock can jump by days when it finds a network.
        self._utc_at_zero_s = time.time() - time.monotonic()
        self._fusion_thread = ThreadPoolExecutor(1, "fusion")
        self.pipeline = Pipeline(
            settings, self.flight, self._emit, utc_at_zero_s=self._utc_at_zero_s, executor=self._fusion_thread
        )
        self.recorder = Recorder(settings, self.flight, utc_at_zero_s=self._utc_at_zero_s)
        self.rig = Rig(settings, on_frame=self._record_frame, on_radio=self._hear_radio, flies=True)
        autopilot, link = self.rig.autopilot, settings.link
        self._uplink = Uplink(link, settings.aircraft, link.outbox, autopilot.obey, autopilot.send_radio)
        self._courier = Courier(self._uplink, on_message)
        self._health = Health(settings, speed, self.rig, self.recorder, self._uplink, self._courier)
        self._ticked_at_s = self._reviewed_at_s = -math.inf
        self._roll_call: Future[None] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            parts.enter_context(self._uplink)
            parts.callback(self._deliver_the_rest)
            for part in (self._courier, self.recorder, self._fusion_thread):
                parts.enter_context(part)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def step(self, samples: Iterable[Sample], now_s: float) -> None:
        if self._ticked_at_s == -math.inf:
            # The camera may start before the autopilot is heard, and then it is looking at the crew.
            self._feed(VehicleStatus(now_s, airborne=False))
        for sample in samples:
            self._feed(sample)
        if now_s - self._reviewed_at_s >= _REVIEW_S:
            self._reviewed_at_s = now_s
            self._health.review(now_s)
            # The watchdog is fed by way of fusion's thread, since no contact leaves while that one hangs.
            if self._roll_call is None or self._roll_call.done():
                self._roll_call = self._fusion_thread.submit(notify_systemd, "WATCHDOG=1")
        if now_s - self._ticked_at_s >= _TICK_S:
            self._ticked_at_s = now_s
            self._feed(Tick(now_s))

    def _feed(self, sample: Sample) -> None:
        self.recorder.add(sample)
        self._health.observe(sample)
        self.pipeline.feed(sample)

    def _emit(self, message: wire.Upward) -> None:
        if isinstance(message, wire.Status):
            message = self._health.complete(message)
        self._courier.send(message)
        if isinstance(message, wire.Stored):
            self.recorder.add(message)
        if isinstance(message, wire.Contact):
            self.rig.autopilot.report(message)

    def _record_frame(self, at_s: float, frame: bytes) -> None:
        self.recorder.add(tlog_record(self._utc_at_zero_s + at_s, frame))

    def _hear_radio(self, packet: bytes) -> None:
        self._uplink.hear_radio(packet)

    def _deliver_the_rest(self) -> None:
        """What is not delivered in a moment stays in the outbox, and goes at the next start."""
        if self._uplink.connected:
            self._uplink.wait_until_delivered(_LAST_DELIVERY_S)


def fly(settings: Settings, stop: threading.Event, on_message: OnMessage | None = None) -> list[wire.Contact]:
    """Runs until `stop` is set, and returns the flight's contacts. `on_message` sees all that is sent.

    A fault in the pipeline itself ends it, for systemd to start afresh: limping on could pass for searching.
    """
    with Payload(settings, on_message) as payload:
        with payload.rig as rig:
            log.info("flight %s has started", payload.flight)
            notify_systemd("READY=1")
            while not stop.is_set():
                payload.step(rig.take(), time.monotonic())
            notify_systemd("STOPPING=1")
        payload.pipeline.finish()
        return payload.pipeline.contacts
