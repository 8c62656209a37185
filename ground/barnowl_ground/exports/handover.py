"""What an incident hands over, each part worked out only if the format asks for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from barnowl.areas import Area
from barnowl.records import Floats
from barnowl.wire import Event
from barnowl_ground.basemaps import Basemap
from barnowl_ground.coverage import Coverage
from barnowl_ground.store import ContactRecord, IncidentStore, TrackPath

_TRACK_TOLERANCE_DEG = 5e-6
_LONGEST_GAP_S = 15.0


@dataclass(frozen=True)
class SearchedSegment:
    id: str
    area: Area
    pod: float
    gaps: list[Area]


@dataclass(frozen=True)
class TrackLine:
    """A stretch of one flight with no break in its positions."""

    aircraft: str
    flight: str
    lon_lat_utc: Floats
    """(points, 3), thinned to half a metre."""

    @property
    def lat_lon(self) -> Floats:
        return self.lon_lat_utc[:, 1::-1]


@dataclass(frozen=True)
class Sortie:
    """From a take-off to a landing. Either may never have been heard."""

    aircraft: str
    flight: str
    takeoff: Event | None
    landing: Event | None


class Handover:
    def __init__(self, store: IncidentStore, coverage: Coverage | None, basemaps: Sequence[Basemap]) -> None:
        self.store, self.basemaps, self._coverage = store, basemaps, coverage

    @cached_property
    def contacts(self) -> list[ContactRecord]:
        """The most urgent first."""
        return self.store.contacts()

    @cached_property
    def simulated(self) -> bool:
        return any(record.contact.simulated for record in self.contacts)

    @property
    def title(self) -> str:
        return self.store.name + " (SIMULATED)" * self.simulated

    @cached_property
    def coverage(self) -> Coverage:
        if self._coverage:
            return self._coverage
        coverage = Coverage(self.store.cover_factor)
        coverage.add(self.store.tracks())
        return coverage

    @cached_property
    def segments(self) -> list[SearchedSegment]:
        areas = {segment.id: Area.from_geojson(segment.name, segment.geometry) for segment in self.store.segments()}
        return [
            SearchedSegment(segment_id, area, self.coverage.segment_pod(area), self.coverage.gaps(area))
            for segment_id, area in areas.items()
        ]

    @cached_property
    def tracks(self) -> list[TrackLine]:
        by_flight: defaultdict[tuple[str, str], list[TrackPath]] = defaultdict(list)
        for path in sorted(self.store.paths(), key=lambda path: path.number):
            by_flight[path.aircraft, path.flight].append(path)
        lines = []
        for (aircraft, flight), paths in by_flight.items():
            points = np.concatenate([path.utc_lat_lon for path in paths])[:, ::-1]
            for run in np.split(points, np.flatnonzero(np.abs(np.diff(points[:, 2])) > _LONGEST_GAP_S) + 1):
                if len(run) > 1:
                    thinned = shapely.linestrings(run).simplify(_TRACK_TOLERANCE_DEG, preserve_topology=False)
                    lines.append(TrackLine(aircraft, flight, shapely.get_coordinates(thinned, include_z=True)))
        return sorted(lines, key=lambda line: line.lon_lat_utc[0, 2])

    @cached_property
    def sorties(self) -> list[Sortie]:
        sorties: list[Sortie] = []
        airborne: dict[str, int] = {}
        for event in self.store.events():
            if event.event == "takeoff":
                airborne[event.flight] = len(sorties)
                sorties.append(Sortie(event.aircraft, event.flight, event, None))
            elif event.event == "landing" and event.flight in airborne:
                index = airborne.pop(event.flight)
                sorties[index] = Sortie(event.aircraft, event.flight, sorties[index].takeoff, event)
            elif event.event == "landing":
                sorties.append(Sortie(event.aircraft, event.flight, None, event))
        heard = {sortie.flight for sortie in sorties}
        tracked = {line.flight: line.aircraft for line in self.tracks if line.flight not in heard}
        return sorties + [Sortie(aircraft, flight, None, None) for flight, aircraft in tracked.items()]
