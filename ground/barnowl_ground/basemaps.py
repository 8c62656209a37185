"""Base maps from local files: raster MBTiles and PMTiles, a GeoTIFF picture, or hill shade from elevations."""

import gzip
import html
import math
import re
import sqlite3
import threading
import zlib
from abc import ABC, abstractmethod
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pmtiles.reader
import pmtiles.tile
from rasterio import Affine, warp
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import RasterioError
from rasterio.vrt import WarpedVRT

from barnowl import rasters
from barnowl.errors import InputError
from barnowl_ground import tiles
from barnowl_ground.tiles import TILE_PX, WORLD_M, Bounds, Rgba, Tile

_PICTURES = {"image/png": rb"\x89PNG", "image/jpeg": rb"\xff\xd8\xff", "image/webp": rb"RIFF.{4}WEBP"}
_PICTURES["image/avif"] = rb".{4}ftypavi"
_NOT_RASTER = "holds vector tiles, and the map shows only pictures; export the map as raster tiles (PNG or JPEG)"
_CACHED_TILES = 256
_TOWARDS_SUN = np.array([-0.5, -0.5, math.sqrt(0.5)])
"""East, south and up. Relief reads the right way up when it is lit from the north-west."""


class Basemap(ABC):
    """Threads may share one. Beyond `max_zoom`, enlarge its tiles."""

    bounds: Bounds
    min_zoom: int
    max_zoom: int
    attribution = ""
    """Plain text, to be shown with the map."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name.split(".")[0]

    def tile(self, zoom: int, x: int, y: int) -> Tile | None:
        """None where the file has nothing, or is damaged."""
        return self._read(zoom, x, y) if tiles.is_tile(zoom, x, y) else None

    @abstractmethod
    def _read(self, zoom: int, x: int, y: int) -> Tile | None: ...


def open_basemap(path: Path) -> Basemap:
    path.stat()
    match path.suffix.lower():
        case ".mbtiles":
            return _MbTiles(path)
        case ".pmtiles":
            return _PmTiles(path)
        case ".tif" | ".tiff" | ".hgt" | ".zip":
            return _Raster(path)
    raise InputError(f"{path}: not a base map; use .mbtiles, .pmtiles, a GeoTIFF (.tif) or an SRTM tile (.hgt)")


def _picture(data: object) -> Tile | None:
    """The type comes from the bytes: `format` is often missing, and some files mix PNG with JPEG."""
    if not isinstance(data, bytes):
        return None
    return next((Tile(data, kind) for kind, start in _PICTURES.items() if re.match(start, data, re.DOTALL)), None)


def _plain(markup: object) -> str:
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", "", str(markup or "")[:2000])).split())


class _MbTiles(Basemap):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            first = self._query("SELECT zoom_level, tile_data FROM tiles ORDER BY zoom_level LIMIT 1")
            if not first:
                raise InputError(f"{path}: holds no tiles; export it again")
            if _picture(first[0][1]) is None:
                raise InputError(f"{path}: {_NOT_RASTER}")
            self.min_zoom, self.max_zoom = first[0][0], self._query("SELECT max(zoom_level) FROM tiles")[0][0]
            self.bounds = self._measure_bounds()
            credit = self._query("SELECT value FROM metadata WHERE name = 'attribution'")
        except sqlite3.Error as error:
            raise InputError(f"{path}: not a whole MBTiles file ({error}); copy or export it again") from error
        self.attribution = _plain(credit[0][0]) if credit else ""

    def _query(self, sql: str, *values: int) -> list[Any]:
        # Immutable, so that SQLite makes no journal beside a map on a read-only card.
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?immutable=1", uri=True)) as connection:
            return connection.execute(sql, values).fetchall()

    def _measure_bounds(self) -> Bounds:
        """From the tiles, as the `bounds` entry is optional and often wrong."""
        edges = "min(tile_column), min(tile_row), max(tile_column) + 1, max(tile_row) + 1"
        west, south, east, north = self._query(f"SELECT {edges} FROM tiles WHERE zoom_level = ?", self.max_zoom)[0]
        rows = 2**self.max_zoom
        corners = np.array([(west, rows - south), (east, rows - north)]) * TILE_PX
        (south_deg, west_deg), (north_deg, east_deg) = tiles.to_degrees(corners, self.max_zoom).tolist()
        return (south_deg, west_deg), (north_deg, east_deg)

    def _read(self, zoom: int, x: int, y: int) -> Tile | None:
        sql = "SELECT tile_data FROM tiles WHERE zoom_level = ? AND tile_column = ? AND tile_row = ?"
        try:
            rows = self._query(sql, zoom, x, 2**zoom - 1 - y)  # MBTiles counts rows from the south.
        except sqlite3.Error:
            return None
        return _picture(rows[0][0]) if rows else None


class _PmTiles(Basemap):
    _FAULTS = (pmtiles.tile.MagicNumberNotFound, pmtiles.tile.SpecVersionUnsupported, ValueError, IndexError)
    _DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            with path.open("rb") as file:
                self._reader = pmtiles.reader.Reader(pmtiles.reader.MmapSource(file))
            header = self._reader.header()
            if header["tile_data_offset"] + header["tile_data_length"] > path.stat().st_size:
                raise EOFError
            self.attribution = _plain(self._reader.metadata().get("attribution"))
        except self._FAULTS + self._DAMAGE as error:
            raise InputError(f"{path}: not a whole PMTiles version 3 file; copy or convert it again") from error
        if header["tile_type"].name not in {"PNG", "JPEG", "WEBP", "AVIF"}:
            raise InputError(f"{path}: {_NOT_RASTER}")
        self._gzipped = header["tile_compression"] == pmtiles.tile.Compression.GZIP
        self.min_zoom, self.max_zoom = header["min_zoom"], header["max_zoom"]
        south_west, north_east = (
            (header[f"{end}_lat_e7"] / 1e7, header[f"{end}_lon_e7"] / 1e7) for end in ("min", "max")
        )
        self.bounds = south_west, north_east

    def _read(self, zoom: int, x: int, y: int) -> Tile | None:
        try:
            data = self._reader.get(zoom, x, y)
            return _picture(gzip.decompress(data) if data and self._gzipped else data)
        except self._FAULTS + self._DAMAGE:
            return None


class _Raster(Basemap):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._raster = raster = rasters.open_raster(path)
        self._is_relief = rasters.holds_elevations(raster)
        if not self._is_relief and raster.dtypes[0] != "uint8":
            raise InputError(f"{path}: its bands are {raster.dtypes[0]}; export the picture with 8 bits a band")
        self._lock = threading.Lock()
        self._render_once = lru_cache(_CACHED_TILES)(self._render)
        west, south, east, north = warp.transform_bounds(raster.crs, "EPSG:4326", *raster.bounds)
        south, north = sorted((south, north))
        self.bounds = (south, west), (north, east if east > west else east + 360)
        self._extent_px = np.sort(tiles.to_pixels(self.bounds, 0), axis=0)
        cells_per_px = math.sqrt(raster.width * raster.height / np.ptp(self._extent_px, axis=0).prod())
        # Shade is drawn finer than its cells, so that it is smooth.
        self.min_zoom, self.max_zoom = 0, int(np.clip(math.ceil(math.log2(cells_per_px)) + 3 * self._is_relief, 0, 22))

    def _read(self, zoom: int, x: int, y: int) -> Tile | None:
        (left, top), (right, bottom) = self._extent_px * 2**zoom / TILE_PX
        if not (top - 1 < y < bottom and any(left - 1 < column < right for column in (x, x + 2**zoom))):
            return None
        return self._render_once(zoom, x, y)

    def _render(self, zoom: int, x: int, y: int) -> Tile | None:
        # One more pixel all round gives slopes that meet at the tile's edges.
        size_m = WORLD_M / (TILE_PX << zoom)
        corner = Affine.translation(x * TILE_PX - 1, y * TILE_PX - 1)
        transform = Affine(size_m, 0, -WORLD_M / 2, 0, -size_m, WORLD_M / 2) @ corner
        grid = {"crs": "EPSG:3857", "transform": transform, "width": TILE_PX + 2, "height": TILE_PX + 2}
        lat_deg = tiles.to_degrees(np.add((x, y), 0.5) * TILE_PX, zoom)[0]
        try:
            with self._lock:
                pixels = self._shade(grid, tiles.pixel_m(lat_deg, zoom)) if self._is_relief else self._colours(grid)
        except RasterioError:
            return None
        return Tile.from_rgba(pixels[1:-1, 1:-1])

    def _shade(self, grid: dict[str, Any], pixel_m: float) -> Rgba:
        with WarpedVRT(
            self._raster, **grid, dtype="float32", nodata=np.nan, resampling=Resampling.cubic_spline
        ) as view:
            elevations_m = rasters.to_elevations_m(self._raster, view.read(1, masked=True))
        south, east = np.gradient(elevations_m, pixel_m)
        light = (_TOWARDS_SUN[2] - east * _TOWARDS_SUN[0] - south * _TOWARDS_SUN[1]) / np.sqrt(1 + east**2 + south**2)
        grey = np.nan_to_num(light).clip(0, 1) * 255
        return np.dstack([grey, grey, grey, 255 * np.isfinite(light)]).astype(np.uint8)

    def _colours(self, grid: dict[str, Any]) -> Rgba:
        bands = self._raster.colorinterp
        paletted = bands[0] == ColorInterp.palette
        resampling = Resampling.nearest if paletted else Resampling.bilinear
        with WarpedVRT(self._raster, **grid, add_alpha=ColorInterp.alpha not in bands, resampling=resampling) as view:
            alpha = view.read(view.colorinterp.index(ColorInterp.alpha) + 1)
            colours = np.dstack(view.read([1, 2, 3] if len(bands) >= 3 else [1, 1, 1]))
        if paletted:
            palette = self._raster.colormap(1)
            colours = np.array([palette.get(index, (0, 0, 0))[:3] for index in range(256)])[colours[..., 0]]
        return np.dstack([colours, alpha]).astype(np.uint8)
