"""The payload stepped by simulated time, with no device open and no station to hear it."""

import math
import socket
import threading
from dataclasses import replace

import pytest
from flight_rig import people_along_north

from barnowl import wire
from barnowl.recording import Recording
from barnowl.records import Attitude, Position, VehicleStatus
from barnowl.settings import Settings
from barnowl_onboard.flight import payload as payload_module
from barnowl_onboard.flight.health import NOT_SEARCHING
from barnowl_onboard.flight.payload import Payload
from barnowl_onboard.fusion.judge import Fusion
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.pipeline import Pipeline
from barnowl_onboard.sensors.t2 import T2Driver
from barnowl_sim.scene.heat import HeatRenderer
from barnowl_sim.t2 import SimulatedT2
from barnowl_sim.vehicle import TrueState
from tests.onboard.waiting import wait_for

NORTHS_M = [10, 16]


@pytest.fixture(scope="module")
def flown():
    """The ground's frame, and for each instant of a pass over two people: its time, its frame and its pose."""
    world, camera, instants = people_along_north(NORTHS_M), SimulatedT2(), []
    heat, driver = HeatRenderer(world, world.scenario.settings), T2Driver(Settings().camera, camera.command)
    for number in range(125):
        at_s, north_m = number / 25, number / 5 - 5
        scene_c = heat.scene_c(TrueState(at_s, 0, north_m, 30, 0, 0, 0, 0, 5, 0, True))
        frame = driver.step(at_s, camera.capture(at_s, scene_c))
        pose = [Attitude(at_s, 0, 0, 0), Position(at_s, *world.frame.to_degrees(0, north_m), 30)]
        instants.append((at_s, [frame] if frame else [], pose))
    return world.frame, instants


@pytest.fixture
def settings(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        link = {"broker": f"mqtt://127.0.0.1:{deaf.getsockname()[1]}", "outbox": tmp_path / "outbox.sqlite"}
        yield Settings(lens={"focal_mm": 4}, link=link, recorder={"folder": tmp_path / "flights", "min_free_gb": 0.1})


def fly_over(payload, flown, airborne=True):
    """With `airborne` None, the autopilot is never heard."""
    for at_s, frames, pose in flown[1]:
        telemetry = [] if airborne is None else [VehicleStatus(at_s, airborne=airborne), *pose]
        payload.step([*telemetry, *frames], at_s)


def of_kind(messages, kind):
    return [message for message in messages if isinstance(message, kind)]


@pytest.mark.parametrize(("airborne", "count"), [(True, 2), (False, 0), (None, 0)])
def test_people_in_view_make_contacts_only_after_take_off_and_the_recording_agrees(settings, flown, airborne, count):
    with Payload(settings) as payload:
        fly_over(payload, flown, airborne)
        payload.pipeline.finish()
    recording = Recording(payload.recorder.folder)
    again = Pipeline(recording.settings, "again", lambda _: None, utc_at_zero_s=recording.utc_at_zero_s)
    for sample in recording.samples():
        again.feed(sample)
    again.finish()
    live, replayed = (
        sorted(flown[0].to_metres(contact.lat, contact.lon) for contact in pipeline.contacts)
        for pipeline in (payload.pipeline, again)
    )
    assert len(live) == len(replayed) == count
    assert all(math.dist(*pair) < 1 for pair in zip(live, replayed, strict=True))


def test_a_silent_autopilot_is_never_shown_as_safe_on_the_ground(settings):
    messages = []
    with Payload(settings, messages.append) as payload:
        for at_s in range(17):
            payload.step([], at_s)
    first, *_, last = of_kind(messages, wire.Status)
    assert NOT_SEARCHING not in first.host.warnings
    assert (last.airborne, last.host.warnings[0]) == (None, NOT_SEARCHING)
    assert {last.camera.state, last.microphone.state, last.pose.state} == {"missing"}
    assert "check the wires" in last.pose.detail


def test_on_a_full_disk_the_ground_is_told_and_alerts_go_on(settings, flown):
    messages, recorder = [], settings.recorder.model_copy(update={"min_free_gb": 1e9})
    with Payload(settings.model_copy(update={"recorder": recorder}), messages.append) as payload:
        wait_for(lambda: not payload.recorder.recording)
        fly_over(payload, flown)
        payload.step([], 20)
        payload.pipeline.finish()
    host = of_kind(messages, wire.Status)[-1].host
    assert not host.recording
    assert any(warning.startswith("recorder: recording stopped") for warning in host.warnings)
    assert len({contact.number for contact in of_kind(messages, wire.Contact)}) == 2


def test_the_ground_is_told_while_the_processor_is_far_behind(settings, flown):
    messages, frames = [], flown[1][-1][1]
    with Payload(settings, messages.append) as payload:
        for at_s in range(40):
            for frame in frames * (25 if 10 < at_s < 20 else 0):
                payload.rig.inbox.put(frame)
            payload.step([], at_s)
    behind = ["most frames" in str(status.host.warnings) for status in of_kind(messages, wire.Status)]
    assert (behind[5], behind[20], behind[-1]) == (False, True, False)


def test_the_search_goes_on_while_the_outbox_stalls_and_nothing_is_lost(settings, flown, monkeypatch):
    release, stored = threading.Event(), []
    monkeypatch.setattr(Uplink, "send", lambda _, message: release.wait() and stored.append(message))
    with Payload(settings) as payload:
        try:
            fly_over(payload, flown)
            payload.pipeline.finish()
            assert (len(payload.pipeline.contacts), stored) == (2, [])
        finally:
            release.set()
    assert set(payload.pipeline.contacts) <= set(of_kind(stored, wire.Contact))


def test_a_closed_standard_output_costs_no_alert(settings, flown):
    def show(_):
        raise BrokenPipeError

    with Payload(settings, show) as payload:
        fly_over(payload, flown)
        payload.pipeline.finish()
    recorded = {message.key for message in Recording(payload.recorder.folder).messages()}
    with Uplink(settings.link, "owl", settings.link.outbox) as uplink:
        assert uplink.waiting == len(recorded) > 2


def test_the_watchdog_starves_while_fusion_hangs(settings, flown, monkeypatch):
    entered, release, notices, judge = threading.Event(), threading.Event(), [], Fusion.judge
    monkeypatch.setattr(payload_module, "notify_systemd", notices.append)
    with Payload(settings) as payload:
        monkeypatch.setattr(Fusion, "judge", lambda *grounds: entered.set() or (release.wait() and judge(*grounds)))
        try:
            fly_over(payload, flown)
            wait_for(entered.is_set)
            fed = len(notices)
            for at_s in range(10, 30):
                payload.step([], at_s)
            assert len(notices) == fed > 0
        finally:
            release.set()
        wait_for(lambda: payload.step([], 40 + len(notices)) or len(notices) > fed)


def test_a_frozen_camera_adds_no_coverage(settings, flown):
    messages = []
    with Payload(settings, messages.append) as payload:
        frozen = [(at_s, [replace(frame, usable=False) for frame in frames], pose) for at_s, frames, pose in flown[1]]
        fly_over(payload, (None, frozen))
        payload.pipeline.finish()
    points = [point for track in of_kind(messages, wire.Track) for point in track.points]
    assert points
    assert not any(point.footprint for point in points)
