"""USNG grid lines across a view, so that a map with no base can still be read and talked about."""

import math
from dataclasses import dataclass

import numpy as np

from barnowl_ground import coordinates
from barnowl_ground.tiles import Bounds

_MAX_LINES = 24
_POINTS_PER_LINE = 5


@dataclass(frozen=True, slots=True)
class GridLine:
    label: str
    """The five digits that a reference on this line has, and E or N."""
    lat_lon: list[tuple[float, float]]


def grid_lines(bounds: Bounds) -> list[GridLine]:
    """Lines 10 m to 10 km apart, in the zone of the view's centre. A wider or polar view has none."""
    (south, west), (north, east) = bounds
    if not (-80 <= south < north <= 84 and 0 < east - west < 6):
        return []
    zone = coordinates.utm_zone((south + north) / 2, (west + east) / 2)
    to_utm = coordinates.to_grid(zone, south + north >= 0)
    corners = np.array(to_utm.transform([south, south, north, north], [west, east, west, east]))
    low, high = corners.min(axis=1), corners.max(axis=1)
    step_m = 10 ** max(1, math.ceil(math.log10((high - low).max() / _MAX_LINES)))
    lines = []
    for axis, letter in enumerate("EN" if step_m <= 10_000 else ""):
        along_m = np.linspace(low[1 - axis], high[1 - axis], _POINTS_PER_LINE)
        for at_m in range(math.ceil(low[axis] / step_m) * step_m, math.ceil(high[axis]), step_m):
            fixed_m = np.full(_POINTS_PER_LINE, at_m)
            east_m, north_m = (along_m, fixed_m) if axis else (fixed_m, along_m)
            lat, lon = to_utm.transform(east_m, north_m, direction="INVERSE")
            lon += 360 * np.round((west - lon) / 360)
            lines.append(GridLine(f"{at_m % 100_000:05d} {letter}", list(zip(lat.tolist(), lon.tolist(), strict=True))))
    return lines
