"""What a training run crops from: the public sets for the shipped model, or a team's own images to fine-tune it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.datasets.images import LabelledImage, labelled_images
from barnowl_onboard.sources.frames import read_frames, read_image
from barnowl_onboard.thermal.contrast import to_grey
from barnowl_sim.bodies import Layer
from barnowl_training.thermal.crops import Picture, Pool, Spot
from barnowl_training.thermal.overhead import cut_out_heat
from barnowl_training.thermal.pasting import Sprites, cut_out_people, render_sprites
from barnowl_training.thermal.wilderness import render_wilderness

_TRAINING_CLIPS = ("IR_AIRPLANE_029", "IR_BIRD_004", "IR_BIRD_046")
HELD_OUT_CLIPS = ("IR_BIRD_032", "IR_BIRD_039", "IR_HELICOPTER_055")
_MAX_SPOTS_IN_CROWD = 8
_HIGHEST_WELL_LABELLED_M = 110


@dataclass(frozen=True)
class Recipe:
    pools: list[Pool]
    sprites: Sprites
    mined: list[Picture]
    """The pictures that are searched for false alarms, to be shown again."""
    learning_rate: float
    mined_overhead: Sequence[Picture] = ()
    """The same, for the payload's view. They hold no labelled person, and so few unlabelled ones."""


def public_recipe(data: Path) -> Recipe:
    rng = np.random.default_rng(0)
    images = [labelled_images(data, source, "train") for source in ("hit_uav", "ltd_harbour", "zoo_cheetah")]
    aerial, harbour, zoo = map(read_pictures, images)
    near = [picture for picture, image in zip(aerial, images[0], strict=True) if is_near(image)]
    clutter = zoo + clip_pictures(data, _TRAINING_CLIPS) + harbour[::8]
    wild = wilderness_pictures(rng, 400)
    # In negative, cold winter trees are real crowns that shine as if sunlit.
    negatives = [Picture(_stretched(~one.grey)) for one in [one for one in aerial if not len(one.people)][::4]]
    real_bodies = [sprite for picture in aerial for sprite in cut_out_people(picture.grey, picture.people)]
    pools = [
        Pool(_around_people(rng, aerial), share=0.45, pasted_share=0.1, as_filmed_share=0.68, tiled_share=0.6),
        Pool(anywhere(rng, aerial), share=0.11, pasted_share=0.95, as_filmed_share=0.05),
        Pool(_around_people(rng, harbour), share=0.04, pasted_share=0.15, as_filmed_share=0.3, tiled_share=0.2),
        Pool(anywhere(rng, clutter), share=0.04, pasted_share=0.5),
        Pool(anywhere(rng, negatives), share=0.03, pasted_share=0.9),
        Pool(anywhere(rng, wild), share=0.17, pasted_share=0.9),
        Pool(_around_people(rng, near), share=0.1, pasted_share=0.1, tiled_share=0.6, overhead=True),
        Pool(anywhere(rng, near), share=0.12, pasted_share=0.35, overhead=True),
        Pool(anywhere(rng, wild), share=0.05, pasted_share=0.4, overhead=True),
    ]
    mined = aerial + clutter + harbour[1::2] + negatives[::2] + wild
    sprites = replace(render_sprites(rng, 4000, real_bodies), real_heat=real_heat(near))
    return Recipe(pools, sprites, mined, 2e-3, [one for one in near if not len(one.people)] + wild[::4])


def is_near(image: LabelledImage) -> bool:
    """From higher up than this, whole groups of HIT-UAV's people have no box."""
    return bool(image.details["altitude_m"] <= _HIGHEST_WELL_LABELLED_M)


def real_heat(pictures: Iterable[Picture]) -> list[Layer]:
    return [heat for picture in pictures for heat in cut_out_heat(picture.grey, picture.people)]


def fine_tuning_recipe(images: Sequence[LabelledImage], steps: int) -> Recipe:
    """Rendered bodies and wilderness stay in the mix, so that a few flights do not narrow what the model can find."""
    rng = np.random.default_rng(0)
    own, wild = read_pictures(images), anywhere(rng, wilderness_pictures(rng, min(steps // 10 + 1, 200)))
    pools = [
        Pool(_around_people(rng, own), share=0.3, pasted_share=0.2, as_filmed_share=0.6, tiled_share=0.4),
        Pool(anywhere(rng, own), share=0.2, pasted_share=0.9, as_filmed_share=0.2),
        Pool(wild, share=0.2, pasted_share=0.9),
        Pool(wild, share=0.1, pasted_share=1, overhead=True),
    ]
    return Recipe(pools, render_sprites(rng, min(steps, 4000), []), own, learning_rate=3e-4)


def read_pictures(images: Iterable[LabelledImage]) -> list[Picture]:
    return [Picture(to_grey(read_image(image.path)), image.people, image.dont_care) for image in images]


def clip_pictures(data: Path, names: Iterable[str]) -> list[Picture]:
    """One frame a second of the Halmstad clips, which show no people."""
    clips = [data / "thermal" / "halmstad_no_people" / "video" / f"{name}.mp4" for name in names]
    frames = (frame for clip in clips for frame in read_frames(clip, "white-hot"))
    return [Picture(to_grey(frame.pixels)) for frame in frames if frame.index % 30 == 0]


def wilderness_pictures(rng: np.random.Generator, count: int) -> list[Picture]:
    layers = (render_wilderness(rng) for _ in range(count))
    pictures = [Picture((grey * 255).astype(np.uint8), cover=(cover * 255).astype(np.uint8)) for grey, cover in layers]
    return [replace(one, grey=_stretched(one.grey)) if index % 3 == 0 else one for index, one in enumerate(pictures)]


def _stretched(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """As a camera's automatic gain shows a scene with nothing hot in it."""
    low, high = np.percentile(grey[::3, ::3], (1, 99.9))
    return np.asarray(cv2.LUT(grey, np.interp(np.arange(256), (low, high), (15, 225)).astype(np.uint8)), np.uint8)


def _around_people(rng: np.random.Generator, pictures: Iterable[Picture]) -> list[Spot]:
    return [
        (picture, left + width / 2, top + height / 2)
        for picture in pictures
        for left, top, width, height in rng.permutation(picture.people)[:_MAX_SPOTS_IN_CROWD].tolist()
    ]


def anywhere(rng: np.random.Generator, pictures: Iterable[Picture]) -> list[Spot]:
    return [(picture, x, y) for picture in pictures for y, x in (rng.random((12, 2)) * picture.grey.shape).tolist()]
