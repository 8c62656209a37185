"""Reviewed contacts as training data, read by the loader that `barnowl train thermal` uses."""

import numpy as np
import pytest

from barnowl.datasets.images import read_training_folder
from barnowl.errors import InputError
from barnowl_ground.exports.training_set import write_training_set
from barnowl_ground.recordings import MARKED
from barnowl_ground.store import IncidentStore
from tests.ground import incident_parts as parts

BOX, OTHER_BOX = (120, 90, 16, 12), (30, 40, 10, 10)


@pytest.fixture
def store(tmp_path):
    with IncidentStore(tmp_path / "incident") as store:
        yield store


def add(store, number, verdict, north_m=None, flight="f1", **frame):
    """Unless placed, each contact is far from the rest."""
    fields = {"data": parts.jpeg(256, 192), "box_px": BOX, "utc_s": parts.START_UTC_S + number} | frame
    contact = parts.contact(number, 0, 500 * number if north_m is None else north_m, flight=flight)
    store.commit([contact, parts.media(number, "frame", flight=flight, **fields)])
    if verdict:
        store.decide(contact.id, *(("confirm", "Ana") if verdict == "confirmed" else ("dismiss", "Ana", verdict)))


def exported(store):
    write_training_set(store, store.folder.with_name("set"))
    return {image.path.stem: image for image in read_training_folder(store.folder.with_name("set"))}


def test_only_animals_and_objects_are_negatives(store):
    for number, verdict in enumerate(["confirmed", "our team", "another person", "animal", "object", None], 1):
        add(store, number, verdict, other_boxes_px=[OTHER_BOX])
    images = exported(store)
    assert {name: len(image.people) for name, image in images.items()} == {
        "f1-1": 1, "f1-2": 1, "f1-3": 1, "f1-4": 0, "f1-5": 0,
    }  # fmt: skip
    assert images["f1-2"].people.tolist() == [list(BOX)]
    assert all(image.dont_care.tolist() == [list(OTHER_BOX)] for image in images.values())


def test_a_dismissal_that_was_undone_or_reopened_teaches_nothing(store):
    for number, verdict in enumerate(["confirmed", "object", "object"], 1):
        add(store, number, verdict)
    store.decide("f1-2", "undo", "Ana")
    store.commit([parts.contact(3, 0, 1500, revision=1, moving=True)])
    assert list(exported(store)) == ["f1-1"]


def test_a_frame_that_two_contacts_share_carries_both_verdicts(store):
    add(store, 1, "object", utc_s=parts.START_UTC_S, other_boxes_px=[OTHER_BOX])
    add(store, 2, "our team", utc_s=parts.START_UTC_S, box_px=OTHER_BOX, other_boxes_px=[BOX])
    (image,) = exported(store).values()
    assert (image.people.tolist(), image.dont_care.tolist()) == ([list(OTHER_BOX)], [])


def test_a_searcher_whom_one_frame_missed_is_not_background_in_it(store):
    store.commit([parts.track(0), parts.track(1)])
    add(store, 10, "object", north_m=50)
    add(store, 2, "our team", north_m=57, data=b"")
    ((left, top, width, height),) = exported(store)["f1-10"].dont_care
    # 7 m ahead of the object, in a frame that spans 22 m in 192 rows.
    assert (left + width / 2, top + height / 2) == pytest.approx((128, 96 - 7 * 192 / 22), abs=1)
    assert np.array([width, height]) * 0.11 == pytest.approx([4, 4], abs=0.2)


def test_a_mark_stays_with_its_flight_so_that_no_split_parts_them(store):
    add(store, 1, "confirmed")
    add(store, 2, "confirmed", flight=MARKED + "f1")
    add(store, 3, "confirmed", flight="f2")
    assert [image.sequence for image in exported(store).values()] == ["f1", "f1", "f2"]


def test_nothing_is_overwritten_and_no_part_is_left(store, tmp_path):
    add(store, 1, None)
    with pytest.raises(InputError, match="review some"):
        write_training_set(store, tmp_path / "set")
    with pytest.raises(InputError, match="already exists"):
        write_training_set(store, store.folder)
    assert list(tmp_path.iterdir()) == [store.folder]
