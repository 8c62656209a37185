"""A whole shift: the real command, an aircraft's real uplink, and two operators' browsers."""

import csv
import io
import json
import re
import subprocess
import sys
from contextlib import contextmanager

import gpxpy
import pytest
from playwright.sync_api import expect

from barnowl.settings.link import LinkSettings
from barnowl_onboard.link.uplink import Uplink
from tests.ground.incident_parts import contact, jpeg, media, ogg, status, takeoff, track
from tests.ground.link_parts import free_port
from tests.ground.running_map import eventually, guarded_page, repeating

pytestmark = pytest.mark.system

CONTACT_TONE_HZ = 1320
TABLET = {"viewport": {"width": 1024, "height": 768}, "has_touch": True, "is_mobile": True}


@contextmanager
def ground_station(folder):
    """It ends by `kill -9`."""
    command = [sys.executable, "-m", "barnowl_cli", "ground", "North wood", "--config", "ground.toml"]
    with subprocess.Popen([*command, "--no-browser", "--json"], cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


def test_a_whole_shift(tmp_path, browser, page):
    broker_port = free_port()
    (tmp_path / "ground.toml").write_text(f"[ground]\nport = {free_port()}\nbroker.local_port = {broker_port}\n")
    uplink = Uplink(LinkSettings(broker=f"mqtt://127.0.0.1:{broker_port}"), "owl", tmp_path / "outbox.sqlite")
    with uplink, repeating(uplink.send, [status(20, 40)]):
        with ground_station(tmp_path) as url:
            receive(page, url, uplink)
            review(page)
            with guarded_page(browser, **TABLET) as tablet:
                share(page, tablet, url)
            reopen_and_reload(page, uplink)
        work_while_the_station_is_down(page, uplink)
        with ground_station(tmp_path):
            carry_on(page)
            hand_over(page)


def receive(page, url, uplink):
    page.goto(url)
    expect(page.locator("#incident")).to_have_text("North wood")
    expect(page.locator(".card")).to_contain_text(re.compile("30 m up.*Heading 000°.*Battery 81 %.*AUTO"))
    page.get_by_label("Operator").fill("Ada")
    page.keyboard.press("Enter")
    page.locator("#incident").click()
    expect(page.locator("#sound")).to_have_text("Sound on")

    uplink.send(takeoff(lat=38.888566))
    uplink.send(contact(1, confidence=0.93, evidence="both", sounds=2, sound_label="whistle"))
    uplink.send(media(1))
    uplink.send(media(1, "frame", data=jpeg(256, 192), box_px=(120, 91, 16, 10)))
    uplink.send(media(1, "clip", data=ogg()))
    uplink.send(track(0))
    expect(page.locator("#arrivals")).to_contain_text("New contact C1: heat + whistle, 93 %")
    assert CONTACT_TONE_HZ in page.evaluate("tonesHz")
    uplink.send(contact(2, 60, 20, confidence=0.4))
    expect(page.locator("#counts")).to_have_text("2 of 2 to review")


def review(page):
    page.keyboard.press("g")
    expect(page.locator("#arrivals")).to_contain_text("New contact C2")
    expect(page.locator("#detail-evidence p")).to_have_text(
        ["Heata warm body in 9 frames", "Sounda whistle, heard 2 times"]
    )
    expect(page.locator(".box.own")).to_be_visible()
    for picture in ("Thermal close-up", "Spectrogram of the clip"):
        eventually(lambda alt=picture: page.get_by_alt_text(alt).evaluate("image => image.naturalWidth"))
    page.keyboard.press("p")
    eventually(lambda: page.locator(".playhead").evaluate("head => parseFloat(head.style.left) > 0"))
    expect(page.locator("#detail-position")).to_contain_text("100 m north of launch, bearing 000° true")
    for label, copied in [
        ("USNG/MGRS", "18S UJ 23483 06479"),
        ("Degrees, decimal minutes", "38° 53.368' N, 77° 02.114' W"),
        ("Decimal degrees", "38.889467, -77.035239"),
        ("UTM", "18 north 323483 E 4306479 N"),
    ]:
        page.get_by_role("button", name=label).click()
        expect(page.locator("#toast")).to_have_text(f"Copied: {copied}")
        assert page.evaluate("navigator.clipboard.readText()") == copied

    page.keyboard.press("c")
    answer(page, "a", "Team 2")
    answer(page, "n", "Waving, by the stream")
    expect(page.locator("#detail-history li span")).to_have_text(
        ["Note on C1: Waving, by the stream Ada", "Assigned C1 to Team 2 Ada", "Confirmed C1 Ada"]
    )
    page.keyboard.press("1")
    expect(page.locator("#prompt")).to_contain_text("C1 is confirmed. Dismiss it as our team?")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator("#detail-title")).to_contain_text("C2")
    expect(page.locator("#arrivals")).to_be_hidden()
    for key, state in [("3", "Dismissed"), ("u", "Unreviewed"), ("4", "Dismissed")]:
        page.keyboard.press(key)
        expect(page.locator("#detail-title .state")).to_have_text(state)
    expect(page.locator("#toast")).to_have_text("Dismissed C2: object")


def answer(page, key, text):
    page.keyboard.press(key)
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text(text)


def share(page, tablet, url):
    tablet.goto(url)
    tablet.get_by_label("Operator").fill("Ben")
    tablet.get_by_role("option", name="C2").tap()
    expect(tablet.locator("#detail-notices")).to_have_text("Dismissed as object.")
    tablet.get_by_role("button", name="Dismiss as animal").tap()
    expect(page.locator("#detail-history li span").first).to_have_text("Dismissed C2: animal Ben")
    for size in ({"width": 1024, "height": 768}, {"width": 768, "height": 1024}):
        tablet.set_viewport_size(size)
        for button in tablet.locator("header button, #actions button").all():
            expect(button).to_be_in_viewport(ratio=1)
            assert button.bounding_box()["height"] >= 44


def reopen_and_reload(page, uplink):
    uplink.send(contact(2, 60, 20, revision=1, confidence=0.45))
    expect(page.locator("#detail-title")).to_contain_text(re.compile("Dismissed.*45 %"))
    uplink.send(contact(2, 60, 20, revision=2, evidence="both", sounds=1, sound_label="voice"))
    expect(page.locator("#arrivals")).to_contain_text("Look again at C2")
    page.reload()
    expect(page.locator("#detail-notices")).to_have_text("Dismissed as animal, but since then a voice was heard.")
    expect(page.get_by_label("Operator")).to_have_value("Ada")


def work_while_the_station_is_down(page, uplink):
    uplink.send(contact(3, lat=None, lon=None, radius_m=None, unplaced_reason="no GPS fix"))
    expect(page.locator(".banner.alarm")).to_contain_text("This screen is out of date")
    page.keyboard.press("n")
    page.keyboard.type("Ask the farmer")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("does not answer")


def carry_on(page):
    expect(page.locator("#arrivals")).to_contain_text("New contact C3")
    expect(page.locator(".banner.alarm")).to_have_count(0)
    expect(page.get_by_role("option")).to_contain_text(["Look again", "No position", "Team 2"])
    page.keyboard.press("n")
    expect(page.locator("#prompt-text")).to_have_value("Ask the farmer")
    page.keyboard.press("Enter")
    expect(page.locator("#detail-notices")).to_contain_text("Ask the farmer")


def hand_over(page):
    page.get_by_role("button", name="Log", exact=True).click()
    expect(page.locator("#log")).to_contain_text("Undid: Dismissed C2: animal Ada")
    page.get_by_role("button", name="Export").click()
    files = {}
    for link in page.locator(".downloads a").all():
        with page.expect_download() as download:
            link.click()
        files[download.value.suggested_filename] = download.value.path().read_bytes()
    rows = {row["label"]: row for row in csv.DictReader(io.StringIO(files["North_wood.csv"].decode("utf-8-sig")))}
    assert {label: row["state"] for label, row in rows.items()} == {
        "C1": "confirmed",
        "C2": "reopened",
        "C3": "new",
    }
    assert any("C1" in waypoint.name for waypoint in gpxpy.parse(files["North_wood.gpx"].decode()).waypoints)
    for name in ("North_wood.html", "North_wood.json", "North_wood.kml"):
        assert b"Waving, by the stream" in files[name]
    assert not re.search(r"\bclear", page.locator("body").text_content(), re.IGNORECASE)
