"""A picture of a plan: the flights from above and, over terrain, from the side."""

import io
import math
from collections import defaultdict

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from shapely.plotting import patch_from_polygon

from barnowl.terrain import Terrain
from barnowl_ground.planning.plan import Plan

_CONTOUR_CELLS = 120
_PROFILE_POINTS = 300
_MAX_IN_LEGEND = 6
_MAX_PANELS = 9
_HALO = withStroke(linewidth=3, foreground="white")
_COLOURS = colormaps["tab10"]


def preview_png(plan: Plan) -> bytes:
    terrain, figures = plan.request.terrain, plan.figures
    figure = Figure(figsize=(9, 10.5 if terrain else 8), dpi=110)
    figure.subplots_adjust(left=0.09, right=0.97, top=0.92, bottom=0.06, hspace=0.3, wspace=0.25)
    lens = "" if plan.request.camera else "LENS ASSUMED, "
    figure.suptitle(
        f"{figures['area_ha']:.1f} ha, {figures['length_m'] / 1000:.1f} km, {figures['minutes']:.0f} min, "
        f"expected POD {figures['expected_pod']:.0%}\n{lens}lines {figures['spacing_m']:g} m apart, "
        f"{figures['height_m']:g} m above {'the terrain' if terrain else 'launch (flat ground assumed)'}"
    )
    sites = _by_launch(plan)
    if terrain:
        above = figure.add_subplot(4, 1, (1, 3))
        _draw_from_above(above, plan, sites[0])
        _draw_contours(above, plan, terrain)
        _draw_from_the_side(figure.add_subplot(4, 1, 4), plan, terrain)
    else:
        columns = math.ceil(math.sqrt(len(sites)))
        for panel, indices in enumerate(sites, 1):
            _draw_from_above(figure.add_subplot(math.ceil(len(sites) / columns), columns, panel), plan, indices)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _by_launch(plan: Plan) -> list[list[int]]:
    """The flights of each panel. Launch points may lie so far apart that one picture would show nothing."""
    sites = defaultdict(list)
    for index, flight in enumerate(plan.flights):
        sites[tuple(flight.path[0, :2])].append(index)
    return list(sites.values()) if len(sites) <= _MAX_PANELS else [list(range(len(plan.flights)))]


def _draw_from_above(axes: Axes, plan: Plan, indices: list[int]) -> None:
    # `add_artist` leaves the view to fit these flights alone.
    axes.add_artist(patch_from_polygon(shapely.orient_polygons(plan.ground), facecolor="#eef3e2", edgecolor="black"))
    if not plan.holes.is_empty:
        axes.add_artist(patch_from_polygon(plan.holes, fill=False, edgecolor="firebrick", hatch="xx", label="keep out"))
    for index in indices:
        flight, colour = plan.flights[index], _COLOURS(index % _COLOURS.N)
        points = plan.frame.all_to_metres(flight.path[:, :2])
        label = f"flight {index + 1}: aircraft {flight.aircraft}, {flight.minutes:.1f} min"
        axes.plot(*points.T, color=colour, linewidth=0.8, linestyle=":")
        axes.plot(*points[flight.search].T, color=colour, label=label if len(indices) <= _MAX_IN_LEGEND else None)
        axes.annotate(str(index + 1), points[flight.search.start], weight="bold", path_effects=[_HALO])
        axes.plot(*points[0], "k^", markersize=10, zorder=5, label="launch" if index == indices[0] else None)
    axes.margins(0.1)
    axes.locator_params("x", nbins=5)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="metres east", ylabel="metres north")
    axes.legend(fontsize="small")


def _draw_contours(axes: Axes, plan: Plan, terrain: Terrain) -> None:
    axes.apply_aspect()
    east, north = np.meshgrid(*(np.linspace(*limits, _CONTOUR_CELLS) for limits in (axes.get_xlim(), axes.get_ylim())))
    elevations_m = terrain.elevations_m(plan.frame.all_to_degrees(np.dstack([east, north])))
    axes.clabel(axes.contour(east, north, elevations_m, colors="#a08060", linewidths=0.5), fmt="%d m", fontsize=7)


def _draw_from_the_side(axes: Axes, plan: Plan, terrain: Terrain) -> None:
    flown_km = 0.0
    for index, flight in enumerate(plan.flights):
        points = plan.frame.all_to_metres(flight.path[:, :2])
        at_km = flown_km + np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T))) / 1000
        every_km = np.union1d(at_km, np.linspace(at_km[0], at_km[-1], _PROFILE_POINTS))
        beneath = plan.frame.all_to_degrees(np.column_stack([np.interp(every_km, at_km, axis) for axis in points.T]))
        axes.plot(every_km, terrain.elevations_m(beneath), color="#80603f", label=None if index else "ground")
        axes.plot(at_km, flight.path[:, 2] + flight.launch_elevation_m, color=_COLOURS(index % _COLOURS.N))
        flown_km = at_km[-1]
    axes.set(xlabel="kilometres flown", ylabel="elevation, m")
    axes.legend(fontsize="small", loc="lower right")
