"""Camera footprints to patches of recall on a grid, whose cells are the pixels of Web Mercator at one zoom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl.wire import RecallCurve, TrackPoint
from barnowl_ground import detection, tiles
from barnowl_ground.tiles import TILE_PX

GRID_ZOOM = 16
"""Cells of 2.4 m at the equator, and 1.2 m at 60 degrees."""
MAX_FOOTPRINT_M = 1000.0
"""A larger footprint reaches towards the horizon, and is not counted."""
_RUN_S = detection.PASS_GAP_S / 3
_RUN_FRAMES = 32

TileKey = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Patch:
    """What a few seconds of one flight saw of one tile."""

    utc_s: float
    window: tuple[slice, slice]
    """Rows and columns of the tile."""
    recall: NDArray[np.float16]


def patches_of(points: Sequence[TrackPoint], curve: RecallCurve) -> Iterator[tuple[TileKey, Patch]]:
    """`points` are from one flight, in time order."""
    usable = [point for point in points if point.footprint and point.ground_pixel_m]
    if not usable or not curve:
        return
    utc_s, lat_deg, ground_pixel_m = np.array([(p.utc_s, p.lat, p.ground_pixel_m) for p in usable], float).T
    corners = tiles.to_pixels(np.array([point.footprint for point in usable]), GRID_ZOOM)
    corners = tiles.beside(corners, corners[:, :1, 0], GRID_ZOOM)
    cell_m = tiles.pixel_m(0, GRID_ZOOM) * np.cos(np.radians(lat_deg))
    low, high = corners.min(axis=1), corners.max(axis=1)
    planes, convex = _planes(corners - low[:, None], ground_pixel_m, detection.EDGE_M / cell_m)
    on_map = np.abs(lat_deg) < tiles.MAX_LATITUDE_DEG
    kept = convex & on_map & ((high - low).max(axis=1) * cell_m < MAX_FOOTPRINT_M)
    utc_s, planes, low, high = utc_s[kept], planes[kept], low[kept], high[kept]
    # Runs are cut on the clock and not by count, so that they do not depend on how tracks were batched.
    cuts = [0, *(np.flatnonzero(np.diff(utc_s // _RUN_S)) + 1), len(utc_s)]
    for start, end in pairwise(cuts):
        for first in range(start, end, _RUN_FRAMES):
            run = slice(first, min(first + _RUN_FRAMES, end))
            yield from _draw(float(utc_s[first]), planes[run], low[run], high[run], curve)


def _planes(corners: Floats, ground_pixel_m: Floats, margin_cells: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """(frames, 5, 3) coefficients of x, y and 1: four that are positive inside the edges, and the pixel size.

    Pixel size follows depth along the view, which is linear on flat ground. It is zero on the line through the two
    points where opposite edges meet, and `ground_pixel_m` where the diagonals cross.
    """
    points = np.concatenate([corners, np.ones_like(corners[..., :1])], axis=-1)
    edges = np.cross(points, np.roll(points, -1, axis=1))
    sides = np.sum(edges * np.roll(points, -2, axis=1), axis=-1)
    convex = np.all(sides > 1e-6, axis=1) | np.all(sides < -1e-6, axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        edges *= (np.sign(sides) / np.linalg.norm(edges[..., :2], axis=-1))[..., None]
        centre = np.cross(np.cross(points[:, 0], points[:, 2]), np.cross(points[:, 1], points[:, 3]))
        depth = np.cross(np.cross(edges[:, 0], edges[:, 2]), np.cross(edges[:, 1], edges[:, 3]))
        depth *= (ground_pixel_m * centre[:, 2] / np.sum(depth * centre, axis=1))[:, None]
    edges[..., 2] -= margin_cells[:, None]
    return np.concatenate([edges, depth[:, None]], axis=1), convex


def _draw(
    utc_s: float, planes: Floats, low: Floats, high: Floats, curve: RecallCurve
) -> Iterator[tuple[TileKey, Patch]]:
    """Each frame's planes start at its own `low` corner."""
    first, last = (low // TILE_PX).astype(int), (high // TILE_PX).astype(int)
    spans = {tuple(span) for span in np.hstack([first, last + 1]).tolist()}
    for key in {key for x0, y0, x1, y1 in spans for key in product(range(x0, x1), range(y0, y1))}:
        here = ((first <= key) & (last >= key)).all(axis=1)
        origin = np.multiply(key, TILE_PX)
        left, top = (max(0, int(edge)) for edge in low[here].min(axis=0) - origin)
        right, bottom = (min(TILE_PX, int(edge) + 1) for edge in high[here].max(axis=0) - origin)
        cells = np.ones((3, bottom - top, right - left), np.float32)
        cells[0], cells[1] = np.arange(left, right) + 0.5, np.arange(top, bottom)[:, None] + 0.5
        local = planes[here]
        local[..., 2:] += local[..., :2] @ (origin - low[here])[..., None]
        values = (local.reshape(-1, 3).astype(np.float32) @ cells.reshape(3, -1)).reshape(len(local), 5, -1)
        finest_pixel_m = np.where(values[:, :4].min(axis=1) > 0, values[:, 4], np.inf).min(axis=0)
        recall = detection.recall(curve, finest_pixel_m).astype(np.float16).reshape(cells.shape[1:])
        yield (key[0] % 2**GRID_ZOOM, key[1]), Patch(utc_s, (slice(top, bottom), slice(left, right)), recall)


def combine(patches: Sequence[Patch]) -> NDArray[np.float32]:
    """One tile's probability of detection in the open. A pass counts as its best look, however long it lasts."""
    missed_before = np.ones((TILE_PX, TILE_PX), np.float32)
    this_pass, best_pass = np.zeros((2, TILE_PX, TILE_PX), np.float32)
    last_seen_s = np.full((TILE_PX, TILE_PX), -np.inf)
    for patch in sorted(patches, key=lambda patch: patch.utc_s):
        recall = patch.recall.astype(np.float32)
        seen, best, when_s = recall > 0, this_pass[patch.window], last_seen_s[patch.window]
        # A patch is stamped with the start of its run, so one run more than the gap is sure to exceed it.
        ended = best * (seen & (when_s <= patch.utc_s - detection.PASS_GAP_S - _RUN_S))
        missed_before[patch.window] *= 1 - ended
        np.maximum(best - ended, recall, out=best)
        np.maximum(best_pass[patch.window], recall, out=best_pass[patch.window])
        when_s[seen] = patch.utc_s
    return detection.pod_of_passes(best_pass, missed_before * (1 - this_pass))
