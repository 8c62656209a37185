"""GeoTIFFs of ground whose shape is known exactly."""

import numpy as np
import rasterio
from pyproj import Transformer


def write_raster(path, bands, transform, crs, **profile):
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", driver="GTiff", crs=crs, transform=transform, **size, **profile) as raster:
        raster.write(bands)
    return path


def write_ground(path, frame, ground_m, cell_m=5.0, cells=300, crs="EPSG:32632", **profile):
    """Centred on the frame's origin. `ground_m` takes arrays of metres east and north."""
    to_file = Transformer.from_crs(4326, crs, always_xy=True)
    x, y = to_file.transform(frame.lon_deg, frame.lat_deg)
    transform = rasterio.Affine(cell_m, 0, x - cells * cell_m / 2, 0, -cell_m, y + cells * cell_m / 2)
    centres = transform @ tuple(np.meshgrid(np.arange(cells) + 0.5, np.arange(cells) + 0.5))
    lon, lat = to_file.transform(*centres, direction="INVERSE")
    east_m, north_m = np.moveaxis(frame.all_to_metres(np.dstack([lat, lon])), -1, 0)
    return write_raster(path, ground_m(east_m, north_m)[None].astype(np.float32), transform, crs, **profile)
