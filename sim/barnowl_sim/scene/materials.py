"""What a scene is made of. These materials are synthetic; `recorded` has real ones."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from barnowl.records import Sound
from barnowl_sim import bodies, sounds
from barnowl_sim.bodies import Clothing, Layer, Pose, Sprite, smooth_noise
from barnowl_sim.scenario import Scenario

GROUND_TEXELS = 2048
PATCH_TEXEL_M = 0.025
NIGHT_C, DAY_C = 4.0, 17.0
SKIN_C = 29.0  # as it looks from above, outdoors
ROTOR_PIECE_S = 30.0


class Patch(NamedTuple):
    """A thing from above, at `PATCH_TEXEL_M`. The scene becomes `ground * (1 - alpha) + heat_c`."""

    heat_c: Layer
    alpha: Layer


class Materials:
    def ground_c(self, rng: np.random.Generator, scenario: Scenario, texel_m: float) -> Layer:
        """A square of grass, bare patches and trees, which is mirrored to cover the world."""
        shape, daylight = (GROUND_TEXELS, GROUND_TEXELS), scenario.weather.daylight

        def noise(grain_m: float) -> Layer:
            return smooth_noise(rng, shape, max(grain_m / texel_m, 1.5))

        ground = 0.6 * noise(14) + 0.3 * noise(3) + 0.22 * noise(0.7) + 0.18 * noise(0.2)
        ground += 1.2 * np.clip(3 * (noise(6) + 0.35 * noise(1) - 1.3), 0, 1)
        crowns = np.zeros(shape, np.float32)
        for _ in range(rng.poisson(scenario.area.trees_per_ha * (GROUND_TEXELS * texel_m) ** 2 / 1e4)):
            centre = rng.integers(GROUND_TEXELS, size=2).tolist()
            cv2.circle(crowns, centre, round(rng.uniform(1.5, 4) / texel_m), 1.0, cv2.FILLED)
        leaves, blur_px = noise(0.5), round(1.5 / texel_m) | 1
        crowns = np.clip(4 * cv2.blur(crowns, (blur_px, blur_px)) * (1 + 0.3 * leaves) - 1.5, 0, 1)
        # Crowns stay at the air's temperature: above the ground's by night, and below it in the sun.
        ground += crowns * ((-1.0 if daylight else 2.0) + 0.45 * leaves - ground)
        return np.asarray(ground * (3 if daylight else 1) + ambient_c(scenario), np.float32)

    def person(self, rng: np.random.Generator, scenario: Scenario, pose: Pose, clothing: Clothing | None) -> Patch:
        return warmed(bodies.render_body(rng, pose, PATCH_TEXEL_M, clothing), scenario, SKIN_C - rng.uniform(0, 8))

    def rotors(self, rng: np.random.Generator) -> Iterator[Sound]:
        """Endless pieces of one aircraft's noise."""
        blade_pass_hz = rng.uniform(170, 260)
        while True:
            yield sounds.synthesise_rotors(rng, ROTOR_PIECE_S, blade_pass_hz, manoeuvres=0.02)

    def voice(self, rng: np.random.Generator) -> Sound:
        return sounds.shipped_call()

    def whistle(self, rng: np.random.Generator) -> Sound:
        return sounds.synthesise_whistle(rng, rng.uniform(2200, 4200), pea=rng.random() < 0.4)


def ambient_c(scenario: Scenario) -> float:
    return DAY_C if scenario.weather.daylight else NIGHT_C


def warmed(sprite: Sprite, scenario: Scenario, warmest_c: float) -> Patch:
    coolest_c = ambient_c(scenario)
    return Patch(sprite.alpha * (coolest_c + sprite.warmth * np.float32(warmest_c - coolest_c)), sprite.alpha)
