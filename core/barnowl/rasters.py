"""Opening georeferenced rasters, and reading elevations from them."""

import warnings
import zipfile
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from pyproj import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.windows import Window

from barnowl.errors import InputError

_ON_EARTH_M = (-500.0, 9000.0)
_FEET = {"ft", "foot", "feet", "us survey foot", "us-ft", "ftus"}


def open_raster(path: Path) -> rasterio.DatasetReader:
    """A georeferenced GeoTIFF or SRTM tile. The driver is named, as some of GDAL's others reach the network."""
    path.stat()
    is_srtm = path.suffix.lower() in {".hgt", ".zip"}
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            source = _tile_in_zip(path) if path.suffix.lower() == ".zip" else path.resolve()
            raster = rasterio.open(source, driver="SRTMHGT" if is_srtm else "GTiff")
    except (RasterioIOError, zipfile.BadZipFile) as error:
        if is_srtm:
            raise InputError(f"{path}: not a whole SRTM tile under its own name, such as S36E149.hgt") from error
        raise InputError(f"{path}: not a readable GeoTIFF; export it as one, or use an SRTM .hgt tile") from error
    if raster.crs is None or raster.transform.is_identity or not (raster.crs.is_geographic or raster.crs.is_projected):
        raster.close()
        raise InputError(f"{path}: the file does not say where on Earth it lies; export it with its coordinate system")
    return raster


def _tile_in_zip(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        tiles = [name for name in archive.namelist() if name.lower().endswith(".hgt") and "__MACOSX" not in name]
    if len(tiles) != 1:
        raise InputError(f"{path}: holds {len(tiles)} .hgt tiles; unzip it and give the one elevation file")
    return f"/vsizip/{path.resolve().as_posix()}/{tiles[0]}"


def holds_elevations(raster: rasterio.DatasetReader) -> bool:
    """Pictures, shaded relief among them, have several bands or 8 bits."""
    return bool(raster.count == 1 and raster.dtypes[0] != "uint8")


def to_elevations_m(raster: rasterio.DatasetReader, cells: np.ma.MaskedArray) -> NDArray[np.float32]:
    """Stored values to metres, with NaN for no data, whether the file declares its marker or not."""
    vertical_axes = [axis for axis in CRS.from_user_input(raster.crs).axis_info if axis.direction == "up"]
    unit_m = vertical_axes[0].unit_conversion_factor if vertical_axes else 1.0
    if (raster.units[0] or "").lower() in _FEET:
        unit_m = 0.3048
    metres = (np.ma.filled(cells.astype(float), np.nan) * raster.scales[0] + raster.offsets[0]) * unit_m
    return np.where((metres > _ON_EARTH_M[0]) & (metres < _ON_EARTH_M[1]), metres, np.nan).astype(np.float32)


def read_square_m(raster: rasterio.DatasetReader, row: int, column: int, cells: int) -> NDArray[np.float32]:
    """Cut short at the file's edge. A damaged part is ground of unknown height: it must not stop a flight."""
    try:
        return to_elevations_m(raster, raster.read(1, window=Window(column, row, cells, cells), masked=True))
    except RasterioIOError:
        return np.full((cells, cells), np.nan, np.float32)
