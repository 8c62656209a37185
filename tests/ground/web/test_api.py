"""The JSON API, as another tool uses it."""

import io
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import soundfile

from barnowl_ground.tiles import to_pixels
from barnowl_sim.vehicle import Copter, CopterServer
from tests.ground.incident_parts import LAUNCH, contact, media, ogg, takeoff, track
from tests.ground.running_map import call, running_map
from tests.ground.swaths import rectangle

MEADOW = {"who": "Ada", "name": "Meadow", "geometry": rectangle(-10, 10, 50, 70, frame=LAUNCH).geojson}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    with running_map(tmp_path_factory.mktemp("searched")) as server:
        clips = [media(1, "clip", data=ogg()), media(2, "clip", data=b"not a sound")]
        server.search.store.commit([takeoff(), track(0), track(1), contact(1), contact(2, 60), media(1), *clips])
        call(server, "api/segments", MEADOW)
        yield server


def test_a_tool_follows_contacts_and_decides(server, store):
    store.commit([contact(1), contact(2, 60, confidence=0.9)])
    first = call(server, "api/contacts").json
    assert [each["label"] for each in first["contacts"]] == ["C2", "C1"]
    decided = call(server, "api/contacts/f1-1/decisions", {"who": "CAD", "action": "confirm"}).json
    assert (decided["state"], decided["decisions"][0]["who"]) == ("confirmed", "CAD")
    undone = call(server, "api/contacts/f1-1/decisions", {"who": "CAD", "action": "undo"}).json
    assert (decided["logged"], undone["logged"]) == ("Confirmed C1", "Undid: Confirmed C1")
    assert decided["rests_on"] == {"heat": "a warm body in 9 frames", "sound": "none heard, which rules nobody out"}
    assert [each["id"] for each in call(server, f"api/contacts?since={first['change']}").json["contacts"]] == ["f1-1"]


def test_the_feed_sends_only_changes_until_the_station_restarts(searched):
    whole = call(searched, "api/live").json
    assert (len(whole["contacts"]), whole["tracks"][0]["aircraft"]) == (2, "owl")
    assert {"hello", "contacts"}.isdisjoint(call(searched, f"api/live?run={whole['run']}&since={whole['change']}").json)
    assert call(searched, f"api/live?run=earlier&since={whole['change']}").json["contacts"] == whole["contacts"]


def test_a_clip_plays_anywhere_and_its_spectrogram_shows_the_whistle(searched):
    assert soundfile.info(io.BytesIO(call(searched, "api/contacts/f1-1/clip").body)).duration == pytest.approx(3)
    png = call(searched, "api/contacts/f1-1/spectrogram").body
    picture = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    down, across = np.argwhere(picture > 220).mean(axis=0) / picture.shape
    assert (5000 * (1 - down), 3 * across) == (pytest.approx(3000, abs=100), pytest.approx(1.5, abs=0.2))


def test_the_gaps_are_what_was_not_flown(searched):
    (gap,) = call(searched, "api/gaps").json["features"]
    east_m, _ = LAUNCH.all_to_metres(np.array(gap["geometry"]["coordinates"][0])[:, ::-1]).T
    assert (east_m.min(), east_m.max()) == pytest.approx((13.5, 50), abs=1)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("contacts/f1-9", None, 404, "no such contact"),
        ("contacts/f1-2/crop", None, 404, "no crop"),
        ("contacts/f1-2/clip", None, 422, "damaged"),
        ("contacts?since=soon", None, 400, "since"),
        ("contacts/f1-1/decisions", {"action": "confirm"}, 400, "who"),
        ("contacts/f1-1/decisions", {"who": "A", "action": "dismiss"}, 400, "our team, another person"),
        ("contacts/f1-1/decisions", {"who": "A", "action": "undo"}, 400, "no decision"),
        ("contacts/f1-1/decisions", {"who": "A", "action": "note", "text": "x" * 2001}, 400, "2000"),
        ("contacts/f1-1/decisions", {"who": "A", "action": "note", "text": "\ud800"}, 400, "text"),
        ("contacts/f1-1/decisions", b"{", 400, "body"),
        ("contacts/f1-1/look-closer", {"who": "A"}, 400, "nothing was sent"),
        ("segments", MEADOW | {"geometry": {"type": "Point", "coordinates": [1, 2]}}, 400, "Meadow"),
        ("segments", MEADOW | {"geometry": {"type": "Polygon", "coordinates": "x"}}, 400, "Meadow"),
        ("segments", MEADOW | {"geometry": {}}, 400, "Meadow"),
        ("segments/file?name=../a.exe&who=A", b"MZ", 400, "a.exe"),
        ("coverage", {"who": "A", "cover_factor": 0}, 400, "cover_factor"),
        ("plans", {"focal_mm": 4, "height_m": 500}, 400, "ceiling"),
        ("plans", {"segment": "gone"}, 400, "no segment"),
        ("plans/gone/1.plan", None, 404, "plan it again"),
        ("place?position=91.0,2.0", None, 400, "not on Earth"),
        ("recordings/f1/frames/0", None, 400, "barnowl import"),
        ("export/incident.exe", None, 404, ".gpx"),
    ],
)
def test_a_mistake_gets_its_cause_and_changes_nothing(searched, path, body, status, cause):
    before = searched.search.store.change
    reply = call(searched, f"api/{path}", body)
    assert (reply.status, searched.search.store.change) == (status, before)
    assert cause in reply.json["error"]


def test_a_plan_is_uploaded_only_to_the_stations_own_autopilot(tmp_path, searched):
    plan = call(searched, "api/plans", {"focal_mm": 4}).json
    assert "--upload" in call(searched, f"api/plans/{plan['id']}/1/upload", {"who": "Ada"}).json["error"]
    with (
        CopterServer(Copter((LAUNCH.lat_deg, LAUNCH.lon_deg))) as aircraft,
        running_map(tmp_path, upload=aircraft.addresses[0]) as server,
    ):
        call(server, "api/segments", MEADOW)
        plan = call(server, "api/plans", {"focal_mm": 4}).json
        items = json.loads(call(server, plan["flights"][0]["files"][".plan"][1:]).body)["mission"]["items"]
        assert call(server, f"api/plans/{plan['id']}/1/upload", {"who": "Ada"}).json == {"items": len(items)}
        assert [item.command for item in aircraft.copter.navigator.mission[1:]] == [item["command"] for item in items]
        assert "Uploaded flight 1" in call(server, "api/log").json[-1]["text"]


@pytest.mark.data
def test_real_areas_load_and_real_terrain_shows_as_hill_shade(tmp_path, data):
    with running_map(tmp_path, basemaps=[data / "flight/terrain/S36E149.hgt.zip"]) as server:
        for path in sorted((data / "flight/areas").iterdir()):
            assert call(server, f"api/segments/file?name={path.name}&who=Ada", path.read_bytes()).json["added"]
        (basemap,) = call(server, "api/live").json["hello"]["basemaps"]
        x, y = (to_pixels(np.mean(basemap["bounds"], axis=0), 11) // 256).astype(int)
        png = call(server, basemap["url"].format(z=11, x=x, y=y)[1:]).body
        assert cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE).std() > 3


def test_every_request_that_the_manual_lists_exists(searched):
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text()
    listed = re.findall(r"`(GET|POST|DELETE) /(api/[^`? ]*)", manual)
    assert len(listed) > 20
    for method, path in listed:
        reply = call(searched, re.sub(r"[A-Z]+", "1", path), None if method == "GET" else {"who": ""}, method=method)
        assert reply.status == 200 or reply.json["error"] not in {"Not Found", "Method Not Allowed"}, path
