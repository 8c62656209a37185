"""The targets must stay on the people through every warp, tile and mirror."""

import numpy as np
import pytest

from barnowl_onboard.thermal.heatmap import decode_boxes
from barnowl_training.thermal.crops import CropMaker, Picture, Pool, encode_targets, mirrored
from barnowl_training.thermal.pasting import render_sprites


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
