"""The polygons and circles of an autopilot's fence. The autopilot checks where it is sent, but not the way there."""

import math
from collections.abc import Iterator, Sequence

import shapely

from barnowl.geodesy import LocalFrame
from barnowl.mavlink.codec import mav
from barnowl.mavlink.missions import MissionItem

_VERTICES = (mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION)
_CIRCLES = (mav.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION)


def clearances_m(
    fence: Sequence[MissionItem], start: tuple[float, float], end: tuple[float, float]
) -> tuple[float, float]:
    """From the nearest boundary to the straight way, and to its end. A way that crosses none stays on its own side."""
    frame = LocalFrame(*start)
    boundaries, end_m = list(_boundaries(fence, frame)), frame.to_metres(*end)
    way_m, place_m = (
        min((shape.distance(boundary) for boundary in boundaries), default=math.inf)
        for shape in (shapely.LineString([(0, 0), end_m]), shapely.Point(end_m))
    )
    return way_m, place_m


def _boundaries(fence: Sequence[MissionItem], frame: LocalFrame) -> Iterator[shapely.Geometry]:
    corners: list[tuple[float, float]] = []
    for item in fence:
        point, size = frame.to_metres(item.lat_deg, item.lon_deg), item.params[0]
        if item.command in _CIRCLES and 0 < size < math.inf:
            yield shapely.Point(point).buffer(size, quad_segs=64).exterior
        elif item.command in _VERTICES:
            corners.append(point)
            if len(corners) >= max(size, 3):  # Each vertex carries the number in its polygon.
                yield shapely.LinearRing(corners)
                corners = []
