"""The coverage of one incident, and the questions that it answers."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from rasterio import Affine, features
from shapely.geometry.base import BaseGeometry

from barnowl.areas import Area
from barnowl.records import Floats
from barnowl.wire import RecallCurve, Track, TrackPoint
from barnowl_ground import detection, tiles
from barnowl_ground.coverage import overlay
from barnowl_ground.coverage.looks import GRID_ZOOM, Patch, TileKey, combine, patches_of
from barnowl_ground.tiles import TILE_PX, Tile

GAP_BELOW_POD = 0.5
MIN_GAP_M2 = 10.0
_BATCH_POINTS = 5000

Cells = NDArray[np.float32]


class Coverage:
    """Takes tracks in any order, each once however often it comes. Threads may share one.

    `cover_factor` is the share of people who can be seen from above. It scales the combined passes, because a person
    hidden on one pass is hidden on the next.
    """

    def __init__(self, cover_factor: float) -> None:
        self.cover_factor = cover_factor
        self._lock = threading.Lock()
        self._track_keys: set[str] = set()
        self._patches: defaultdict[TileKey, list[Patch]] = defaultdict(list)
        self._combined: dict[TileKey, Cells] = {}
        self._patch_count = 0

    @property
    def version(self) -> int:
        """Changes when the overlay does."""
        return self._patch_count * 1001 + round(self.cover_factor * 1000)

    @property
    def assumptions(self) -> str:
        return detection.assumptions(self.cover_factor)

    def add(self, tracks: Iterable[Track]) -> None:
        by_flight: defaultdict[tuple[str, RecallCurve], list[TrackPoint]] = defaultdict(list)
        for track in tracks:
            if track.key in self._track_keys:
                continue
            self._track_keys.add(track.key)
            points = by_flight[track.flight, track.recall]
            points += track.points
            if len(points) > _BATCH_POINTS:
                self._add_points(by_flight.pop((track.flight, track.recall)), track.recall)
        for (_, curve), points in by_flight.items():
            self._add_points(points, curve)

    def pod_at(self, lat_lon_deg: ArrayLike) -> Floats:
        """(..., 2) latitudes and longitudes to (...) probabilities."""
        pixels = tiles.to_pixels(lat_lon_deg, GRID_ZOOM)
        keys, within = np.divmod(np.floor(pixels).astype(int).reshape(-1, 2) % (TILE_PX << GRID_ZOOM), TILE_PX)
        pod = np.zeros(len(keys))
        for key in set(map(tuple, keys.tolist())).intersection(self._keys()):
            here = np.all(keys == key, axis=1)
            pod[here] = self._in_the_open(key)[within[here, 1], within[here, 0]]
        return pod.reshape(pixels.shape[:-1]) * self.cover_factor

    def segment_pod(self, area: Area) -> float:
        """The mean over the whole area, with ground that was never seen as zero."""
        shape = _on_grid(area)
        found = 0.0
        for corner, pod in self._tiles_under(shape):
            part = shape.intersection(shapely.box(*corner, *(corner + TILE_PX)))
            if part.area > 0:
                # The point stands in for a part too thin to hold the centre of any cell.
                drawn = [*_polygons(part), part.point_on_surface()]
                inside = features.geometry_mask(drawn, pod.shape, Affine.translation(*corner), invert=True)
                found += float(pod[inside].mean()) * part.area
        return float(found / shape.area * self.cover_factor) if found else 0.0

    def gaps(self, area: Area, below_pod: float = GAP_BELOW_POD) -> list[Area]:
        """The parts worth flying again, largest first. Cover plays no part, as more flying cannot mend it."""
        shape = _on_grid(area)
        searched = []
        for corner, pod in self._tiles_under(shape):
            enough = pod >= below_pod
            outlines = features.shapes(enough.view(np.uint8), enough, transform=Affine.translation(*corner))
            searched += [shapely.geometry.shape(outline) for outline, _ in outlines]
        min_cells = MIN_GAP_M2 / tiles.pixel_m(area.frame.lat_deg, GRID_ZOOM) ** 2
        parts = [part for part in _polygons(shape.difference(shapely.union_all(searched))) if part.area >= min_cells]
        parts.sort(key=lambda part: -part.area)
        return [
            Area(f"{area.name} gap {number}", shapely.transform(part, _to_lon_lat))
            for number, part in enumerate(parts, 1)
        ]

    def tile(self, zoom: int, x: int, y: int) -> Tile | None:
        """A see-through overlay. Zoomed out, a pixel shows the mean of its cells."""
        if not tiles.is_tile(zoom, x, y):
            return None
        pod = self._enlarged(zoom - GRID_ZOOM, x, y) if zoom >= GRID_ZOOM else self._reduced(GRID_ZOOM - zoom, x, y)
        return None if pod is None else Tile.from_rgba(overlay.colour(pod * self.cover_factor))

    def _enlarged(self, levels: int, x: int, y: int) -> Cells | None:
        key = x >> levels, y >> levels
        if key not in self._patches:
            return None
        rows, columns = (((np.arange(TILE_PX) + index * TILE_PX) >> levels) % TILE_PX for index in (y, x))
        return self._in_the_open(key).take(rows, axis=0).take(columns, axis=1)

    def _reduced(self, levels: int, x: int, y: int) -> Cells | None:
        keys = [key for key in self._keys() if (key[0] >> levels, key[1] >> levels) == (x, y)]
        size_px = TILE_PX >> levels
        if not keys or not size_px:
            return None
        pod = np.zeros((TILE_PX, TILE_PX), np.float32)
        for key in keys:
            left, top = (index * size_px % TILE_PX for index in key)
            small = cv2.resize(self._in_the_open(key), (size_px, size_px), interpolation=cv2.INTER_AREA)
            pod[top : top + size_px, left : left + size_px] = small
        return pod

    def _add_points(self, points: list[TrackPoint], curve: RecallCurve) -> None:
        for key, patch in patches_of(sorted(points, key=lambda point: point.utc_s), curve):
            with self._lock:
                self._patches[key].append(patch)
                self._combined.pop(key, None)
                self._patch_count += 1

    def _keys(self) -> list[TileKey]:
        with self._lock:
            return list(self._patches)

    def _in_the_open(self, key: TileKey) -> Cells:
        with self._lock:
            if key not in self._combined:
                self._combined[key] = combine(self._patches[key])
            return self._combined[key]

    def _tiles_under(self, shape: BaseGeometry) -> Iterator[tuple[Floats, Cells]]:
        """Each with its top left corner, on the shape's side of 180 degrees."""
        keys = self._keys()
        corners = tiles.beside(np.array(keys, float).reshape(-1, 2) * TILE_PX, shape.bounds[0], GRID_ZOOM)
        for index in np.flatnonzero(shapely.intersects(shape, shapely.box(*corners.T, *(corners + TILE_PX).T))):
            yield corners[index], self._in_the_open(keys[index])


def _on_grid(area: Area) -> BaseGeometry:
    def to_cells(lon_lat: Floats) -> Floats:
        cells = tiles.to_pixels(lon_lat[:, ::-1], GRID_ZOOM)
        return tiles.beside(cells, cells[0, 0], GRID_ZOOM)

    return shapely.make_valid(shapely.transform(area.lon_lat, to_cells), method="structure")


def _to_lon_lat(cells: Floats) -> Floats:
    return tiles.to_degrees(cells, GRID_ZOOM)[:, ::-1]


def _polygons(shape: BaseGeometry) -> list[BaseGeometry]:
    return [part for part in shapely.get_parts(shape) if part.area > 0]
