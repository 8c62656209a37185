"""What is drawn under the contacts: base maps, coverage and the grid. And what is known of any one place."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response

from barnowl_ground import coordinates
from barnowl_ground.grid_lines import GridLine, grid_lines
from barnowl_ground.tiles import Tile, TileSource
from barnowl_ground.web.search import Search

Degrees = Annotated[float, Query(allow_inf_nan=False)]

_EMPTY_TILE = Tile.from_rgba(np.zeros((1, 1, 4), np.uint8))


def layer_routes(search: Search) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/basemaps/{index}/{zoom}/{x}/{y}")
    def basemap_tile(index: int, zoom: int, x: int, y: int) -> Response:
        if not 0 <= index < len(search.basemaps):
            raise HTTPException(404, f"there is no base map {index}")
        return _tile(search.basemaps[index], zoom, x, y)

    @routes.get("/coverage/{zoom}/{x}/{y}")
    def coverage_tile(zoom: int, x: int, y: int) -> Response:
        return _tile(search.coverage, zoom, x, y)

    @routes.get("/grid")
    def grid(south: Degrees, west: Degrees, north: Degrees, east: Degrees) -> list[GridLine]:
        return grid_lines(((south, west), (north, east)))

    @routes.get("/place")
    def place(position: Annotated[str, Query(max_length=100)]) -> dict[str, Any]:
        lat, lon = coordinates.parse_position(position)
        pod = round(float(search.coverage.pod_at((lat, lon))), 4)
        return {"lat": lat, "lon": lon, "formats": coordinates.labelled(lat, lon), "pod": pod}

    return routes


def _tile(source: TileSource, zoom: int, x: int, y: int) -> Response:
    tile = source.tile(zoom, x, y) or _EMPTY_TILE
    return Response(tile.data, media_type=tile.media_type)
