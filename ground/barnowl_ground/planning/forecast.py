"""What the coverage map will show once the lines have been flown."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from barnowl_ground import detection
from barnowl_ground.planning.heights import ACCELERATION_M_S2
from barnowl_ground.planning.lines import swaths_of
from barnowl_ground.planning.ordering import Stroke
from barnowl_ground.planning.request import Sweep

_SAMPLES = 10_000
_IN_VIEW_S = 5.0
"""A place stays in view around its closest approach, which shortens the time for which it is unseen."""


@dataclass(frozen=True)
class Forecast:
    covered: float
    """The share of the ground that some line sees."""
    pod: float
    """In the open."""


class Forecaster:
    """Counts the passes over points spread evenly on the ground. Turns and transits can only add to them."""

    def __init__(self, ground: BaseGeometry, sweep: Sweep, speed_m_s: float) -> None:
        self._sweep, self._speed_m_s = sweep, speed_m_s
        triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(ground))
        areas_m2, random = shapely.area(triangles), np.random.default_rng(0)
        chosen = random.choice(len(triangles), _SAMPLES, p=areas_m2 / areas_m2.sum())
        corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[chosen, :3]
        self._points = shapely.points(np.sum(corners * random.dirichlet([1, 1, 1], _SAMPLES)[..., None], axis=1))
        self._tree = shapely.STRtree(self._points)

    def forecast(self, strokes: list[Stroke]) -> Forecast:
        """`strokes` are in flying order. Round a turn, the next line comes too soon to be a new pass."""
        lines = np.array([shapely.LineString(stroke) for stroke in strokes], object)
        ends = np.array([(stroke[0], stroke[-1]) for stroke in strokes])
        to_next_m = shapely.length(lines[:-1]) + np.linalg.norm(ends[1:, 0] - ends[:-1, 1], axis=1)
        turn_s = 2 * self._speed_m_s / ACCELERATION_M_S2
        starts_s = np.append(0, np.cumsum(to_next_m / self._speed_m_s + turn_s))
        line, point = self._tree.query(swaths_of(strokes, self._sweep.swath_m), "intersects")
        at_s = starts_s[line] + shapely.line_locate_point(lines[line], self._points[point]) / self._speed_m_s
        order = np.lexsort((at_s, point))
        point, at_s = point[order], at_s[order]
        is_new = (np.diff(point, prepend=-1) > 0) | (np.diff(at_s, prepend=0) > detection.PASS_GAP_S + _IN_VIEW_S)
        passes = np.bincount(point[is_new], minlength=_SAMPLES)
        return Forecast(float(np.mean(passes > 0)), float(detection.pod_of_lines(self._sweep.recall, passes).mean()))
