"""The simulated copter is sent what real ArduCopter firmware was sent, and must answer as that did."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from barnowl.mavlink.codec import Codec, mav
from barnowl.mavlink.heartbeats import heartbeat
from barnowl.mavlink.tlog import read_tlog
from barnowl.records import Attitude, Position
from barnowl.settings import Settings
from barnowl_onboard.autopilot import flight_commands
from barnowl_onboard.autopilot.companion import Companion
from barnowl_sim.vehicle import RADIO_PORT, Copter, SensorErrors, Sensors, Wind
from tests.onboard.copter_rig import HOME, HOME_AMSL_M, flying

SURVEY_RATES_HZ = {30: 25, 33: 10, 42: 1, 245: 1}


def recorded(data, name):
    timed = list(read_tlog((data / "flight/sitl" / name).read_bytes()))
    return [(at_s - timed[0][0], message) for at_s, message in timed]


def both_flights(timed, rates_hz):
    """The firmware's messages and the simulator's, with their times."""
    copter, reader, simulated = (
        Copter(HOME, HOME_AMSL_M, wind=Wind(4, 250), parameters={"RTL_ALT_M": 15}),
        Codec(0, 0),
        [],
    )
    for number, hz in rates_hz.items():
        copter.receive(Codec(1, 191).encode(mav.MAVLink_command_long_message(1, 1, 511, 0, number, 1e6 / hz, *[0] * 5)))
    for at_s, message in timed:
        while copter.now_s + 0.04 <= at_s:
            copter.advance_to(copter.now_s + 0.04)
            simulated += [(copter.now_s, reply) for reply in reader.decode(copter.take())]
        if message.get_srcComponent() == 191:
            copter.receive(bytes(message.get_msgbuf()))
    return [(at_s, message) for at_s, message in timed if message.get_srcComponent() == 1], simulated


@pytest.fixture(scope="module")
def survey(data):
    return both_flights(recorded(data, "survey-30m.tlog"), SURVEY_RATES_HZ)


@pytest.fixture(scope="module")
def protocol(data):
    return both_flights(recorded(data, "protocol.tlog"), {})


def table(flight, kind, *fields):
    return np.array(
        [(at_s, *(getattr(one, name) for name in fields)) for at_s, one in flight if one.get_type() == kind]
    )


def changes(flight, kind, *fields):
    return np.array(
        [next(run) for _, run in itertools.groupby(table(flight, kind, *fields), lambda row: tuple(row[1:]))]
    )


def path_m(flight):
    rows = table(flight, "GLOBAL_POSITION_INT", "lat", "lon", "relative_alt")
    rows = rows[rows[:, 1] != 0]
    return rows[:, 0], np.column_stack([Copter(HOME).frame.all_to_metres(rows[:, 1:3] / 1e7), rows[:, 3] / 1000])


@pytest.mark.data
def test_the_survey_follows_the_same_path_at_the_same_pace(survey):
    (_, real_m), (_, simulated_m) = map(path_m, survey)
    assert KDTree(simulated_m).query(real_m)[0].max() < 2
    for kind, field in [("MISSION_CURRENT", "seq"), ("EXTENDED_SYS_STATE", "landed_state")]:
        real, simulated = (changes([row for row in flight if row[0] > 2], kind, field) for flight in survey)
        assert simulated[:, 1].tolist() == real[:, 1].tolist()
        assert simulated[:, 0] == pytest.approx(real[:, 0], rel=0.05, abs=4)


@pytest.mark.data
def test_it_leans_in_the_wind_as_the_real_one_does(survey):
    def angles_deg(flight):
        at_s, roll, pitch = table(flight, "ATTITUDE", "roll", "pitch").T
        on_legs = np.stack([roll, pitch, np.arccos(np.cos(roll) * np.cos(pitch))])[:, (at_s > 27) & (at_s < 195)]
        return np.degrees(np.percentile(on_legs, [5, 50, 95], axis=1))

    real, simulated = map(angles_deg, survey)
    assert simulated == pytest.approx(real, abs=2.5)


@pytest.mark.data
def test_every_command_gets_the_same_answer_and_has_the_same_effect(protocol):
    for kind, fields, slack_s in [
        ("COMMAND_ACK", ("command", "result", "target_system", "target_component"), 0.1),
        ("MISSION_REQUEST", ("seq",), 0.1),
        ("HEARTBEAT", ("base_mode", "custom_mode", "system_status"), 1.1),
        ("MISSION_CURRENT", ("seq", "total", "mission_state"), 3.5),
    ]:
        real, simulated = (changes(flight, kind, *fields) for flight in protocol)
        assert simulated[:, 1:].tolist() == real[:, 1:].tolist()
        assert simulated[:, 0] == pytest.approx(real[:, 0], abs=slack_s)
    (real_s, real_m), (simulated_s, simulated_m) = map(path_m, protocol)
    apart_m = real_m - np.column_stack([np.interp(real_s, simulated_s, axis) for axis in simulated_m.T])
    assert np.linalg.norm(apart_m, axis=1).max() < 7


@pytest.mark.data
def test_look_closer_sends_the_very_commands_that_the_real_firmware_accepted(data):
    timed, link = recorded(data, "protocol.tlog"), Companion(Settings())
    for at_s, message in timed:
        link.receive(bytes(message.get_msgbuf()), at_s)
    leave = [message for _, message in timed if message.get_type() == "COMMAND_INT"][-1]
    resume = next(message for at_s, message in timed if at_s > 100 and message.get_type() == "COMMAND_LONG")
    autopilot, place = link.decoder.autopilot, (leave.x / 1e7, leave.y / 1e7)
    for ours, accepted in [
        (flight_commands.reposition(autopilot, link.decoder.position, place, 25, leave_mission=True), leave),
        (flight_commands.resume_mission(autopilot), resume),
    ]:
        assert Codec(1, 191).encode(ours)[5:-2] == bytes(accepted.get_msgbuf())[5:-2]


def test_like_the_firmware_it_streams_nothing_unasked_and_forwards_nothing_to_a_silent_port():
    copter, text = Copter(HOME), Codec(1, 191).encode(mav.MAVLink_statustext_message(4, b"found"))
    copter.receive(text)
    copter.advance_to(2)
    for port in (0, RADIO_PORT):
        assert {message.get_type() for message in Codec(0, 0).decode(copter.take(port))} == {"HEARTBEAT"}
    copter.receive(Codec(252, 190).encode(heartbeat("ground")), RADIO_PORT)
    copter.receive(text)
    assert copter.take(RADIO_PORT) == text


def test_the_biases_have_the_sizes_asked_for_and_follow_the_seed():
    sensors = Sensors(SensorErrors(gps_bias_m=1.5, compass_bias_deg=3, tilt_bias_deg=1, height_bias_m=1.5))

    def errors(seed):
        copter, link = Copter(HOME, sensors=sensors, seed=seed), Companion(Settings())
        copter.start_flying([(0, 0, 30)])
        latest = {}
        for step in range(1, 10):
            copter.advance_to(step / 20)
            latest |= {type(record): record for record in link.receive(copter.take(), copter.now_s)}
            copter.receive(link.step(copter.now_s))
        true, position, attitude = copter.state, latest[Position], latest[Attitude]
        east_m, north_m = copter.frame.to_metres(position.lat_deg, position.lon_deg)
        angles_deg = map(math.degrees, (attitude.yaw_rad - true.yaw_rad, attitude.roll_rad - true.roll_rad))
        return east_m - true.east_m, north_m - true.north_m, position.height_above_home_m - true.up_m, *angles_deg

    assert errors(1) == errors(1)
    assert np.std([errors(seed) for seed in range(150)], axis=0) == pytest.approx([1.5, 1.5, 1.5, 3, 1], rel=0.2)


def test_a_timing_bias_survives_clock_synchronisation():
    rig = flying(Copter(HOME, sensors=Sensors(SensorErrors(timing_bias_s=0.2)), seed=1))
    rig.run(10)
    position, late_s = rig.link.decoder.position, rig.copter.reporter._timing_bias_s
    true_north_m = rig.copter.state.north_m - 5 * (rig.now_s - position.at_s)
    north_m = rig.copter.frame.to_metres(position.lat_deg, position.lon_deg)[1]
    assert abs(late_s) > 0.1
    assert (true_north_m - north_m) / 5 == pytest.approx(late_s, abs=0.06)
