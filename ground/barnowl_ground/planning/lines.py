"""Parallel lines over ground given in metres, turned and ordered to fly the least distance."""

import math

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from barnowl.errors import InputError
from barnowl.records import Floats
from barnowl_ground.planning.blocks import clusters
from barnowl_ground.planning.ordering import Stroke, arranged, length_m, nearest_first, untangled

MAX_LINES = 5000
_TRIED_EVERY_DEG = 10
_TRIED_EDGES = 6
_ORDERED_DIRECTIONS = 4
_MIN_MISSED_M2 = 5.0


def lay_lines(
    ground: BaseGeometry, keep_out: BaseGeometry, launch: Floats, spacing_m: float, swath_m: float
) -> list[Stroke]:
    """In flying order. Fields that lie apart each get their own direction."""
    fields = [_best_lines(field, keep_out, launch, spacing_m) for field in clusters(ground, 2 * spacing_m)]
    fields = [strokes for strokes in fields if strokes]
    visits = nearest_first([np.array([strokes[0][0], strokes[-1][-1]]) for strokes in fields], launch)
    strokes = [
        stroke
        for index, backwards in visits
        for stroke in ([line[::-1] for line in reversed(fields[index])] if backwards else fields[index])
    ]
    _check_count(len(strokes))
    for ring in _rings_needed(ground, keep_out, strokes, spacing_m, swath_m):
        exits = np.array([launch, *(stroke[-1] for stroke in strokes)])
        after, corner = divmod(int(np.linalg.norm(exits[:, None] - ring[:-1], axis=2).argmin()), len(ring) - 1)
        strokes.insert(after, np.vstack([ring[corner:-1], ring[: corner + 1]]))
    if not strokes:
        raise InputError("the holes leave no room for a line; let the plan cross holes, or draw the area wider")
    return untangled(strokes, launch)


def _check_count(lines: int) -> None:
    if lines > MAX_LINES:
        raise InputError(f"the plan needs more lines than the limit of {MAX_LINES:,}; plan fewer areas at a time")


def swaths_of(strokes: list[Stroke], swath_m: float) -> NDArray[np.object_]:
    lines = np.array([shapely.LineString(stroke) for stroke in strokes], object)
    return np.asarray(shapely.buffer(lines, swath_m / 2, cap_style="flat"))


def _best_lines(field: BaseGeometry, keep_out: BaseGeometry, launch: Floats, spacing_m: float) -> list[Stroke]:
    nearby = shapely.clip_by_rect(keep_out, *np.add(field.bounds, np.array([-3, -3, 3, 3]) * spacing_m))
    nearby = shapely.make_valid(nearby, method="structure", keep_collapsed=False)
    layouts = [_lines(field, nearby, angle_rad, spacing_m) for angle_rad in _directions_rad(field, spacing_m)]
    layouts = [lines for lines in layouts if len(lines)]
    # Ordering is the slow part, so only the directions with the least line and fewest turns get that far.
    layouts.sort(key=lambda lines: np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1).sum() + len(lines) * spacing_m)
    tours = [
        untangled(arranged(strokes, nearest_first(strokes, corner)), launch)
        for strokes in map(list, layouts[:_ORDERED_DIRECTIONS])
        for corner in strokes[0]
    ]
    return min(tours, key=lambda tour: length_m(np.vstack([launch, *tour, launch])), default=[])


def _directions_rad(field: BaseGeometry, spacing_m: float) -> list[float]:
    """The narrowest way across a field is square to an edge of its hull."""
    hull = shapely.get_coordinates(field.convex_hull)
    edges = np.diff(hull, axis=0)
    edges /= np.linalg.norm(edges, axis=1, keepdims=True)
    widths_m = np.ptp(hull @ (edges[:, ::-1] * (-1, 1)).T, axis=0)
    narrowest = np.argsort(widths_m)[:_TRIED_EDGES]
    angles_rad: list[float] = np.arctan2(edges[narrowest, 1], edges[narrowest, 0]).tolist()
    if widths_m.min() <= spacing_m:
        return angles_rad[:1]
    return angles_rad + [math.radians(angle_deg) for angle_deg in range(0, 180, _TRIED_EVERY_DEG)]


def _lines(field: BaseGeometry, keep_out: BaseGeometry, angle_rad: float, spacing_m: float) -> Floats:
    """(lines, 2 ends, 2). A line runs as far as its strip holds any of the field, so slanted edges are covered."""
    turned, holes = (affinity.rotate(shape, -angle_rad, (0, 0), use_radians=True) for shape in (field, keep_out))
    west, south, east, north = turned.bounds
    count = math.ceil((north - south) / spacing_m)
    _check_count(count)
    ends = []
    for y in (south + north) / 2 + (np.arange(count) - (count - 1) / 2) * spacing_m:
        strip = shapely.clip_by_rect(turned, west - 1, y - spacing_m / 2, east + 1, y + spacing_m / 2)
        spans = _joined(shapely.bounds(shapely.get_parts(strip))[:, ::2].tolist(), 2 * spacing_m)
        ends += [((start, y), (end, y)) for start, end in spans if end > start]
    lines = np.array(ends).reshape(-1, 2, 2)
    if not holes.is_empty:
        pieces = shapely.get_parts(shapely.difference(shapely.linestrings(lines), shapely.make_valid(holes)))
        lines = shapely.bounds(pieces[shapely.length(pieces) > 0]).reshape(-1, 2, 2)
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.asarray(lines @ np.array([[cos, sin], [-sin, cos]]))


def _joined(spans: list[list[float]], gap_m: float) -> list[list[float]]:
    """A short gap is quicker to fly through than to turn at."""
    joined: list[list[float]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap_m:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return joined


def _rings_needed(
    ground: BaseGeometry, keep_out: BaseGeometry, strokes: list[Stroke], spacing_m: float, swath_m: float
) -> list[Stroke]:
    """A line that stops at a hole leaves ground beside the hole unseen. A lap of the hole sees it."""
    swaths = shapely.STRtree(swaths_of(strokes, swath_m))
    rings = []
    for hole in shapely.get_parts(keep_out):
        beside = hole.buffer(spacing_m / 2).intersection(ground)
        if beside.difference(shapely.union_all(swaths.geometries[swaths.query(beside)])).area > _MIN_MISSED_M2:
            rings.append(shapely.get_coordinates(hole.exterior))
    return rings
