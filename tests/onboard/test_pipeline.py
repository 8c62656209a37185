"""The whole payload, with the shipped models, on a short simulated flight from which sensors are taken away."""

import math
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from barnowl.records import AudioBlock, Frame, Position, Tick, VehicleStatus
from barnowl.wire import Contact, Media, Status, Track
from barnowl_onboard.fusion.judge import Fusion, Verdict
from barnowl_onboard.pipeline import Pipeline
from barnowl_sim.carriers import UTC_AT_ZERO_S, BuiltIn
from barnowl_sim.flight import SimulatedFlight
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.world import World
from barnowl_sim.scoring import score
from tests.sim.lane import LANE

pytestmark = pytest.mark.usefixtures("networks_remembering")

SCENARIO = Scenario.model_validate(tomllib.loads(LANE + 'call = "voice"\ncall_db = 110\ncall_every_s = 4'))


@pytest.fixture(scope="module")
def world():
    return World(SCENARIO, 0, Materials())


@pytest.fixture(scope="module")
def samples(world):
    return list(SimulatedFlight(world, SCENARIO.settings, BuiltIn(world, SCENARIO.settings)).samples())


def run(samples, without=(), executor=None, settings=SCENARIO.settings):
    messages = []
    pipeline = Pipeline(settings, "f", messages.append, utc_at_zero_s=UTC_AT_ZERO_S, executor=executor)
    for sample in samples:
        if not isinstance(sample, without):
            pipeline.feed(sample)
    pipeline.finish()
    return pipeline.contacts, messages


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def test_someone_seen_and_heard_is_one_contact_with_pictures_and_a_clip(world, samples):
    (contact,), messages = run(samples)
    assert contact.evidence == "both"
    assert score(world, [contact], UTC_AT_ZERO_S).outcomes[0].inside_circle
    assert {media.role for media in only(Media, messages) if media.number == contact.number} == {
        "crop",
        "frame",
        "clip",
    }
    with ThreadPoolExecutor(1) as executor:
        (in_flight,), _ = run(samples, executor=executor)
    assert (in_flight.lat, in_flight.lon, in_flight.evidence) == (contact.lat, contact.lon, "both")


def test_without_a_microphone_heat_finds_them_and_the_map_is_told(samples):
    (contact,), messages = run(samples, without=AudioBlock)
    assert contact.evidence == "heat"
    assert only(Status, messages)[-1].microphone.state == "missing"
    assert contact.confidence <= run(samples)[0][0].confidence + 1e-3


def test_without_a_camera_sound_gives_a_wide_circle_and_nothing_counts_as_searched(world, samples):
    (contact,), messages = run(samples, without=Frame)
    assert contact.evidence == "sound"
    error_m = math.dist(world.frame.to_metres(contact.lat, contact.lon), world.people[0].start_m)
    assert max(error_m, 15) < contact.radius_m
    points = [point for track in only(Track, messages) for point in track.points]
    assert points
    assert not any(point.footprint for point in points)
    assert only(Status, messages)[-1].camera.state == "missing"


@pytest.mark.parametrize("spoil", [lambda fix: Tick(fix.at_s), lambda fix: replace(fix, lat_deg=0, lon_deg=0)])
def test_without_a_position_a_sighting_is_reported_and_not_placed(samples, spoil):
    spoilt = [spoil(sample) if isinstance(sample, Position) and sample.at_s > 4 else sample for sample in samples]
    (contact,), messages = run(spoilt, without=AudioBlock)
    assert (contact.lat, contact.lon, contact.radius_m) == (None, None, None)
    assert "the aircraft was at 46.79" in contact.unplaced_reason
    assert only(Media, messages)
    assert only(Status, messages)[-1].pose.state == "stale"


@pytest.mark.parametrize("fault", [{"gps_sigma_m": 3e6}, {"lat_deg": -33.9, "lon_deg": 151.2}])
def test_a_jammed_or_spoofed_gps_costs_the_pin_and_not_the_contact(samples, fault):
    spoilt = [
        replace(sample, **fault) if isinstance(sample, Position) and sample.at_s > 1 else sample for sample in samples
    ]
    contacts, _ = run(spoilt, without=AudioBlock)
    assert contacts
    assert all(contact.lat is None and contact.unplaced_reason for contact in contacts)


def test_nothing_is_raised_before_take_off(samples):
    grounded = [replace(sample, airborne=False) if isinstance(sample, VehicleStatus) else sample for sample in samples]
    assert not only(Contact, run([VehicleStatus(0, airborne=False), *grounded])[1])


def test_a_mark_that_is_stuck_to_the_image_is_no_contact(samples):
    frames = only(Frame, samples)
    person = max(frames, key=lambda frame: np.count_nonzero(frame.pixels[40:-40] > np.median(frame.pixels) + 300))
    stuck = [replace(sample, pixels=person.pixels) if isinstance(sample, Frame) else sample for sample in samples]
    assert not run([sample for sample in stuck if sample.at_s > 5], without=AudioBlock)[0]


@pytest.mark.parametrize(("sure_heat", "without", "raised"), [(0.6, AudioBlock, 1), (1.1, AudioBlock, 0), (1.1, (), 1)])
def test_what_fusion_doubts_is_raised_by_sure_heat_or_by_sound(samples, monkeypatch, sure_heat, without, raised):
    monkeypatch.setattr(Fusion, "judge", lambda *_: Verdict(0.01, "heat"))
    monkeypatch.setattr("barnowl_onboard.reporting.contacts.SURE_HEAT", sure_heat)
    contacts, messages = run(samples, without)
    seen = [contact.number for contact in contacts if contact.sightings]
    assert len(seen) == raised
    assert sorted({media.number for media in only(Media, messages) if media.role == "crop"}) == seen
    if not raised:
        assert (
            len(run(samples, without, settings=SCENARIO.settings.model_copy(update={"raise_doubtful": True}))[0]) == 1
        )
