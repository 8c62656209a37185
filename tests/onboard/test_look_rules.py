"""When a closer look is refused, and where it goes unasked."""

import numpy as np
import pytest
import rasterio

from barnowl.errors import InputError
from barnowl.mavlink import missions
from barnowl.mavlink.missions import MissionItem
from barnowl.settings import Settings
from barnowl.settings.section import validate
from barnowl_sim.vehicle import Copter
from tests.onboard.copter_rig import HOME, HOME_AMSL_M, Rig
from tests.onboard.look_parts import NO_HEIGHT, assert_back_on_the_leg, lose, reach, searching


def with_parameters(**parameters):
    return {"copter_options": {"parameters": parameters}}


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (with_parameters(BATT_FS_LOW_ACT=0), "BATT_FS_LOW_ACT"),
        (with_parameters(BATT_FS_LOW_ACT=5), "BATT_FS_LOW_ACT"),
        (with_parameters(BATT_MONITOR=0), "BATT_MONITOR"),
        (with_parameters(BATT_LOW_VOLT=0), "BATT_LOW_VOLT"),
        (with_parameters(MIS_RESTART=1), "MIS_RESTART"),
        (with_parameters(FENCE_RADIUS=35), "fence"),
        ({"px4": {"COM_LOW_BAT_ACT": 0}}, "COM_LOW_BAT_ACT"),
        ({"px4": {"GF_MAX_HOR_DIST": 30}}, "fence"),
        ({"copter_options": {"endurance_s": 9}}, "battery"),
        ({"max_distance_m": 10}, "limit is 10 m"),
    ],
)
def test_refusals_name_their_cause(options, reason):
    rig = searching(**options)
    rig.click()
    rig.run(1)
    assert rig.link.look_closer.detail.startswith("refused")
    assert reason in rig.link.look_closer.detail
    assert not rig.flight_commands()


@pytest.mark.parametrize("case", ["unknown", "unplaced", "other flight", "loiter", "guided", "paused", "silent"])
def test_a_refused_request_is_not_kept_for_later(case):
    rig = searching()
    rig.contact(0, 0, number=2, lat=None, lon=None)
    if case in ("loiter", "guided"):
        rig.copter.pilot_selects(case.upper())
    rig.copter.navigator.pause(case == "paused")
    rig.down.change = lose(None) if case == "silent" else None
    rig.run(1.5)
    rig.click(number={"unknown": 9, "unplaced": 2}.get(case, 1), flight="f0" if case == "other flight" else "f1")
    rig.run(4)
    assert rig.link.look_closer.detail.startswith("refused")
    rig.down.change = None
    rig.copter.pilot_selects("AUTO")
    rig.copter.navigator.pause(False)
    rig.run(4)
    assert not rig.flight_commands()


def test_a_fence_that_only_the_autopilot_knows():
    rig = searching(**with_parameters(FENCE_ALT_MAX=20))
    rig.click()
    reach(reach(rig, "leaving"), "ready")
    assert "fence" in rig.link.look_closer.detail
    assert_back_on_the_leg(rig)


def test_a_merged_contact_leads_to_the_one_that_it_joined():
    rig = searching()
    rig.contact(-50, 20, number=2, merged_into=1)
    rig.contact(-60, 20, number=3, merged_into=2)
    rig.click(number=3)
    assert reach(rig, "leaving").link.look_closer.contact_number == 1


def from_the_ground():
    copter = Copter(HOME, HOME_AMSL_M, parameters={"WP_SPD": 10})
    speed = MissionItem(missions.CHANGE_SPEED, missions.NO_POSITION, (1, 4, -1, 0))
    leg = MissionItem(missions.WAYPOINT, missions.ABOVE_HOME, (0, 0, 0, 0), *copter.frame.to_degrees(0, 90), 30)
    copter.take_off([MissionItem(missions.TAKEOFF, altitude_m=30), speed, leg, MissionItem(missions.RETURN_HOME)])
    rig = Rig(copter, look_closer={"enabled": True, "look_s": 1})
    rig.contact(10, 20)
    return rig


def test_it_never_leaves_the_take_off_or_the_missions_own_return():
    rig = from_the_ground()
    rig.run(10)
    rig.click()
    rig.run_until(lambda: rig.copter.navigator.current == 4)
    rig.run(8)
    rig.click()
    rig.run(2)
    assert rig.copter.mode == "AUTO"
    assert "not flying a leg" in rig.link.look_closer.detail
    assert not rig.flight_commands()


@pytest.mark.parametrize("acknowledged", [True, False])
def test_the_missions_speed_is_restored(acknowledged):
    rig = from_the_ground()
    rig.run(24)
    rig.down.change = None if acknowledged else lose("COMMAND_ACK")
    rig.click()
    reach(reach(rig, "resuming"), "ready").run(7)
    assert rig.copter.state.north_m_s == pytest.approx(4, abs=0.2)


def test_by_itself_it_visits_each_doubtful_place_once_up_to_the_limit():
    rig = searching(NO_HEIGHT, automatic=True, max_automatic_looks=2)
    rig.contact(22, 22, number=2)
    rig.contact(-10, 30, number=3, confidence=0.95)
    rig.contact(-10, 10, number=4, confidence=0.05)
    rig.contact(-20, 50, number=5)
    rig.contact(20, 70, number=6)
    rig.run(90)
    assert [text[-1] for text in rig.texts() if "looks closer" in text] == ["1", "5"]
    assert_back_on_the_leg(rig)


def test_automatic_without_enabled_is_refused():
    with pytest.raises(InputError, match="set enabled = true"):
        validate({"look_closer": {"automatic": True}}, Settings, "owl.toml")


def test_an_elevation_model_gives_the_height_and_forbids_a_ridge(tmp_path):
    heights_m = np.full((60, 60), 600, np.float32)
    heights_m[:, 35] = 640
    corner = rasterio.Affine(1e-4, 0, HOME[1] - 0.003, 0, -1e-4, HOME[0] + 0.003)
    with rasterio.open(tmp_path / "dem.tif", "w", "GTiff", 60, 60, 1, "EPSG:4326", corner, "float32") as dem:
        dem.write(heights_m, 1)
    rig = searching(NO_HEIGHT, tables={"geolocation": {"terrain": tmp_path / "dem.tif"}})
    rig.contact(80, 30, number=2)
    rig.click(number=2)
    rig.run(1)
    assert "ground rises" in rig.link.look_closer.detail
    rig.click()
    assert reach(rig, "looking").copter.state.up_m == pytest.approx(25, abs=1)


def polygon(copter, command, corners_m):
    return [MissionItem(command, 0, (len(corners_m), 0, 0, 0), *copter.frame.to_degrees(*one)) for one in corners_m]


def circle(copter, command, centre_m, radius_m):
    return [MissionItem(command, 0, (radius_m, 0, 0, 0), *copter.frame.to_degrees(*centre_m))]


SQUARE = [(-200, -200), (200, -200), (200, 400), (-200, 400)]
NOTCHED = [(-200, -200), (20, -200), (20, 90), (30, 90), (30, -200), (200, -200), (200, 400), (-200, 400)]


@pytest.mark.parametrize("px4", [None, {}], ids=["ardupilot", "px4"])
@pytest.mark.parametrize(
    ("shapes", "allowed"),
    [
        ([(polygon, 5001, SQUARE), (circle, 5004, (30, 80), 10), (polygon, 5002, [(-9, 0), (-50, 0), (-9, 50)])], True),
        ([(polygon, 5001, NOTCHED)], False),
        ([(polygon, 5001, SQUARE), (polygon, 5002, [(20, 0), (40, 0), (30, 70)])], False),
        ([(circle, 5004, (30, 30), 8)], False),
        ([(circle, 5003, (0, 30), 65)], False),
    ],
    ids=["clear", "notch", "keep-out polygon", "keep-out circle", "near the edge"],
)
def test_the_way_to_the_contact_crosses_no_fence(px4, shapes, allowed):
    rig = searching(px4=px4)
    rig.copter.fence = [item for make, *shape in shapes for item in make(rig.copter, *shape)]
    rig.restart_payload()
    rig.run(6)
    rig.contact(60, 30)
    rig.click()
    rig.run(1)
    assert bool(rig.flight_commands()) == allowed
    assert ("fence" in rig.link.look_closer.detail) != allowed


def test_it_waits_to_know_the_mission_and_the_fence():
    rig = searching()
    rig.down.change = lose("MISSION_ITEM_INT")
    rig.restart_payload()
    rig.run(8)
    assert "not read yet" in rig.link.look_closer.detail
    rig.down.change = None
    rig.run(3)
    assert rig.link.look_closer.detail == ""


def test_it_does_not_start_in_a_failsafe_and_the_refusal_fades():
    rig = searching()
    rig.copter.reporter.failsafe = True
    rig.click()
    rig.run(1)
    assert rig.link.look_closer.detail == "refused: the autopilot is in a failsafe"
    rig.copter.reporter.failsafe = False
    rig.run(32)
    assert (rig.link.look_closer.detail, rig.flight_commands()) == ("", [])
