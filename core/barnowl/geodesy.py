"""Latitude and longitude on WGS84, and metres east and north of a nearby origin."""

import math

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod

from barnowl.records import Floats

_WGS84 = Geod(ellps="WGS84")


def distance_and_bearing(start_lat_lon: tuple[float, float], end_lat_lon: tuple[float, float]) -> tuple[float, float]:
    """Metres, and degrees clockwise from true north in [0, 360)."""
    bearing_deg, _, distance_m = _WGS84.inv(start_lat_lon[1], start_lat_lon[0], end_lat_lon[1], end_lat_lon[0])
    return distance_m, bearing_deg % 360


class LocalFrame:
    """An azimuthal equidistant plane: exact from its origin, across the antimeridian too, and true to a few
    millimetres in a kilometre between any points of one search."""

    def __init__(self, lat_deg: float, lon_deg: float) -> None:
        self.lat_deg, self.lon_deg = lat_deg, lon_deg

    def to_metres(self, lat_deg: float, lon_deg: float) -> tuple[float, float]:
        """East and north."""
        distance_m, bearing_deg = distance_and_bearing((self.lat_deg, self.lon_deg), (lat_deg, lon_deg))
        return distance_m * math.sin(math.radians(bearing_deg)), distance_m * math.cos(math.radians(bearing_deg))

    def to_degrees(self, east_m: float, north_m: float) -> tuple[float, float]:
        """Latitude and longitude."""
        bearing_deg = math.degrees(math.atan2(east_m, north_m))
        lon_deg, lat_deg, _ = _WGS84.fwd(self.lon_deg, self.lat_deg, bearing_deg, math.hypot(east_m, north_m))
        return lat_deg, lon_deg

    def all_to_metres(self, lat_lon_deg: ArrayLike) -> Floats:
        """(..., 2) latitudes and longitudes to (..., 2) east and north."""
        lat, lon = np.moveaxis(np.asarray(lat_lon_deg, float), -1, 0)
        bearing_deg, _, distance_m = _WGS84.inv(*self._origins(lat), lon, lat)
        bearing_rad = np.radians(bearing_deg)
        return np.stack([distance_m * np.sin(bearing_rad), distance_m * np.cos(bearing_rad)], axis=-1)

    def all_to_degrees(self, east_north_m: ArrayLike) -> Floats:
        """(..., 2) east and north to (..., 2) latitudes and longitudes."""
        east, north = np.moveaxis(np.asarray(east_north_m, float), -1, 0)
        lon, lat, _ = _WGS84.fwd(*self._origins(east), np.degrees(np.arctan2(east, north)), np.hypot(east, north))
        return np.stack([lat, lon], axis=-1)

    def _origins(self, like: Floats) -> tuple[Floats, Floats]:
        return np.full_like(like, self.lon_deg), np.full_like(like, self.lat_deg)
