"""Generated ground and forest, seen from above: the backgrounds that the public training sets lack."""

import cv2
import numpy as np

from barnowl_sim.bodies import Layer, smooth_noise

SIDE_PX = 320
_SHAPE = (SIDE_PX, SIDE_PX)


def render_wilderness(rng: np.random.Generator) -> tuple[Layer, Layer]:
    """A picture with values from 0 to 1, and the share of each of its pixels that trees cover."""
    picture = rng.uniform(0.12, 0.45) + _ground(rng)
    cover = np.zeros(_SHAPE, np.float32)
    if rng.random() < 0.65:
        radius_px = np.exp(rng.uniform(np.log(10), np.log(55)))
        sunlit = rng.uniform(0.2, 0.65) if rng.random() < 0.7 else rng.uniform(-0.12, 0.2)
        sun_rad, floor, conifers = rng.uniform(0, 2 * np.pi), float(picture.mean()), rng.random() < 0.65
        leaves = _fractal(rng, rng.uniform(0, 0.5), largest_px=radius_px / 2)
        for _ in range(int(rng.uniform(0.25, 1.5) * SIDE_PX**2 / (np.pi * radius_px**2))):
            shade, alpha = _crown(rng, int(radius_px * rng.uniform(0.5, 1.4)), sun_rad, conifer=conifers)
            top, left = rng.integers(-len(alpha) + 1, SIDE_PX, 2)
            inside = np.s_[max(top, 0) : top + len(alpha), max(left, 0) : left + len(alpha)]
            part = np.s_[max(-top, 0) : SIDE_PX - top, max(-left, 0) : SIDE_PX - left]
            crown = floor + sunlit * rng.uniform(0.5, 1.25) * shade[part] * (1 + 0.2 * leaves[inside])
            picture[inside] += alpha[part] * (crown - picture[inside])
            cover[inside] += alpha[part] * (1 - cover[inside])
    picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.1)), np.float32)
    return np.clip(picture, 0, 1), cover


def _fractal(rng: np.random.Generator, slope: float, largest_px: float = 128) -> Layer:
    grains_px = [grain for grain in (1.5, 3, 6, 12, 24, 48, 96) if grain <= max(largest_px, 3)]
    field = np.sum([grain**slope * smooth_noise(rng, _SHAPE, grain) for grain in grains_px], axis=0)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def _ground(rng: np.random.Generator) -> Layer:
    """Soil and grass, with patches of sun or bare earth, tussocks, paths and fallen trunks."""
    ground = rng.uniform(0.01, 0.08) * _fractal(rng, rng.uniform(0.2, 1.1))
    if rng.random() < 0.5:
        edge = (_fractal(rng, rng.uniform(0.6, 1.2)) - rng.uniform(0, 1.2)) * rng.uniform(1, 5)
        ground += np.clip(edge, 0, 1) * rng.uniform(-0.15, 0.3) * (1 + 0.3 * _fractal(rng, 0.2))
    if rng.random() < 0.5:
        tussocks = cv2.blur(_fractal(rng, 0.1, rng.uniform(3, 10)), (1, int(rng.integers(1, 5))))
        ground += tussocks * np.clip(smooth_noise(rng, _SHAPE, 120) + 0.5, 0, 1.5) * rng.uniform(0.03, 0.13)
    if rng.random() < 0.4:  # clods and blades that catch the sun, thinning out into shade
        clods = cv2.blur(_fractal(rng, rng.uniform(0, 0.6), rng.uniform(3, 8)), (int(rng.integers(1, 4)), 1))
        ground += np.maximum(clods + smooth_noise(rng, _SHAPE, 140) - rng.uniform(0.6, 2), 0) * rng.uniform(0.06, 0.25)
    lines = np.zeros(_SHAPE, np.float32)
    for _ in range(rng.choice([0, 0, 2, 10])):
        steps = rng.normal(0, 14, 2) + rng.normal(0, 3, (rng.integers(6, 20), 2))
        path = (rng.uniform(0, SIDE_PX, 2) + steps.cumsum(axis=0)).astype(np.int32)
        cv2.polylines(lines, [path], False, rng.uniform(-0.12, 0.25), int(rng.integers(1, 7)))
    return np.asarray(ground + lines * (1 + 0.4 * smooth_noise(rng, _SHAPE, 9)), np.float32)


def _crown(rng: np.random.Generator, radius_px: int, sun_rad: float, *, conifer: bool) -> tuple[Layer, Layer]:
    """A tree's shading and outline. A conifer is whorls of branches; a broadleaf is clumps of leaves."""
    side = 2 * radius_px + 5
    shade, alpha = np.zeros((2, side, side), np.float32)
    lean = rng.normal(0, 0.25, 2) * radius_px
    thickness = max(1, round(radius_px * rng.uniform(0.04, 0.12)))
    count = int(rng.integers(35, 80))
    for level, angle, length, glow in zip(
        np.linspace(0, 1, count), rng.uniform(0, 2 * np.pi, count), *rng.uniform(0.55, 1, (2, count)), strict=True
    ):
        stem = side / 2 + lean * level
        tip = stem + np.array([np.cos(angle), np.sin(angle)]) * radius_px * length * (1 - 0.8 * level)
        light = glow * (0.35 + 0.65 * level) * (0.85 + 0.35 * np.cos(angle - sun_rad))
        start = stem if conifer else tip + rng.normal(0, radius_px * 0.06, 2)
        for layer, value in ((shade, float(light)), (alpha, 1.0)):
            ends = start.astype(int).tolist(), tip.astype(int).tolist()
            cv2.line(layer, *ends, value, thickness if conifer else 2 * thickness + 1)
    soft = radius_px * rng.uniform(0.015, 0.05) + 0.3
    return np.asarray(cv2.GaussianBlur(shade, (0, 0), soft)), np.asarray(cv2.GaussianBlur(alpha, (0, 0), soft))
