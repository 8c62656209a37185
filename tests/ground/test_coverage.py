"""Probability of detection, from footprints whose answer is known."""

import random

import cv2
import numpy as np
import pytest

from barnowl.camera import Camera
from barnowl.geodesy import LocalFrame
from barnowl_ground import detection, tiles
from barnowl_ground.coverage import LEGEND, Coverage
from tests.ground.swaths import ORIGIN, RECALL, fly, north_line, rectangle

ONE_PASS = 0.8


def covered(*flights, cover_factor=1.0):
    coverage = Coverage(cover_factor)
    coverage.add(track for tracks in flights for track in tracks)
    return coverage


def pod(coverage, *points_m, frame=ORIGIN):
    return pytest.approx(coverage.pod_at(frame.all_to_degrees(points_m)).tolist(), abs=0.005)


def test_one_pass_gives_the_recall_however_many_frames_saw_the_place():
    assert pod(covered(fly(north_line())), (0, 100), (9, 100), (13, 100), (0, 300)) == [ONE_PASS, ONE_PASS, 0, 0]
    assert pod(covered(fly([(0, 0)] * 300)), (0, 0)) == [ONE_PASS]


def test_passes_combine_only_when_they_are_apart_in_time():
    first = fly(north_line())
    assert pod(covered(first, fly(north_line(), start_s=600, flight="f2")), (0, 100)) == [0.8 + 0.4 * 0.2 * 0.8]
    assert pod(covered(first, fly(north_line(), start_s=10, flight="f2")), (0, 100)) == [ONE_PASS]


@pytest.mark.parametrize(("pixel_m", "expected"), [(0.03, 0.8), (0.1875, 0.6), (0.25, 0.4), (0.6, 0)])
def test_recall_follows_the_pixel_size(pixel_m, expected):
    assert pod(covered(fly(north_line(), pixel_m=pixel_m)), (0, 100)) == [expected]


def test_each_flight_counts_at_the_recall_of_its_own_detector():
    retrained, unmeasured = (
        fly(north_line(50), flight="f2", recall=[(0.2, 1.0)]),
        fly(north_line(100), flight="f3", recall=()),
    )
    coverage = covered(fly(north_line()), retrained, unmeasured)
    assert pod(coverage, (0, 100), (50, 100), (100, 100)) == [ONE_PASS, detection.MAX_RECALL, 0]


def test_the_far_part_of_a_slanted_view_counts_for_less():
    camera, height_m, slant_rad = Camera(256, 192, 333), 45, np.radians(45)
    right, down, along = camera.rays(camera.corners_px).T
    ahead, drop = (
        along * np.sin(slant_rad) - down * np.cos(slant_rad),
        along * np.cos(slant_rad) + down * np.sin(slant_rad),
    )
    corners_m = np.column_stack([right, ahead]) * (height_m / drop)[:, None]
    coverage = covered(fly([(0, 0)], corners_m=corners_m, pixel_m=height_m / np.cos(slant_rad) / 333))
    for north_m in (30, 50, 75):
        depth_m = north_m * np.sin(slant_rad) + height_m * np.cos(slant_rad)
        found = coverage.pod_at(ORIGIN.to_degrees(0, north_m))
        assert found == pytest.approx(detection.recall(RECALL, depth_m / 333), abs=0.01)


def test_blind_ground_is_a_gap():
    coverage, segment = covered(fly(north_line(), blind=range(15, 26))), rectangle(-8, 0, 8, 200)
    (gap,) = coverage.gaps(segment)
    # The last frame before is at 70 m and the first after at 130 m, and each sees 8.1 m ahead and behind.
    assert gap.in_metres(ORIGIN).bounds == pytest.approx((-8, 78.1, 8, 121.9), abs=1)
    assert coverage.segment_pod(segment) == pytest.approx(ONE_PASS * (1 - 43.8 / 200), abs=0.01)


def test_an_unflown_segment_is_all_gap():
    coverage, segment = covered(fly(north_line())), rectangle(5000, 0, 5100, 100)
    assert coverage.segment_pod(segment) == 0
    assert [gap.area_ha for gap in coverage.gaps(segment)] == [pytest.approx(1, abs=0.001)]


def test_no_number_of_passes_beats_the_cover_or_finds_the_shared_misses():
    flights = [fly(north_line(), start_s=600 * number, flight=f"f{number}") for number in range(6)]
    coverage, segment = covered(*flights, cover_factor=0.3), rectangle(-8, 0, 8, 200)
    assert coverage.segment_pod(segment) == pytest.approx(0.3 * (0.8 + 0.4 * 0.2), abs=0.001)
    assert coverage.gaps(segment) == []
    assert "30%" in coverage.assumptions
    assert "open ground" in Coverage(1).assumptions


def test_order_and_repeats_change_nothing():
    tracks = fly(north_line() + north_line(15)[::-1] + north_line(30))
    shuffled = Coverage(1)
    for track in random.Random(0).sample(tracks * 2, 2 * len(tracks)):
        shuffled.add([track])
    points_m = np.random.default_rng(0).uniform((-20, -20), (50, 220), (2000, 2))
    assert pod(shuffled, *points_m) == covered(tracks).pod_at(ORIGIN.all_to_degrees(points_m)).tolist()


@pytest.mark.parametrize("origin", [(-16.8, 180), (0, 0), (-54.8, -68.3), (78.2, 15.6)])
def test_it_holds_anywhere_on_earth(origin):
    frame = LocalFrame(*origin)
    coverage, segment = covered(fly(north_line(), frame=frame)), rectangle(-22, 0, 22, 200, frame=frame)
    assert pod(coverage, (-7, 100), (7, 100), (15, 100), frame=frame) == [ONE_PASS, ONE_PASS, 0]
    # At the equator the segment is only 18 cells wide.
    assert coverage.segment_pod(segment) == pytest.approx(ONE_PASS / 2, abs=0.05)
    assert sum(gap.area_ha for gap in coverage.gaps(segment)) == pytest.approx(segment.area_ha / 2, rel=0.12)


@pytest.mark.parametrize(
    "corners_m", [[(0, 0)] * 4, [(-9, 9), (9, -9), (9, 9), (-9, -9)], [(-9, 9e3), (9, 9e3), (9, 0), (-9, 0)]]
)
def test_a_footprint_that_is_empty_twisted_or_vast_counts_for_nothing(corners_m):
    assert covered(fly([(0, 0)], corners_m=corners_m)).segment_pod(rectangle(-20, -20, 20, 20)) == 0


@pytest.mark.parametrize("zoom", [14, 16, 20])
def test_tiles_are_coloured_by_the_legend_where_it_was_flown(zoom):
    coverage = covered(fly(north_line(), recall=[(0.2, 0.7)]))

    def pixel(east_m):
        (x, y), (column, row) = np.divmod(tiles.to_pixels(ORIGIN.to_degrees(east_m, 100), zoom).astype(int), 256)
        tile = coverage.tile(zoom, int(x), int(y))
        return cv2.imdecode(np.frombuffer(tile.data, np.uint8), cv2.IMREAD_UNCHANGED)[row, column] if tile else [0] * 4

    assert ("50 to 80 %", f"#{bytes(pixel(0)[2::-1]).hex()}") in LEGEND
    assert pixel(30)[3] == 0
