"""The contact book, fed with exact detections from a flight whose compass, tilt and height are biased."""

import math
from dataclasses import replace

import numpy as np
import pytest

from barnowl.camera import Camera
from barnowl.records import Attitude, Detection, Frame, SoundEvent
from barnowl.settings.optics import MountSettings
from barnowl.settings.payload import GeolocationSettings
from barnowl_onboard.contacts.book import ContactBook
from barnowl_onboard.contacts.callers import Hearing
from barnowl_onboard.contacts.tracklets import Sighting
from barnowl_onboard.geolocation.poses import Pose
from barnowl_onboard.geolocation.view import View

CAMERA, MOUNT, BIASES = Camera(256, 192, 333), MountSettings(), GeolocationSettings()
PIXELS = np.zeros((192, 256), np.uint8)
STEP_S, LINE_S = 0.1, 16.0


def pose_at(at_s, spacing_m=12):
    """Lines of 80 m, north and then south."""
    line, along_s = divmod(at_s, LINE_S)
    way = -1 if line % 2 else 1
    attitude = Attitude(at_s, 0, -0.15, math.pi * (line % 2))
    return Pose(at_s, spacing_m * line, way * (5 * along_s - 40), 30, "home", attitude, velocity_m_s=(0, 5 * way, 0))


def fly(people_at, seed=0, lines=2, score=lambda at_s: 0.9, book=None):
    rng, book = np.random.default_rng(seed), book or ContactBook()
    *errors_rad, height_error_m = rng.normal(0, [0.017, 0.017, 0.052, 1.5])
    for at_s in np.arange(0, lines * LINE_S, STEP_S).tolist():
        true = pose_at(at_s)
        angles_rad = np.add((0, true.attitude.pitch_rad, true.attitude.yaw_rad), errors_rad)
        view = View(
            CAMERA, MOUNT, replace(true, attitude=Attitude(at_s, *angles_rad), height_agl_m=30 + height_error_m)
        )
        sightings = []
        for x_px, y_px in View(CAMERA, MOUNT, true).project(people_at(at_s)) + rng.normal(0, 1.5, 2):
            if 0 < x_px < 256 and 0 < y_px < 192 and score(at_s):
                box = Detection(x_px - 5, y_px - 5, 10, 10, score(at_s))
                sightings.append(Sighting(at_s, box, view.place(box.centre_px, BIASES)))
        book.see(Frame(at_s, PIXELS), STEP_S, sightings, "home")
        book.advance(at_s)
    book.advance(math.inf)
    return book


def bodies(book):
    return [body for body in book.bodies if body.merged_into is None]


def whistle(book, source_m, rng, pitch_hz=3000.0, every_s=7.0, start_s=2.0, lines=4):
    for at_s in np.arange(start_s, lines * LINE_S, every_s).tolist():
        pose = pose_at(at_s, spacing_m=17)
        to_source_m = np.array([source_m[0] - pose.east_m, source_m[1] - pose.north_m, -30])
        range_m = np.linalg.norm(to_source_m)
        level_db = 110 - 20 * math.log10(range_m) + rng.normal(0, 2)
        heard_hz = pitch_hz * (1 + to_source_m @ pose.velocity_m_s / range_m / 343 + rng.normal(0, 0.014))
        event = SoundEvent(at_s, at_s + 1, "whistle", 0.9, level_db - 120, level_db - 90, heard_hz)
        book.hear(Hearing(event, pose, None))


@pytest.mark.parametrize("seed", range(10))
def test_one_person_seen_on_two_passes_is_one_contact(seed):
    (body,) = bodies(fly(lambda _: [(6, 3)], seed))
    assert len(body.looks) == 2
    assert math.dist(body.place.position_m, (6, 3)) < 2 < 3.6 < body.place.radius_m


@pytest.mark.parametrize("seed", range(10))
def test_two_people_2_m_apart_are_two_contacts(seed):
    angle_rad = seed * math.pi / 10
    people_m = [(6, 3), (6 + 2 * math.cos(angle_rad), 3 + 2 * math.sin(angle_rad))]
    first, second = bodies(fly(lambda _: people_m, seed))
    assert math.dist(first.place.position_m, second.place.position_m) == pytest.approx(2, abs=0.7)


@pytest.mark.parametrize("seed", range(5))
def test_a_walker_stays_one_contact_and_is_shown_where_last_seen(seed):
    def walker_m(at_s):
        return [(-8 + 1.1 * at_s, 0.2 * at_s)]

    (body,) = bodies(fly(walker_m, seed))
    assert body.moving
    assert body.last_s > LINE_S
    assert math.dist(body.place.position_m, walker_m(body.last_s)[0]) < 3.5


def test_someone_lying_beside_a_walkers_path_keeps_their_own_contact():
    found = bodies(fly(lambda at_s: [(18, 2), *[(-8 + 1.1 * at_s, 0)] * (at_s < LINE_S)]))
    assert [body.moving for body in found] == [True, False]


def test_a_flicker_makes_no_contact_and_a_shutter_gap_makes_no_second_one():
    assert not bodies(fly(lambda _: [(0, 0)], score=lambda at_s: 0.9 * (abs(at_s - 9) < 0.05)))
    assert len(bodies(fly(lambda _: [(0, 0)], lines=1, score=lambda at_s: 0.9 * (abs(at_s - 9) > 0.7)))) == 1


@pytest.mark.parametrize(("apart_m", "people"), [(0.2, 1), (0.6, 2)])
def test_two_boxes_on_one_body_are_one_contact_but_two_people_huddled_are_two(apart_m, people):
    assert len(bodies(fly(lambda _: [(0, 0), (apart_m, 0)], lines=1))) == people


def test_a_body_with_two_boxes_outlasts_a_neighbour_who_comes_into_view():
    found = bodies(fly(lambda _: [(0, 0), (0.2, 0), (0, 5)], lines=1))
    assert [len(body.looks) for body in found] == [2, 1]


@pytest.mark.parametrize("seed", range(5))
def test_a_second_box_on_the_second_pass_makes_no_second_contact(seed):
    book = fly(lambda at_s: [(6, 3), *[(6.2, 3)] * (at_s > LINE_S)], seed)
    assert [len(body.looks) for body in book.bodies] == [3]


def hover(book, places_at, seconds):
    view = View(CAMERA, MOUNT, replace(pose_at(8), velocity_m_s=(0, 0, 0)))
    for at_s in np.arange(0, seconds, STEP_S).tolist():
        boxes = [Detection(x_px - 5, y_px - 5, 10, 10, 0.9) for x_px, y_px in view.project(places_at(at_s))]
        sightings = [Sighting(at_s, box, view.place(box.centre_px, BIASES)) for box in boxes]
        book.see(Frame(at_s, PIXELS), STEP_S, sightings, "home")
        book.advance(at_s)


def test_a_look_that_is_still_in_view_outlasts_any_number_of_second_boxes():
    book = ContactBook()
    hover(book, lambda at_s: [(0, 0), *[(0.2, 0)] * (at_s % 4 < 1.5 and at_s < 60), *[(5, 0)] * (at_s > 64)], 70)
    assert [body.last_s for body in bodies(book)] == pytest.approx([69.9, 69.9])


@pytest.mark.parametrize("seed", range(12))
def test_flickering_clutter_leaves_every_body_a_look_and_every_look_one_body(seed):
    rng = np.random.default_rng(seed)
    places_m = np.repeat(rng.uniform(-6, 12, (4, 2)), 3, axis=0) + rng.normal(0, 0.15, (12, 2))
    periods_s, phases = rng.uniform(1, 9, 12), rng.random(12)
    book = fly(lambda at_s: [(99, 99), *places_m[(at_s / periods_s + phases) % 1 < 0.6]], seed)
    looks = [look for body in bodies(book) for look in body.looks]
    assert all(body.looks for body in book.bodies)
    assert len(set(looks)) == len(looks) >= 4


def test_one_sound_makes_a_wide_contact_and_more_shrink_it():
    once, often = ContactBook(), ContactBook()
    whistle(once, (25, 10), np.random.default_rng(0), lines=1, every_s=60)
    whistle(often, (25, 10), np.random.default_rng(0))
    assert once.callers[0].disc.radius_m > 60
    (caller,) = often.callers
    assert math.dist(caller.disc.position_m, (25, 10)) < caller.disc.radius_m < 0.5 * once.callers[0].disc.radius_m


def test_a_whistle_whose_pitch_wavers_as_real_ones_do_is_one_caller_and_is_placed():
    rng, errors_m = np.random.default_rng(3), []
    for _ in range(30):
        book, source_m = ContactBook(), rng.uniform((0, -30), (60, 40))
        whistle(book, source_m, rng)
        (caller,) = book.callers
        errors_m.append(math.dist(caller.disc.position_m, source_m))
    assert np.median(errors_m) < 20


def test_the_disc_holds_the_whistler_about_95_times_in_100():
    rng, inside = np.random.default_rng(1), []
    for _ in range(40):
        book, source_m = ContactBook(), rng.uniform((0, -40), (51, 40))
        whistle(book, source_m, rng, every_s=15)
        (caller,) = book.callers
        inside.append(math.dist(caller.disc.position_m, source_m) <= caller.disc.radius_m)
    assert np.mean(inside) >= 0.9


def test_two_whistles_of_different_pitch_are_two_callers():
    book, rng = ContactBook(), np.random.default_rng(0)
    whistle(book, (25, 10), rng)
    whistle(book, (25, 10), rng, pitch_hz=3600, start_s=5)
    assert len(book.callers) == 2


def test_a_sound_often_joins_the_body_that_made_it_and_never_one_55_m_away():
    def joins(source_m, seed):
        book = fly(lambda _: [(6, 3)])
        whistle(book, source_m, np.random.default_rng(seed), every_s=4)
        (caller,) = book.callers
        assert caller.merged_into in (bodies(book)[0].number, None)
        return caller.merged_into is not None

    assert sum(joins((6, 3), seed) for seed in range(10)) >= 5
    assert not any(joins((50, -30), seed) for seed in range(10))


@pytest.mark.parametrize(("others_m", "joined"), [([], True), ([(0, -30), (12, 35)], False)])
def test_one_call_joins_a_lone_body_but_not_one_of_a_crowd(others_m, joined):
    book = fly(lambda _: [(3, 3), *others_m])
    book.hear(Hearing(SoundEvent(8, 9, "voice", 0.9, -50, -18), pose_at(8), None))
    assert (book.callers[0].merged_into is not None) == joined


@pytest.mark.parametrize("every_s", [60, 4])
def test_a_hidden_whistler_is_not_taken_for_someone_seen_40_m_away(every_s):
    book = fly(lambda _: [(1, -5)], lines=1)
    whistle(book, (30, 25), np.random.default_rng(0), every_s=every_s, start_s=8 if every_s == 60 else 2, lines=1)
    assert book.callers[0].merged_into is None


@pytest.mark.parametrize(("score", "found"), [(0.9, 1), (0.5, 0)])
def test_half_a_second_through_trees_counts_only_if_it_is_clear(score, found):
    assert len(bodies(fly(lambda _: [(0, 0)], lines=1, score=lambda at_s: score * (9 < at_s < 9.55)))) == found


def test_a_faint_hearing_of_a_wrong_pitch_is_no_second_caller_and_moves_nothing():
    book = ContactBook()
    whistle(book, (25, 10), np.random.default_rng(0))
    before_m = book.callers[0].disc.position_m
    book.hear(Hearing(SoundEvent(66, 67, "whistle", 0.6, -55, -25, 4500), pose_at(66), None))
    (caller,) = book.callers
    assert (caller.disc.position_m == before_m).all()


@pytest.mark.parametrize(("faint_signals", "callers"), [(1, 1), (2, 2)])
def test_a_clear_whistle_replaces_one_faint_hearing_but_not_a_faint_caller_heard_twice(faint_signals, callers):
    book = ContactBook()
    for at_s in (0.0, 3.0)[:faint_signals]:
        book.hear(Hearing(SoundEvent(at_s, at_s + 1, "whistle", 0.6, -52, -22, 2000), pose_at(at_s), None))
    undisturbed = ContactBook()
    for one in (book, undisturbed):
        whistle(one, (25, 10), np.random.default_rng(0), start_s=6)
    assert len(book.callers) == callers
    assert (book.callers[-1].disc.position_m == undisturbed.callers[0].disc.position_m).all()
    assert math.dist(book.callers[-1].disc.position_m, (25, 10)) < book.callers[-1].disc.radius_m


def test_the_disc_holds_a_whistler_who_is_well_outside_the_ground_flown():
    rng, inside = np.random.default_rng(2), []
    for _ in range(40):
        book, source_m = ContactBook(), rng.uniform((80, -60), (130, 60))
        whistle(book, source_m, rng, every_s=15)
        inside.append(any(math.dist(one.disc.position_m, source_m) <= one.disc.radius_m for one in book.callers))
    assert np.mean(inside) >= 0.9
