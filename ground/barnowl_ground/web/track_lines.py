"""The flown tracks as few, thinned lines, so that a page can open a whole night of them at once."""

from dataclasses import dataclass

import numpy as np
import shapely

from barnowl.records import Floats
from barnowl_ground.store import TrackPath

TRACKS_PER_PIECE = 64
"""A new track redraws its own piece only."""
TOLERANCE_DEG = 1e-5
"""About a metre."""
LONGEST_GAP_S = 15.0
"""No line is drawn across a longer one: where the aircraft flew meanwhile is not known."""


@dataclass(frozen=True, slots=True)
class Piece:
    id: str
    aircraft: str
    change: int
    lines: list[list[list[float]]]
    """Each a list of latitude and longitude pairs. Longitude runs on past 180 degrees rather than jump."""


class TrackLines:
    def __init__(self) -> None:
        self.change = 0
        self._paths: dict[tuple[str, int], TrackPath] = {}
        self._pieces: dict[tuple[str, int], Piece] = {}

    def add(self, paths: list[TrackPath]) -> None:
        stale = set()
        for path in paths:
            self._paths[path.flight, path.number] = path
            self.change = max(self.change, path.change)
            stale |= {(path.flight, number // TRACKS_PER_PIECE) for number in (path.number, path.number + 1)}
        for flight, index in stale:
            # The last track of the piece before joins the two.
            numbers = range(index * TRACKS_PER_PIECE - 1, (index + 1) * TRACKS_PER_PIECE)
            parts = [self._paths[flight, number] for number in numbers if (flight, number) in self._paths]
            lines = _thinned(np.concatenate([part.utc_lat_lon for part in parts]))
            self._pieces[flight, index] = Piece(f"{flight}/{index}", parts[0].aircraft, self.change, lines)

    def pieces(self, since: int = 0) -> list[Piece]:
        return [piece for piece in self._pieces.values() if piece.change > since]


def _thinned(utc_lat_lon: Floats) -> list[list[list[float]]]:
    lat_lon = np.column_stack([utc_lat_lon[:, 1], np.unwrap(utc_lat_lon[:, 2], period=360)])
    runs = np.split(lat_lon, np.flatnonzero(np.abs(np.diff(utc_lat_lon[:, 0])) > LONGEST_GAP_S) + 1)
    lines = (shapely.LineString(run).simplify(TOLERANCE_DEG, preserve_topology=False) for run in runs if len(run) > 1)
    return [shapely.get_coordinates(line).round(6).tolist() for line in lines]
