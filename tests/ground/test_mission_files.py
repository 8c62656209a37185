"""Missions, as pymavlink, MAVSDK and the simulated copter read them."""

import asyncio
import socket

import numpy as np
import pytest
import shapely
from pymavlink import mavwp

from barnowl.areas import read_areas
from barnowl.mavlink.missions import CHANGE_SPEED, RETURN_HOME, TAKEOFF, WAYPOINT
from barnowl.terrain import Terrain
from barnowl_ground.planning import MISSION_SUFFIXES, mission_items, mission_text
from barnowl_onboard.reporting.recall import recall_curve
from barnowl_sim.vehicle import Copter, CopterServer
from tests.core.elevation_models import write_ground
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, free_port
from tests.ground.swaths import ORIGIN
from tests.ground.test_planning import FIELD, hills_m, plan, share_seen
from tests.onboard.test_autopilot_mavsdk import mavsdk_server


@pytest.fixture(scope="module")
def real_plans(data):
    files = [read_areas(path) for path in sorted((data / "flight/areas").iterdir())]
    return [(areas, plan(*areas, recall=recall_curve(), pod=0.9)) for areas in files]


def write(folder, flights, suffix):
    paths = [folder / f"{number}{suffix}" for number in range(len(flights))]
    for path, flight in zip(paths, flights, strict=True):
        path.write_text(mission_text(flight, suffix))
    return paths


def assert_flies(flight, items, units_per_deg):
    """`items` start with ArduPilot's home."""
    _, takeoff, speed, *waypoints, _ = items
    commands = [TAKEOFF, CHANGE_SPEED, *[WAYPOINT] * len(waypoints), RETURN_HOME]
    assert [item.command for item in items[1:]] == commands
    assert speed.param2 == flight.speed_m_s
    read = np.array([(item.x / units_per_deg, item.y / units_per_deg, item.z) for item in (takeoff, *waypoints)])
    assert read[:, :2] == pytest.approx(flight.path[:, :2], abs=2e-7)
    assert read[:, 2] == pytest.approx(flight.path[:, 2], abs=0.1)
    assert {item.frame for item in (takeoff, *waypoints)} <= {3, 6}, "heights are above home"


def assert_pymavlink_loads(folder, flights):
    for path, flight in zip(write(folder, flights, ".waypoints"), flights, strict=True):
        loader = mavwp.MAVWPLoader()
        loader.load(str(path))
        assert_flies(flight, loader.wpoints, 1)


def test_pymavlink_loads_a_mission(tmp_path):
    assert_pymavlink_loads(tmp_path, plan(FIELD, aircraft=2).flights)


def test_the_simulated_copter_flies_a_mission_over_hills_in_the_time_planned(tmp_path):
    def ground_m(east_m, north_m):
        return float(hills_m(east_m, north_m) - hills_m(0, 0))

    terrain = Terrain(write_ground(tmp_path / "hills.tif", ORIGIN, hills_m, cells=140))
    flight = plan(FIELD, launch_m=(0, 0), terrain=terrain).flights[0]
    copter, heights_m = Copter(ORIGIN.to_degrees(0, 0), ground_m=ground_m), []
    copter.take_off(mission_items(flight))
    while not copter.finished and copter.now_s < 1000:
        copter.advance_to(copter.now_s + 1)
        if np.hypot((state := copter.state).east_m, state.north_m) > 5:
            heights_m.append(state.up_m - ground_m(state.east_m, state.north_m))
    assert copter.now_s / 60 == pytest.approx(flight.minutes, rel=0.05)
    assert 27 < min(heights_m) < max(heights_m) < 33


@pytest.mark.data
def test_plans_of_every_real_area_cover_it_and_load_in_pymavlink(real_plans, tmp_path):
    assert len(real_plans) == 4
    for areas, made in real_plans:
        assert min(share_seen(made, area) for area in areas) > 0.99
        for flight in made.flights:
            assert not shapely.LineString(made.frame.all_to_metres(flight.path[:, :2])).intersects(made.holes)
        assert_pymavlink_loads(tmp_path, made.flights)


@pytest.mark.data
@pytest.mark.system
def test_plans_of_every_real_area_load_in_mavsdk(real_plans, tmp_path):
    flights = [flight for _, made in real_plans for flight in made.flights]
    plans, waypoints = (write(tmp_path, flights, suffix) for suffix in MISSION_SUFFIXES)

    async def load(drone):
        await drone.connect()
        missions = [await drone.mission_raw.import_qgroundcontrol_mission(str(path)) for path in plans]
        return missions + [await drone.mission_raw.import_mission_planner_mission(str(path)) for path in waypoints]

    radio = f"{LOOPBACK}:{free_port(socket.SOCK_DGRAM)}"
    with CopterServer(Copter((46.5, 8.0)), [f"udpout:{radio}"]), mavsdk_server(f"udpin://{radio}") as drone:
        missions = asyncio.run(asyncio.wait_for(load(drone), PATIENCE_S))
    for flight, from_plan, from_waypoints in zip(flights, missions, missions[len(flights) :], strict=False):
        assert_flies(flight, from_plan.mission_items, 1e7)
        # MAVSDK puts a home of its own before the one that the format has in row 0.
        assert_flies(flight, from_waypoints.mission_items[1:], 1e7)
