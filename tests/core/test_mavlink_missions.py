"""Mission upload and read-back, against the simulated copter on its own clock."""

import random
from types import SimpleNamespace

import pytest

from barnowl.errors import InputError
from barnowl.mavlink import missions
from barnowl.mavlink.codec import Codec, mav, signing_key
from barnowl.mavlink.missions import MissionItem, upload_mission
from barnowl.mavlink.transport import Port
from barnowl_sim.vehicle import Copter
from tests.onboard.copter_rig import HOME, Wire

ADDRESS = "tcp:127.0.0.1:5762"
ITEMS = [
    MissionItem(missions.TAKEOFF, altitude_m=30),
    MissionItem(missions.CHANGE_SPEED, missions.NO_POSITION, (1, 5, -1, 0)),
    *(
        MissionItem(missions.WAYPOINT, lat_deg=-35.36 + n / 1e4, lon_deg=149.1652301, altitude_m=30.25)
        for n in range(9)
    ),
    MissionItem(missions.RETURN_HOME, missions.NO_POSITION),
]


@pytest.fixture
def cable(monkeypatch):
    """Stands in for the port. Waiting moves the copter's clock on."""
    cable = SimpleNamespace(copter=Copter(HOME), up=Wire(), down=Wire(), also=b"")

    def read(_, timeout_s):
        cable.copter.advance_to(cable.copter.now_s + timeout_s)
        return cable.also + cable.down.carry(cable.copter.take())

    monkeypatch.setattr(Port, "open", lambda _: None)
    monkeypatch.setattr(Port, "read", read)
    monkeypatch.setattr(Port, "write", lambda _, data: cable.copter.receive(cable.up.carry(data)))
    monkeypatch.setattr(missions, "time", SimpleNamespace(monotonic=lambda: cable.copter.now_s))
    return cable


def changing(kind, **fields):
    def change(message):
        if message.get_type() == kind:
            vars(message).update(fields)
        return message

    return change


def holds_the_mission(stored):
    return all(sent.flies_like(read) for sent, read in zip(ITEMS, stored, strict=True))


def test_ardupilots_item_0_is_home(cable):
    progress = []
    assert upload_mission(ADDRESS, ITEMS, progress=lambda *done: progress.append(done)).firmware == "ardupilot"
    assert holds_the_mission(cable.copter.navigator.mission[1:])
    assert progress == [(done, 13) for done in range(1, 14)] * 2


def test_px4s_item_0_is_flown_and_it_asks_with_the_newer_message(cable):
    def as_px4(message):
        if message.get_type() == "MISSION_REQUEST":
            return mav.MAVLink_mission_request_int_message(message.target_system, message.target_component, message.seq)
        if message.get_type() == "MISSION_ITEM_INT":
            item = cable.copter.navigator.mission[message.seq]
            message = item.to_message(message.target_system, message.target_component, message.seq)
            message.frame = {3: 6}.get(item.frame, item.frame)
        return changing("HEARTBEAT", autopilot=mav.MAV_AUTOPILOT_PX4)(message)

    cable.down.change = as_px4
    upload_mission(ADDRESS, ITEMS)
    assert holds_the_mission(cable.copter.navigator.mission)


@pytest.mark.parametrize("seed", range(5))
def test_a_radio_that_loses_a_fifth_each_way(cable, seed):
    draw = random.Random(seed)
    cable.up.change = cable.down.change = lambda message: message if draw.random() > 0.2 else None
    upload_mission(ADDRESS, ITEMS)
    assert holds_the_mission(cable.copter.navigator.mission[1:])


def test_a_lost_final_acknowledgement_is_settled_by_the_read_back(cable):
    cable.down.change = lambda message: None if message.get_type() == "MISSION_ACK" else message
    upload_mission(ADDRESS, ITEMS)
    assert holds_the_mission(cable.copter.navigator.mission[1:])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (changing("MISSION_ITEM_INT", z=29), "item 1 reads back changed; do not fly"),
        (changing("MISSION_ITEM_INT", frame=0), "item 1 reads back changed"),
        (changing("MISSION_COUNT", count=5), "holds 4 items, not the 12"),
        (changing("MISSION_ACK", type=mav.MAV_MISSION_NO_SPACE), r"refused the mission \(MAV_MISSION_NO_SPACE"),
        (lambda message: None if getattr(message, "seq", 0) == 5 else message, "stopped answering"),
        (lambda message: None, "no autopilot was heard.*baud rate"),
    ],
)
def test_a_failed_upload_says_why(cable, change, cause):
    cable.down.change = change
    with pytest.raises(InputError, match=cause):
        upload_mission(ADDRESS, ITEMS)


def test_an_armed_aircraft_keeps_its_mission(cable):
    cable.copter.take_off(ITEMS[:1])
    with pytest.raises(InputError, match="is armed"):
        upload_mission(ADDRESS, ITEMS)
    assert len(cable.copter.navigator.mission) == 2


def test_with_two_aircraft_on_the_radio_it_needs_to_be_told_which(cable):
    cable.also = Codec(2, 1).encode(mav.MAVLink_heartbeat_message(2, 3, 0, 0, 3, 3))
    with pytest.raises(InputError, match="aircraft 1 and 2"):
        upload_mission(ADDRESS, ITEMS)
    assert upload_mission(ADDRESS, ITEMS, system=1).system == 1


def test_signing(cable):
    cable.copter = Copter(HOME, key=signing_key("tawny"))
    for key in (signing_key("barn"), None):
        with pytest.raises(InputError, match="signing_passphrase"):
            upload_mission(ADDRESS, ITEMS, key=key)
    upload_mission(ADDRESS, ITEMS, key=signing_key("tawny"))
    assert holds_the_mission(cable.copter.navigator.mission[1:])
