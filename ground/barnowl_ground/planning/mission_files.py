"""A flight as mission items, and as QGroundControl's `.plan` and Mission Planner's `.waypoints`."""

import json
import math

from barnowl.mavlink.missions import (
    ABOVE_HOME,
    CHANGE_SPEED,
    NO_POSITION,
    RETURN_HOME,
    SEA_LEVEL,
    TAKEOFF,
    WAYPOINT,
    MissionItem,
)
from barnowl_ground.planning.flights import Flight

MISSION_SUFFIXES = (".plan", ".waypoints")
_ARDUPILOT, _QUADROTOR = 3, 2
_FACE_THE_TRACK = (0.0, 0.0, 0.0, math.nan)
"""A yaw of 0 would hold PX4's nose to the north, and with it the camera's narrow side across some lines."""
_GROUND_SPEED, _THROTTLE_UNCHANGED = 1.0, -1.0


def mission_items(flight: Flight) -> list[MissionItem]:
    """The way home is spelt out, because the return command flies straight through hills and holes."""
    # ArduCopter takes a height of exactly 0 to mean "stay at the present height".
    launch, *waypoints = [
        (round(lat, 7), round(lon, 7), round(up_m, 1) or 0.1) for lat, lon, up_m in flight.path.tolist()
    ]
    return [
        MissionItem(TAKEOFF, ABOVE_HOME, _FACE_THE_TRACK, *launch),
        MissionItem(CHANGE_SPEED, NO_POSITION, (_GROUND_SPEED, flight.speed_m_s, _THROTTLE_UNCHANGED, 0.0)),
        *(MissionItem(WAYPOINT, ABOVE_HOME, _FACE_THE_TRACK, *waypoint) for waypoint in waypoints),
        MissionItem(RETURN_HOME, NO_POSITION),
    ]


def mission_text(flight: Flight, suffix: str) -> str:
    items = mission_items(flight)
    home = items[0].lat_deg, items[0].lon_deg, round(flight.launch_elevation_m, 1)
    if suffix == ".plan":
        return _plan(items, home, flight.speed_m_s)
    return _waypoints([MissionItem(WAYPOINT, SEA_LEVEL, (0, 0, 0, 0), *home), *items])


def _values(item: MissionItem) -> tuple[float, ...]:
    return *item.params, item.lat_deg, item.lon_deg, item.altitude_m


def _plan(items: list[MissionItem], home: tuple[float, float, float], speed_m_s: float) -> str:
    simple_items = [
        {
            "type": "SimpleItem",
            "command": item.command,
            "frame": item.frame,
            "params": [None if math.isnan(value) else value for value in _values(item)],
            "autoContinue": True,
            "doJumpId": number,
        }
        for number, item in enumerate(items, 1)
    ]
    mission = {"version": 2, "firmwareType": _ARDUPILOT, "vehicleType": _QUADROTOR, "plannedHomePosition": home}
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "Barnowl",
        "mission": mission | {"cruiseSpeed": speed_m_s, "hoverSpeed": speed_m_s, "items": simple_items},
        "geoFence": {"version": 2, "circles": [], "polygons": []},
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=1) + "\n"


def _waypoints(rows: list[MissionItem]) -> str:
    """The format is ArduPilot's, which ignores the yaw, and not every reader of it takes NaN."""
    lines = ["QGC WPL 110"]
    for seq, item in enumerate(rows):
        values = (f"{0 if math.isnan(value) else value:.7f}" for value in _values(item))
        lines.append("\t".join(map(str, (seq, int(seq == 0), item.frame, item.command, *values, 1))))
    return "\n".join(lines) + "\n"
