"""Which contacts lie close together."""

import itertools
import math
from collections import defaultdict

NEAR_LIMIT_M = 30.0
EARTH_RADIUS_M = 6_371_000.0

Point = tuple[float, float, float]
Cell = tuple[int, ...]


class NeighbourGrid:
    """Points in cubes about the Earth's centre, which have no seam at the antimeridian or the poles."""

    def __init__(self) -> None:
        self._points: dict[str, Point] = {}
        self._cells: defaultdict[Cell, set[str]] = defaultdict(set)

    def place(self, name: str, lat_deg: float, lon_deg: float) -> None:
        self.remove(name)
        lat, lon = math.radians(lat_deg), math.radians(lon_deg)
        from_axis_m = EARTH_RADIUS_M * math.cos(lat)
        point = from_axis_m * math.cos(lon), from_axis_m * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)
        self._points[name] = point
        self._cells[_cell_of(point)].add(name)

    def remove(self, name: str) -> None:
        if point := self._points.pop(name, None):
            self._cells[_cell_of(point)].discard(name)

    def around(self, name: str) -> dict[str, float]:
        """The others within `NEAR_LIMIT_M`, with their distances in metres."""
        point = self._points.get(name)
        if point is None:
            return {}
        spans = ({_index(axis_m - NEAR_LIMIT_M), _index(axis_m + NEAR_LIMIT_M)} for axis_m in point)
        others = (other for cell in itertools.product(*spans) for other in self._cells.get(cell, ()) if other != name)
        distances = ((other, math.dist(point, self._points[other])) for other in others)
        return {other: distance_m for other, distance_m in distances if distance_m <= NEAR_LIMIT_M}


def _index(axis_m: float) -> int:
    return math.floor(axis_m / (2 * NEAR_LIMIT_M))


def _cell_of(point: Point) -> Cell:
    return tuple(map(_index, point))
