"""The report's map: an incident laid out in the pixels of one Web Mercator view."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from barnowl.areas import Area
from barnowl.records import Floats
from barnowl_ground import tiles
from barnowl_ground.exports.handover import Handover
from barnowl_ground.grid_lines import grid_lines
from barnowl_ground.store import ContactRecord
from barnowl_ground.tiles import TILE_PX, Tile, TileSource

SIZE_PX = (960, 640)
_MARGIN = 0.88
_MAX_ZOOM = 19
_LABEL_PX = 52


@dataclass(frozen=True, slots=True)
class PlacedTile:
    tile: Tile
    x: float
    y: float
    size: float


class ReportMap:
    """Fits everything placed. With nothing placed, `of` gives None."""

    def __init__(self, handover: Handover, lat_lon: Floats) -> None:
        self._handover = handover
        pixels = tiles.to_pixels(lat_lon, 0)
        pixels = tiles.beside(pixels, pixels[0, 0], 0)
        self._centre = (pixels.min(axis=0) + pixels.max(axis=0)) / 2
        self._scale = _MARGIN / max(float((np.ptp(pixels, axis=0) / SIZE_PX).max()), 2.0**-_MAX_ZOOM)
        self._pixel_m = tiles.pixel_m(tiles.to_degrees(self._centre, 0)[0], 0) / self._scale
        self._corners = self._centre + np.array([[-0.5], [0.5]]) * SIZE_PX / self._scale
        self.width, self.height = SIZE_PX

    @classmethod
    def of(cls, handover: Handover) -> ReportMap | None:
        contacts = np.array([(r.contact.lat, r.contact.lon) for r in handover.contacts], float).reshape(-1, 2)
        outlines = [shapely.get_coordinates(segment.area.lon_lat)[:, ::-1] for segment in handover.segments]
        lat_lon = np.vstack([contacts, *outlines, *(line.lat_lon for line in handover.tracks)])
        lat_lon = lat_lon[np.isfinite(lat_lon).all(axis=1)]
        return cls(handover, lat_lon) if len(lat_lon) else None

    def place(self, lat_lon_deg: ArrayLike) -> list[Any]:
        pixels = tiles.beside(tiles.to_pixels(lat_lon_deg, 0), self._centre[0], 0)
        return list(((pixels - self._corners[0]) * self._scale).round(1).tolist())

    def line(self, lat_lon_deg: ArrayLike) -> str:
        """SVG path data, as is `outline`."""
        return "M" + " ".join(f"{x},{y}" for x, y in self.place(lat_lon_deg))

    def outline(self, area: Area) -> str:
        rings = shapely.get_rings(shapely.get_parts(area.lon_lat))
        return "".join(self.line(shapely.get_coordinates(ring)[:, ::-1]) + "Z" for ring in rings)

    def tiles(self) -> list[PlacedTile]:
        """Base maps, then coverage. A base map with no tiles near this scale is left out."""
        zoom = max(0, round(math.log2(self._scale)))
        placed = []
        for basemap in self._handover.basemaps:
            if basemap.min_zoom - 2 <= zoom <= basemap.max_zoom + 6:
                placed += self._tiles_of(basemap, min(max(zoom, basemap.min_zoom), basemap.max_zoom))
        return placed + self._tiles_of(self._handover.coverage, zoom)

    def grid(self) -> list[tuple[str, str, float, float]]:
        """Each line's label and path, and where its label goes. Where labels would collide, some are empty."""
        (north, west), (south, east) = tiles.to_degrees(self._corners, 0).tolist()
        lines, free_from_x = [], float(_LABEL_PX)
        for line in grid_lines(((south, west), (north, east))):
            label, points = line.label, np.array(self.place(line.lat_lon))
            if label.endswith("E"):
                x, y = np.interp(0, points[::-1, 1], points[::-1, 0]) + 2, 11.0
                label, free_from_x = (label, x + _LABEL_PX) if x >= free_from_x else ("", free_from_x)
            else:
                x, y = 2.0, np.interp(0, points[:, 0], points[:, 1]) - 2
            lines.append((label, self.line(line.lat_lon), round(float(x), 1), round(float(y), 1)))
        return lines

    def contacts(self) -> list[tuple[ContactRecord, float, float, float]]:
        """With x, y and radius, the most urgent first."""
        records = [r for r in self._handover.contacts if r.contact.lat is not None and r.contact.lon is not None]
        points = self.place(np.array([(r.contact.lat, r.contact.lon) for r in records]).reshape(-1, 2))
        return [
            (record, x, y, round((record.contact.radius_m or 0) / self._pixel_m, 1))
            for record, (x, y) in zip(records, points, strict=True)
        ]

    def scale_bar(self) -> tuple[str, float]:
        """Its label and length."""
        longest_m = self._pixel_m * self.width / 4
        decade_m = 10 ** math.floor(math.log10(longest_m))
        length_m = max(step * decade_m for step in (1, 2, 5) if step * decade_m <= longest_m)
        return f"{length_m} m" if length_m < 1000 else f"{length_m // 1000} km", round(length_m / self._pixel_m, 1)

    def _tiles_of(self, source: TileSource, zoom: int) -> list[PlacedTile]:
        corners = self._corners * 2**zoom / TILE_PX
        size = self._scale * TILE_PX / 2**zoom
        (left, top), (right, bottom) = corners.tolist()
        return [
            PlacedTile(tile, (x - left) * size, (y - top) * size, size)
            for x, y in product(range(math.floor(left), math.ceil(right)), range(math.floor(top), math.ceil(bottom)))
            if (tile := source.tile(zoom, x % 2**zoom, y))
        ]
