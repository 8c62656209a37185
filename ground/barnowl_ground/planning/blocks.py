"""Dividing the ground between launch points and between aircraft."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats
from barnowl_ground.coordinates import decimal_degrees
from barnowl_ground.planning.request import PlanRequest

MIN_BLOCK_M = 50.0
_ONE_LAUNCH_WITHIN_M = 500.0
_TRIAL_CUTS = 101


@dataclass(frozen=True)
class Block:
    """The ground that one aircraft searches from one launch point."""

    ground: BaseGeometry
    launch: Floats
    aircraft: int


def blocks_of(ground: BaseGeometry, keep_out: BaseGeometry, request: PlanRequest, frame: LocalFrame) -> list[Block]:
    """With no launch point given, each group of areas is given one at its edge."""
    if request.launch is None:
        sites = [(group, _edge_of(group, keep_out)) for group in clusters(ground, _ONE_LAUNCH_WITHIN_M)]
    else:
        launch = shapely.Point(frame.to_metres(*request.launch))
        if keep_out.intersects(launch):
            raise InputError("the launch point is in or beside a hole; launch elsewhere, or let the plan cross holes")
        if 2 * (distance_m := ground.distance(launch)) > request.battery_min * 60 * request.speed_m_s:
            raise InputError(
                f"the launch point {decimal_degrees(*request.launch)} is {distance_m / 1000:,.1f} km from the area, "
                "beyond a battery's reach; check that latitude comes first, or launch nearer"
            )
        sites = [(ground, launch)]
    return [
        Block(band, np.array(launch.coords[0]), aircraft)
        for site, launch in sites
        for aircraft, band in enumerate(_bands(site, launch, request.aircraft), 1)
    ]


def clusters(ground: BaseGeometry, gap_m: float) -> list[BaseGeometry]:
    """The ground in groups of parts that lie within `gap_m` of each other."""
    parts = shapely.get_parts(ground)
    near = shapely.STRtree(parts).query(parts, "dwithin", gap_m)
    _, labels = connected_components(coo_array((np.ones(near.shape[1]), tuple(near)), shape=(len(parts),) * 2))
    return [shapely.multipolygons(parts[labels == label]) for label in range(labels.max() + 1)]


def _edge_of(group: BaseGeometry, keep_out: BaseGeometry) -> BaseGeometry:
    holes = [hole for hole in shapely.get_parts(keep_out) if hole.dwithin(group, MIN_BLOCK_M)]
    edge = shapely.GeometryCollection([group, *holes]).convex_hull.buffer(1).exterior
    return edge.interpolate(edge.project(group.centroid))


def _bands(ground: BaseGeometry, launch: BaseGeometry, count: int) -> list[BaseGeometry]:
    """Of equal area, nearest first, and cut across the ground's length so that their borders are short. A band is
    convex, so an aircraft that hops between its own lines crosses nobody else's."""
    sides = np.diff(shapely.get_coordinates(ground.oriented_envelope), axis=0)
    length_m, angle_rad = max((np.hypot(*side), np.arctan2(*side[::-1])) for side in sides)
    count = min(count, int(length_m / MIN_BLOCK_M))
    if count <= 1:
        return [ground]
    turned = shapely.make_valid(affinity.rotate(ground, -angle_rad, (0, 0), use_radians=True))
    west, south, east, north = turned.bounds
    trials = np.linspace(west, east, _TRIAL_CUTS)
    areas_m2 = [shapely.clip_by_rect(turned, west - 1, south - 1, cut, north + 1).area for cut in trials]
    cuts = [west - 1, *np.interp(np.arange(1, count) / count * turned.area, areas_m2, trials), east + 1]
    boxes = [shapely.box(start, south - 1, end, north + 1) for start, end in pairwise(cuts)]
    bands = [ground.intersection(affinity.rotate(box, angle_rad, (0, 0), use_radians=True)) for box in boxes]
    return sorted(bands, key=launch.distance)
