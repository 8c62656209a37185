"""When a closer look is allowed, and how low it may go."""

import math
from dataclasses import dataclass

import numpy as np

from barnowl.geodesy import LocalFrame, distance_and_bearing
from barnowl.mavlink.heartbeats import Identity
from barnowl.mavlink.missions import MissionItem
from barnowl.records import Position
from barnowl.settings.look_closer import LookCloserSettings
from barnowl.terrain import Terrain
from barnowl_onboard.autopilot.fence import clearances_m
from barnowl_onboard.autopilot.parameters import Parameters, battery_failsafe_fault, fence_radius_m

TERRAIN_ERROR_M = 5.0
FENCE_CLEARANCE_M, FENCE_PASSING_M = 10.0, 3.0
"""How far from a fence to hover, and to pass."""
PATH_RISE_M = 5.0
"""With no obstacle height known, how much of the mission's clearance the way to a contact may use up."""
_PATH_POINTS = 50

LatLon = tuple[float, float]


@dataclass(frozen=True)
class Situation:
    """The aircraft at a heartbeat."""

    autopilot: Identity
    armed: bool
    mode: str | None
    failsafe: bool
    position: Position | None
    """None unless it is fresh."""
    speed_m_s: float
    searching: bool
    """In the air and flying to one of the mission's waypoints, as far as is known."""
    mission_speed_m_s: float | None
    battery_percent: float | None
    home: LatLon | None
    parameters: Parameters | None
    """None until they have been read."""
    fence: list[MissionItem] | None
    """None until the mission and the fence have been read."""

    @property
    def in_mission(self) -> bool:
        return self.mode == ("MISSION" if self.autopilot.firmware == "px4" else "AUTO")

    @property
    def steerable(self) -> bool:
        return self.mode == ("HOLD" if self.autopilot.firmware == "px4" else "GUIDED")


def distance_m(position: Position, place: LatLon) -> float:
    return distance_and_bearing((position.lat_deg, position.lon_deg), place)[0]


class LookRules:
    def __init__(self, settings: LookCloserSettings, terrain: Terrain | None) -> None:
        self._settings, self._terrain = settings, terrain

    def aircraft_refusal(self, now: Situation) -> str | None:
        """Why the aircraft may not leave its mission for any contact."""
        firmware, values, least_percent = now.autopilot.firmware, now.parameters, self._settings.min_battery_percent
        if firmware == "other" or not now.autopilot.copter:
            return "this needs a multirotor running ArduCopter or PX4"
        if values is None:
            return "the autopilot's parameters are not read yet"
        if fault := battery_failsafe_fault(firmware, values):
            return f"{fault.cause}; {fault.fix}"
        if firmware == "ardupilot" and values.get("MIS_RESTART") != 0:
            return "the mission would restart from its beginning; set MIS_RESTART to 0"
        on_mission = now.armed and now.in_mission
        if on_mission and now.fence is None:
            return "the autopilot's mission and fence are not read yet"
        if not (on_mission and now.searching):
            return "the aircraft is not flying a leg of its mission"
        if now.failsafe:
            return "the autopilot is in a failsafe"
        if now.position is None or now.home is None:
            return "the aircraft's position or home is not known"
        if now.battery_percent is None or now.battery_percent < least_percent:
            return f"the battery is not known to be above {least_percent:g} %"
        return None

    def place_refusal(self, now: Situation, place: LatLon) -> str | None:
        """Why it may not go there, given that it may leave."""
        assert now.position
        assert now.home
        away_m, limit_m = distance_m(now.position, place), self._settings.max_distance_m
        if away_m > limit_m:
            return f"the contact is {away_m:.0f} m away, and the limit is {limit_m:g} m"
        fence_m = fence_radius_m(now.autopilot.firmware, now.parameters or {})
        if distance_and_bearing(now.home, place)[0] > fence_m - FENCE_CLEARANCE_M:
            return "the contact is beyond the fence, or too near it"
        here = now.position.lat_deg, now.position.lon_deg
        way_m, place_m = clearances_m(now.fence or (), here, place)
        if way_m < FENCE_PASSING_M or place_m < FENCE_CLEARANCE_M:
            return "a fence lies on the way, or too near the contact"
        if self._terrain:
            frame = LocalFrame(*here)
            way = frame.all_to_degrees(np.linspace((0, 0), frame.to_metres(*place), _PATH_POINTS))
            ground_m = self._terrain.elevations_m(way)
            if np.any(ground_m - ground_m[0] > self.spare_height_m(now)):
                return "the ground rises too much on the way"
        return None

    def spare_height_m(self, now: Situation) -> float:
        """How far the ground may rise under a level path from here."""
        lowest_m = self.lowest_height_m(now)
        if lowest_m is None or now.position is None:
            return PATH_RISE_M
        return max(now.position.height_above_home_m - lowest_m, 1.0)

    def ground_above_home_m(self, now: Situation) -> float | None:
        position = now.position
        if position is None:
            return None
        for height_m in (position.rangefinder_agl_m, position.terrain_agl_m):
            if height_m is not None:
                return position.height_above_home_m - height_m
        if self._terrain and now.home:
            here_m, home_m = self._terrain.elevations_m([(position.lat_deg, position.lon_deg), now.home])
            return None if math.isnan(here_m - home_m) else float(here_m - home_m)
        return None

    def lowest_height_m(self, now: Situation) -> float | None:
        """Above home, here. None if the aircraft may not descend at all."""
        ground_m, obstacle_m = self.ground_above_home_m(now), self._settings.obstacle_height_m
        if ground_m is None or obstacle_m is None or now.position is None:
            return None
        doubt_m = TERRAIN_ERROR_M if now.position.rangefinder_agl_m is None else 0.0
        return ground_m + obstacle_m + self._settings.margin_m + doubt_m
