"""Search areas, and the ground that each encloses. `barnowl.area_files` knows the file formats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from barnowl.area_files import Shape, geojson_shape, read_shapes
from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame, distance_and_bearing
from barnowl.records import Floats

MAX_AREAS = 2000
MAX_POINTS = 200_000
MAX_SPAN_M = 200_000
_MIN_AREA_M2 = 1.0
_LOOP_GAP_SHARE = 0.4
"""A line is an outline if its ends are within this share of its length. Four corners of a square give a third."""
_PEOPLED_LATITUDES_DEG = (-60, 84)


@dataclass(frozen=True)
class Area:
    """A named piece of ground, which may have holes and several parts."""

    name: str
    lon_lat: BaseGeometry
    """A Polygon or MultiPolygon in GeoJSON's order. Measure with `in_metres`, which is right across 180 degrees."""

    @classmethod
    def from_geojson(cls, name: str, geometry: Mapping[str, Any]) -> Area:
        """From a Polygon or MultiPolygon that was drawn or stored, checked as one in a file is."""
        area = _enclose(name, geojson_shape(name, geometry).polygons)
        if area is None:
            raise InputError(f"{name!r} encloses no ground; draw it with at least three corners")
        return area

    @classmethod
    def from_metres(cls, name: str, east_north: BaseGeometry, frame: LocalFrame) -> Area:
        return cls(name, shapely.transform(east_north, lambda points: frame.all_to_degrees(points)[:, ::-1]))

    def in_metres(self, frame: LocalFrame) -> BaseGeometry:
        """East and north. An outline that crosses itself, as a walked one does, keeps all that it goes round."""
        east_north = shapely.transform(self.lon_lat, lambda points: frame.all_to_metres(points[:, ::-1]))
        return shapely.make_valid(east_north, method="structure", keep_collapsed=False)

    @property
    def geojson(self) -> dict[str, Any]:
        """The geometry, with rings turned as RFC 7946 asks."""
        return dict(shapely.orient_polygons(self.lon_lat).__geo_interface__)

    @cached_property
    def frame(self) -> LocalFrame:
        """A plane that starts at one of the area's corners."""
        lon_deg, lat_deg = shapely.get_coordinates(self.lon_lat)[0]
        return LocalFrame(float(lat_deg), float(lon_deg))

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The latitude and longitude of a point well inside."""
        return self.frame.to_degrees(*self.in_metres(self.frame).point_on_surface().coords[0])

    @cached_property
    def area_ha(self) -> float:
        return float(self.in_metres(self.frame).area) / 10_000


def read_areas(
    path: Path, *, near: tuple[float, float] | None = None, on_note: Callable[[str], None] = lambda _: None
) -> list[Area]:
    """The polygons of a GeoJSON, KML, KMZ, GPX or CSV file or, if it has none, its lines that come back to their start.

    `near` is a latitude and longitude known to be close, by which swapped coordinates are caught. `on_note` is told
    what was left out or looks wrong: show that to the user.
    """
    try:
        shapes = read_shapes(path)
        areas, left_out = _areas_of(shapes)
        for area in areas:
            _refuse_if_swapped(area, near)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from error
    if left_out:
        names = ", ".join(map(repr, left_out[:5])) + (f" and {len(left_out) - 5} more" if left_out[5:] else "")
        on_note(f"{path.name}: left out lines that are no area's outline: {names}")
    south_deg, north_deg = _PEOPLED_LATITUDES_DEG
    if near is None and (polar := [area for area in areas if not south_deg < area.frame.lat_deg < north_deg]):
        on_note(f"{path.name}: {polar[0].name!r} is near a pole; if it should not be, swap latitude and longitude")
    return areas


def _areas_of(shapes: Sequence[Shape]) -> tuple[list[Area], list[str]]:
    """The areas, and the names of what was left out."""
    drawn = [shape for shape in shapes if shape.polygons]
    outlines = drawn or shapes
    points = sum(len(ring) for shape in outlines for rings in shape.polygons or [shape.lines] for ring in rings)
    if len(outlines) > MAX_AREAS or points > MAX_POINTS:
        raise InputError(
            f"{len(outlines):,} shapes with {points:,} points, above the limit of {MAX_AREAS:,} and {MAX_POINTS:,}; "
            "export only the search segments"
        )
    areas: list[Area] = []
    left_out = []
    for shape in shapes:
        name = shape.name or f"Area {len(areas) + 1}"
        area = _enclose(name, shape.polygons if drawn else _loops(name, shape.lines))
        if area:
            areas.append(area)
        elif shape.polygons:
            raise InputError(f"{name!r} encloses no ground; give it at least three corners that are not in line")
        else:
            left_out.append(shape.name or "unnamed")
    if not areas:
        raise InputError("no polygon, and no line that comes back to its start; draw the area as a polygon")
    return areas, left_out


def _loops(name: str, lines: Sequence[Floats]) -> list[list[Floats]]:
    """A receiver starts a new line each time it loses its fix, so lines that are no loops alone are tried joined."""
    loops = [line for line in lines if _is_loop(name, line)]
    if len(loops) < len(lines) and _is_loop(name, joined := np.concatenate(lines)):
        loops = [joined]
    return [[loop] for loop in loops]


def _is_loop(name: str, lon_lat: Floats) -> bool:
    _check_range(name, lon_lat)
    east_north = LocalFrame(*lon_lat[0, ::-1]).all_to_metres(lon_lat[:, ::-1])
    length_m = np.linalg.norm(np.diff(east_north, axis=0), axis=1).sum()
    return bool(np.linalg.norm(east_north[-1]) <= _LOOP_GAP_SHARE * length_m)


def _enclose(name: str, polygons: Sequence[Sequence[Floats]]) -> Area | None:
    for rings in polygons:
        for ring in rings:
            _check_range(name, ring)
    parts = [
        shapely.Polygon(outline, [hole for hole in holes if len(hole) >= 3])
        for outline, *holes in polygons
        if len(outline) >= 3
    ]
    if not parts:
        return None
    area = Area(name, parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))
    span_m = np.ptp(area.frame.all_to_metres(shapely.get_coordinates(area.lon_lat)[:, ::-1]), axis=0).max()
    if span_m > MAX_SPAN_M:
        raise InputError(
            f"{name!r} is {span_m / 1000:,.0f} km across, above the limit of {MAX_SPAN_M // 1000} km; "
            "look for a mistyped corner, or one with latitude and longitude swapped"
        )
    if area.area_ha * 10_000 < _MIN_AREA_M2:
        return None
    return area if area.lon_lat.is_valid else Area.from_metres(name, area.in_metres(area.frame), area.frame)


def _check_range(name: str, lon_lat: Floats) -> None:
    # A web map that has been dragged across 180 degrees gives longitudes beyond it.
    wrong = lon_lat[~np.all(np.abs(lon_lat) <= (360, 90), axis=1)]
    if not len(wrong):
        return
    lon_deg, lat_deg = wrong[0]
    if abs(lon_deg) <= 90 and abs(lat_deg) <= 180:
        raise InputError(f"{name!r} has latitude {lat_deg:g}; latitude and longitude are swapped, so swap them back")
    raise InputError(f"{name!r} has the point {lon_deg:g}, {lat_deg:g}, which is not in degrees; export it in WGS84")


def _refuse_if_swapped(area: Area, near: tuple[float, float] | None) -> None:
    corner = area.frame.lat_deg, area.frame.lon_deg
    if near is None or abs(area.frame.lon_deg) > 90:
        return
    as_given_m, swapped_m = (distance_and_bearing(near, point)[0] for point in (corner, corner[::-1]))
    if swapped_m < MAX_SPAN_M / 2 < as_given_m:
        raise InputError(
            f"{area.name!r} is {as_given_m / 1000:,.0f} km from {near[0]:.4f}, {near[1]:.4f}, but close to it with "
            "latitude and longitude swapped; swap them in whichever is wrong"
        )
