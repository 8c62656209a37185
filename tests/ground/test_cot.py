"""Cursor-on-Target, heard by listeners on loopback."""

import socket
import threading
from xml.etree import ElementTree

import pytest

from barnowl.settings.cot import CotSettings
from barnowl_ground.cot import CotSender, contact_event
from barnowl_ground.link.live import Heard
from tests.ground import incident_parts as parts
from tests.ground.handed_over import CONFIRMED, DISMISSED, HOSTILE, UNPLACED, UNREVIEWED, small_incident
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, eventually


@pytest.fixture
def store(tmp_path):
    with small_incident(tmp_path / "north-wood") as store:
        yield store


def listener(kind):
    link = socket.socket(type=kind)
    link.bind((LOOPBACK, 0))
    link.settimeout(PATIENCE_S)
    return link


def wait_for(link, uid, wanted=lambda _: True):
    while (event := ElementTree.fromstring(link.recv(65536))).get("uid") != uid or not wanted(event):
        pass
    return event


def is_withdrawn(event):
    return event.get("stale") < event.get("start")


def test_an_event_has_what_the_schema_asks_and_notes_stay_text(store):
    event = ElementTree.fromstring(contact_event(store.contact(CONFIRMED), 1_798_900_100))
    assert event.attrib == {
        "version": "2.0",
        "uid": "barnowl.contact.f1-1",
        "type": "a-f-G",
        "how": "m-g",
        "time": "2027-01-02T14:28:20Z",
        "start": "2027-01-02T14:28:20Z",
        "stale": "2027-01-02T15:28:20Z",
    }
    lat, lon = parts.LAUNCH.to_degrees(0, 100)
    point = {name: float(value) for name, value in event.find("point").attrib.items()}
    # `ce` is one sigma, and the radius of 5 m holds 95 %.
    assert point == pytest.approx({"lat": lat, "lon": lon, "hae": 9999999, "ce": 2.0, "le": 9999999}, abs=1e-7)
    assert [child.tag for child in event.find("detail").iter()] == ["detail", "contact", "remarks"]
    assert HOSTILE in event.findtext("detail/remarks")


def test_what_is_dismissed_or_merged_is_withdrawn_and_a_simulation_says_so(store):
    store.commit([parts.contact(6, simulated=True)])
    events = {record.id: contact_event(record, 1e9) for record in store.contacts(include_merged=True)}
    assert events.pop(UNPLACED) is None
    events = {contact_id: ElementTree.fromstring(event) for contact_id, event in events.items()}
    assert {contact_id for contact_id, event in events.items() if is_withdrawn(event)} == {DISMISSED, "f1-5"}
    assert {contact_id for contact_id, event in events.items() if event.get("opex") == "s"} == {"f1-6"}


def test_nothing_is_sent_by_default(store):
    with CotSender(store, CotSettings()):
        assert "cot" not in [thread.name for thread in threading.enumerate()]


def test_udp_carries_contacts_their_changes_their_repeats_and_aircraft(store):
    statuses = {"owl": Heard(parts.status(), 0.0, "radio")}
    with listener(socket.SOCK_DGRAM) as link:
        settings = CotSettings(host=LOOPBACK, port=link.getsockname()[1], repeat_s=0.1)
        with CotSender(store, settings, lambda: statuses):
            assert wait_for(link, "barnowl.aircraft.owl").get("type") == "a-f-A"
            for _ in range(3):
                assert not is_withdrawn(wait_for(link, f"barnowl.contact.{UNREVIEWED}"))
            store.decide(UNREVIEWED, "dismiss", "Ana", "animal")
            wait_for(link, f"barnowl.contact.{UNREVIEWED}", is_withdrawn)


def test_a_server_that_is_down_is_reported_and_gets_everything_when_it_is_back(store):
    with listener(socket.SOCK_STREAM) as server:
        settings = CotSettings(host=LOOPBACK, port=server.getsockname()[1], tcp=True, repeat_s=0.1)
        with CotSender(store, settings) as sender:
            eventually(lambda: "Cursor-on-Target to 127.0.0.1" in (sender.fault or ""))
            server.listen()
            for _ in range(2):
                with server.accept()[0] as link:
                    link.settimeout(PATIENCE_S)
                    heard = b""
                    while f"barnowl.contact.{CONFIRMED}".encode() not in heard:
                        heard += link.recv(65536)
                    eventually(lambda: sender.fault is None)
