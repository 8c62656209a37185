"""The outbox keeps what no station has, through restarts, damage and a full disk."""

import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

from barnowl import wire
from barnowl.errors import InputError
from barnowl_onboard.link import outbox as outbox_module
from barnowl_onboard.link.outbox import ANY_STATION, PRIORITIES, Outbox
from tests.ground.incident_parts import contact, media, track


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state/outbox.sqlite"


def opened(path, *messages, aircraft="owl", limit_bytes=1e8):
    outbox = Outbox(path, aircraft, limit_bytes)
    for message in messages:
        outbox.put(message)
    return closing(outbox)


def size_of(*messages):
    return sum(len(wire.encode(message)) for message in messages)


def owed(outbox, station=ANY_STATION):
    return [wire.decode(outbox.body(entry)) for priority in PRIORITIES for entry in outbox.owed(station, priority)]


@contextmanager
def full_disk():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_restart_keeps_the_newest_revision_of_all_that_was_not_delivered(path):
    with opened(path, track(0), contact(1), contact(2), contact(1, revision=2), contact(1, revision=1)) as outbox:
        outbox.acknowledge("a", [(contact(2).key, 0), (contact(1).key, 1), ("contact/unknown/9", 5)])
        assert outbox.waiting == 2
    with opened(path) as outbox:
        assert owed(outbox) == [contact(1, revision=2), track(0)]


def test_a_later_station_is_owed_this_flight_but_not_what_an_earlier_run_delivered(path):
    with opened(path, contact(1), contact(2)) as outbox:
        outbox.acknowledge("a", [(contact(1).key, 0), (contact(2).key, 0)])
        outbox.acknowledge("b", [(contact(2).key, 0)])
        assert (outbox.waiting, owed(outbox, "a"), owed(outbox, "b")) == (0, [], [contact(1)])
    with opened(path) as outbox:
        outbox.acknowledge("tomorrow", [])
        assert owed(outbox, "tomorrow") == []


def test_past_its_limit_it_drops_the_delivered_then_the_oldest_track_then_pictures(path):
    pictures = [media(number, data=bytes(6000)) for number in range(4)]
    limit_bytes = size_of(contact(0), *pictures[:2]) + 100
    with opened(path, contact(0), pictures[0], limit_bytes=limit_bytes) as outbox:
        outbox.acknowledge("a", [(pictures[0].key, 0)])
        for message in (track(0), track(1), pictures[1]):
            outbox.put(message)
        assert outbox.dropped == 0
        outbox.put(pictures[2])
        assert owed(outbox) == [contact(0), *pictures[1:3]]
        outbox.put(pictures[3])
        assert outbox.dropped == 3
    with opened(path) as outbox:
        assert owed(outbox) == [contact(0), *pictures[2:]]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("full_from_the_start", [False, True])
def test_on_a_full_disk_alerts_go_on_and_are_written_when_there_is_room(path, full_from_the_start):
    outbox = None if full_from_the_start else Outbox(path, "owl", 1e8)
    with full_disk():
        outbox = outbox or Outbox(path, "owl", 1e8)
        outbox.put(contact(1))
        outbox.put(contact(2))
        outbox.acknowledge("a", [(contact(1).key, 0)])
        meanwhile, fault = owed(outbox), outbox.disk_fault
    assert meanwhile == [contact(2)]
    assert fault
    outbox.put(contact(3))
    assert outbox.disk_fault is None
    outbox.close()
    with opened(path) as outbox:
        assert owed(outbox) == [contact(2), contact(3)]


def test_with_no_disk_memory_is_bounded_and_contacts_are_the_last_to_go(monkeypatch):
    monkeypatch.setattr(outbox_module, "MEMORY_LIMIT_BYTES", size_of(contact(1), track(48), track(49)) + 500)
    with opened(None, contact(1), *map(track, range(50))) as outbox:
        assert owed(outbox) == [contact(1), track(48), track(49)]


@pytest.mark.parametrize("damaged_from", [0, 4096])
def test_a_damaged_file_is_set_aside_and_the_flight_goes_on(path, damaged_from):
    with opened(path, contact(1)):
        pass
    damaged = path.read_bytes()[:damaged_from] + b"\xa5" * (path.stat().st_size - damaged_from)
    path.write_bytes(damaged)
    with opened(path, contact(2)) as outbox:
        assert outbox.damaged_file.read_bytes() == damaged
    with opened(path) as outbox:
        assert owed(outbox) == [contact(2)]


def test_a_renamed_aircraft_sends_its_old_messages_under_the_new_name(path):
    with opened(path, contact(1)):
        pass
    with opened(path, aircraft="tawny") as outbox:
        assert owed(outbox) == [contact(1, aircraft="tawny")]


def test_a_second_payload_and_a_newer_file_are_refused(path):
    for _ in ("a new file", "an existing one"):
        with opened(path), pytest.raises(InputError, match="another payload"):
            opened(path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2"):
        opened(path)
