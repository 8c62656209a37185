"""From areas and a request to flights, with their figures and what the pilot must be told."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from barnowl.areas import MAX_SPAN_M, Area
from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl_ground.coordinates import decimal_degrees
from barnowl_ground.planning.blocks import Block, blocks_of
from barnowl_ground.planning.flights import Flight, Splitter
from barnowl_ground.planning.forecast import Forecast, Forecaster
from barnowl_ground.planning.heights import Heights
from barnowl_ground.planning.lines import lay_lines
from barnowl_ground.planning.ordering import Stroke
from barnowl_ground.planning.request import ASSUMED_FOCAL_MM, LAYER_M, MAX_PASSES, WORTHWHILE_POD, PlanRequest, Sweep
from barnowl_ground.planning.routes import Router

MAX_LENGTH_M = 1_000_000
HOLE_MARGIN_M = 5.0
_POD_WITHIN = 0.005
_TIGHTENINGS, _TIGHTER = 6, 0.93
_SMOOTH_M = 0.1


@dataclass(frozen=True)
class Plan:
    request: PlanRequest
    frame: LocalFrame
    ground: BaseGeometry
    """In the frame's metres."""
    holes: BaseGeometry
    sweep: Sweep
    spacing_m: float
    flights: list[Flight]
    forecast: Forecast
    return_height_m: float
    """Above launch: a failsafe's straight way home keeps the search height over the ground from here up."""

    @property
    def figures(self) -> dict[str, float]:
        return {
            "area_ha": round(self.ground.area / 10_000, 3),
            "height_m": self.request.height_m,
            "swath_m": round(self.sweep.swath_m, 1),
            "spacing_m": round(self.spacing_m, 1),
            "length_m": round(sum(flight.length_m for flight in self.flights)),
            "minutes": round(sum(flight.minutes for flight in self.flights), 1),
            "flights": len(self.flights),
            "covered": round(self.forecast.covered, 3),
            "expected_pod": round(self.forecast.pod * self.request.cover_factor, 3),
        }

    @property
    def notes(self) -> list[str]:
        """Show every one: each is something that the plan assumes, or that the pilot has to do."""
        return list(_notes(self))


def plan_search(areas: Sequence[Area], request: PlanRequest, holes_of: Sequence[Area] | None = None) -> Plan:
    """The flights keep out of the holes in `holes_of`, which by default are the areas themselves. To fly gaps, whose
    holes are only searched ground, give the segments."""
    if not areas:
        raise InputError("there is no area to plan")
    sweep, frame = Sweep.of(request), areas[0].frame
    ground = _ground_of(areas, frame)
    _check_size(ground, sweep.spacing_m)
    holes = _holes_of(areas if holes_of is None else holes_of, frame)
    # A lap of a hole has to see up to its edge, so a narrow swath gets a narrower margin.
    margin_m = min(HOLE_MARGIN_M, sweep.swath_m / 3)
    keep_out = holes.buffer(1.2 * margin_m, join_style="mitre", mitre_limit=1.1).simplify(0.2 * margin_m)
    keep_out = shapely.MultiPolygon([part for part in shapely.get_parts(keep_out) if not part.is_empty])
    blocks = blocks_of(ground, keep_out, request, frame)
    levels = [Heights(request, frame, block.launch) for block in blocks]
    spacing_m, tours, forecast = _lay_out(ground, blocks, keep_out, sweep, request)
    router, flights, return_height_m = Router(keep_out), [], request.height_m
    for block, heights, strokes in zip(blocks, levels, tours, strict=True):
        splitter = Splitter(strokes, block, router, heights, request)
        flights += splitter.flights(frame)
        if request.terrain:
            return_height_m = max(return_height_m, heights.return_height_m(splitter.search.points[:, :2]))
    return Plan(request, frame, ground, holes, sweep, spacing_m, flights, forecast, return_height_m)


def _ground_of(areas: Sequence[Area], frame: LocalFrame) -> BaseGeometry:
    return shapely.union_all([area.in_metres(frame) for area in areas]).simplify(_SMOOTH_M)


def _holes_of(areas: Sequence[Area], frame: LocalFrame) -> BaseGeometry:
    """A hole that another area fills is ground to search. So is a block that several areas merely surround."""
    shapes = [area.in_metres(frame) for area in areas]
    holes = [shapely.Polygon(ring) for part in shapely.get_parts(np.array(shapes, object)) for ring in part.interiors]
    if not holes:
        return shapely.MultiPolygon()
    # Shapes that share an edge leave slivers between them, which are no holes.
    return shapely.union_all(holes).difference(shapely.union_all(shapes).buffer(0.01, join_style="mitre"))


def _check_size(ground: BaseGeometry, spacing_m: float) -> None:
    west, south, east, north = ground.bounds
    if (span_m := max(east - west, north - south)) > MAX_SPAN_M:
        raise InputError(f"the areas lie {span_m / 1000:,.0f} km apart; plan one search at a time")
    if ground.area / spacing_m > MAX_LENGTH_M:
        raise InputError(
            f"{ground.area / 10_000:,.0f} ha at {spacing_m:.1f} m spacing is {ground.area / spacing_m / 1000:,.0f} km "
            f"of lines, above the limit of {MAX_LENGTH_M // 1000:,} km; plan one segment at a time"
        )


def _lay_out(
    ground: BaseGeometry, blocks: Sequence[Block], keep_out: BaseGeometry, sweep: Sweep, request: PlanRequest
) -> tuple[float, list[list[Stroke]], Forecast]:
    """The spacing and each block's strokes. Edges and turns get fewer passes than the middle, so the lines of a small
    area close up, but only for as long as that gains something."""
    forecaster, spacing_m, tried = Forecaster(ground, sweep, request.speed_m_s), sweep.spacing_m, []
    for _ in range(_TIGHTENINGS + 1):
        tours = [lay_lines(block.ground, keep_out, block.launch, spacing_m, sweep.swath_m) for block in blocks]
        forecast = forecaster.forecast([stroke for strokes in tours for stroke in strokes])
        tried.append((spacing_m, tours, forecast))
        spacing_m *= _TIGHTER
        if request.spacing_m or forecast.pod >= request.pod - _POD_WITHIN:
            return tried[-1]
        if spacing_m < sweep.swath_m / MAX_PASSES:
            break
    best_pod = max(forecast.pod for _, _, forecast in tried)
    return next(attempt for attempt in tried if attempt[2].pod >= best_pod - WORTHWHILE_POD)


def _notes(plan: Plan) -> Iterator[str]:
    request = plan.request
    if request.camera is None:
        yield (
            f"THE LENS IS NOT SET, so the plan assumes {ASSUMED_FOCAL_MM:g} mm. With a longer lens, strips between "
            "the lines go UNSEARCHED. Set focal_mm under [lens], or give --focal-mm."
        )
    if request.terrain is None:
        yield "No elevation model: the plan assumes flat ground, level with the launch point."
    else:
        yield (
            f"Set the autopilot's return height to {math.ceil(plan.return_height_m)} m or more: a failsafe flies "
            "straight home, whatever the terrain. The elevation model knows nothing of trees, masts or wires."
        )
    if request.launch is None:
        places = dict.fromkeys(decimal_degrees(*flight.path[0, :2]) for flight in plan.flights)
        yield f"No launch point: times and routes assume a launch at the area's edge ({'; '.join(places)})."
    if not plan.holes.is_empty:
        yield "The mission keeps out of the holes, but a failsafe's way home does not. Fence them if that matters."
    if (used := max(flight.aircraft for flight in plan.flights)) < request.aircraft:
        yield f"The area has room for only {used} of the {request.aircraft} aircraft."
    if used > 1:
        yield (
            f"Each aircraft goes out and home at its own height, {LAYER_M:g} m from the next. They share the launch "
            "point, so take off and land one at a time, and watch where their blocks meet."
        )
    if plan.sweep.blind_start_m > 1:
        yield f"The camera looks ahead, and misses the first {plan.sweep.blind_start_m:.0f} m of each line."
    if plan.forecast.covered < 0.99:
        yield f"The lines see only {plan.forecast.covered:.0%} of the area."
    if request.spacing_m is None and plan.forecast.pod < request.pod - _POD_WITHIN:
        yield (
            f"Before the cover factor, the plan reaches a probability of detection of {plan.forecast.pod:.0%}, not "
            f"{request.pod:.0%}. Closer lines would add little: fly lower, or again at another time of day."
        )
