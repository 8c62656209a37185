"""Cutting one long search into flights that each fit a battery."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats
from barnowl_ground.planning.blocks import Block
from barnowl_ground.planning.heights import CLIMB_M_S, DESCENT_M_S, Heights, Profile
from barnowl_ground.planning.ordering import Stroke, length_m
from barnowl_ground.planning.request import PlanRequest
from barnowl_ground.planning.routes import Router

MAX_FLIGHTS = 300
_LANDING_S = 25.0
"""The pause above home, and the last 10 m at 0.5 m/s."""
_BALANCE_WITHIN_S = 10.0


@dataclass(frozen=True)
class Flight:
    """One battery: up from the launch point, out, along the lines, back, and down."""

    aircraft: int
    """From 1."""
    path: Floats
    """(waypoints, 3) latitude, longitude and height above the launch point, above which it starts and ends."""
    search: slice
    """The waypoints between the way out and the way home."""
    launch_elevation_m: float
    """0 without terrain."""
    speed_m_s: float
    length_m: float
    minutes: float


class Splitter:
    """A flight is a span of the search's points. It may end in mid-line, and the next one starts from there."""

    def __init__(
        self, strokes: list[Stroke], block: Block, router: Router, heights: Heights, request: PlanRequest
    ) -> None:
        self._launch, self._aircraft = block.launch, block.aircraft
        self._router, self._heights, self._request = router, heights, request
        corners, is_search = [strokes[0][:1]], list[bool]()
        for stroke in strokes:
            link = router.route(corners[-1][-1], stroke[0])[1:] if is_search else stroke[:0]
            corners += [link, stroke[1:]]
            is_search += [False] * len(link) + [True] * (len(stroke) - 1)
        self.search = heights.follow(np.vstack(corners), request.height_m)
        self._starts = np.flatnonzero(np.array([*is_search, False])[self.search.legs])
        self._ends = self._starts + 1
        straight_home_s = np.hypot(*(self.search.points[self._ends, :2] - block.launch).T) / request.speed_m_s
        self._soonest_home_s = np.maximum.accumulate(self.search.elapsed_s[self._ends] + straight_home_s)
        self._transit = cache(self._plan_transit)

    def flights(self, frame: LocalFrame) -> list[Flight]:
        """As few as will do, and of nearly equal length."""
        low_s, high_s = 0.0, self._request.battery_min * 60
        spans = self._spans(high_s, MAX_FLIGHTS)
        if spans is None:
            farthest_m = np.hypot(*(self.search.points[:, :2] - self._launch).T).max()
            raise InputError(
                f"the area reaches {farthest_m:,.0f} m from the launch point, too far or too large to search on "
                f"{self._request.battery_min:g}-minute batteries at {self._request.speed_m_s:g} m/s; "
                "launch nearer, or plan a smaller part of it"
            )
        while len(spans) > 1 and high_s - low_s > _BALANCE_WITHIN_S:
            middle_s = (low_s + high_s) / 2
            if shorter := self._spans(middle_s, len(spans)):
                spans, high_s = shorter, middle_s
            else:
                low_s = middle_s
        return [self._flight(*span, frame) for span in spans]

    def _spans(self, budget_s: float, most: int) -> list[tuple[int, int]] | None:
        """The first and last point of each flight, if that many flights will do."""
        spans: list[tuple[int, int]] = []
        step = 0
        while step < len(self._starts):
            first = int(self._starts[step])
            deadline_s = budget_s - self._transit_s(first) + self.search.elapsed_s[first]
            last_step = int(np.searchsorted(self._soonest_home_s, deadline_s)) - 1
            while last_step >= step:
                last = int(self._ends[last_step])
                late_s = self.search.elapsed_s[last] + self._transit_s(last) - deadline_s
                if late_s <= 0:
                    break
                last_step = int(np.searchsorted(self._soonest_home_s, self._soonest_home_s[last_step] - late_s)) - 1
            if last_step < step or len(spans) == most:
                return None
            spans.append((first, last))
            step = last_step + 1
        return spans

    def _plan_transit(self, point: int) -> Profile:
        route = self._router.route(self._launch, self.search.points[point, :2])
        return self._heights.follow(route, self._request.transit_height_m(self._aircraft))

    def _transit_s(self, point: int) -> float:
        """One way, with half of all the climbing and landing of a flight."""
        transit = self._transit(point)
        vertical_m = transit.points[0, 2] + abs(transit.points[-1, 2] - self.search.points[point, 2])
        return float(transit.elapsed_s[-1] + (vertical_m / CLIMB_M_S + vertical_m / DESCENT_M_S + _LANDING_S) / 2)

    def _flight(self, first: int, last: int, frame: LocalFrame) -> Flight:
        kept = self.search.is_waypoint[first : last + 1].copy()
        kept[[0, -1]] = True
        lines = self.search.points[first : last + 1][kept]
        out, home = (way.points[way.is_waypoint] for way in (self._transit(end) for end in (first, last)))
        if self._request.aircraft == 1:  # With no layer to climb to, a transit's far end is the line's own.
            out, home = out[:-1], home[:-1]
        points = np.vstack([out, lines, home[::-1]])
        lines_s = self.search.elapsed_s[last] - self.search.elapsed_s[first]
        return Flight(
            aircraft=self._aircraft,
            path=np.column_stack([frame.all_to_degrees(points[:, :2]), points[:, 2]]),
            search=slice(len(out), len(out) + len(lines)),
            launch_elevation_m=self._heights.launch_elevation_m,
            speed_m_s=self._request.speed_m_s,
            length_m=length_m(points),
            minutes=float(lines_s + self._transit_s(first) + self._transit_s(last)) / 60,
        )
