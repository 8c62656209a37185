"""Crops of people and of what the first stage takes for people, from real frames and from rendered wilderness."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from barnowl.camera import T2_IMAGE_PX
from barnowl.datasets.images import Split, labelled_images
from barnowl.records import Detection, Pixels
from barnowl_onboard.fusion.features import CONTEXT, SMALLEST_CROP_PX, Plane, cut_crop, image_input
from barnowl_onboard.thermal.detector import PersonDetector
from barnowl_training.thermal.crops import CropMaker, Picture, Pool, from_above, scaled
from barnowl_training.thermal.pasting import cut_out_people, render_sprites
from barnowl_training.thermal.recipes import anywhere, is_near, read_pictures, real_heat, wilderness_pictures
from barnowl_training.thermal.scoring import as_boxes, centred_in

SOURCES = ("hit_uav", "ltd_harbour", "zoo_cheetah")
PATCH_MARGIN = 1.5
"""A training patch is this much wider than a crop, which leaves room to turn it."""
LARGEST_PATCH_PX = 108
MINING_SHARE = 0.35
"""Of the detector's threshold. It is surer on the frames that it trained on, so false boxes are sought further down."""
# More confident false boxes on training frames are mostly people whom the data sets left without a box.
UNBOXED_PERSON_SCORE = 0.75
SMALLEST_DECOY_PX = 12
OVERHEAD_VIEWS = 16

Scene = tuple[Picture, str]
"""A frame, and the sequence that it belongs to."""


@dataclass(frozen=True, slots=True)
class Sighting:
    crop: Pixels
    score: float
    person: bool
    group: str


def real_scenes(data: Path, split: Split, sources: Sequence[str] = SOURCES, every: int = 1) -> Iterator[Scene]:
    for source in sources:
        for image in labelled_images(data, source, split)[::every]:
            grey = np.asarray(cv2.imdecode(np.fromfile(image.path, np.uint8), cv2.IMREAD_GRAYSCALE), np.uint8)
            yield Picture(grey, image.people, image.dont_care), f"{source}/{image.sequence}"


def with_reduced(scenes: Iterable[Scene]) -> Iterator[Scene]:
    """Each frame as filmed and, if it is much wider, again at the width of the payload's camera."""
    for picture, group in scenes:
        yield picture, group
        if (scale := T2_IMAGE_PX[0] / picture.grey.shape[1]) < 0.75:
            yield scaled(picture, scale), group


def overhead_scenes(rng: np.random.Generator, data: Path, split: Split, views: int, every: int = 1) -> Iterator[Scene]:
    """HIT-UAV as the payload would see it. Frames with nobody in them get other frames' people, at any angle."""
    images = [image for image in labelled_images(data, "hit_uav", split) if is_near(image)][::every]
    frames = read_pictures(images)
    cutouts = real_heat(frames)
    for image, picture in zip(images, frames, strict=True):
        for _ in range(1 if len(picture.people) else views):
            yield from_above(rng, picture, () if len(picture.people) else cutouts), f"hit_uav/{image.sequence}"


def rendered_scenes(
    rng: np.random.Generator, count: int, real: Sequence[Scene] = (), *, decoys: bool = False
) -> Iterator[Scene]:
    """Bodies, rocks and animals pasted into generated wilderness and `real` frames, with a poor camera's faults.

    With `decoys`, rocks and animals take the bodies' place, and theirs are the boxes.
    """
    real_bodies = [sprite for picture, _ in real for sprite in cut_out_people(picture.grey, picture.people)]
    sprites = render_sprites(rng, count // (4 if decoys else 12) + 8, real_bodies)
    maker = CropMaker(replace(sprites, bodies=sprites.animals + sprites.rocks) if decoys else sprites)
    wilderness = Pool(anywhere(rng, wilderness_pictures(rng, count // 100 + 1)), 1, 0.8)
    places = Pool(anywhere(rng, (picture for picture, _ in real)), 1, 0.8)
    for number in range(count):
        grey, people, dont_care = maker.crop(rng, places if real and rng.random() < 0.55 else wilderness)
        yield Picture(grey.clip(0, 255).astype(np.uint8), people, dont_care), f"rendered/{number}"


def candidates(scenes: Iterable[Scene], detector: PersonDetector, margin: float = 1.0) -> Iterator[Sighting]:
    """What the first stage reports: each person's best box, and every box that lies on nobody."""
    for picture, group in scenes:
        detections = detector.detect(picture.grey)
        boxes = as_boxes(detections)
        on_person = centred_in(boxes, picture.people)
        false = np.asarray(~centred_in(boxes, np.vstack([picture.people, picture.dont_care])).any(axis=1))
        best = {int(column.argmax()) for column in on_person.T if column.any()}
        for index, detection in enumerate(detections):
            if index in best or false[index]:
                yield Sighting(_cut(picture, detection, margin), detection.score, index in best, group)


def boxed_people(scenes: Iterable[Scene], margin: float = 1.0) -> Iterator[Sighting]:
    for picture, group in scenes:
        for left, top, width, height in picture.people:
            yield Sighting(_cut(picture, Detection(left, top, width, height, 1), margin), 1, True, group)


def empty_places(
    rng: np.random.Generator, scenes: Iterable[Scene], each: int, margin: float = 1.0
) -> Iterator[Sighting]:
    """From frames with nobody in them: half anywhere, half on a warm spot, in windows of the sizes that people have."""
    for picture, group in scenes:
        if len(picture.people) or len(picture.dont_care):
            continue
        small = cv2.resize(picture.grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(np.float32)
        warmth = np.maximum(small - cv2.blur(small, (9, 9)), 0.01).astype(float).ravel() ** 3
        spots = [*rng.choice(small.size, each // 2, p=warmth / warmth.sum()), *rng.choice(small.size, each // 2)]
        for row, column in zip(*np.unravel_index(spots, small.shape), strict=True):
            size = float(np.exp(rng.normal(np.log(19), 0.3)))
            box = Detection(4 * int(column) + 2 - size / 2, 4 * int(row) + 2 - size / 2, size, size, 0)
            yield Sighting(_cut(picture, box, margin), 0, False, group)


def decoys(rng: np.random.Generator, count: int, margin: float = 1.0) -> Iterator[Sighting]:
    """The rocks and animals in `count` rendered scenes that are large enough to be told from a person."""
    for picture, group in rendered_scenes(rng, count, decoys=True):
        large = picture.people[picture.people[:, 2:].min(axis=1) >= SMALLEST_DECOY_PX]
        for found in boxed_people([(replace(picture, people=large), group)], margin):
            yield replace(found, person=False)


def mining_detector(model: Path) -> PersonDetector:
    return PersonDetector(model, MINING_SHARE * PersonDetector(model).min_score)


def mine_patches(data: Path, model: Path, rendered: int, every: int = 1) -> list[list[Pixels]]:
    """The image network's training patches, in the order of `POOL_SHARES`."""
    rng = np.random.default_rng(0)
    detector = mining_detector(model)
    frames = list(real_scenes(data, "train", every=every))
    real = list(candidates(with_reduced(frames), detector, PATCH_MARGIN))
    drawn = list(candidates(rendered_scenes(rng, rendered, frames), detector, PATCH_MARGIN))
    above = list(candidates(overhead_scenes(rng, data, "train", OVERHEAD_VIEWS, every), detector, PATCH_MARGIN))
    pools: list[Iterable[Sighting]] = [
        boxed_people(frames, PATCH_MARGIN),
        (found for found in real if found.person),
        (found for found in drawn if found.person),
        _hardest([found for found in real if not found.person and found.score < UNBOXED_PERSON_SCORE], 8 * len(frames)),
        _hardest([found for found in drawn if not found.person], rendered),
        empty_places(rng, frames, 12, PATCH_MARGIN),
        decoys(rng, rendered // 5, PATCH_MARGIN),
        (found for found in above if found.person),
        _hardest([found for found in above if not found.person and found.score < UNBOXED_PERSON_SCORE], rendered),
    ]
    return [[_bounded(found.crop) for found in pool] for pool in pools]


POOL_SHARES = (
    (0.17, True),
    (0.06, True),
    (0.12, True),
    (0.15, False),
    (0.05, False),
    (0.14, False),
    (0.02, False),
    (0.15, True),
    (0.14, False),
)
"""Each pool's share of the training crops, and whether it holds people."""


def draw_training_crop(pools: Sequence[Sequence[Pixels]], side_px: int, rng: np.random.Generator) -> tuple[Plane, bool]:
    """With the paper's augmentations (brightness, contrast, rotation and flips), and scale, softness and noise."""
    shares = np.array([share * bool(pool) for (share, _), pool in zip(POOL_SHARES, pools, strict=True)])
    choice = int(rng.choice(len(pools), p=shares / shares.sum()))
    patch = pools[choice][int(rng.integers(len(pools[choice])))][:, :: rng.choice((-1, 1))].astype(np.float32)
    side = len(patch)
    if rng.random() < 0.7:
        turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), rng.uniform(0, 360), 1)
        patch = np.asarray(cv2.warpAffine(patch, turn, (side, side), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT))
    kept = min(round(side / PATCH_MARGIN * np.exp(rng.normal(0, 0.13))), side)
    top, left = np.clip(np.rint((side - kept) / 2 + rng.normal(0, 0.03 * kept, 2)), 0, side - kept).astype(int)
    crop = patch[top : top + kept, left : left + kept]
    crop = ((crop - crop.min()) / (np.ptp(crop) + 1e-6)) ** np.float32(np.exp(rng.normal(0, 0.22)))
    if rng.random() < 0.25:
        crop = np.asarray(cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.4, 0.5 + kept / 40)))
    if rng.random() < 0.4:
        crop = crop + 0.07 * rng.random() ** 2 * rng.standard_normal(crop.shape, np.float32)
    return image_input(crop, side_px), POOL_SHARES[choice][1]


def _hardest(false: Sequence[Sighting], most: int) -> list[Sighting]:
    """The highest scores, with the top half twice and the top eighth four times."""
    ranked = sorted(false, key=lambda found: -found.score)[:most]
    return ranked + ranked[: len(ranked) // 2] + 2 * ranked[: len(ranked) // 8]


def _cut(picture: Picture, detection: Detection, margin: float) -> Pixels:
    size = margin * max(detection.width_px, detection.height_px, SMALLEST_CROP_PX / CONTEXT)
    x, y = detection.centre_px
    square = replace(detection, left_px=x - size / 2, top_px=y - size / 2, width_px=size, height_px=size)
    return cut_crop(picture.grey, square)


def _bounded(patch: Pixels) -> Pixels:
    if len(patch) <= LARGEST_PATCH_PX:
        return patch
    return np.asarray(cv2.resize(patch, (LARGEST_PATCH_PX, LARGEST_PATCH_PX), interpolation=cv2.INTER_AREA), np.uint8)
