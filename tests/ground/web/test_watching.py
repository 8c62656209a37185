"""What the page shows of the aircraft and the airspace, and how it keeps up."""

import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from barnowl import wire
from barnowl_onboard.link.uplink import Uplink
from tests.ground.incident_parts import LAUNCH, contact, jpeg, status, takeoff
from tests.ground.running_map import eventually, repeating

pytestmark = pytest.mark.system

ALARM_TONE_HZ = 640
NEW_CONTACT_COLOUR = "ffb733"
HOSTILE = '<img src=x onerror="window.broken=1"></script>&amp;'


def test_a_dead_sensor_a_helicopter_and_traffic_are_seen_and_heard(server, on_air, page):
    on_air[:] = [status(), wire.Preview(aircraft="owl", data=jpeg(256, 192))]
    page.goto(server.url)
    page.locator("#incident").click()
    expect(page.get_by_alt_text("Live thermal view from owl")).to_be_visible()
    expect(page.locator("li.good", has_text="Camera")).to_contain_text("25 frames/s")

    on_air[:] = [status(camera=wire.SensorHealth(state="stale", age_s=2.2, detail="unplugged"))]
    expect(page.locator("li.bad")).to_have_text("Camerastopped 2 s: unplugged")
    expect(page.locator(".banner.alarm")).to_contain_text("owl: camera stopped. It is not searching by heat.")
    eventually(lambda: ALARM_TONE_HZ in page.evaluate("tonesHz"))
    page.keyboard.press("s")
    expect(page.locator(".banner.alarm button")).to_have_count(0)

    lat, lon = LAUNCH.to_degrees(1500, 0)
    traffic = wire.Traffic(icao=7, callsign="HEMS1", lat=lat, lon=lon, altitude_amsl_m=304.8)
    page.evaluate("tonesHz.length = 0")
    on_air[:] = [status(traffic=[traffic]), wire.Airspace(aircraft="lookout", heard="helicopter", score=0.9)]
    expect(page.locator(".banner.alarm span")).to_have_text(
        [
            "Helicopter heard. Tell the pilot to give way.",
            "Air traffic 1.5 km at 090° from owl: HEMS1, 1000 ft. Tell the pilot.",
        ]
    )
    expect(page.locator(".craft.traffic")).to_have_text("HEMS1, 1000 ft")
    eventually(lambda: ALARM_TONE_HZ in page.evaluate("tonesHz"))
    page.get_by_role("button", name="Log", exact=True).click()
    expect(page.locator("#log")).to_contain_text("Helicopter heard")


def test_a_contact_at_the_launch_point_shows_over_its_marker_and_the_aircraft(server, store, on_air, page):
    store.commit([takeoff(), contact(1)])
    on_air[:] = [status()]
    page.goto(server.url)
    expect(page.locator(".craft")).to_have_count(2)

    def colour_at_launch():
        picture = cv2.imdecode(
            np.frombuffer(page.locator(".craft.launch i").screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB
        )
        return picture[len(picture) // 2, len(picture) // 2].tobytes().hex()

    eventually(lambda: colour_at_launch() == NEW_CONTACT_COLOUR)


def test_look_closer_reaches_the_aircraft_and_its_silence_is_an_alarm(server, store, page):
    commands, ready = [], wire.LookCloserStatus(state="ready", active=False)
    store.commit([contact(4)])
    page.goto(server.url)
    expect(page.locator("#detail-title")).to_contain_text("C1")
    expect(page.locator("#look-closer")).to_be_hidden()
    with (
        Uplink(server.search.station.local_link, "owl", None, commands.append) as uplink,
        repeating(uplink.send, [status(look_closer=ready)]) as on_air,
    ):
        page.locator("#look-closer").click()
        page.get_by_role("button", name="Send it").click()
        eventually(lambda: commands)
        on_air[:] = [status(look_closer=wire.LookCloserStatus(state="descending", active=True, contact_number=4))]
        expect(page.locator(".banner.notice")).to_contain_text("look closer: descending")
        page.get_by_role("button", name="Stop looking closer").click()
        eventually(lambda: commands[1:])
    assert [(command.action, command.contact_number) for command in commands] == [("look_closer", 4), ("resume", None)]
    expect(page.locator(".banner.alarm")).to_contain_text("while looking closer")
    expect(page.locator(".card.old")).to_contain_text("Silent")
    expect(page.locator(".craft.old")).to_contain_text(re.compile(r"owl, \d+ s ago"))


def test_a_browser_that_opens_no_websocket_still_keeps_up(server, store, page):
    page.route_web_socket("**/api/live*", lambda socket: socket.close())
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(server.url)
    expect(page.locator("#counts")).to_have_text("0 of 0 to review")
    store.commit([contact(1)])
    expect(page.locator("#arrivals")).to_contain_text("New contact C1")
    store.commit([contact(2, 2), contact(1, revision=1, merged_into=2)])
    expect(page.get_by_role("option")).to_have_text([re.compile("C2")])
    expect(page.locator("#detail-title")).to_contain_text("C2")
    assert asked.count(f"{server.url}api/live?") == 1, "everything is fetched once, by the page's preload"


def test_the_list_shows_what_the_pilot_calls_a_contact(server, store, page):
    store.commit([contact(7)])
    page.goto(server.url)
    expect(page.get_by_role("option")).to_have_text([re.compile("C1.*owl P7")])
    expect(page.locator("#detail-body")).to_contain_text("The pilot knows it as P7")


def test_hostile_names_and_notes_stay_text(server, store, on_air, page):
    square = [LAUNCH.to_degrees(*corner)[::-1] for corner in [(0, 0), (50, 0), (50, 50), (0, 0)]]
    store.commit(
        [contact(1, lat=None, lon=None, radius_m=None, unplaced_reason=HOSTILE), contact(2), takeoff(text=HOSTILE)]
    )
    store.decide("f1-2", "assign", HOSTILE, HOSTILE)
    store.decide("f1-1", "note", HOSTILE, HOSTILE)
    store.add_segment(HOSTILE, {"type": "Polygon", "coordinates": [square]}, HOSTILE)
    traffic = wire.Traffic(icao=7, callsign=HOSTILE, lat=LAUNCH.lat_deg, lon=LAUNCH.lon_deg)
    camera, host = wire.SensorHealth(state="stale", detail=HOSTILE), wire.HostHealth(warnings=[HOSTILE])
    on_air.append(status(mode=HOSTILE, camera=camera, host=host, traffic=[traffic]))
    page.goto(server.url)
    for place in ("#rows", "#detail-notices", "#detail-history", ".figures:has(span)", ".card ul", ".craft.traffic"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    for panel, place in [("Segments", "#segments"), ("Plan", "select[name=segment]"), ("Log", "#log")]:
        page.locator("nav").get_by_role("button", name=panel).click()
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator(".map-label")).to_have_text(HOSTILE)
    expect(page.locator("#banners")).to_contain_text(f"owl: {HOSTILE}")
    assert page.locator("img[onerror]").count() == 0
