"""What every route and every browser shares: the station, and what is worked out from its store."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from barnowl.wire import Contact, RecallCurve
from barnowl_ground.basemaps import Basemap, open_basemap
from barnowl_ground.cot import CotSender
from barnowl_ground.coverage import Coverage
from barnowl_ground.recordings import ImportedRecordings, PlacePixel, flown_flight
from barnowl_ground.station import Station
from barnowl_ground.store import IncidentStore
from barnowl_ground.web.alerts import Alert, current_alerts
from barnowl_ground.web.track_lines import Piece, TrackLines

CHANGES_PER_STEP = 200
"""A long incident's coverage is built in steps, so that memory stays small and the map shows its progress."""


@dataclass(frozen=True)
class Payload:
    """What only the aircraft's own code knows. The ground imports none of it, so the caller hands it in."""

    place_pixel: PlacePixel
    recall: Callable[[], RecallCurve]
    """Of the detector that a plan is to be flown with."""


@dataclass
class _Followed:
    """How far into the store's changes something has read."""

    change: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Search:
    """Thread-safe."""

    def __init__(self, station: Station, payload: Payload) -> None:
        self.station, self.payload = station, payload
        self.run = secrets.token_hex(4)
        """Tells a page that the station has restarted, perhaps with other settings or another incident."""
        self.settings = station.settings
        self.store: IncidentStore = station.store
        files = self.settings.ground.basemaps or filter(None, [self.settings.geolocation.terrain])
        self.basemaps: list[Basemap] = [open_basemap(path) for path in files]
        self.recordings = ImportedRecordings(self.store, payload.place_pixel)
        self.cot = CotSender(self.store, self.settings.ground.cot, station.live.statuses)
        self.coverage = Coverage(self.store.cover_factor)
        """It lags the store by a second or so. `whole_coverage` does not."""
        self._covered, self._drawn = _Followed(), _Followed()
        self._lines = TrackLines()
        self._takeoffs: dict[str, tuple[float, float]] = {}

    def alerts(self) -> list[Alert]:
        return current_alerts(self.station.live, self.cot.fault)

    def track_pieces(self, since: int = 0) -> list[Piece]:
        with self._drawn.lock:
            self._follow_paths()
            return self._lines.pieces(since)

    def launches(self) -> dict[str, tuple[float, float]]:
        """By flight: where it last took off, or else its autopilot's home."""
        statuses = (heard.message for heard in self.station.live.statuses().values())
        with self._drawn.lock:
            return {status.flight: status.home for status in statuses if status.home} | self._takeoffs

    def launch_sites(self) -> list[tuple[float, float]]:
        """One position for each place, the latest last."""
        return list({(round(lat, 4), round(lon, 4)): (lat, lon) for lat, lon in self.launches().values()}.values())

    def launch_of(self, contact: Contact) -> tuple[float, float] | None:
        with self._drawn.lock:
            self._follow_paths()
        return self.launches().get(flown_flight(contact))

    def now_utc_s(self, contact: Contact) -> float:
        """On the clock that stamped the contact if its flight is still heard: a laptop's or a Pi's can be far out."""
        heard = self.station.live.statuses().get(contact.aircraft)
        return heard.message.utc_s + heard.age_s if heard and heard.message.flight == contact.flight else time.time()

    def advance_coverage(self) -> bool:
        """One step. True if more is waiting."""
        with self._covered.lock:
            latest = self.store.change
            until = min(latest, self._covered.change + CHANGES_PER_STEP)
            self.coverage.add(self.store.tracks(self._covered.change, until))
            self.coverage.cover_factor = self.store.cover_factor
            self._covered.change = until
            return until < latest

    def whole_coverage(self) -> Coverage:
        wanted = self.store.change
        while self.advance_coverage() and self._covered.change < wanted:
            pass
        return self.coverage

    def _follow_paths(self) -> None:
        since, self._drawn.change = self._drawn.change, self.store.change
        if since == self._drawn.change:
            return
        self._lines.add(self.store.paths(since))
        for event in self.store.events(since):
            if event.event == "takeoff" and event.lat is not None and event.lon is not None:
                self._takeoffs[event.flight] = event.lat, event.lon
