"""CPU seconds of planning, coverage and each export, on a usual input and on one ten times larger.

Run `python -m benchmarks.plans_and_exports`. Starting Python and loading libraries are not counted.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from barnowl import wire
from barnowl.areas import Area
from barnowl.geodesy import LocalFrame
from barnowl_cli.output import print_rows
from barnowl_ground.coverage import Coverage
from barnowl_ground.exports import render
from barnowl_ground.exports.training_set import write_training_set
from barnowl_ground.planning import PlanRequest, plan_search
from barnowl_ground.planning.preview import preview_png
from barnowl_ground.store import IncidentStore

FRAME = LocalFrame(46.5, 8.0)
RECALL = ((0.125, 0.85), (0.5, 0.0))
USUAL_HA, USUAL_HOLES, USUAL_GAPS = 20, 2, 30
USUAL_POINTS, USUAL_CONTACTS = 7200, 50
"""An hour of flight."""
START_UTC_S = 1.8e9
LINE_M, SPACING_M, STEP_M = 500, 17, 2.5
CORNERS_M = np.array([[-1, 1], [1, 1], [1, -1], [-1, -1]]) * (11.5, 8.6)

Jobs = Iterator[tuple[str, Callable[[], object]]]


def planning_jobs(scale: int) -> Jobs:
    random, radius_m = np.random.default_rng(scale), np.sqrt(USUAL_HA * scale * 10_000 / np.pi)
    angles_rad = np.linspace(0, 2 * np.pi, 40 * scale, endpoint=False)
    outline = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) * radius_m
    ground = shapely.Polygon(outline * (1 + 0.2 * np.sin(5 * angles_rad))[:, None])

    def spots(count: int, size_m: float) -> list[shapely.Polygon]:
        centres = shapely.points(random.uniform(-0.5, 0.5, (count, 2)) * radius_m)
        return list(shapely.buffer(centres, size_m, quad_segs=2))

    area = Area.from_metres("wood", ground - shapely.union_all(spots(USUAL_HOLES * scale, 20)), FRAME)
    gaps = [Area.from_metres("gap", spot, FRAME) for spot in spots(USUAL_GAPS * scale, 4)]
    request = PlanRequest(RECALL, battery_min=20, launch=FRAME.to_degrees(radius_m, 0))
    yield f"plan and preview, {USUAL_HA} ha with holes", lambda: preview_png(plan_search([area], request))
    yield f"plan, {USUAL_GAPS} gaps", lambda: plan_search(gaps, request)


def fill(store: IncidentStore, scale: int) -> None:
    random = np.random.default_rng(scale)
    line, along_m = np.divmod(np.arange(USUAL_POINTS * scale) * STEP_M, LINE_M)
    path_m = np.column_stack([line * SPACING_M, np.where(line % 2, LINE_M - along_m, along_m)])
    path_m += random.normal(0, 0.3, path_m.shape)
    places, footprints = (FRAME.all_to_degrees(each).tolist() for each in (path_m, path_m[:, None] + CORNERS_M))
    level = {"height_agl_m": 30, "heading_deg": 0, "ground_pixel_m": 0.09}
    points = [
        wire.TrackPoint(utc_s=START_UTC_S + index / 2, lat=lat, lon=lon, footprint=footprint, **level)
        for index, ((lat, lon), footprint) in enumerate(zip(places, footprints, strict=True))
        if index % 120 > 9  # blind for five seconds a minute, which leaves gaps
    ]
    store.commit(
        [
            wire.Track(aircraft="owl", flight="f", number=first, points=tuple(points[first : first + 5]), recall=RECALL)
            for first in range(0, len(points), 5)
        ]
    )
    jpeg = cv2.imencode(".jpg", cv2.blur(random.integers(0, 255, (192, 256), np.uint8), (7, 7)))[1].tobytes()
    for number, point in enumerate(points[:: len(points) // (USUAL_CONTACTS * scale)]):
        keys = {"aircraft": "owl", "flight": "f", "number": number}
        found = {"first_seen_utc_s": point.utc_s, "last_seen_utc_s": point.utc_s, "confidence": 0.8}
        contact = wire.Contact(**keys, **found, lat=point.lat, lon=point.lon, radius_m=5, evidence="heat")
        frame = wire.Media(**keys, role="frame", utc_s=point.utc_s, data=jpeg, box_px=(120, 90, 16, 12))
        store.commit([contact, frame, frame.model_copy(update={"role": "crop"})])
        store.decide(contact.id, "confirm", "Ana")
    for west_m in range(0, int(path_m[-1, 0]), 200):
        segment = Area.from_metres("", shapely.box(west_m, 0, west_m + 200, LINE_M), FRAME)
        store.add_segment(f"Segment {west_m}", segment.geojson, "Ana")


def export_jobs(store: IncidentStore) -> Jobs:
    coverage = Coverage(cover_factor=1)
    yield "coverage, from an hour of stored track", lambda: coverage.add(store.tracks())
    for suffix in (".geojson", ".gpx", ".kmz", ".csv", ".html"):
        yield f"then {suffix}, {USUAL_CONTACTS} contacts", partial(render, store, suffix, coverage)
    yield "training set", lambda: write_training_set(store, store.folder / "set")


def main() -> None:
    rows: dict[str, dict[str, object]] = {}
    for column, scale in (("usual_s", 1), ("tenfold_s", 10)):
        with tempfile.TemporaryDirectory() as folder, IncidentStore(Path(folder)) as store:
            fill(store, scale)
            for name, job in (*planning_jobs(scale), *export_jobs(store)):
                start_s = time.process_time()
                job()
                rows.setdefault(name, {"job": name})[column] = round(time.process_time() - start_s, 2)
    print_rows(list(rows.values()), as_json=False)


if __name__ == "__main__":
    main()
