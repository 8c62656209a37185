import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl_ground.store import IncidentStore
from tests.ground.incident_parts import contact, media, takeoff, track

SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [0, 0.01], [0.01, 0.01], [0, 0]]]}


@pytest.fixture
def store(tmp_path):
    with IncidentStore(tmp_path / "incident") as store:
        yield store


def test_receiving_twice_changes_nothing(store):
    messages = [contact(1), media(1), takeoff(), track(0)]
    store.commit(messages)
    change = store.change
    store.commit(messages)
    assert store.change == change
    assert [record.contact for record in store.contacts()] == [messages[0]]
    assert (store.media("f1-1", "crop"), store.events(), store.tracks()) == (messages[1], [messages[2]], [messages[3]])
    assert store.paths()[0].utc_lat_lon[3, 1] == messages[3].points[3].lat


HISTORY = [
    contact(1),
    contact(1, 1, revision=1, moving=True),
    contact(1, 2, revision=2),
    contact(2, 4),
    contact(2, 4, revision=1, merged_into=1),
    contact(3, 5),
    contact(1, 3, flight="f2"),
    media(2),
]


@settings(max_examples=25)
@given(st.permutations(HISTORY))
def test_the_order_of_arrival_makes_no_difference(tmp_path_factory, messages):
    with IncidentStore(tmp_path_factory.mktemp("incident")) as store:
        for message in messages:
            store.commit([message])
            store.contacts()
        records = {record.id: record for record in store.contacts()}
        assert store.media("f1-1", "crop") == HISTORY[-1]
    assert sorted(records) == ["f1-1", "f1-3", "f2-1"]
    assert records["f1-1"].contact.revision == 2
    assert records["f1-1"].signs == {"heat", "movement", "is:f1-1", "is:f1-2", "beside:f1-3"}
    assert [neighbour.id for neighbour in records["f2-1"].neighbours] == ["f1-1", "f1-3"]


def test_only_what_changed_is_read_again(store):
    store.commit([contact(1), contact(2, 100), track(0)])
    assert len(store.contacts()) == 2
    since = store.change
    store.commit([media(2), track(1)])
    assert [record.id for record in store.contacts(since)] == ["f1-2"]
    assert [each.number for each in store.tracks(since)] == [1]
    assert [each.number for each in store.tracks(until=since)] == [0]


def test_an_update_never_overwrites_a_decision(store):
    store.commit([contact(1), contact(2, 100)])
    store.decide("f1-1", "confirm", "Ada")
    store.decide("f1-1", "assign", "Ada", "Team 2")
    store.decide("f1-2", "dismiss", "Ada", "object")
    store.commit([contact(1, revision=1, confidence=0.1), contact(2, 101, revision=1, confidence=0.9, sightings=40)])
    assert [(each.state, each.team) for each in store.contacts()] == [("confirmed", "Team 2"), ("dismissed", None)]


@pytest.mark.parametrize(
    ("news", "because"),
    [
        ([contact(1, revision=1, evidence="both", sound_label="voice", sounds=2)], "a voice was heard"),
        ([contact(1, revision=1, moving=True), contact(1, revision=2)], "it moved"),
        ([contact(2, 2)], "a second body is beside it"),
        (
            [contact(2, 20, evidence="sound", sound_label="whistle", sounds=1, merged_into=1)],
            "a whistle was heard",
        ),
    ],
)
def test_new_evidence_reopens_a_dismissed_contact_once(store, news, because):
    store.commit([contact(1)])
    store.decide("f1-1", "dismiss", "Ada", "object")
    store.commit(news)
    record = store.contact("f1-1")
    assert (record.state, record.reopened_because, record.dismiss_reason) == ("reopened", (because,), "object")
    assert store.decide("f1-1", "dismiss", "Ada", "animal").state == "dismissed"


def test_evidence_that_arrives_just_before_a_dismissal_still_counts(store):
    store.commit([contact(1)])
    on_screen = store.contact("f1-1")
    store.commit([contact(1, revision=1, moving=True)])
    assert store.decide("f1-1", "dismiss", "Ada", "object", on_screen.signs).state == "reopened"


def test_undo_steps_back_and_the_log_keeps_everything(store):
    store.commit([takeoff(), contact(1)])
    store.decide("f1-1", "confirm", "Ada")
    store.decide("f1-1", "dismiss", "Ben", "animal")
    assert store.decide("f1-1", "undo", "Ada").state == "confirmed"
    assert store.decide("f1-1", "undo", "Ada").state == "new"
    with pytest.raises(InputError, match="no decision to undo"):
        store.decide("f1-1", "undo", "Ada")
    assert {(entry.who, entry.text) for entry in store.log()} == {
        ("owl", "Took off"),
        ("owl", "Found C1 by heat"),
        ("Ada", "Confirmed C1"),
        ("Ben", "Dismissed C1: animal"),
        ("Ada", "Undid: Dismissed C1: animal"),
        ("Ada", "Undid: Confirmed C1"),
    }


def test_a_dismissal_needs_a_reason(store):
    store.commit([contact(1)])
    with pytest.raises(InputError, match="our team, another person, animal, object"):
        store.decide("f1-1", "dismiss", "Ada")


def test_a_merge_keeps_notes_and_a_confirmation(store):
    store.commit([contact(1), contact(2, 8)])
    store.decide("f1-2", "confirm", "Ada")
    store.decide("f1-2", "note", "Ada", "red jacket")
    store.decide("f1-1", "dismiss", "Ben", "object")
    store.commit([contact(2, 8, revision=1, merged_into=1)])
    (record,) = store.contacts()
    assert (record.id, record.state, [note.text for note in record.notes]) == ("f1-1", "confirmed", ["red jacket"])
    assert store.decide("f1-2", "dismiss", "Ben", "our team").state == "dismissed"


def test_no_merge_hides_a_contact(store):
    store.commit([contact(1, merged_into=9), contact(2, 50, merged_into=3), contact(3, 50, merged_into=2)])
    assert [record.id for record in store.contacts()] == ["f1-1", "f1-2"]


def test_neighbours_are_found_across_the_antimeridian(store):
    store.commit([contact(1, lat=-17, lon=179.99998), contact(1, lat=-17, lon=-179.99998, flight="f2", aircraft="b")])
    (neighbour,) = store.contact("f1-1").neighbours
    assert (neighbour.label, neighbour.aircraft, neighbour.same_flight) == ("C2", "b", False)
    assert neighbour.distance_m == pytest.approx(4.26, abs=0.05)


def test_urgency_puts_an_unattended_person_first(store):
    unplaced = contact(4, lat=None, lon=None, radius_m=None, unplaced_reason="no GPS fix", confidence=0.8)
    store.commit([contact(1), contact(2, 50), contact(3, 100), unplaced, contact(5, 150)])
    store.decide("f1-1", "dismiss", "Ada", "object")
    store.decide("f1-2", "assign", "Ada", "Team 1")
    store.decide("f1-5", "confirm", "Ada")
    assert [record.label for record in store.contacts()] == ["C5", "C4", "C3", "C2", "C1"]


def test_a_segment_loaded_twice_is_one(store):
    segment = store.add_segment("North wood", SQUARE, "Ada")
    store.add_segment("North wood", SQUARE, "Ada")
    assert store.segments() == [segment]
    store.remove_segment(segment.id, "Ada")
    assert store.segments() == []


def test_what_was_committed_survives_a_kill_and_a_copy(tmp_path):
    script = (
        "import itertools, pathlib, sys\n"
        "from barnowl_ground.store import IncidentStore\n"
        "from tests.ground.incident_parts import contact\n"
        "store = IncidentStore(pathlib.Path(sys.argv[1]))\n"
        "for number in itertools.count():\n"
        "    store.commit([contact(number, 50 * number)])\n"
        "    print(number, flush=True)\n"
    )
    command = [sys.executable, "-c", script, tmp_path / "first"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as writer:
        committed = {int(writer.stdout.readline()) for _ in range(20)}
        writer.kill()
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    with IncidentStore(tmp_path / "copy", create=False) as store:
        assert committed <= {record.contact.number for record in store.contacts()}


def test_a_second_opener_sees_the_first_ones_writes(store):
    with IncidentStore(store.folder) as other:
        assert other.contacts() == []
        store.commit([contact(1)])
        other.decide("f1-1", "confirm", "Ada")
    assert store.contact("f1-1").state == "confirmed"


def test_what_is_not_an_incident_of_this_release_is_refused(tmp_path):
    with pytest.raises(InputError, match="not an incident"):
        IncidentStore(tmp_path, create=False)
    with closing(sqlite3.connect(tmp_path / "incident.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"version 2.*upgrade Barnowl"):
        IncidentStore(tmp_path)
    (tmp_path / "incident.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="not a database"):
        IncidentStore(tmp_path)


def test_half_a_copy_is_refused_with_the_cause(tmp_path):
    with IncidentStore(tmp_path) as store:
        store.commit([contact(number, 50 * number) for number in range(300)])
    whole = (tmp_path / "incident.sqlite").read_bytes()
    (tmp_path / "incident.sqlite").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(InputError, match="use a whole copy"), IncidentStore(tmp_path) as store:
        store.contacts()


def test_an_incident_of_version_1_opens_whole(tmp_path):
    """Never edit the dump. If this fails, the store needs a migration."""
    with closing(sqlite3.connect(tmp_path / "incident.sqlite")) as connection:
        connection.executescript(Path(__file__).with_name("incident-v1.sql").read_text())
    with IncidentStore(tmp_path, create=False) as store:
        assert [(each.label, each.state, each.team) for each in store.contacts()] == [
            ("C2", "reopened", None),
            ("C1", "confirmed", "Team 2"),
        ]
        assert (store.media("f1-1", "crop").data, store.cover_factor, len(store.log())) == (b"picture", 0.5, 8)
        assert store.paths()[0].utc_lat_lon[0, 1] == store.tracks()[0].points[0].lat == pytest.approx(38.889467)
        assert [segment.name for segment in store.segments()] == ["Meadow"]
