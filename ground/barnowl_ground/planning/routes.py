"""The shortest way between two points that stays out of the holes."""

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from shapely.geometry.base import BaseGeometry

from barnowl.errors import InputError
from barnowl.records import Floats

_TOUCH_M = 0.01


class Router:
    """A shortest way bends only at the outer corners of holes, and only holes that get in its way are considered."""

    def __init__(self, keep_out: BaseGeometry) -> None:
        self._holes = shapely.get_parts(shapely.orient_polygons(keep_out))
        self._insides = shapely.buffer(self._holes, -_TOUCH_M, join_style="mitre")
        shapely.prepare(self._insides)
        self._tree = shapely.STRtree(self._insides)
        self._graphs: dict[frozenset[int], tuple[Floats, Floats]] = {}

    def route(self, start: Floats, end: Floats) -> Floats:
        """(points, 2), with both ends."""
        path, holes = np.array([start, end]), frozenset[int]()
        while met := set(self._tree.query(shapely.LineString(path), "intersects").tolist()) - holes:
            holes |= met
            path = self._round(holes, start, end)
        return path

    def _round(self, holes: frozenset[int], start: Floats, end: Floats) -> Floats:
        if holes not in self._graphs:
            corners = np.vstack([_outer_corners(self._holes[hole]) for hole in holes])
            self._graphs[holes] = corners, self._clear_lengths_m(holes, corners, corners)
        corners, between_m = self._graphs[holes]
        points = np.vstack([corners, start, end])
        lengths_m = np.pad(between_m, (0, 2))
        lengths_m[-2:] = self._clear_lengths_m(holes, points[-2:], points)
        _, previous = dijkstra(lengths_m, directed=False, indices=len(points) - 1, return_predecessors=True)
        order = [len(points) - 2]
        while previous[order[-1]] >= 0:
            order.append(previous[order[-1]])
        if len(order) == 1:
            raise InputError("part of the area is shut in by a hole; plan it by itself, or let the plan cross holes")
        return points[order]

    def _clear_lengths_m(self, holes: frozenset[int], starts: Floats, ends: Floats) -> Floats:
        """(starts, ends), with 0 for no straight way."""
        pairs = np.stack(np.broadcast_arrays(starts[:, None], ends[None]), axis=2)
        lines = shapely.linestrings(pairs)
        blocked = np.any([shapely.intersects(self._insides[hole], lines) for hole in holes], axis=0)
        return np.where(blocked, 0, shapely.length(lines) + 1e-6)


def _outer_corners(hole: BaseGeometry) -> Floats:
    corners = []
    for ring in shapely.get_rings(hole):
        points = shapely.get_coordinates(ring)[:-1]
        before, after = points - np.roll(points, 1, axis=0), np.roll(points, -1, axis=0) - points
        corners.append(points[before[:, 0] * after[:, 1] > before[:, 1] * after[:, 0]])
    return np.vstack(corners)
