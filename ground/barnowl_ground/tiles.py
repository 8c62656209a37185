"""Web Mercator tiles, numbered from the north-west, which base maps and coverage both serve."""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from barnowl.records import Floats

TILE_PX = 256
WORLD_M = 2 * math.pi * 6_378_137
MAX_LATITUDE_DEG = 85.0511

Bounds = tuple[tuple[float, float], tuple[float, float]]
"""The south-west and north-east corners, each as latitude and longitude."""
Rgba = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Tile:
    data: bytes
    media_type: str

    @classmethod
    def from_rgba(cls, pixels: Rgba) -> Tile:
        return cls(cv2.imencode(".png", cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA))[1].tobytes(), "image/png")


class TileSource(Protocol):
    def tile(self, zoom: int, x: int, y: int) -> Tile | None:
        """None where there is nothing to show."""


def is_tile(zoom: int, x: int, y: int) -> bool:
    return 0 <= zoom <= 24 and 0 <= x < 2**zoom and 0 <= y < 2**zoom


def to_pixels(lat_lon_deg: ArrayLike, zoom: int) -> Floats:
    """(..., 2) latitudes and longitudes to (..., 2) pixels east and south of the world's north-west corner."""
    lat_deg, lon_deg = np.moveaxis(np.asarray(lat_lon_deg, float), -1, 0)
    north = np.arcsinh(np.tan(np.radians(np.clip(lat_deg, -MAX_LATITUDE_DEG, MAX_LATITUDE_DEG))))
    return np.asarray(np.stack([0.5 + lon_deg / 360, 0.5 - north / (2 * math.pi)], axis=-1) * (TILE_PX << zoom))


def to_degrees(pixels: ArrayLike, zoom: int) -> Floats:
    """Longitudes run on past 180, so that what crosses it stays in one piece."""
    x, y = np.moveaxis(np.asarray(pixels, float) / (TILE_PX << zoom), -1, 0)
    return np.stack([np.degrees(np.arctan(np.sinh((0.5 - y) * 2 * math.pi))), (x - 0.5) * 360], axis=-1)


def beside(pixels: Floats, x_px: ArrayLike, zoom: int) -> Floats:
    """The same places on the copy of the world that is nearest to `x_px`."""
    world_px = TILE_PX << zoom
    moved = pixels.copy()
    moved[..., 0] -= np.round((pixels[..., 0] - np.asarray(x_px)) / world_px) * world_px
    return moved


def pixel_m(lat_deg: float, zoom: int) -> float:
    return WORLD_M * math.cos(math.radians(min(abs(lat_deg), MAX_LATITUDE_DEG))) / (TILE_PX << zoom)
