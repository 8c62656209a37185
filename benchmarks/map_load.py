"""The map under load: the real command, aircraft on the real broker, and headless Chromium, all on this machine.

    python benchmarks/map_load.py [--loads 0.1 1] [--track-hours 8] [--keep FOLDER]

A load of 1 is 20 aircraft reporting at 5 Hz, 5,000 contacts with crops, and `--track-hours` of track shared among the
aircraft, in the payload's own messages. The flights are synthetic. Timing starts as soon as the station has started, so
it is still working out the coverage, which is the worst moment.
"""

import argparse
import itertools
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from playwright.sync_api import Browser, Page, sync_playwright

from barnowl import wire
from barnowl.geodesy import LocalFrame
from barnowl.settings.link import LinkSettings
from barnowl_cli.output import print_rows
from barnowl_ground.store import IncidentStore
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.reporting.path import BATCH_S, POINT_INTERVAL_S

ORIGIN = LocalFrame(46.5, 8.0)
START_UTC_S = 1.8e9
LINE_M, SPACING_M, SPEED_M_S = 400.0, 18.0, 5.0
CENTRE_AND_CORNERS_M = np.array([[0, 0], [-1, 1], [1, 1], [1, -1], [-1, -1]]) * (11.5, 8.6)
STATUS_HZ = 5
OPENINGS, ARRIVALS, FAULTS = 3, 20, 5
RECALL = ((0.125, 0.9), (0.5, 0.0))
PICTURE = cv2.imencode(".jpg", np.random.default_rng(0).integers(90, 110, (128, 128), np.uint8))[1].tobytes()
CHROMIUM_FLAGS = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

# When each count of contacts, and each alarm, had been painted: a task queued from a frame runs after that frame.
_NOTE_PAINTS = """
window.paintedAtMs = {};
addEventListener("DOMContentLoaded", () => {
  for (const [id, pattern] of [["counts", /(?<=of )[0-9]+/g], ["banners", /owl-[0-9]+(?=: camera)/g]]) {
    const node = document.getElementById(id);
    new MutationObserver(() => {
      for (const key of node.textContent.match(pattern) ?? []) {
        requestAnimationFrame(() => setTimeout(() => (paintedAtMs[key] ??= Date.now())));
      }
    }).observe(node, { childList: true });
  }
});
"""


@dataclass(frozen=True)
class Load:
    aircraft: int
    contacts: int
    track_hours: float

    @property
    def tracks_each(self) -> int:
        return round(self.track_hours * 3600 / BATCH_S / self.aircraft)


@dataclass(frozen=True)
class Craft:
    """It mows a strip of its own, eastward."""

    index: int

    @property
    def name(self) -> str:
        return f"owl-{self.index}"

    def points(self, times_s: ArrayLike) -> list[wire.TrackPoint]:
        times_s = np.asarray(times_s, float)
        line, along_m = np.divmod(SPEED_M_S * times_s, LINE_M + SPACING_M)
        up_m = np.minimum(along_m, LINE_M)
        east_m = line * SPACING_M + along_m - up_m + 0.5 * np.sin(times_s / 3)
        north_m = self.index * LINE_M + np.where(line % 2, LINE_M - up_m, up_m)
        places = ORIGIN.all_to_degrees(np.column_stack([east_m, north_m])[:, None] + CENTRE_AND_CORNERS_M).round(7)
        level = {"height_agl_m": 30, "heading_deg": 0, "ground_pixel_m": 0.09}
        return [
            wire.TrackPoint(utc_s=START_UTC_S + at_s, lat=lat, lon=lon, footprint=corners, **level)
            for at_s, ((lat, lon), *corners) in zip(times_s.tolist(), places.tolist(), strict=True)
        ]

    def tracks(self, first: int, count: int = 1) -> list[wire.Track]:
        each = round(BATCH_S / POINT_INTERVAL_S)
        points = self.points(first * BATCH_S + np.arange(count * each) * POINT_INTERVAL_S)
        batches = (tuple(points[start : start + each]) for start in range(0, len(points), each))
        return [
            wire.Track(aircraft=self.name, flight=self.name, number=number, points=batch, recall=RECALL)
            for number, batch in enumerate(batches, first)
        ]

    def find(self, number: int, at_s: float) -> list[wire.Contact | wire.Media]:
        where = self.points([at_s])[0]
        contact = wire.Contact(
            aircraft=self.name,
            flight=self.name,
            number=number,
            lat=where.lat,
            lon=where.lon,
            radius_m=5,
            confidence=number * 0.618 % 1,
            evidence="heat",
            first_seen_utc_s=where.utc_s,
            last_seen_utc_s=where.utc_s,
        )
        crop = wire.Media(aircraft=self.name, flight=self.name, number=number, role="crop", utc_s=0, data=PICTURE)
        return [contact, crop]

    def status(self, at_s: float, blind: bool) -> wire.Status:
        where, good = self.points([at_s])[0], wire.SensorHealth(state="ok", age_s=0)
        camera = wire.SensorHealth(state="stale") if blind else good
        return wire.Status(
            aircraft=self.name,
            flight=self.name,
            utc_s=where.utc_s,
            where=where,
            camera=camera,
            microphone=good,
            pose=good,
        )


def build_incident(folder: Path, load: Load) -> None:
    crafts, random = [Craft(index) for index in range(load.aircraft)], np.random.default_rng(0)
    with IncidentStore(folder) as store:
        for first in range(0, load.tracks_each, 100):
            by_craft = [craft.tracks(first, min(100, load.tracks_each - first)) for craft in crafts]
            store.commit([track for same_moment in zip(*by_craft, strict=True) for track in same_moment])
        times_s = random.uniform(0, load.tracks_each * BATCH_S, load.contacts).tolist()
        store.commit([each for n, at_s in enumerate(times_s) for each in crafts[n % len(crafts)].find(n, at_s)])


@contextmanager
def ground_station(incident: Path, broker_port: int) -> Iterator[str]:
    config = incident.with_suffix(".toml")
    config.write_text(f"[ground]\nport = 0\nbroker.local_port = {broker_port}\n")
    command = [sys.executable, "-m", "barnowl_cli", "ground", str(incident), "--config", str(config)]
    with subprocess.Popen([*command, "--no-browser", "--json"], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()


@contextmanager
def flying(load: Load, broker_port: int, blind: set[str]) -> Iterator[list[Uplink]]:
    """Those named in `blind` report a dead camera."""
    link, stop = LinkSettings(broker=f"mqtt://127.0.0.1:{broker_port}"), threading.Event()

    def report(uplinks: list[Uplink]) -> None:
        began_s, ticks_per_track = time.monotonic(), round(BATCH_S * STATUS_HZ)
        for tick in itertools.count():
            if stop.wait(began_s + tick / STATUS_HZ - time.monotonic()):
                return
            for index, uplink in enumerate(uplinks):
                craft = Craft(index)
                uplink.send(craft.status(load.tracks_each * BATCH_S + tick / STATUS_HZ, craft.name in blind))
                if (tick + index) % STATUS_HZ == 0:
                    uplink.send(wire.Preview(aircraft=craft.name, data=PICTURE))
                if (tick + index) % ticks_per_track == 0:
                    uplink.send(craft.tracks(load.tracks_each + tick // ticks_per_track)[0])

    with ExitStack() as parts:
        uplinks = [parts.enter_context(Uplink(link, Craft(index).name, None)) for index in range(load.aircraft)]
        assert all(uplink.wait_until_connected(60) for uplink in uplinks)
        thread = threading.Thread(target=report, args=[uplinks])
        thread.start()
        parts.callback(thread.join)
        parts.callback(stop.set)
        yield uplinks


def seconds_until_shown(page: Page, key: int | str, began_s: float) -> float:
    painted_at_ms = page.wait_for_function(f"() => window.paintedAtMs?.[{key!r}]", polling=100, timeout=120_000)
    return float(painted_at_ms.json_value()) / 1000 - began_s


def measure(browser: Browser, incident: Path, load: Load) -> dict[str, object]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        broker_port = probe.getsockname()[1]
    began_s, blind = time.time(), set[str]()
    with ExitStack() as parts:
        url = parts.enter_context(ground_station(incident, broker_port))
        start_s, openings_s, arrivals_s, faults_s = time.time() - began_s, [], [], []
        uplinks = parts.enter_context(flying(load, broker_port, blind))
        for opening in range(OPENINGS):
            page = browser.new_page(viewport={"width": 1366, "height": 768})  # With an empty cache.
            page.add_init_script(_NOTE_PAINTS)
            time.sleep(0.5)  # Chromium is still starting the window.
            began_s = time.time()
            page.goto(url, wait_until="commit")
            openings_s.append(seconds_until_shown(page, load.contacts, began_s))
            if opening < OPENINGS - 1:
                page.close()
        parts.callback(page.close)
        for arrival in range(1, ARRIVALS + 1):
            time.sleep(0.2 + arrival * 0.618 % 0.2)
            index = arrival % load.aircraft
            messages, began_s = Craft(index).find(load.contacts + arrival, load.tracks_each * BATCH_S), time.time()
            for message in messages:
                uplinks[index].send(message)
            arrivals_s.append(seconds_until_shown(page, load.contacts + arrival, began_s))
        for craft in map(Craft, range(min(load.aircraft, FAULTS))):
            blind.add(craft.name)
            faults_s.append(seconds_until_shown(page, craft.name, time.time()))
        assert page.locator(".card").count() == load.aircraft
    return vars(load) | {
        "start_s": round(start_s, 1),
        "open_median_s": round(statistics.median(openings_s), 2),
        "open_worst_s": round(max(openings_s), 2),
        "contact_median_ms": round(1000 * statistics.median(arrivals_s)),
        "contact_worst_ms": round(1000 * max(arrivals_s)),
        "dead_sensor_worst_ms": round(1000 * max(faults_s)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--loads", type=float, nargs="+", default=[0.1, 1.0])
    parser.add_argument("--track-hours", type=float, default=8.0)
    parser.add_argument("--keep", type=Path, help="keep the built incidents here, and use those that are there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for share in options.loads:
            load = Load(max(1, round(20 * share)), round(5000 * share), round(options.track_hours * share, 3))
            built = Path(options.keep or scratch, "-".join(map(str, vars(load).values())))
            if not built.exists():
                build_incident(built, load)
            incident = shutil.copytree(built, Path(scratch, "incident"))
            print_rows([measure(browser, incident, load)], as_json=True)
            shutil.rmtree(incident)
        browser.close()


if __name__ == "__main__":
    main()
