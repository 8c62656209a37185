"""Joining a payload to a ground station on this machine, for `replay`, `demo` and `sim`."""

import math
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from barnowl.areas import Area
from barnowl.errors import InputError
from barnowl.records import Sample
from barnowl.settings import Settings
from barnowl.settings.broker import BrokerSettings
from barnowl.wire import Command, Contact, Preview, Status, Upward
from barnowl_cli.output import notify, print_json, print_rows, say, with_progress
from barnowl_ground.coordinates import usng
from barnowl_ground.station import Station
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.pipeline import Pipeline

DELIVERY_WAIT_S = 120.0
LONGEST_PAUSE_S = 2.0


@dataclass(frozen=True)
class Search:
    settings: Settings
    flight: str
    samples: Iterable[Sample]
    utc_at_zero_s: float
    duration_s: float | None = None
    simulated: bool = False
    relay: Callable[[Upward], Upward] = lambda message: message
    """Is shown each message on its way out, and may add to it."""
    obey: Callable[[Command], None] | None = None
    link_is_up: Callable[[], bool] = lambda: True
    segment: Area | None = None


def run_search(
    search: Search, finished: Callable[[list[Contact]], None], *, out: Path | None, headless: bool, speed: float
) -> None:
    """`finished` is given the contacts as the ground has stored them. With a map, this then waits for Ctrl-C."""
    if not speed > 0:
        raise InputError(f"--speed {speed:g}: it must be above 0; 1 is real time")
    ground = search.settings.ground.model_copy(update={"broker": BrokerSettings(local_port=0)})
    settings = search.settings.model_copy(update={"ground": ground})
    with ExitStack() as parts:
        scratch = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="barnowl-")))
        station = parts.enter_context(Station(out or scratch / "incident", settings))
        if search.segment:
            station.store.add_segment(search.segment.name, search.segment.geojson, "simulator")
        uplink = Uplink(station.local_link, settings.aircraft, scratch / "outbox.sqlite", search.obey)
        parts.enter_context(uplink)
        stop = threading.Event()

        def fly() -> None:
            _fly(search, uplink, stop, None if headless else speed)
            if not stop.is_set():
                if not uplink.wait_until_delivered(DELIVERY_WAIT_S):
                    raise InputError(f"{out or scratch}: the ground did not store everything; is the disk full?")
                records = station.store.contacts()
                finished([record.contact for record in records if record.contact.flight == search.flight])

        if headless:
            fly()
        else:
            _fly_behind_the_map(fly, station, stop)


def print_contacts(contacts: list[Contact], *, as_json: bool) -> None:
    if as_json:
        for contact in contacts:
            print_json({"id": contact.id} | contact.model_dump(exclude={"version", "kind", "merged_into"}))
    elif contacts:
        print_rows([_for_people(contact) for contact in contacts], as_json=False)
    else:
        say("No contacts. That does not show that nobody is there.")


def _for_people(contact: Contact) -> dict[str, object]:
    place = f"no position: {contact.unplaced_reason}"
    if contact.lat is not None and contact.lon is not None:
        place = f"{contact.lat:.6f}, {contact.lon:.6f}\n{usng(contact.lat, contact.lon)}"
    return {
        "contact": contact.id,
        "degrees and USNG": place,
        "95 % radius": f"{contact.radius_m:.0f} m" if contact.radius_m else None,
        "confidence": f"{contact.confidence:.2f}",
        "evidence": contact.evidence + ", moving" * contact.moving,
    }


def _fly_behind_the_map(fly: Callable[[], None], station: Station, stop: threading.Event) -> None:
    from barnowl_cli.ground import serve_map

    with ThreadPoolExecutor(1) as worker:

        def start(url: str) -> None:
            notify(f"The map is at {url} (Ctrl-C ends it)")
            worker.submit(fly).add_done_callback(lambda done: _tell_fault(done.exception()))

        try:
            serve_map(station, open_browser=True, on_ready=start)
        finally:
            stop.set()


def _tell_fault(fault: BaseException | None) -> None:
    if fault:
        notify(f"barnowl: the flight stopped early, and the map shows only part of it: {fault}")


def _fly(search: Search, uplink: Uplink, stop: threading.Event, speed: float | None) -> None:
    held: list[Upward] = []
    last_status: deque[Status] = deque(maxlen=1)

    def emit(message: Upward) -> None:
        message = search.relay(message)
        if isinstance(message, Status):
            last_status.append(message)
        fleeting = isinstance(message, Status | Preview)
        if not fleeting or (speed and search.link_is_up()):
            held.append(message)
        while held and search.link_is_up():
            uplink.send(held.pop(0))

    pipeline = Pipeline(
        search.settings, search.flight, emit, utc_at_zero_s=search.utc_at_zero_s, simulated=search.simulated
    )
    samples = _paced(search.samples, speed, stop) if speed else search.samples
    try:
        for _ in with_progress(_seconds_fed(pipeline, samples), "Searching", search.duration_s):
            pass
    finally:
        # Also after a damaged file or Ctrl-C: what was found until then is kept.
        pipeline.finish()
        # Silence after this is no alarm.
        held += [status.model_copy(update={"airborne": False, "mode": "ended"}) for status in last_status]
        for message in held:
            uplink.send(message)
        uplink.wait_until_delivered(LONGEST_PAUSE_S)


def _seconds_fed(pipeline: Pipeline, samples: Iterable[Sample]) -> Iterable[int]:
    """Feeds the pipeline, and yields once for each second of flight."""
    second = None
    for sample in samples:
        pipeline.feed(sample)
        if second is None or sample.at_s >= second + 1:
            second = math.floor(sample.at_s)
            yield second


def _paced(samples: Iterable[Sample], speed: float, stop: threading.Event) -> Iterable[Sample]:
    due_s, latest_s = time.monotonic(), None
    for sample in samples:
        step_s = 0.0 if latest_s is None else max(sample.at_s - latest_s, 0.0)
        latest_s = sample.at_s if latest_s is None else latest_s + step_s
        due_s += min(step_s / speed, LONGEST_PAUSE_S)
        if stop.wait(due_s - time.monotonic()):
            return
        yield sample
