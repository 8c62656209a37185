"""The training loop: rounds of steps, each after a search for false alarms, and each ending in a checkpoint."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np
import tensorflow as tf

from barnowl_onboard.thermal.heatmap import CELL_PX, GREY_UNIT, SIDE_MULTIPLE_PX
from barnowl_sim.bodies import Layer
from barnowl_training.muon import Optimiser, read_checkpoint
from barnowl_training.precision import fastest_precision
from barnowl_training.thermal.crops import CropMaker, Picture, Pool, Spot, from_above, mirrored, scaled
from barnowl_training.thermal.network import build_network, detection_loss, export_network
from barnowl_training.thermal.recipes import Recipe
from barnowl_training.thermal.scoring import centred_in

_BATCH = 32
_FRESH_PER_BATCH = 14
_RECENT_CROPS = 4000
_MAX_ROUND_STEPS = 1500
_MINED_PER_ROUND = 1000
_MINED_ROUNDS = 3
_MINED_SHARE, _MINED_OVERHEAD_SHARE = 0.4, 0.3
_FALSE_ALARM_LOGIT = -1.4
_SMALL_PICTURE_PX = 320


class Run:
    """One training run, which carries on from `checkpoint` if that exists."""

    def __init__(self, recipe: Recipe, checkpoint: Path, start_from: list[Layer] | None = None) -> None:
        cv2.setNumThreads(1)
        keras.utils.set_random_seed(0)
        self._recipe, self._checkpoint = recipe, checkpoint
        self._maker = CropMaker(recipe.sprites)
        with fastest_precision():
            network = build_network()
        if start_from is not None:
            network.set_weights(start_from)
        self._logits = tf.function(
            lambda grey: tf.cast(network(grey)[0], tf.float32),
            input_signature=[tf.TensorSpec((1, None, None, 1))],
            autograph=False,
        )
        self._optimiser = Optimiser(
            network.trainable_variables, lambda crops, targets: detection_loss(network(crops), targets)
        )
        self._recent: list[tuple[Layer, Layer]] = []
        self._mined: deque[tuple[list[Spot], list[Spot]]] = deque(maxlen=_MINED_ROUNDS)
        self.step, state = read_checkpoint(checkpoint)
        self._optimiser.resume(state, checkpoint)

    def train_until(self, steps: int) -> Iterator[float]:
        """Yields each step's loss. After a short rise, the rate falls evenly to nothing."""
        with ThreadPoolExecutor(1) as cropping:
            while self.step < steps:
                rng = np.random.default_rng(self.step)
                pools = [*self._recipe.pools, *self._false_alarms(rng)]
                batch = cropping.submit(self._batch, rng, pools)
                for _ in range(min(_MAX_ROUND_STEPS, steps // 4 + 1, steps - self.step)):
                    crops, targets = batch.result()
                    batch = cropping.submit(self._batch, rng, pools)
                    ramp = min((self.step + 1) / 200, 1 - self.step / steps)
                    yield self._optimiser.step((crops, targets), self._recipe.learning_rate * ramp)
                    self.step += 1
                self._optimiser.save(self._checkpoint, self.step)

    def export(self, path: Path) -> None:
        crops, _ = self._maker.batch(np.random.default_rng(0), self._recipe.pools, 200)
        export_network(self._optimiser.averaged_weights(), path, crops)

    def _batch(self, rng: np.random.Generator, pools: list[Pool]) -> tuple[Layer, Layer]:
        """A crop costs nearly as much to make as to learn from, so each comes back once or twice, mirrored."""
        fresh = _FRESH_PER_BATCH if len(self._recent) >= _RECENT_CROPS // 4 else _BATCH
        examples = list(zip(*self._maker.batch(rng, pools, fresh), strict=True))
        again = [mirrored(*self._recent[index]) for index in rng.integers(len(self._recent) or 1, size=_BATCH - fresh)]
        self._recent = (self._recent + examples)[-_RECENT_CROPS:]
        crops, targets = zip(*examples, *again, strict=True)
        return np.stack(crops), np.stack(targets)

    def _false_alarms(self, rng: np.random.Generator) -> list[Pool]:
        filmed, overhead = (
            [pictures[index] for index in rng.permutation(len(pictures))[:_MINED_PER_ROUND]]
            for pictures in (self._recipe.mined, self._recipe.mined_overhead)
        )
        self._mined.append(
            (
                [spot for picture in filmed for spot in _false_spots(self._logits, _at_some_scale(rng, picture))],
                [spot for picture in overhead for spot in self._false_from_above(rng, picture)],
            )
        )
        spots = [[spot for found in rounds for spot in found] for rounds in zip(*self._mined, strict=True)]
        return [
            Pool(spots[0], _MINED_SHARE, pasted_share=0.6, as_filmed_share=0.68, tiled_share=0.7),
            Pool(spots[1], _MINED_OVERHEAD_SHARE, pasted_share=0.2, tiled_share=0.7, overhead=True),
        ]

    def _false_from_above(self, rng: np.random.Generator, picture: Picture) -> list[Spot]:
        seen = from_above(rng, picture)
        scale = len(seen.grey) / len(picture.grey)
        return [(picture, x / scale, y / scale) for _, x, y in _false_spots(self._logits, seen)]


def _at_some_scale(rng: np.random.Generator, picture: Picture) -> Picture:
    """A car is a person's size in a reduced copy, and so is a window's glint in an enlarged one."""
    other = 2 if max(picture.grey.shape) <= _SMALL_PICTURE_PX else rng.choice((1 / 4, 1 / 4, 1 / 16))
    return scaled(picture, float(rng.choice((1, 0.5, other), p=(0.6, 0.2, 0.2))))


def _false_spots(logits_of: Any, picture: Picture) -> list[Spot]:
    """The worst few false alarms in one picture; the surer the network is of one, the more often it is listed."""
    grey = np.pad(picture.grey, [(0, -side % SIDE_MULTIPLE_PX) for side in picture.grey.shape], mode="edge")
    logits = logits_of((grey[None, :, :, None] - np.float32(128)) / np.float32(GREY_UNIT)).numpy()[0, :, :, 0]
    rows, columns = np.nonzero((logits > _FALSE_ALARM_LOGIT) & (logits == cv2.dilate(logits, np.ones((3, 3)))))
    points = np.column_stack([columns + 0.5, rows + 0.5, np.zeros((len(rows), 2))]) * CELL_PX
    false = np.flatnonzero(~centred_in(points, np.vstack([picture.people, picture.dont_care])).any(axis=1))
    excess = logits[rows, columns] - _FALSE_ALARM_LOGIT
    worst = false[np.argsort(-excess[false])[:5]]
    repeats = 1 + np.minimum(excess[worst] * 1.6, 4).astype(int) ** 2
    return [(picture, x, y) for x, y in points[worst.repeat(repeats), :2].tolist()]
