import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from barnowl.geodesy import distance_and_bearing
from barnowl_ground.store import IncidentStore
from barnowl_sim.vehicle import Copter, CopterServer
from tests.ground.running_map import chromium, guarded_page
from tests.sim.lane import LANE, fault, json_lines


@pytest.fixture
def simulate(barnowl, tmp_path):
    def simulate(scenario, *arguments):
        (tmp_path / "search.toml").write_text(scenario)
        return barnowl("sim", "search.toml", "--headless", "--json", *arguments)

    return simulate


@contextmanager
def simulating(folder, *arguments):
    command = [sys.executable, "-m", "barnowl_cli", "sim", "search.toml", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"BROWSER": "true"}, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_demo_finds_its_people(barnowl):
    *contacts, last = json_lines(barnowl("demo", "--headless", "--seed", 3, "--json"))
    assert last["found"] >= 0.8 * last["people"] > 0
    assert last["false_contacts"] == len(contacts) - last["found"] <= 2
    assert last["median_error_m"] < 6
    assert all(contact["simulated"] and contact["radius_m"] > 3 for contact in contacts)


@pytest.mark.system
def test_a_simulated_person_arrives_on_the_map_and_ctrl_c_keeps_the_incident(tmp_path):
    (tmp_path / "search.toml").write_text(LANE + "[payload.ground]\nport = 0")
    with simulating(tmp_path, "--out", "night") as process:
        url = next(word for line in process.stderr for word in line.split() if word.startswith("http://"))
        with chromium() as browser, guarded_page(browser) as page:
            page.goto(url)
            contact = json.loads(process.stdout.readline())
            expect(page.locator("#counts")).to_have_text("1 of 1 to review")
            page.keyboard.press("j")
            expect(page.locator("#detail-position")).to_contain_text(f"{contact['lat']:.5f}")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    with IncidentStore(tmp_path / "night") as store:
        assert [record.contact.id for record in store.contacts()] == [contact["id"]]


def test_what_is_found_with_the_link_down_arrives_and_its_recording_replays(simulate, barnowl):
    flown, last = json_lines(simulate(LANE + fault("link"), "--record", "flight"))
    assert (last["found"], last["false_contacts"]) == (1, 0)
    (replayed,) = json_lines(barnowl("replay", "flight", "--headless", "--json"))
    assert distance_and_bearing((flown["lat"], flown["lon"]), (replayed["lat"], replayed["lon"]))[0] < 1


def test_a_study_compares_the_senses_and_draws_them(simulate, tmp_path):
    hidden = '[[people]]\neast_m = 30\nnorth_m = 25\ncover = 1\ncall = "whistle"\ncall_every_s = 4'
    two_lines = LANE.replace("east_west_m = 5", "east_west_m = 30") + hidden  # one cannot tell left from right
    rows = {row["variant"]: row for row in json_lines(simulate(two_lines, "--searches", 1, "--plot", "study.png"))}
    found = {name: (row["found_in_open"], row["found_hidden"]) for name, row in rows.items()}
    assert found == {"heat alone": (1, 0), "sound alone": (0, 1), "fused": (1, 1)}
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")


def test_a_closer_look_descends_over_the_contact_and_the_search_goes_on(simulate, tmp_path):
    closer = "[payload.look_closer]\nenabled = true\nautomatic = true\nobstacle_height_m = 8\nlook_s = 1\n"
    *_, last = json_lines(simulate(LANE + closer + "doubtful_confidence = [0, 1]", "--out", "night"))
    assert (last["found"], last["false_contacts"]) == (1, 0)
    with IncidentStore(tmp_path / "night") as store:
        points = [point for track in store.tracks() for point in track.points]
    assert min(point.height_agl_m for point in points) < 20 < 28 < points[-1].height_agl_m
    assert points[-1].lat == pytest.approx(46.8 + 25 / 111_200, abs=1e-4)


def test_a_vehicle_at_an_address_is_followed_until_it_lands(tmp_path):
    (tmp_path / "search.toml").write_text(LANE.replace("[area]", "[area]\nlat = 46.8"))
    copter = Copter((46.8, 10.3))
    copter.start_flying([(0, -9, 30), (0, -1, 30)] * 50, 1)
    with (
        CopterServer(copter) as server,
        simulating(tmp_path, "--headless", "--vehicle", server.addresses[0]) as process,
    ):
        assert any("Fly over it" in line for line in process.stderr)
        time.sleep(8)
        with server.lock:
            copter.navigator.put_in_the_air(0j, 0.3)
            copter.pilot_selects("LAND")
        assert json.loads(process.communicate()[0].splitlines()[-1])["found"] == 1


@pytest.mark.data
def test_a_logged_flight_is_followed(simulate, data, tmp_path):
    whole, log = (data / "flight" / "sitl" / "protocol.tlog").read_bytes(), tmp_path / "first-leg.tlog"
    log.write_bytes(whole[: len(whole) // 2])
    *_, last = json_lines(simulate("warm_rocks = 0\n[[people]]\ncount = 2\npose = 'lying'", "--vehicle", log))
    assert last["found"] >= 1


@pytest.mark.parametrize(
    ("scenario", "arguments", "cause"),
    [
        ("[[people]]\npoze = 'lying'", [], "did you mean 'pose'"),
        ("[flight]\nheight_m = 120\n[payload.lens]\nfocal_mm = 1", [], "fly at"),
        ("", ["--searches", 2, "--vehicle", "x.tlog"], "for a single search"),
        ("", ["--vehicle", "missing.tlog"], "missing.tlog"),
    ],
)
def test_a_mistake_gets_one_line(refusal, tmp_path, scenario, arguments, cause):
    (tmp_path / "search.toml").write_text(scenario)
    assert cause in refusal("sim", "search.toml", "--headless", "--json", *arguments)


def test_bench_gives_each_stage_and_their_sum(barnowl):
    cpu_ms = {row["stage"]: row["cpu_ms"] for row in json_lines(barnowl("bench", "--seconds", 6, "--json"))}
    assert {"correct", "detect", "geolocate", "contacts", "listen", "fuse"} < cpu_ms.keys()
    assert cpu_ms.pop("pipeline") == pytest.approx(sum(cpu_ms.values()), abs=0.01)
