"""The simulator's physics, against answers worked out by hand."""

import math
from itertools import pairwise

import numpy as np
import pytest

from barnowl.records import AUDIO_RATE_HZ
from barnowl_sim.levels import loudest_rms, noise_rms
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene import recorded
from barnowl_sim.scene.heat import SKY_C, HeatRenderer
from barnowl_sim.scene.materials import NIGHT_C, Materials, Patch
from barnowl_sim.scene.recorded import RecordedMaterials
from barnowl_sim.scene.soundscape import FULL_SCALE_DB, Soundscape
from barnowl_sim.scene.world import World
from barnowl_sim.vehicle import TrueState


class Plain(Materials):
    """Even ground, a warm square for a person, and a pure tone for a whistle."""

    def ground_c(self, rng, scenario, texel_m):
        return np.zeros((64, 64), np.float32)

    def person(self, rng, scenario, pose, clothing):
        return Patch(np.full((16, 16), 10, np.float32), np.ones((16, 16), np.float32))

    def whistle(self, rng):
        return np.sin(math.tau * 3000 * np.arange(4 * AUDIO_RATE_HZ) / AUDIO_RATE_HZ).astype(np.float32)


def world_of(materials=None, seed=0, **tables):
    return World(Scenario(**{"warm_rocks": 0, "area": {"relief_m": 0}} | tables), seed, materials or Plain())


def state(at_s=0.0, north_m=0.0, up_m=30.2, pitch_rad=0.0, yaw_rad=0.0):
    return TrueState(at_s, 0, north_m, up_m, 0, pitch_rad, yaw_rad, 0, 0, 0, True)


def warm_centre_px(scene):
    rows, columns = np.indices(scene.shape) + 0.5
    return np.average(columns, weights=scene), np.average(rows, weights=scene)


def listen(world, north_m_at, seconds):
    soundscape = Soundscape(world)
    states = [state(at_s, north_m_at(at_s), up_m=30.5) for at_s in np.arange(0, seconds + 0.1, 0.2)]
    return np.concatenate([soundscape.between(*pair).samples for pair in pairwise(states)])


@pytest.mark.parametrize(
    ("seen_from", "k1", "expected_px"),
    [
        (state(), 0, (128 + 90, 96 - 30)),
        (state(yaw_rad=math.pi), 0, (128 - 90, 96 + 30)),
        (state(up_m=60.2), 0, (128 + 45, 96 - 15)),
        (state(), -0.3, (128 + 90 * 0.97, 96 - 30 * 0.97)),
    ],
)
def test_a_person_is_drawn_where_the_geometry_says(seen_from, k1, expected_px):
    world = world_of(people=[{"east_m": 9, "north_m": 3}], payload={"lens": {"focal_px": 300, "distortion": (k1, 0)}})
    scene = HeatRenderer(world, world.scenario.settings).scene_c(seen_from)
    assert warm_centre_px(scene) == pytest.approx(expected_px, abs=0.2)


def test_motion_leaves_the_picture_trailing_behind():
    world = world_of(people=[{"east_m": 0, "north_m": 0}], payload={"lens": {"focal_px": 300}})
    renderer = HeatRenderer(world, world.scenario.settings)
    renderer.scene_c(state(0, north_m=-0.6))
    assert warm_centre_px(renderer.scene_c(state(0.04))) == pytest.approx((128, 96 - 150 * 0.011), abs=0.2)


def test_the_sky_is_cold():
    world = world_of(people=[])
    scene = HeatRenderer(world, world.scenario.settings).scene_c(state(pitch_rad=math.pi / 2))
    assert (scene[10, 128], scene[-10, 128]) == pytest.approx((SKY_C, 0))


def test_rotors_have_the_level_asked_for_and_a_whistle_falls_with_range():
    rotors = listen(world_of(people=[], flight={"rotors_db": (95, 95)}), lambda _: 0, 4)
    assert 20 * math.log10(noise_rms(rotors)) + FULL_SCALE_DB == pytest.approx(95, abs=1)
    whistler = {"east_m": 0, "north_m": 0, "call": "whistle", "call_db": 130, "call_every_s": 5}
    world = world_of(people=[whistler], flight={"rotors_db": (60, 60)}, weather={"wind_m_s": 0})
    above, aside = (loudest_rms(listen(world, lambda _, north_m=north_m: north_m, 9)) for north_m in (0, 52))
    assert 20 * math.log10(above / aside) == pytest.approx(6.02 + 0.6, abs=0.3)


def test_a_whistle_is_sharp_on_the_way_in_and_flat_on_the_way_out():
    whistler = {"east_m": 0, "north_m": 0, "call": "whistle", "call_db": 130, "call_every_s": 600}
    world = world_of(people=[whistler | {"call_every_s": 8}], flight={"rotors_db": (60, 60)})
    coming, going = (
        np.abs(np.fft.rfft(listen(world, lambda at_s, way=way: 400 + way * 10 * at_s, 8))).argmax() for way in (-1, 1)
    )
    assert coming / going == pytest.approx((343 + 10) / (343 - 10), abs=0.002)


def test_people_stay_put_when_the_lens_changes_and_a_walker_turns_back():
    people = [{"count": 3}, {"companions": 1}, {"walk_m_s": 1}]
    world, other = world_of(people=people), world_of(people=people, payload={"lens": {"focal_mm": 13}})
    assert [list(person.start_m) for person in world.people] == [list(person.start_m) for person in other.people]
    *_, first, companion, walker = world.people
    assert 2 <= math.dist(first.start_m, companion.start_m) <= 3
    assert math.dist(walker.position_m(5), walker.start_m) == pytest.approx(5)
    assert walker.position_m(2 * math.hypot(*walker.walk_m)) == pytest.approx(walker.start_m)


def test_cover_hides_that_share_of_a_body():
    half, hidden = world_of(people=[{"cover": 0.5}, {"cover": 1}]).people
    assert half.patch.alpha.mean() == pytest.approx(0.5, abs=0.01)
    assert hidden.patch is None


@pytest.mark.data
def test_recorded_scenes_have_real_ground_warm_people_and_sound(data):
    people = [{"count": 10, "pose": "lying"}, {"count": 10, "pose": "standing", "call": "voice"}]
    world = world_of(RecordedMaterials(data, "val"), people=people)
    ground_c = world.materials.ground_c(world.rng("ground"), world.scenario, 0.06)
    assert np.median(ground_c) == pytest.approx(NIGHT_C, abs=0.5)
    assert 0.5 < ground_c.std() < 5
    assert np.median([person.patch.heat_c.max() for person in world.people]) > 3
    assert np.isfinite(listen(world, lambda _: 0, 2)).all()


@pytest.mark.data
def test_the_recorded_ground_leaves_out_the_basketball_game_that_has_no_boxes(data, monkeypatch):
    used = set()
    monkeypatch.setattr(recorded, "_grey", lambda image: used.add(image.path.stem) or np.zeros((512, 640), np.float32))
    world = world_of(RecordedMaterials(data, "test"), people=[])
    for seed in range(10):
        world.materials.ground_c(np.random.default_rng(seed), world.scenario, 0.06)
    assert len(used) == 45
    assert "1_70_70_0_01032" not in used


def test_the_grounds_range_is_that_of_the_place_which_the_camera_shows():
    world = world_of(Materials(), people=[], area={"relief_m": 0, "trees_per_ha": 100})
    renderer, side_px = HeatRenderer(world, world.scenario.settings), 33
    told, shown = [], []
    for north_m in range(-40, 40, 4):
        square = renderer.scene_c(state(north_m=north_m))[96 - side_px // 2 :, 128 - side_px // 2 :][:side_px, :side_px]
        told.append(renderer.ground_range_k(np.array([0, north_m]), 3))
        shown.append(np.ptp(np.percentile(square, (2, 98))))
    assert np.corrcoef(told, shown)[0, 1] > 0.95
