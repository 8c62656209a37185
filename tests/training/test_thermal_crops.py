"""The targets must stay on the people through every warp, tile and mirror."""

from dataclasses import replace

import numpy as np
import pytest

from barnowl.errors import InputError
from barnowl_onboard.thermal.heatmap import decode_boxes
from barnowl_training.thermal.crops import CropMaker, Picture, Pool, encode_targets, from_above, mirrored
from barnowl_training.thermal.overhead import cut_out_heat
from barnowl_training.thermal.pasting import render_sprites
from barnowl_training.thermal.recipes import Recipe


def decoded(targets):
    cells = np.flatnonzero(targets[..., 0])
    return decode_boxes(cells, 32, targets.reshape(-1, 7)[cells, 3:])


def test_flight_decodes_what_training_encodes():
    targets = np.zeros((32, 32, 7), np.float32)
    encode_targets(np.array([[10.5, 20, 7, 30]]), np.empty((0, 4)), targets)
    assert decoded(targets).tolist() == [pytest.approx([10.5, 20, 7, 30], abs=1e-3)]
    assert decoded(mirrored(targets, targets)[1]).tolist() == [pytest.approx([110.5, 20, 7, 30], abs=1e-3)]


@pytest.mark.parametrize("tiled_share", [0, 1])
def test_boxes_follow_a_bright_shape(tiled_share):
    rng, grey = np.random.default_rng(0), np.full((300, 400), 40, np.uint8)
    grey[140:156, 190:202] = 250
    pool = Pool([(Picture(grey, np.array([[190.0, 140, 12, 16]])), 196, 148)], 1, 0, 0.5, tiled_share)
    errors_px = []
    for crop, targets in zip(*CropMaker(render_sprites(rng, 1, [])).batch(rng, [pool], 24), strict=True):
        bright = np.argwhere(crop[..., 0] > (crop.max() + np.median(crop)) / 2)[:, ::-1] + 0.5
        centres = decoded(targets) @ np.array([[1, 0], [0, 1], [0.5, 0], [0, 0.5]])
        assert len(centres) == (4 if tiled_share else 1)
        owners = np.linalg.norm(bright[:, None] - centres, axis=2).argmin(axis=1)
        errors_px += [bright[owners == index].mean(axis=0) - centre for index, centre in enumerate(centres)]
    assert np.abs(errors_px).mean() < 0.3


def one_warm_body():
    grey = np.full((300, 400), 40, np.uint8)
    rows, columns = np.ogrid[:300, :400]
    grey[np.hypot((columns - 193.5) / 4, (rows - 151.5) / 12) <= 1] = 200  # an oval, as a turned box takes a body to be
    return Picture(grey, np.array([[190.0, 140, 8, 24]]))


@pytest.mark.parametrize("seed", range(5))
def test_people_added_from_above_lie_in_their_boxes_at_any_angle(seed):
    body, ground = one_warm_body(), Picture(np.full((300, 400), 60, np.uint8))
    seen = from_above(np.random.default_rng(seed), ground, cut_out_heat(body.grey, body.people))
    bright = np.argwhere(seen.grey > (int(seen.grey.max()) + np.median(seen.grey)) / 2)[:, ::-1] + 0.5
    starts, ends = seen.people[:, :2] - 0.5, seen.people[:, :2] + seen.people[:, 2:] + 0.5
    assert ((bright[:, None] >= starts) & (bright[:, None] <= ends)).all(axis=2).any(axis=1).all()


def test_someone_no_warmer_than_their_ground_is_not_cut_out():
    body = one_warm_body()
    assert cut_out_heat(body.grey // 8, body.people) == []


@pytest.mark.train
def test_a_run_carries_on_from_its_checkpoint(tmp_path):
    from barnowl_training.thermal.fitting import Run

    body = one_warm_body()
    sprites = replace(render_sprites(np.random.default_rng(0), 1, []), real_heat=cut_out_heat(body.grey, body.people))
    pools = [Pool([(body, 194, 152)], 1, 0, tiled_share=0.5, overhead=overhead) for overhead in (False, True)]
    recipe, checkpoint = Recipe(pools, sprites, [body], 1e-3, [Picture(body.grey)]), tmp_path / "checkpoint.npz"
    assert len(list(Run(recipe, checkpoint).train_until(4))) == 4
    with np.load(checkpoint) as saved:
        before = list(saved.values())
    resumed = Run(recipe, checkpoint)
    assert resumed.step == 4
    assert all(map(np.array_equal, before[1:], resumed._optimiser.state(), strict=True))
    assert len(list(resumed.train_until(6))) == 2
    np.savez(checkpoint, *before[:-1])
    with pytest.raises(InputError, match="another network's"):
        Run(recipe, checkpoint)
