"""Putting bodies, animals and rocks into a training crop, at any size and partly hidden."""

import string
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_onboard.thermal.detector import PERSON_LENGTH_M
from barnowl_sim.bodies import Layer, Pose, render_animal, render_body, render_rock, smooth_noise

_SPRITE_PIXEL_M = 0.025
_POSES: list[Pose] = ["lying", "curled", "sitting", "standing"]
_LEAST_VISIBLE_SHARE = 0.15
_SEARCH_LENGTHS_PX = (15, 28)  # a body from about 30 m, behind a 4 mm lens
_LEAST_DECOY_PX = 16  # smaller than this, a warm rock or a deer cannot be told from a person, and must not be dismissed


@dataclass(frozen=True)
class Sprites:
    """Each is (rows, columns, 2): warmth times alpha, and alpha."""

    bodies: list[Layer]
    real_bodies: list[Layer]
    animals: list[Layer]
    rocks: list[Layer]
    foliage: list[Layer]
    """Noise of several grains, which becomes leaves and grass when it is thresholded."""
    real_heat: Sequence[Layer] = ()
    """Real people, as grey levels above their ground."""


def render_sprites(rng: np.random.Generator, count: int, real_bodies: list[Layer]) -> Sprites:
    def tilt_rad() -> float:
        return float(rng.uniform(0, 0.6) if rng.random() < 0.5 else rng.uniform(0.6, 1.55))

    poses = [_POSES[index] for index in rng.choice(4, count, p=[0.36, 0.16, 0.2, 0.28])]
    bodies = [render_body(rng, pose, _SPRITE_PIXEL_M, tilt_rad=tilt_rad()) for pose in poses]
    animals = [render_animal(rng, _SPRITE_PIXEL_M, tilt_rad()) for _ in range(count // 8 + 1)]
    rocks = [render_rock(rng, _SPRITE_PIXEL_M) for _ in range(count // 8 + 1)]
    drawn = [[np.dstack([warmth * alpha, alpha]) for warmth, alpha in kind] for kind in (bodies, animals, rocks)]
    foliage = [
        0.9 * smooth_noise(rng, (512, 512), grain_px) + 0.5 * smooth_noise(rng, (512, 512), grain_px / 2.5)
        for grain_px in (3, 5, 8, 14, 24)
    ]
    return Sprites(drawn[0], real_bodies, drawn[1], drawn[2], foliage)


def cut_out_people(grey: NDArray[np.uint8], people: Floats) -> list[Layer]:
    """Sprites of the real people who stand out on plain ground, so that they can be put on other ground."""
    sprites = []
    for left, top, width, height in people.round().astype(int).tolist():
        patch = grey[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2].astype(np.float32)
        if max(width, height) < 16 or patch.shape != (height + 4, width + 4):
            continue
        rim = np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]])
        contrast = patch.max() - rim.max()
        if contrast > max(40, 2 * np.ptp(rim)):
            heat = np.clip((patch - rim.max()) / contrast, 0, 1)
            sprites.append(np.dstack([heat, np.clip(2 * heat, 0, 1)]).astype(np.float32))
    return sprites


def populate(rng: np.random.Generator, crop: Layer, cover: Layer | None, sprites: Sprites) -> list[list[float]]:
    """Pastes things into `crop`, beneath the trees' `cover`. Returns the visible people: left, top, width, height."""
    length_px = float(np.exp(rng.uniform(np.log(9), np.log(100)))) if rng.random() < 0.95 else rng.uniform(100, 240)
    if rng.random() < 0.35:
        length_px = rng.uniform(*_SEARCH_LENGTHS_PX)
    scale = length_px * _SPRITE_PIXEL_M / PERSON_LENGTH_M
    taken: list[list[float]] = []
    people = []
    for _ in range(int(rng.integers(1, 3 if length_px > 50 else 6))):
        if sprites.real_bodies and length_px < 45 and rng.random() < 0.45:
            # Real people are nearly all upright, so without these a warm shape that lies flat is taken for a lamp.
            real = _pick(rng, sprites.real_bodies)
            sprite = _posed(rng, real, 1.15 * length_px / max(real.shape), upright=False)
        else:
            sprite = _posed(rng, _pick(rng, sprites.bodies), scale * rng.uniform(0.8, 1.2), upright=rng.random() < 0.5)
        if max(sprite.shape) > _LEAST_DECOY_PX + 4 and (cover is not None or rng.random() < 0.3):
            sprite = _hidden(rng, sprite, sprites)
        if box := _paste(rng, crop, sprite, cover, taken, rng.uniform(50, 250)):
            people.append(box)
    for _ in range(int(rng.choice((0, 0, 1, 3)))):
        is_rock = rng.random() < 0.65
        sprite = _posed(rng, _pick(rng, sprites.rocks if is_rock else sprites.animals), scale, upright=not is_rock)
        if max(sprite.shape) > _LEAST_DECOY_PX * (1 if is_rock else 1.5):
            _paste(rng, crop, sprite, None, taken, rng.uniform(30, 170 if is_rock else 240))
        elif is_rock:
            _paste(rng, crop, sprite, None, taken, rng.uniform(8, 25), stands_out=False)
    if rng.random() < 0.45:
        _add_specks(rng, crop)
    if rng.random() < 0.1:
        _add_caption(rng, crop)
    return people


def _add_specks(rng: np.random.Generator, crop: Layer) -> None:
    """Pebbles, molehills and mice: faint, and smaller than any person."""
    specks = np.zeros_like(crop)
    rows, columns = rng.integers(len(crop), size=(2, int(rng.choice((2, 6, 25)))))
    blur_px = rng.uniform(0.5, 1.5)
    specks[rows, columns] = rng.uniform(10, 65, len(rows)) * 2 * np.pi * blur_px**2
    crop += cv2.GaussianBlur(specks, (7, 7), blur_px)


def _add_caption(rng: np.random.Generator, crop: Layer) -> None:
    """Cameras' apps write temperatures, logos and cross-hairs into their video."""
    ink = np.zeros(crop.shape, np.uint8)
    text = "".join(rng.choice(list(string.digits + string.ascii_uppercase + ".:+ mx"), int(rng.integers(2, 9))))
    cv2.putText(
        ink,
        text,
        (int(rng.integers(80)), int(rng.integers(10, len(crop)))),
        cv2.FONT_HERSHEY_SIMPLEX,
        rng.uniform(0.3, 0.9),
        255,
    )
    if rng.random() < 0.5:
        ink = np.asarray(cv2.dilate(ink, np.ones((int(rng.integers(2, 4)),) * 2, np.uint8)), np.uint8)
    mark = int(rng.choice((cv2.MARKER_CROSS, cv2.MARKER_SQUARE, cv2.MARKER_TRIANGLE_UP)))
    cv2.drawMarker(ink, rng.integers(0, len(crop), 2).tolist(), 255, mark, int(rng.integers(8, 24)))
    crop += ink / np.float32(255) * (rng.uniform(120, 255) - crop)


def _pick(rng: np.random.Generator, choices: Sequence[Layer]) -> Layer:
    return choices[int(rng.random() * len(choices))]


def _posed(rng: np.random.Generator, sprite: Layer, scale: float, *, upright: bool) -> Layer:
    rows, columns = (max(round(side * scale), 3) for side in sprite.shape[:2])
    posed = cv2.resize(sprite, (columns, rows), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    posed = cv2.copyMakeBorder(posed, 3, 3, 3, 3, cv2.BORDER_CONSTANT)
    if not upright:
        turn = np.asarray(cv2.getRotationMatrix2D((columns / 2 + 2.5, rows / 2 + 2.5), rng.uniform(0, 360), 1))
        size = (np.abs(turn[:, :2]) @ (columns, rows)).astype(int) + 6
        turn[:, 2] += (size - (columns + 6, rows + 6)) / 2
        posed = cv2.warpAffine(posed, turn, size.tolist())
    return np.asarray(cv2.GaussianBlur(posed, (5, 5), rng.uniform(0.3, 1.0)), np.float32)


def _hidden(rng: np.random.Generator, sprite: Layer, sprites: Sprites) -> Layer:
    """Behind leaves or grass, or with the lower part behind a bank or a table."""
    rows, columns, _ = sprite.shape
    chance = rng.random()
    if chance < 0.35:
        top, left = rng.integers(0, 512 - max(rows, columns), 2)
        leaves = _pick(rng, sprites.foliage)[top : top + rows, left : left + columns]
        gaps = np.clip((leaves + rng.uniform(-0.2, 0.9)) * 2 + 0.5, rng.uniform(0, 0.25), 1)
        return np.asarray(sprite * gaps[..., None], np.float32)
    if chance < 0.45:
        sprite[int(rows * rng.uniform(0.35, 0.7)) :] = 0
    return sprite


def _paste(
    rng: np.random.Generator,
    crop: Layer,
    sprite: Layer,
    cover: Layer | None,
    taken: list[list[float]],
    contrast: float,
    *,
    stands_out: bool = True,
) -> list[float] | None:
    """The box of what shows, or None if the place was taken or too little would show."""
    rows, columns, _ = sprite.shape
    top, left = int(rng.uniform(0, len(crop)) - rows / 2), int(rng.uniform(0, len(crop)) - columns / 2)
    place = np.s_[max(top, 0) : top + rows, max(left, 0) : left + columns]
    part = sprite[max(-top, 0) : len(crop) - top, max(-left, 0) : len(crop) - left]
    if cover is not None:
        part = part * (1 - cover[place])[..., None]
    heat, alpha = part[..., 0], part[..., 1]
    if alpha.sum() < max(_LEAST_VISIBLE_SHARE * float(sprite[..., 1].sum()), 4):
        return None
    x, y, width, height = cv2.boundingRect((alpha > 0.3 * alpha.max()).view(np.uint8))
    x, y = x + max(left, 0), y + max(top, 0)
    if any(x < a + w - 2 and a < x + width - 2 and y < b + h - 2 and b < y + height - 2 for a, b, w, h in taken):
        return None
    ground = crop[place]
    level, clutter = (float(value[0, 0]) for value in cv2.meanStdDev(ground))
    if stands_out:
        if level > 205:
            return None
        least = 25 + 3 * clutter + 200 / max(width, height)  # what has no shape to be known by must be bright
        contrast = max(contrast, least / max(float(heat[alpha > 0.5 * alpha.max()].mean()), 0.15))
    # On sun-warmed ground clothes are no warmer than the ground, and only skin stands out.
    cool = rng.uniform(0, 0.45) if max(width, height) > 24 and rng.random() < 0.15 else rng.uniform(-0.25, 0)
    ground += alpha * (level - cool * contrast - ground) + heat * contrast * (1 + cool)
    taken.append([x - 0.5, y - 0.5, width + 1, height + 1])
    return taken[-1]
