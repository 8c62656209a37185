"""Crops as the payload sees the ground: from above, at any heading, through a soft lens and under a linear gain.

The public pictures are sharp, and their people stand upright. A detector that learns only from those takes a blurred
body that lies across the frame for clutter.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_sim.bodies import Layer
from barnowl_sim.scene.cutouts import MARGIN_PX, apart_from_others, heat_above_ground, turned

LOG_SCALES = (-0.95, 0.05)
"""From a picture taken 60 to 130 m up behind a long lens, to one from about 30 m behind a 4 mm lens."""
_LYING_LENGTHS_PX = (13, 26)
_LEAST_CONTRAST = 25


def cut_out_heat(grey: NDArray[np.uint8], people: Floats) -> list[Layer]:
    """Each person who can be told from their ground, with their blur and whatever they carry."""
    patches = (heat_above_ground(grey, box) for box in apart_from_others(people, grey.shape))
    return [patch for patch in patches if patch.max() > 1.5 * _LEAST_CONTRAST]


def add_people(rng: np.random.Generator, crop: Layer, taken: Floats, cutouts: Sequence[Layer]) -> Floats:
    """Adds a few people's heat to `crop`, clear of the `taken` boxes. Returns theirs: left, top, width, height."""
    people = np.empty((0, 4))
    for _ in range(int(rng.integers(1, 6))):
        cutout = cutouts[int(rng.random() * len(cutouts))][:, :: rng.choice((-1, 1))]
        sides_px = np.array(cutout.shape[::-1]) - 2 * MARGIN_PX
        scale = math.exp(rng.uniform(*LOG_SCALES))
        if sides_px.max() >= 18 and rng.random() < 0.6:  # seen from the side, they stand in for someone lying
            scale = rng.uniform(*_LYING_LENGTHS_PX) / sides_px.max()
        angle_rad = rng.uniform(0, math.tau)
        heat = turned(cutout, math.degrees(angle_rad), scale) * np.float32(math.exp(rng.normal(0, 0.2)))
        top, left = rng.integers(-len(heat) // 3, np.subtract(crop.shape, 2 * len(heat) // 3)).tolist()
        size = scale * np.hypot(sides_px * math.cos(angle_rad), sides_px[::-1] * math.sin(angle_rad))
        start = np.array([left, top]) + (len(heat) - size) / 2
        others = np.vstack([taken, people])
        ground = crop[max(top, 0) : top + len(heat), max(left, 0) : left + len(heat)]
        touches = ((start < others[:, :2] + others[:, 2:]) & (others[:, :2] < start + size)).all(axis=1).any()
        if not touches and heat.max() > _LEAST_CONTRAST + 1.3 * ground.std():
            ground += heat[max(-top, 0) : len(crop) - top, max(-left, 0) : crop.shape[1] - left]
            people = np.vstack([people, [*start, *size]])
    return people


def through_the_payload(rng: np.random.Generator, crop: Layer, noise: Layer) -> Layer:
    """Blurred by the lens and the aircraft's motion, with some of the unit `noise`, and with the gain of `to_grey` in
    a frame whose coldest and warmest places may lie outside the crop."""
    across, down = rng.uniform(0.4, 1.0) * rng.uniform(0.9, 1.3, 2)
    crop = cv2.GaussianBlur(crop, (7, 7), across, sigmaY=down) + np.float32(math.exp(rng.uniform(-0.7, 0.9))) * noise
    colder, warmer = rng.uniform(0, (60, 70)) * (rng.random(2) < (0.7, 0.45))
    low = float(crop[::4, ::4].min()) - colder
    gain = 234 / max(float(crop.max()) + warmer - low, 80)
    return np.asarray((crop - low) * gain + 16, np.float32)
