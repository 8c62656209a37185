"""Paths over the ground given their heights, and the time that they take to fly."""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats
from barnowl_ground.coordinates import decimal_degrees
from barnowl_ground.planning.request import TERRAIN_TOLERANCE, PlanRequest

# ArduCopter's defaults.
CLIMB_M_S, DESCENT_M_S, ACCELERATION_M_S2 = 2.5, 1.5, 2.5
_MAX_STEP_M = 10.0
_SIDE_M = 10.0
"""Ground this far to any side counts as beneath the aircraft: the DEM and the GPS are both out by metres."""
_AROUND_M = np.array([(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)]) * _SIDE_M
_BENEATH = 4
_RETURNS_CHECKED = 200


@dataclass(frozen=True)
class Profile:
    """A path in short steps. Only the points marked `is_waypoint` are needed to fly it."""

    points: Floats
    """(n, 3) east, north and height above the launch point."""
    is_waypoint: NDArray[np.bool_]
    legs: NDArray[np.intp]
    """For each point, the leg of the given path that starts there or runs through it."""
    elapsed_s: Floats


class Heights:
    """Heights are above the launch point, so that the DEM's datum and the GPS's height error both cancel."""

    def __init__(self, request: PlanRequest, frame: LocalFrame, launch: Floats) -> None:
        self._request, self._frame, self._launch = request, frame, launch
        self._step_m = np.clip(request.terrain.cell_m / 2, 2, _MAX_STEP_M) if request.terrain else _MAX_STEP_M
        self.launch_elevation_m = 0.0
        self.launch_elevation_m = float(self.ground_m(launch))

    def ground_m(self, east_north_m: Floats) -> Floats:
        """(..., 2) to (...) above the launch point."""
        terrain = self._request.terrain
        if terrain is None:
            return np.zeros(east_north_m.shape[:-1])
        lat_lon = self._frame.all_to_degrees(east_north_m)
        elevations_m = terrain.elevations_m(lat_lon)
        if len(unknown := lat_lon[np.isnan(elevations_m)]):
            raise InputError(
                f"{terrain.path}: no elevation at {decimal_degrees(*unknown[0])}, where the aircraft would fly; "
                "use a model that covers the area, the launch point and the ground between"
            )
        return elevations_m - self.launch_elevation_m

    def follow(self, path: Floats, height_m: float) -> Profile:
        """`path` is (n, 2), and each of its corners stays a waypoint."""
        steps = np.maximum(1, np.ceil(np.hypot(*np.diff(path, axis=0).T) / self._step_m)).astype(int)
        corners = np.concatenate([[0], np.cumsum(steps)])
        every = np.arange(corners[-1] + 1)
        east_north = np.column_stack([np.interp(every, corners, axis) for axis in path.T])
        waypoints, heights_m = corners, np.full(len(every), height_m, float)
        if self._request.terrain:
            heights_m = self._wanted_heights_m(east_north, height_m)
            waypoints = _bends(heights_m, corners, TERRAIN_TOLERANCE * self._request.height_m)
        points = np.column_stack([east_north, np.interp(every, waypoints, heights_m[waypoints])])
        moves = np.diff(points, axis=0)
        speed_m_s = self._request.speed_m_s
        # The slower vertical rate serves for both ways, so that a path takes as long backwards.
        steps_s = np.maximum(np.hypot(moves[:, 0], moves[:, 1]) / speed_m_s, np.abs(moves[:, 2]) / DESCENT_M_S)
        steps_s[corners[:-1]] += speed_m_s / ACCELERATION_M_S2
        legs = np.append(np.repeat(np.arange(len(steps)), steps), len(steps))
        return Profile(points, np.isin(every, waypoints), legs, np.concatenate([[0], np.cumsum(steps_s)]))

    def return_height_m(self, east_north_m: Floats) -> float:
        """The height above launch at which a straight, level way home from any of these clears the ground."""
        offsets = east_north_m[:: max(1, len(east_north_m) // _RETURNS_CHECKED)] - self._launch
        shares = np.linspace(0, 1, 2 + int(np.hypot(*offsets.T).max() / self._step_m))
        return float(self.ground_m(self._launch + shares[:, None, None] * offsets).max()) + self._request.height_m

    def _wanted_heights_m(self, east_north_m: Floats, height_m: float) -> Floats:
        """Beside a cliff the aircraft climbs, to stay half its height above the top."""
        around_m = self.ground_m(east_north_m[:, None] + _AROUND_M)
        wanted_m: Floats = np.maximum(around_m[:, _BENEATH] + height_m, around_m.max(axis=1) + height_m / 2)
        highest_m = wanted_m - around_m[:, _BENEATH] + TERRAIN_TOLERANCE * self._request.height_m
        if highest_m.max() > self._request.ceiling_m + 0.01:
            where = decimal_degrees(*self._frame.to_degrees(*east_north_m[highest_m.argmax()]))
            raise InputError(
                f"passing over the cliff at {where} takes the aircraft {highest_m.max():.0f} m above its foot, over "
                f"the ceiling of {self._request.ceiling_m:g} m; search above and below the cliff separately"
            )
        return wanted_m


def _bends(heights_m: Floats, corners: NDArray[np.intp], tolerance_m: float) -> NDArray[np.intp]:
    """The indices between which straight lines keep within the tolerance (Douglas-Peucker, leg by leg)."""
    stretch = 1e4  # So far apart that the distance to a line is the vertical one.
    indices = np.sort(np.concatenate([np.arange(len(heights_m)), corners[1:-1]]))
    legs = np.repeat(np.arange(len(corners) - 1), np.diff(corners) + 1)
    lines = shapely.linestrings(indices * stretch, heights_m[indices], indices=legs)
    kept = shapely.get_coordinates(shapely.simplify(lines, tolerance_m, preserve_topology=False))
    return np.unique(np.round(kept[:, 0] / stretch).astype(np.intp))
