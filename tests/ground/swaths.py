"""Tracks whose footprints are known exactly, in metres east and north of an origin."""

import numpy as np
import shapely

from barnowl.areas import Area
from barnowl.geodesy import LocalFrame
from barnowl.wire import Track, TrackPoint

ORIGIN = LocalFrame(46.5, 8.0)
START_UTC_S = 1_800_000_000.0
PIXEL_M = 0.09
RECALL = ((0.125, 0.8), (0.25, 0.4), (0.5, 0.0))
CORNERS_M = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]]) * (11.5, 8.6)


def rectangle(west, south, east, north, name="A", frame=ORIGIN):
    return Area.from_metres(name, shapely.box(west, south, east, north), frame)


def fly(
    path_m,
    *,
    start_s=0.0,
    step_s=1.0,
    flight="f1",
    frame=ORIGIN,
    corners_m=CORNERS_M,
    pixel_m=PIXEL_M,
    blind=(),
    recall=RECALL,
):
    """One point for each row of `path_m`, five to a track. `blind` holds the indices with no usable frame."""
    path_m = np.asarray(path_m, float)
    places, footprints = frame.all_to_degrees(path_m).tolist(), frame.all_to_degrees(path_m[:, None] + corners_m)
    points = [
        TrackPoint(
            utc_s=START_UTC_S + start_s + index * step_s,
            lat=lat,
            lon=lon,
            height_agl_m=30,
            heading_deg=0,
            footprint=None if index in blind else footprints[index].tolist(),
            ground_pixel_m=None if index in blind else pixel_m,
        )
        for index, (lat, lon) in enumerate(places)
    ]
    return [
        Track(aircraft="owl", flight=flight, number=number, points=points[first : first + 5], recall=recall)
        for number, first in enumerate(range(0, len(points), 5))
    ]


def north_line(east_m=0.0, length_m=200.0):
    """At 5 m a step."""
    return [(east_m, north_m) for north_m in np.arange(0, length_m + 1, 5)]
