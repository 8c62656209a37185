"""Cursor-on-Target: contacts and aircraft as markers on ATAK. Nothing is sent unless the settings name a host."""

import itertools
import math
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Self
from xml.etree.ElementTree import Element, SubElement

from barnowl.settings.cot import CotSettings
from barnowl.wire import Status
from barnowl_ground.exports import wording
from barnowl_ground.link.live import Heard
from barnowl_ground.store import ContactRecord, IncidentStore
from barnowl_ground.xml_elements import add_texts, to_document

CONTACT_LIFE_S = 3600.0
"""A marker outlives the link by this long, as a team walks out of range on its way to the contact."""
AIRCRAFT_LIFE_S = 10.0
_AIRCRAFT_EVERY_S = 2.0
_TICK_S = 0.2
_CONTACTS_PER_TICK = 10
_TIMEOUT_S = 3.0
_UNKNOWN = "9999999.0"
_SIGMAS_IN_95_RADIUS = math.sqrt(-2 * math.log(0.05))
_MAX_REMARKS_CHARACTERS = 600


def contact_event(record: ContactRecord, now_utc_s: float) -> bytes | None:
    """A dismissed or merged contact is withdrawn, by an event that is already stale. One with no position has none."""
    contact = record.contact
    if contact.lat is None or contact.lon is None:
        return None
    life_s = -1.0 if record.state == "dismissed" or record.merged_into_id else CONTACT_LIFE_S
    kind = "a-f-G" if record.state == "confirmed" else "a-u-G"
    event = _event(f"barnowl.contact.{record.id}", kind, now_utc_s, life_s, contact.simulated)
    sigma_m = contact.radius_m / _SIGMAS_IN_95_RADIUS if contact.radius_m else None
    detail = _place(event, contact.lat, contact.lon, sigma_m, wording.title(record))
    add_texts(detail, remarks=wording.description(record)[:_MAX_REMARKS_CHARACTERS])
    return to_document(event)


def aircraft_event(status: Status, now_utc_s: float) -> bytes | None:
    if status.where is None:
        return None
    event = _event(f"barnowl.aircraft.{status.aircraft}", "a-f-A", now_utc_s, AIRCRAFT_LIFE_S, status.simulated)
    detail = _place(event, status.where.lat, status.where.lon, None, status.aircraft)
    add_texts(detail, remarks=f"{status.where.height_agl_m:.0f} m above the ground")
    return to_document(event)


def _event(uid: str, kind: str, now_utc_s: float, life_s: float, simulated: bool) -> Element:
    now, stale = wording.iso_time(now_utc_s), wording.iso_time(now_utc_s + life_s)
    attributes = {"version": "2.0", "uid": uid, "type": kind, "how": "m-g", "time": now, "start": now, "stale": stale}
    return Element("event", attributes | ({"opex": "s"} if simulated else {}))


def _place(event: Element, lat_deg: float, lon_deg: float, sigma_m: float | None, callsign: str) -> Element:
    """Returns the detail. The height over the ellipsoid, which CoT wants, is never known here."""
    error = _UNKNOWN if sigma_m is None else f"{sigma_m:.1f}"
    SubElement(event, "point", lat=f"{lat_deg:.7f}", lon=f"{lon_deg:.7f}", hae=_UNKNOWN, ce=error, le=_UNKNOWN)
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=callsign)
    return detail


class CotSender:
    """A context manager with its own thread. What has changed goes first, and everything is repeated, at a pace that
    a phone can take."""

    def __init__(
        self, store: IncidentStore, settings: CotSettings, statuses: Callable[[], Mapping[str, Heard[Status]]] = dict
    ) -> None:
        self.fault: str | None = None
        """Why events are not going out, as a line for the operator."""
        self._store, self._settings, self._statuses = store, settings, statuses
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="cot", daemon=True)
        self._change = 0
        self._changed: dict[str, ContactRecord] = {}
        self._repeats: dict[str, ContactRecord] = {}
        self._repeat_at_s = self._aircraft_at_s = 0.0

    def __enter__(self) -> Self:
        if self._settings.host:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                with self._connect() as link:
                    self._change = 0
                    while not self._stop.wait(_TICK_S):
                        for event in filter(None, self._due_events()):
                            link.sendall(event)
                            self.fault = None
                        self._discard_replies(link)
            except (OSError, UnicodeError) as error:
                self.fault = f"Cursor-on-Target to {self._settings.host}:{self._settings.port}: {error}"
                self._stop.wait(min(_TIMEOUT_S, self._settings.repeat_s))

    def _connect(self) -> socket.socket:
        link = socket.socket(type=socket.SOCK_STREAM if self._settings.tcp else socket.SOCK_DGRAM)
        try:
            link.settimeout(_TIMEOUT_S)
            link.connect((self._settings.host, self._settings.port))
        except OSError, UnicodeError:
            link.close()
            raise
        return link

    def _discard_replies(self, link: socket.socket) -> None:
        """A TAK server sends everyone else's events, and drops a client that does not read them."""
        if select.select([link], [], [], 0)[0] and not link.recv(2**20) and self._settings.tcp:
            raise ConnectionError("the server closed the connection")

    def _due_events(self) -> Iterator[bytes | None]:
        now_s, change = time.monotonic(), self._store.change
        if change != self._change:
            fresh = {record.id: record for record in self._store.contacts(self._change, include_merged=True)}
            # The newest go first and replace their older selves, so a long backlog delays no new find.
            self._changed, self._change = fresh | self._changed | fresh, change
            self._repeats = {key: record for key, record in self._repeats.items() if key not in fresh}
        if now_s >= self._repeat_at_s and not self._repeats and not self._changed:
            self._repeats = {record.id: record for record in self._store.contacts(include_merged=True)}
            self._repeat_at_s = now_s + self._settings.repeat_s
        waiting = self._changed or self._repeats
        for key in list(itertools.islice(waiting, _CONTACTS_PER_TICK)):
            yield contact_event(waiting.pop(key), time.time())
        if now_s >= self._aircraft_at_s:
            self._aircraft_at_s = now_s + _AIRCRAFT_EVERY_S
            for heard in self._statuses().values():
                if heard.age_s < AIRCRAFT_LIFE_S:
                    yield aircraft_event(heard.message, time.time() - heard.age_s)
