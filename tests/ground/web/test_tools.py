"""Segments, plans, video, base maps and finding things, through the page."""

import json
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from barnowl.recording import Recording
from barnowl_ground.recordings import import_recording
from barnowl_ground.tiles import Tile
from tests.ground.incident_parts import LAUNCH, contact, recording, takeoff, track
from tests.ground.running_map import eventually, running_map
from tests.ground.swaths import rectangle

pytestmark = pytest.mark.system


def open_panel(page, name):
    page.locator("nav").get_by_role("button", name=name).click()


def test_segments_are_loaded_drawn_and_planned(server, store, page):
    store.commit([takeoff(), track(0), track(1)])
    shape = rectangle(-10, 10, 70, 90, frame=LAUNCH).geojson
    area = json.dumps({"type": "Feature", "geometry": shape, "properties": {"name": "Meadow"}}).encode()
    page.goto(server.url)
    open_panel(page, "Segments")
    page.set_input_files("#segment-file", {"name": "notes.gpx", "mimeType": "text/plain", "buffer": b"no area"})
    expect(page.locator("#toast.failed")).to_contain_text(re.compile("^notes.gpx"))
    page.set_input_files("#segment-file", {"name": "meadow.json", "mimeType": "text/plain", "buffer": area})
    # A strip of 23 m in 80, at a recall of 0.86 and a cover factor of 0.9.
    expect(page.locator("#segments")).to_contain_text(re.compile("Meadow0.6 ha · POD 2[23] %"))
    expect(page.locator("#assumptions")).to_contain_text("open ground")
    page.locator("#cover-percent").fill("50")
    page.keyboard.press("Enter")
    expect(page.locator("#segments")).to_contain_text("POD 12 %")

    page.get_by_role("button", name="Draw").click()
    for x, y in [(400, 200), (550, 200), (550, 350)]:
        page.mouse.click(x, y)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#segments li")).to_contain_text(["Meadow", "Segment 2"])

    open_panel(page, "Plan")
    page.locator("select[name=segment]").select_option(label="Meadow")
    page.get_by_label("Only the gaps").check()
    page.get_by_label("Lens, mm").fill("4")
    page.get_by_label("Height, m").fill("130")
    page.locator("#plan").click()
    expect(page.locator("#toast.failed")).to_contain_text("above the ceiling")
    page.get_by_label("Height, m").fill("30")
    page.locator("#plan").click()
    expect(page.locator("#plan-result")).to_contain_text(re.compile("^0.5 ha.*flat ground"))
    expect(page.locator("path.planned")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name=".plan").click()
    assert download.value.suggested_filename == "search-1.plan"
    assert json.loads(download.value.path().read_text())["fileType"] == "Plan"


def test_a_missed_person_is_marked_in_the_video(tmp_path, server, store, page):
    page.goto(server.url)
    open_panel(page, "Video")
    expect(page.locator("#no-recordings")).to_be_visible()
    import_recording(store, Recording(recording(tmp_path / "flight", [contact(1, 0, 80)])))
    expect(page.locator("#video-time")).to_contain_text("frame 0")
    page.get_by_role("option", name="C1").click()
    expect(page.locator("#video-time")).to_contain_text("frame 80")
    page.locator("#scrubber").fill("40")
    page.get_by_role("button", name="A little later").click()
    expect(page.locator("#video-time")).to_contain_text("frame 50")
    size = page.locator("#video-frame").bounding_box()
    page.locator("#video-frame").click(position={"x": 0.75 * size["width"], "y": 0.25 * size["height"]})
    page.get_by_role("button", name="Add as a contact").click()
    expect(page.locator("#detail-evidence")).to_contain_text("marked by eye")
    marked = store.contact("marked-f1-1").contact
    assert LAUNCH.to_metres(marked.lat, marked.lon) == pytest.approx((64 * 0.09, 50 + 48 * 0.09), abs=0.15)


def test_contacts_and_positions_are_found_over_a_base_map(tmp_path, page):
    path = tmp_path / "valley.mbtiles"
    with closing(sqlite3.connect(path)) as tiles, tiles:
        tiles.execute("CREATE TABLE metadata AS SELECT 'attribution' AS name, 'Survey &lt;b&gt;' AS value")
        tiles.execute("CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data)")
        picture = Tile.from_rgba(np.full((256, 256, 4), 255, np.uint8)).data
        tiles.execute("INSERT INTO tiles VALUES (14, 4686, ?, ?)", (2**14 - 1 - 6268, picture))
    with running_map(tmp_path, basemaps=[path]) as server:
        server.search.store.commit([track(0), *(contact(number, 40 * number, 300) for number in range(60))])
        server.search.whole_coverage()
        page.goto(server.url)
        eventually(
            lambda: page.evaluate("[...document.querySelectorAll('.basemap img')].some(tile => tile.naturalWidth > 1)")
        )
        expect(page.locator(".leaflet-control-attribution")).to_have_text("Survey <b>")
        expect(page.locator("#grid-label")).to_contain_text("USNG grid")
        for typed, shown in [
            ("c 55", page.get_by_role("option", name="C55", selected=True)),
            ("18S UJ 23483 06499", page.locator(".leaflet-popup", has_text=re.compile("POD here 77 %"))),
            ("somewhere", page.locator("#toast.failed", has_text="is not a position")),
        ]:
            page.keyboard.press("/")
            page.keyboard.type(typed)
            page.keyboard.press("Enter")
            expect(shown).to_be_in_viewport()
        page.mouse.click(600, 600)
        expect(page.locator(".leaflet-popup")).to_have_count(0)
        page.mouse.click(500, 620)
        expect(page.locator(".leaflet-popup")).to_contain_text("Not searched")
