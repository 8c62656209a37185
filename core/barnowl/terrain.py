"""Ground elevation from a GeoTIFF in any coordinate system, or an SRTM `.hgt` or `.hgt.zip` tile."""

import math
import threading
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Transformer

from barnowl.errors import InputError
from barnowl.geodesy import distance_and_bearing
from barnowl.records import Floats

MAX_CELL_M = 100.0
"""Admits 3 arc-second SRTM (93 m). A coarser cell can hide a hill as tall as a search is high."""
_BLOCK_CELLS = 256
_CACHED_BLOCKS = 64


class Terrain:
    """Metres above the file's own datum, interpolated between cell centres. Only the blocks in use are read, so the
    file may be of any size. Threads may share one."""

    def __init__(self, path: Path) -> None:
        from barnowl import rasters  # GDAL takes 22 MB, which a payload with no elevation model should not pay.

        self.path = path
        self._raster = rasters.open_raster(path)
        self._read_square_m = partial(rasters.read_square_m, self._raster)
        self._lock = threading.Lock()
        self._block = lru_cache(_CACHED_BLOCKS)(self._read_block)
        self._from_degrees = Transformer.from_crs(4326, CRS.from_user_input(self._raster.crs).to_2d(), always_xy=True)
        self._to_cell = tuple(~self._raster.transform)[:6]
        self._rows, self._columns = self._raster.shape
        if not rasters.holds_elevations(self._raster):
            raise InputError(f"{path}: this is a picture, not elevations; use a one-band elevation model")
        self.cell_m = self._measure_cell_m()
        if not self.cell_m <= MAX_CELL_M:
            raise InputError(
                f"{path}: its cells are {self.cell_m:,.0f} m wide, too coarse to fly on; "
                f"use an elevation model with cells of {MAX_CELL_M:.0f} m or less, such as SRTM"
            )

    def elevation_m(self, lat_deg: float, lon_deg: float) -> float | None:
        """None outside the file, and next to a cell with no data."""
        row, column = self._cell(lat_deg, lon_deg)
        if not (0 <= row <= self._rows and 0 <= column <= self._columns):
            return None
        block_row, row = divmod(min(max(row - 0.5, 0), self._rows - 1), _BLOCK_CELLS)
        block_column, column = divmod(min(max(column - 0.5, 0), self._columns - 1), _BLOCK_CELLS)
        block = self._block(int(block_row), int(block_column))
        elevation_m = float(_interpolate(block, int(row), int(column), row % 1, column % 1))
        return None if math.isnan(elevation_m) else elevation_m

    def elevations_m(self, lat_lon_deg: ArrayLike) -> Floats:
        """(..., 2) latitudes and longitudes to (...) elevations, with NaN where `elevation_m` gives None."""
        points = np.asarray(lat_lon_deg, float)
        cells = np.column_stack(self._cell(*points.reshape(-1, 2).T))
        size = np.array([self._rows, self._columns])
        inside = np.flatnonzero(np.all((cells >= 0) & (cells <= size), axis=1))
        blocks, within = np.divmod(np.clip(cells[inside] - 0.5, 0, size - 1), _BLOCK_CELLS)
        keys = blocks.astype(int) @ [self._columns, 1]
        elevations_m = np.full(len(cells), np.nan)
        for key in np.unique(keys):
            here = keys == key
            whole, part = np.divmod(within[here].T, 1)
            block = self._block(*divmod(int(key), self._columns))
            elevations_m[inside[here]] = _interpolate(block, *whole.astype(int), *part)
        return elevations_m.reshape(points.shape[:-1])

    def _cell(self, lat_deg: Any, lon_deg: Any) -> tuple[Any, Any]:
        """Row and column from the file's corner, for numbers or arrays."""
        x, y = self._from_degrees.transform(lon_deg, lat_deg)
        a, b, c, d, e, f = self._to_cell
        return d * x + e * y + f, a * x + b * y + c

    def _measure_cell_m(self) -> float:
        row, column = self._rows // 2, self._columns // 2
        x, y = self._raster.xy([row, row + 1, row], [column, column, column + 1])
        lon_deg, lat_deg = self._from_degrees.transform(x, y, direction="INVERSE")
        centre, *neighbours = zip(lat_deg, lon_deg, strict=True)
        return max(distance_and_bearing(centre, neighbour)[0] for neighbour in neighbours)

    def _read_block(self, block_row: int, block_column: int) -> NDArray[np.float32]:
        """With one more row and column, so that no interpolation needs two blocks."""
        with self._lock:
            cells = self._read_square_m(block_row * _BLOCK_CELLS, block_column * _BLOCK_CELLS, _BLOCK_CELLS + 1)
        return np.pad(cells, (0, 1), mode="edge")


def _interpolate(block: NDArray[np.float32], row: Any, column: Any, down: Any, across: Any) -> Any:
    """Bilinear, for numbers or arrays."""
    upper = block[row, column] * (1 - across) + block[row, column + 1] * across
    lower = block[row + 1, column] * (1 - across) + block[row + 1, column + 1] * across
    return upper * (1 - down) + lower * down
