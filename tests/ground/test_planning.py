"""Search plans, judged by geometry that owes nothing to the planner's own figures."""

from itertools import pairwise

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

from barnowl.areas import Area
from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.settings.optics import LensSettings, MountSettings
from barnowl.terrain import Terrain
from barnowl_ground import detection
from barnowl_ground.coverage import Coverage
from barnowl_ground.planning import PlanRequest, camera_for, plan_search
from tests.core.elevation_models import write_ground
from tests.ground.swaths import CORNERS_M, ORIGIN, RECALL, fly, north_line, rectangle

SWATH_M = 256 * 0.012 / 4 * 30
FIELD = rectangle(0, 0, 150, 300)


def plan(*areas, launch_m=None, focal_mm=4, holes_of=None, **options):
    launch = None if launch_m is None else ORIGIN.to_degrees(*launch_m)
    fields = {"recall": RECALL, "camera": camera_for(LensSettings(focal_mm=focal_mm)), "pod": 0.8} | options
    return plan_search(areas, PlanRequest(launch=launch, **fields), holes_of)


def area_of(shape):
    return Area.from_metres("A", shape, ORIGIN)


def path_m(flight, frame=ORIGIN):
    return np.column_stack([frame.all_to_metres(flight.path[:, :2]), flight.path[:, 2]])


def every_metre(flight):
    path = path_m(flight)
    along_m = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
    return np.column_stack([np.interp(np.arange(0, along_m[-1]), along_m, axis) for axis in path.T])


def share_seen(made, area, swath_m=SWATH_M):
    legs = [path_m(flight, area.frame)[flight.search, :2] for flight in made.flights]
    legs = np.concatenate([np.stack([points[:-1], points[1:]], axis=1) for points in legs])
    seen = shapely.union_all(shapely.buffer(shapely.linestrings(legs), swath_m / 2 - 0.5, cap_style="flat"))
    return seen.intersection(ground := area.in_metres(area.frame)).area / ground.area


def mapped(made):
    """The coverage map after a faultless flight."""
    coverage = Coverage(detection.DEFAULT_COVER_FACTOR)
    for number, flight in enumerate(made.flights):
        points, start_s = path_m(flight)[flight.search, :2], 3600.0 * number
        for leg, (start, end) in enumerate(pairwise(points)):
            length_m = np.linalg.norm(end - start)
            east, north = (end - start) / length_m
            steps, corners_m = int(length_m / 5) + 2, CORNERS_M @ [[north, -east], [east, north]]
            timing = {"start_s": start_s, "step_s": length_m / 5 / (steps - 1)}
            coverage.add(fly(np.linspace(start, end, steps), flight=f"{number}-{leg}", corners_m=corners_m, **timing))
            start_s += length_m / 5 + 2
    return coverage


def test_spacing_follows_lens_height_and_wanted_pod():
    usual = plan(FIELD)
    assert usual.spacing_m == pytest.approx(0.8 * (SWATH_M - 1))
    assert plan(FIELD, focal_mm=9).spacing_m == pytest.approx(0.5 * usual.spacing_m, rel=0.2)
    assert plan(FIELD, height_m=15).spacing_m == pytest.approx(0.5 * usual.spacing_m, rel=0.1)
    assert plan(FIELD, mount=MountSettings(yaw_deg=90)).spacing_m == pytest.approx(0.75 * usual.spacing_m, rel=0.03)
    surer = plan(FIELD, pod=0.86, cover_factor=0.5)
    assert surer.spacing_m < 0.7 * usual.spacing_m
    assert surer.figures["expected_pod"] == pytest.approx(0.5 * 0.86, abs=0.006)


@given(st.floats(0.05, 0.99), st.floats(0, 10), st.floats(0, 10))
def test_more_passes_find_more_but_never_the_shared_misses(recall, passes, more):
    fewer, most = detection.pod_of_lines(recall, [passes, passes + more])
    assert fewer - 1e-9 <= most <= 1 - detection.SHARED_MISSES * (1 - recall) + 1e-9
    assert detection.pod_of_lines(recall, [0, 0.5, 1]) == pytest.approx([0, recall / 2, recall])


def test_lines_do_not_close_up_for_a_pod_that_is_out_of_reach():
    made = plan(FIELD, pod=0.99)
    assert made.spacing_m > SWATH_M / 2.5
    assert made.forecast.pod > 0.85


@pytest.mark.parametrize(("area", "pod"), [(FIELD, 0.8), (FIELD, 0.86), (rectangle(0, 0, 40, 50), 0.95)])
def test_the_expected_pod_is_what_the_map_then_shows(area, pod):
    made = plan(area, pod=pod)
    assert mapped(made).segment_pod(area) == pytest.approx(made.figures["expected_pod"], abs=0.03)


def test_a_pod_that_closer_lines_cannot_reach_is_not_promised():
    made = plan(rectangle(0, 0, 30, 30), pod=0.99)
    assert made.figures["expected_pod"] < 0.95
    assert any("not 99%" in note for note in made.notes)


@pytest.mark.parametrize("turn_deg", [0, 37, 125])
def test_lines_run_the_long_way(turn_deg):
    made = plan(area_of(affinity.rotate(shapely.box(0, 0, 500, 68), turn_deg)))
    (flight,) = made.flights
    assert len(flight.path[flight.search]) == 2 * 4
    assert made.figures["length_m"] < 4 * 500 + 3 * 18 + 2 * 260


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.integers(1, 3))
def test_any_shape_is_covered_within_its_batteries_and_out_of_its_holes(seed, aircraft):
    random = np.random.default_rng(seed)
    angles_rad = np.linspace(0, 2 * np.pi, 9, endpoint=False) + random.uniform(0, 0.6, 9)
    outline = shapely.Polygon(
        np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) * random.uniform(90, 220, (9, 1))
    )
    holes = shapely.union_all(
        [shapely.Point(random.uniform(-40, 40, 2)).buffer(random.uniform(4, 20), 2) for _ in "ab"]
    )
    area = area_of(outline.difference(holes))
    made = plan(area, launch_m=(230, 0), aircraft=aircraft, battery_min=7)
    assert share_seen(made, area) > 0.99
    for flight in made.flights:
        path = path_m(flight)
        assert shapely.LineString(path[:, :2]).distance(holes) > 4
        assert path[[0, -1], :2] == pytest.approx(np.array([[230, 0]] * 2), abs=0.1)
        assert flight.length_m / 5 / 60 < flight.minutes <= 7


def test_aircraft_share_the_work_and_cross_each_other_at_their_own_heights():
    made = plan(rectangle(0, 0, 600, 200), launch_m=(0, 0), aircraft=3, battery_min=30)
    assert [flight.aircraft for flight in made.flights] == [1, 2, 3]
    searched = [shapely.LineString(path_m(flight)[flight.search, :2]) for flight in made.flights]
    assert np.ptp(shapely.length(searched)) < 0.15 * searched[0].length
    for flight in made.flights:
        assert set(flight.path[flight.search, 2]) == {30}
        assert set(np.delete(flight.path, flight.search, axis=0)[:, 2]) == {30 + 10 * flight.aircraft}


def test_flying_the_gaps_closes_them():
    segment, coverage = rectangle(-10, 0, 90, 200), Coverage(1)
    coverage.add(fly(north_line(), blind=range(15, 26)) + fly(north_line(45), flight="f2"))
    gaps = coverage.gaps(segment)
    made = plan(*gaps, holes_of=[segment])
    assert min(share_seen(made, gap) for gap in gaps) > 0.99
    assert made.holes.is_empty


def hills_m(east_m, north_m):
    """A slope, and a ridge between the launch point and the field."""
    return 800 + 0.15 * north_m + 12 * np.sin(east_m / 40) + 70 * np.exp(-(((east_m + 200) / 60) ** 2))


def test_lines_transits_and_the_way_home_hold_their_height_over_terrain(tmp_path):
    terrain = Terrain(write_ground(tmp_path / "hills.tif", ORIGIN, hills_m, cells=200))
    made = plan(FIELD, launch_m=(-400, 0), terrain=terrain)
    assert len(made.flights) > 1
    for flight in made.flights:
        east_m, north_m, up_m = every_metre(flight).T
        assert np.abs(up_m + hills_m(-400, 0) - hills_m(east_m, north_m) - 30).max() < 2
    assert made.return_height_m > hills_m(-200, 0) - hills_m(-400, 0) + 30
    assert not any("flat ground" in note for note in made.notes)


def test_beside_a_cliff_it_climbs_or_refuses(tmp_path):
    def cliff(height_m):
        path = write_ground(tmp_path / f"{height_m}.tif", ORIGIN, lambda e, _: 500 + height_m * (e > 75), cells=140)
        return Terrain(path)

    for flight in plan(FIELD, launch_m=(0, 0), terrain=cliff(50)).flights:
        east_m, _, up_m = every_metre(flight).T
        assert up_m[east_m > 72].min() > 50 + 13
    with pytest.raises(InputError, match=r"cliff .* over the ceiling"):
        plan(FIELD, launch_m=(0, 0), terrain=cliff(200))
    with pytest.raises(InputError, match="no elevation at"):
        plan(rectangle(0, 0, 70, 500), launch_m=(0, 0), terrain=cliff(50))
    with pytest.raises(InputError, match="--launch"):
        plan(FIELD, terrain=cliff(50))


def test_it_says_what_it_assumes():
    notes = " ".join(plan(FIELD, focal_mm=None).notes)
    assert all(words in notes for words in ("LENS IS NOT SET", "assumes flat ground", "No launch point"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"height_m": 121, "focal_mm": 13}, "above the ceiling of 120 m"),
        ({"height_m": 105, "focal_mm": 13, "aircraft": 2}, "reaches 125 m with the layers"),
        ({"height_m": 90}, "a pixel covers 27 cm, too much to find a person .* fly at 83 m or lower"),
        ({"height_m": float("nan")}, "height_m is nan"),
        ({"pod": 90}, "pod is 90"),
        ({"recall": ()}, "no measured recall"),
        ({"mount": MountSettings(roll_deg=30)}, "look to one side"),
        ({"launch_m": (5000, 0)}, "beyond a battery's reach"),
        ({"launch_m": (0, 0), "battery_min": 2}, "2-minute batteries"),
        ({"spacing_m": 1, "areas": [rectangle(0, 0, 2000, 2000)]}, "above the limit of 1,000 km"),
        ({"camera": camera_for(LensSettings(focal_mm=4, distortion=(-30, 0)))}, "distortion fits no lens"),
        ({"launch_m": (0, 0), "areas": [area_of(shapely.box(-90, -90, 90, 90) - shapely.box(-9, -9, 9, 9))]}, "hole"),
    ],
)
def test_what_cannot_be_flown_is_refused_with_the_reason(options, cause):
    options = dict(options)
    with pytest.raises(InputError, match=cause):
        plan(*options.pop("areas", [FIELD]), **options)


def test_a_plan_across_180_degrees():
    area = rectangle(-60, 0, 60, 200, frame=LocalFrame(-16.8, 180))
    made = plan(area)
    assert share_seen(made, area) > 0.99
    assert made.figures["length_m"] < 2000
