"""The live link's logic, against the simulated copter."""

import pytest

from barnowl.mavlink.codec import Codec, mav, signing_key, tunnel_message
from barnowl.mavlink.heartbeats import heartbeat
from barnowl.mavlink.tlog import tlog_record
from barnowl.radio import TUNNEL_PAYLOAD_TYPE
from barnowl.records import Attitude, Position
from barnowl_onboard.autopilot.logs import read_telemetry
from barnowl_sim.vehicle import RADIO_PORT, Copter
from tests.onboard.copter_rig import HOME, Rig, flying


def rate_hz(rig, kind, seconds=2):
    rig.records.clear()
    rig.run(seconds)
    return sum(isinstance(record, kind) for record in rig.records) / seconds


def test_it_is_the_vehicles_own_onboard_computer():
    rig = flying(Copter(HOME, system=10))
    beats = rig.sent("HEARTBEAT")
    assert len(beats) == 5
    assert {(beat.get_srcSystem(), beat.type, beat.autopilot, beat.system_status) for beat in beats} == {(10, 18, 8, 4)}
    assert rig.link.fault(rig.now_s) is None
    assert rig.link.gps == (3, 14)
    assert rig.link.parameter_faults() == []


@pytest.mark.parametrize(("address", "beats"), [("/dev/ttyAMA0", 0), ("udpout:127.0.0.1:14550", 1)])
def test_it_speaks_before_it_has_heard_only_where_it_must(address, beats):
    rig = Rig(autopilot={"address": address})
    assert len(Codec(0, 0).decode(rig.link.step(0))) == beats
    assert "no heartbeat" in rig.link.fault(0)


def test_streams_are_asked_for_one_at_a_time_in_microseconds_and_then_left_alone():
    rig = flying()
    rig.run(20)
    requests = rig.sent("COMMAND_LONG")
    assert len(requests) == len({request.param1 for request in requests}) == 13
    assert {request.param1: request.param2 for request in requests}[30] == 40_000
    assert rate_hz(rig, Position) == 10


def test_streams_come_back_after_a_reboot_with_times_still_true():
    rig = flying()
    rig.copter.reboot()
    rig.run(6)
    assert rate_hz(rig, Position) == 10
    assert rig.link.decoder.reboots == 1
    assert rig.link.decoder.position.at_s == pytest.approx(rig.now_s, abs=0.15)


def test_streams_that_a_ground_station_slows_are_asked_for_again():
    rig = flying()
    rig.copter.receive(Codec(255, 190).encode(mav.MAVLink_request_data_stream_message(1, 1, 0, 4, 1)))
    assert rate_hz(rig, Attitude, 1) <= 5
    rig.run(5)
    assert rate_hz(rig, Attitude) >= 19


def test_requests_that_go_unheard_are_made_again():
    rig = Rig()
    rig.up.change = lambda message: None
    rig.run(20)
    assert "gave no parameters" in rig.link.parameter_faults()[0].cause
    rig.up.change = None
    rig.run(15)
    assert rate_hz(rig, Position) == 10
    assert rig.link.parameter_faults() == []


def test_the_pilot_hears_of_each_contact_once_through_the_radio():
    rig = flying()
    rig.from_the_radio(heartbeat("ground"))
    rig.contact(0, 0, number=7, lat=None, lon=None, evidence="sound")
    for revision in range(3):
        rig.contact(0, 0, number=7, revision=revision)
        rig.contact(0, 0, number=9999, lat=-89.123456, lon=-179.123456, confidence=1, evidence="sound")
    rig.contact(0, 0, number=8, merged_into=7)
    rig.link.tell_pilot("Caméra " + "x" * 60)
    rig.run(3)
    heard = Codec(0, 0).decode(rig.copter.take(RADIO_PORT), {mav.MAVLINK_MSG_ID_STATUSTEXT})
    assert [(message.severity, message.text) for message in heard] == [
        (4, "Contact P7 sound 50% no position"),
        (4, "Contact P7 heat 50% -35.36326 149.16523"),
        (4, "Contact P9999 sound 100% -89.12346 -179.12346"),
        (5, "Cam?ra " + "x" * 40 + "..."),
    ]


def test_text_waits_for_the_autopilot():
    rig = Rig()
    rig.link.tell_pilot("Barnowl ready")
    assert rig.link.step(0) == b""
    rig.run(1)
    assert rig.texts() == ["Barnowl ready"]


def test_radio_packets_pass_both_ways_with_their_trailing_zeros():
    rig = flying()
    rig.from_the_radio(tunnel_message(1, 191, TUNNEL_PAYLOAD_TYPE, b"down\0\0"), system=252)
    rig.from_the_radio(tunnel_message(1, 191, 40_000, b"someone else's"), system=252)
    rig.link.send_radio(b"up\0")
    rig.run(0.2)
    (up,) = Codec(0, 0).decode(rig.copter.take(RADIO_PORT), {mav.MAVLINK_MSG_ID_TUNNEL})
    assert (bytes(up.payload[: up.payload_length]), rig.packets) == (b"up\0", [b"down\0\0"])


def test_traffic_is_listed_nearest_first_until_it_goes_quiet():
    rig = flying()
    for icao, north_deg, flags in [(1, 0.2, 1 | 2 | 4 | 16), (2, 0.1, 1), (3, 0.0, 0)]:
        place = round((HOME[0] + north_deg) * 1e7), round(HOME[1] * 1e7)
        report = mav.MAVLink_adsb_vehicle_message(icao, *place, 0, 900_000, 9000, 0, 0, b"RESCUE1 ", 0, 1, flags, 0)
        rig.link.receive(Codec(1, 1).encode(report), rig.now_s)
    near, far = rig.link.traffic.nearest(rig.link.decoder.position, rig.now_s)
    assert (near.icao, near.callsign, near.altitude_amsl_m) == (2, "", None)
    assert (far.icao, far.callsign, far.altitude_amsl_m, far.heading_deg) == (1, "RESCUE1", 900, 90)
    assert rig.link.traffic.nearest(None, rig.now_s + 30) == ()


def test_a_signed_link_works_and_survives_a_restart():
    rig = flying(Copter(HOME, key=signing_key("tawny")), autopilot={"signing_passphrase": "tawny"})
    assert rate_hz(rig, Position) == 10
    rig.restart_payload()
    rig.run(5)
    assert rig.link.parameter_faults() == []
    assert "tawny" not in rig.settings.model_dump_json() + repr(rig.settings)


@pytest.mark.parametrize(("autopilots", "ours"), [("tawny", None), ("tawny", "barn"), (None, "barn")])
def test_a_signing_mismatch_is_named(autopilots, ours):
    rig = flying(Copter(HOME, key=signing_key(autopilots)), autopilot={"signing_passphrase": ours})
    assert "signing_passphrase" in rig.link.fault(rig.now_s)
    assert rate_hz(rig, Position) == 0


def test_the_recorded_frames_replay_to_the_same_telemetry(tmp_path):
    rig = flying()
    rig.run(10)
    path = tmp_path / "flight.tlog"
    path.write_bytes(b"".join(tlog_record(1.7e9 + at_s, frame) for at_s, frame in rig.frames))
    live, replayed = (
        [record for record in records if isinstance(record, Position)]
        for records in (rig.records, read_telemetry(path, utc_at_zero_s=1.7e9))
    )
    assert [position.lat_deg for position in replayed] == [position.lat_deg for position in live]
    assert [position.at_s for position in replayed] == pytest.approx([position.at_s for position in live], abs=1e-4)
