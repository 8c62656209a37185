"""Every transition of look closer, against the simulated copter."""

import math

import pytest

from barnowl_sim.vehicle import Sensors
from tests.onboard.look_parts import (
    NO_HEIGHT,
    STEERING,
    WHOLE_LOOK,
    assert_back_on_the_leg,
    looking,
    lose,
    lowest_m,
    reach,
    searching,
)


def test_by_default_no_flight_command_is_ever_sent():
    rig = searching(enabled=False)
    rig.click()
    rig.run(10)
    assert rig.link.look_closer is None
    assert not rig.flight_commands()
    assert not rig.copter.commands


def test_enabled_but_unasked_it_sends_none_either():
    rig = searching()
    rig.run(10)
    assert not rig.flight_commands()


@pytest.mark.parametrize("px4", [None, {}], ids=["ardupilot", "px4"])
def test_a_whole_look_hovers_over_the_contact_and_rejoins_where_it_left(px4):
    rig = looking(px4=px4)
    left = rig.copter.state
    hover = reach(rig, "looking").copter.state
    assert rig.link.look_closer.active
    assert rig.link.look_closer.contact_number == 1
    assert (hover.east_m, hover.north_m, hover.up_m) == pytest.approx((20, 20, 15 + 5), abs=1)
    reach(rig, "ready")
    assert rig.states == WHOLE_LOOK
    assert_back_on_the_leg(rig)
    assert rig.copter.state.north_m == pytest.approx(left.north_m, abs=2)
    assert lowest_m(rig) > 19.9
    assert all(math.hypot(state.east_m - 20, state.north_m - 20) < 2 for state in rig.path if state.up_m < 28.5)
    assert {command.command for command in rig.flight_commands()} == {192, 176}
    rig.run_until(lambda: rig.copter.finished)


def test_only_the_first_reposition_may_change_ardupilots_mode():
    rig = reach(looking(), "ready")
    assert [command.param2 for command in rig.sent("COMMAND_INT")] == [1, 0, 0, 0]
    assert all(command.frame == 6 and math.isnan(command.param4) for command in rig.sent("COMMAND_INT"))


@pytest.mark.parametrize(
    ("options", "height_m"),
    [
        ({"sensors": Sensors()}, 25),
        ({"sensors": NO_HEIGHT}, 30),
        ({"obstacle_height_m": None}, 30),
        ({"obstacle_height_m": 40}, 30),
        ({"copter_options": {"ground_m": lambda east_m, north_m: east_m / 5}}, 24),
    ],
    ids=["terrain alone", "no height source", "no obstacle height", "tall obstacles", "higher ground"],
)
def test_how_low_it_goes(options, height_m):
    rig = reach(looking(**options), "ready")
    assert lowest_m(rig) == pytest.approx(height_m, abs=0.6)
    assert max(state.up_m for state in rig.path) < 30.1
    assert ("descending" in rig.states) == ("climbing" in rig.states) == (height_m < 30)


def test_with_every_acknowledgement_lost_it_still_completes():
    rig = searching()
    rig.down.change = lose("COMMAND_ACK")
    rig.click()
    reach(reach(rig, "leaving"), "ready")
    assert rig.states == WHOLE_LOOK
    assert_back_on_the_leg(rig)


@pytest.mark.parametrize("state", ["ready", "approaching", "looking", "climbing", "returning"])
@pytest.mark.parametrize("lost", ["command", "acknowledgement"])
def test_the_command_that_follows_each_state_is_repeated_if_it_or_its_answer_is_lost(state, lost):
    rig = searching()
    rig.click()
    reach(rig, state).run(0.2)
    lost_once = []

    def lose_one(message):
        flight = getattr(message, "command", None) in (176, 192)
        return lost_once.append(message) if flight and not lost_once else message

    (rig.up if lost == "command" else rig.down).change = lose_one
    reach(reach(rig, "resuming"), "ready")
    assert lost_once
    assert rig.states == WHOLE_LOOK
    assert_back_on_the_leg(rig)


@pytest.mark.parametrize("seed", range(3))
def test_a_link_that_loses_a_fifth_of_everything(seed):
    rig = looking()
    rig.up.change, rig.down.change = lose(None, 0.2, seed), lose(None, 0.2, seed + 100)
    reach(rig, "ready")
    assert "looking" in rig.states
    assert_back_on_the_leg(rig)


def test_an_autopilot_that_never_hears_the_command_flies_on():
    rig = searching()
    rig.up.change = lose("COMMAND_INT")
    rig.click()
    reach(reach(rig, "leaving"), "ready")
    assert "does not answer" in rig.link.look_closer.detail
    assert len(rig.flight_commands()) == 5
    assert_back_on_the_leg(rig)


def test_after_lost_commands_it_rejoins_where_it_really_left():
    rig = searching()
    rig.up.change = lose("COMMAND_INT")
    rig.click()
    reach(rig, "leaving").run(2.5)
    rig.up.change = None
    left = reach(rig, "approaching").copter.state
    assert reach(rig, "resuming").copter.state.north_m == pytest.approx(left.north_m, abs=2)


def test_an_autopilot_that_agrees_and_flies_on_is_not_asked_again():
    rig = searching()
    rig.copter.navigator.go_to = lambda *_: None
    rig.copter.navigator.set_mode = lambda *_, **__: None
    rig.click()
    reach(rig, "given up")
    assert len(rig.flight_commands()) == 1


@pytest.mark.parametrize("state", STEERING)
def test_the_pilot_changing_mode_ends_it_for_the_flight(state):
    rig = searching(automatic=True)
    if state in ("leaving", "resuming"):  # Otherwise these last only until the next heartbeat.
        rig.up.change = lose("COMMAND_INT" if state == "leaving" else "COMMAND_LONG")
    reach(rig, state)
    rig.up.change, sent = None, len(rig.flight_commands())
    rig.copter.pilot_selects("LOITER")
    rig.run(3)
    assert (rig.link.look_closer.state, rig.link.look_closer.active) == ("given up", False)
    rig.copter.pilot_selects("AUTO")
    rig.contact(5, 40, number=2)
    rig.click(number=2)
    rig.run(6)
    assert len(rig.flight_commands()) == sent
    assert rig.copter.mode == "AUTO"


def test_the_briefest_change_of_mode_counts():
    rig = looking("looking")
    for mode in ("LOITER", "GUIDED"):
        rig.copter.pilot_selects(mode)
        rig.copter.advance_to(rig.now_s + 0.02)
    rig.step()
    assert rig.link.look_closer.state == "given up"


def test_the_pilot_selecting_auto_is_also_taking_over():
    rig = looking("looking")
    rig.copter.pilot_selects("AUTO")
    rig.run(1)
    assert rig.link.look_closer.detail == "the mode changed to AUTO"


def test_a_mode_change_before_any_look_forbids_nothing_and_disarming_clears_one():
    rig = searching()
    rig.copter.pilot_selects("LOITER")
    rig.run(2)
    rig.copter.pilot_selects("AUTO")
    rig.run(2)
    rig.click()
    reach(rig, "approaching").copter.pilot_selects("LAND")
    reach(reach(rig, "given up"), "ready")
    assert not rig.copter.navigator.armed


def test_a_ground_station_steering_in_guided_is_not_fought():
    rig = looking("descending")
    rig.run(1)
    sent = len(rig.flight_commands())
    rig.copter.navigator.go_to(200j, 30)
    reach(rig, "given up").run(5)
    assert len(rig.flight_commands()) == sent


@pytest.mark.parametrize("state", ["approaching", "descending", "looking"])
@pytest.mark.parametrize("cause", ["operator", "battery", "failsafe"])
def test_a_look_cut_short_climbs_and_rejoins(state, cause):
    rig = looking(state, look_s=100)
    rig.run(4)
    if cause == "operator":
        rig.click("resume")
    elif cause == "battery":
        rig.copter.reporter.battery_percent = 30
    rig.copter.reporter.failsafe = cause == "failsafe"
    started_s = rig.now_s
    reach(rig, "ready")
    assert rig.now_s - started_s < 30
    assert cause in rig.link.look_closer.detail
    assert rig.states[rig.states.index(state) + 1] == ("returning" if state == "approaching" else "climbing")
    assert_back_on_the_leg(rig)


def test_px4s_failsafe_hold_is_not_taken_for_our_own():
    rig = looking("descending", px4={})
    rig.copter.reporter.failsafe, sent = True, len(rig.flight_commands())
    reach(rig, "given up").run(20)
    assert len(rig.flight_commands()) == sent


def test_resume_while_the_first_command_is_lost_cancels_it():
    rig = searching()
    rig.up.change = lose("COMMAND_INT")
    rig.click()
    reach(rig, "leaving").click("resume")
    reach(rig, "ready")
    assert (rig.link.look_closer.detail, len(rig.flight_commands())) == ("cancelled", 1)


def test_losing_the_height_source_climbs_at_once():
    rig = looking("descending", sensors=Sensors(rangefinder_max_m=40, terrain=False), obstacle_height_m=0)
    rig.run(5)
    rig.copter.reporter.sensors = NO_HEIGHT
    reach(rig, "ready")
    assert "height above ground was lost" in rig.link.look_closer.detail
    assert lowest_m(rig) > 15
    assert_back_on_the_leg(rig)


def test_ground_that_proves_higher_raises_the_hover():
    ground_m = [0.0]
    rig = looking("descending", obstacle_height_m=5, copter_options={"ground_m": lambda *_: ground_m[0]})
    rig.run(3)
    ground_m[0] = 8.0
    reach(rig, "ready")
    assert lowest_m(rig) == pytest.approx(8 + 5 + 5, abs=0.5)


def test_rising_ground_turns_the_approach_back():
    rig = searching(copter_options={"ground_m": lambda east_m, _: max(0, east_m / 3)})
    rig.contact(90, 30)
    rig.click()
    reach(reach(rig, "leaving"), "ready")
    assert "ground rises" in rig.link.look_closer.detail
    assert min(state.up_m - state.east_m / 3 for state in rig.path) > 15
    assert_back_on_the_leg(rig)


def test_a_refused_descent_goes_back_to_the_mission():
    rig = looking("approaching")
    rig.run(1)
    rig.copter.navigator.locate, locate = (lambda item: (1e6 + 0j, 0)), rig.copter.navigator.locate
    reach(rig, "descending").run(0.2)
    rig.copter.navigator.locate = locate
    reach(rig, "ready")
    assert "will not fly there" in rig.link.look_closer.detail
    assert_back_on_the_leg(rig)


@pytest.mark.parametrize(("state", "kind"), [("looking", "COMMAND_INT"), ("returning", "COMMAND_LONG")])
def test_an_aircraft_that_cannot_be_brought_back_is_handed_to_the_pilot(state, kind):
    rig = looking(state)
    rig.up.change = lose(kind)
    reach(rig, "given up").run(20)
    assert rig.link.look_closer.active
    assert rig.link.look_closer.needs_pilot
    assert "pilot must take over" in rig.link.look_closer.detail
    assert sum("Take over" in text for text in rig.texts()) == 2
    rig.copter.pilot_selects("RTL")
    rig.run(1)
    assert not rig.link.look_closer.active


def test_a_silent_autopilot_ends_it():
    rig = looking("descending")
    rig.down.change = lose(None)
    rig.run(12)
    rig.down.change, sent = None, len(rig.flight_commands())
    rig.run(10)
    assert (rig.link.look_closer.state, len(rig.flight_commands())) == ("given up", sent)


def test_without_a_position_it_sends_nothing():
    rig = looking("looking")
    rig.copter.reporter.has_fix, sent = False, len(rig.flight_commands())
    reach(rig, "given up")
    assert len(rig.flight_commands()) == sent


@pytest.mark.parametrize("state", ["approaching", "looking", "returning"])
def test_after_a_restart_it_sends_nothing_and_the_battery_failsafe_ends_the_hover(state, tmp_path):
    marker = tmp_path / "state" / "looking"
    rig = looking(state, marker=marker, automatic=True)
    assert b"Take over" in rig.link.farewell()
    rig.frames.clear()
    rig.restart_payload()
    rig.contact(20, 20)
    rig.click()
    rig.run(20)
    assert (rig.copter.mode, rig.link.look_closer.state, rig.link.look_closer.active) == ("GUIDED", "given up", True)
    assert any("Take over" in text for text in rig.texts())
    assert lowest_m(rig) > 19.9
    rig.copter.reporter.battery_percent = 15
    reach(rig, "ready")
    assert (rig.copter.mode, rig.copter.state.airborne, marker.exists()) == ("RTL", False, False)
    assert not rig.flight_commands()


def test_giving_up_outlasts_a_restart_and_a_finished_look_leaves_no_mark(tmp_path):
    marker = tmp_path / "looking"
    rig = reach(looking(marker=marker), "ready")
    assert not marker.exists()
    rig.click()
    reach(rig, "approaching").copter.pilot_selects("AUTO")
    rig.run(1)
    rig.restart_payload()
    rig.run(6)
    assert (rig.link.look_closer.state, rig.link.look_closer.active) == ("given up", False)


def test_it_does_not_start_if_it_cannot_leave_its_mark(tmp_path):
    (tmp_path / "file").touch()
    rig = searching(marker=tmp_path / "file" / "looking")
    rig.click()
    rig.run(2)
    assert "cannot be written" in rig.link.look_closer.detail
    assert not rig.flight_commands()
