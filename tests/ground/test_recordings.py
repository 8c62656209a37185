"""Importing an aircraft's recording, and marking people in its video."""

import json
import shutil

import pytest

from barnowl.errors import InputError
from barnowl.recording import Recording
from barnowl_ground.recordings import ImportedRecordings, import_recording
from barnowl_ground.store import IncidentStore
from barnowl_onboard.geolocation.recorded import place_pixel
from tests.ground.incident_parts import LAUNCH, contact, media, recording, takeoff, track

MESSAGES = [takeoff(), contact(1), contact(1, 1, revision=1), media(1), contact(2, 0, 70)]


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("recordings") / "flight", MESSAGES)


@pytest.fixture
def store(tmp_path):
    with IncidentStore(tmp_path / "incident") as store:
        yield store


def test_an_import_adds_what_the_link_missed_and_nothing_twice(store, flight):
    store.commit([takeoff(), contact(1), track(0)])
    store.decide("f1-1", "dismiss", "Ada", "animal")
    done = import_recording(store, Recording(flight))
    assert (done.contacts, done.new_contacts, done.frames) == (2, 1, 100)
    first = store.contact("f1-1")
    assert (first.label, first.state, first.contact.revision) == ("C1", "dismissed", 1)
    assert (len(store.tracks()), len(store.events()), store.media("f1-1", "crop")) == (2, 1, media(1))
    change = store.change
    assert (import_recording(store, Recording(flight)).new_contacts, store.change) == (0, change)


def test_an_interrupted_import_shows_no_half_video_and_is_finished_by_the_next(store, flight):
    def interrupt(path):
        if path.name == "samples.jsonl":
            raise KeyboardInterrupt

    videos = ImportedRecordings(store, place_pixel)
    with pytest.raises(KeyboardInterrupt):
        import_recording(store, Recording(flight), interrupt)
    assert (videos.flights(), len(store.contacts())) == ([], 2)
    import_recording(store, Recording(flight))
    assert videos.video("f1").jpeg(99) == Recording(flight).frame_jpeg(99)


def test_a_shorter_copy_never_replaces_a_longer_one(tmp_path, store, flight):
    short, videos = recording(tmp_path / "short", seconds=10), ImportedRecordings(store, place_pixel)
    for source, frames in [(short, 50), (flight, 100), (short, 100)]:
        import_recording(store, Recording(source))
        assert len(videos.video("f1").times_utc_s) == frames


def test_a_copied_incident_keeps_its_video_and_places_marks(tmp_path, store, flight):
    import_recording(store, Recording(flight))
    with IncidentStore(shutil.copytree(store.folder, tmp_path / "copy"), create=False) as copy:
        videos = ImportedRecordings(copy, place_pixel)
        assert videos.video("f1").frame_over(*LAUNCH.to_degrees(3, 70)) == 70
        beside, apart = (copy.contact(videos.mark("f1", frame, 0.5, 0.5, "Ada")) for frame in (71, 40))
        assert [neighbour.id for neighbour in beside.neighbours] == ["f1-2"]
        assert LAUNCH.to_metres(apart.contact.lat, apart.contact.lon) == pytest.approx((0, 40), abs=0.05)
        assert (apart.notes[0].who, set(apart.media_changes)) == ("Ada", {"crop", "frame"})
        with pytest.raises(InputError, match="no frame 100"):
            videos.mark("f1", 100, 0.5, 0.5, "Ada")
        with pytest.raises(InputError, match="did not film"):
            videos.video("f1").frame_over(*LAUNCH.to_degrees(900, 0))


def test_the_command_imports_a_folder_of_flights_past_a_bad_one(tmp_path, barnowl, flight):
    shutil.copytree(flight, tmp_path / "card/c")
    recording(tmp_path / "card/b", [contact(1, flight="f2")], "f2", seconds=10)
    (shutil.copytree(flight, tmp_path / "card/a") / "recording.json").write_text("{")
    result = barnowl("import", "card", "North wood", "--json", check=False)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["flight"], line["new_contacts"]) for line in lines] == [("f2", 1), ("f1", 2)]
    assert result.returncode == 1
    assert "copy the file from the aircraft again" in result.stderr


def test_the_command_makes_no_incident_from_a_wrong_path(tmp_path, barnowl):
    assert "no recording" in barnowl("import", "nowhere", check=False).stderr
    assert list(tmp_path.iterdir()) == []
