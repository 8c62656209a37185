"""Materials cut from real recordings: HIT-UAV's ground and people, an X500's rotors, real voices and whistles."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from barnowl.datasets.audio import read_clips
from barnowl.datasets.images import LabelledImage, labelled_images
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_sim.bodies import Clothing, Layer, Pose
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.cutouts import MARGIN_PX, apart_from_others, heat_above_ground, turned
from barnowl_sim.scene.materials import GROUND_TEXELS, PATCH_TEXEL_M, Materials, Patch, ambient_c

HIT_UAV_FOCAL_PX = 1470.0
KELVIN_PER_GREY = 16 / 255  # the pictures are not radiometric: their full range is taken to be 16 K
STEEP_DEG, SHALLOW_DEG = 60, 40
# Coarser pictures would be blurred twice, and in those from 120 m up whole groups of people have no box.
COARSEST_PIXEL_M = 0.08
# Model-labelled: these two have no box, yet show a basketball game and a walker, who would be scored as false contacts.
UNBOXED_PEOPLE = ("1_70_70_0_01032", "0_80_60_0_07027")
CELL_M, SEAM_M = 18.0, 2.0  # a cell and its seam fit in the smallest picture
LYING_LENGTH_M = 1.7
ON_THE_GROUND_S = 6  # at each end of a rotor recording


class RecordedMaterials(Materials):
    def __init__(self, data: Path, split: Literal["val", "test"]) -> None:
        self._data = data
        self._images = labelled_images(data, "hit_uav", split)
        # A clip that may not be trained on may not be mixed either.
        self._clips = [clip for clip in read_clips(data, split=split) if clip.may_train]

    def ground_c(self, rng: np.random.Generator, scenario: Scenario, texel_m: float) -> Layer:
        """A mosaic, at their true scale, of steep views with nobody in them. Cars, roofs and lamps stay."""
        empty = [image for image in self._lit_as(scenario) if _is_fine_and_steep(image) and _shows_nobody(image)]
        step, seam = round(CELL_M / texel_m), math.ceil(SEAM_M / texel_m)
        side = step + seam
        ramp = np.minimum(np.minimum(np.arange(side) + 0.5, np.arange(side, 0, -1) - 0.5) / seam, 1)
        weight = np.outer(ramp, ramp).astype(np.float32)
        mosaic = np.zeros((GROUND_TEXELS + seam + side,) * 2, np.float32)
        for top, left in itertools.product(range(0, GROUND_TEXELS + seam, step), repeat=2):
            image = self._pick(rng, empty, "pictures without people")
            grey, span = _grey(image), round(side * texel_m / _pixel_m(image))
            row, column = (rng.integers(max(size - span, 0) + 1) for size in grey.shape)
            cut = np.rot90(grey[row : row + span, column : column + span], int(rng.integers(4)))
            cell = cv2.resize(cut, (side, side), interpolation=cv2.INTER_AREA if span > side else cv2.INTER_CUBIC)
            mosaic[top : top + side, left : left + side] += weight * (cell - np.median(cell[::8, ::8]))
        inner = slice(seam, seam + GROUND_TEXELS)
        return mosaic[inner, inner] * np.float32(KELVIN_PER_GREY) + np.float32(ambient_c(scenario))

    def person(self, rng: np.random.Generator, scenario: Scenario, pose: Pose, clothing: Clothing | None) -> Patch:
        """A real person's heat above their own surroundings, however faint. The set shows nobody lying, so one who
        was seen from the side stands in for that, laid flat at full length."""
        lying = pose in ("lying", "curled")
        choices = [
            (image, box)
            for image in self._lit_as(scenario)
            if (image.details["camera_angle_deg"] <= SHALLOW_DEG if lying else _is_fine_and_steep(image))
            for box in apart_from_others(image.people, (image.details["height"], image.details["width"]))
            if not lying or box[3] - box[1] - 2 * MARGIN_PX >= LYING_LENGTH_M / COARSEST_PIXEL_M
        ]
        image, box = self._pick(rng, choices, "people")
        heat = heat_above_ground(_grey(image), box)
        pixel_m = LYING_LENGTH_M / (max(heat.shape) - 2 * MARGIN_PX) if lying else _pixel_m(image)
        heat_c = turned(heat, rng.uniform(0, 360), pixel_m / PATCH_TEXEL_M) * np.float32(KELVIN_PER_GREY)
        return Patch(heat_c, np.zeros_like(heat_c))

    def rotors(self, rng: np.random.Generator) -> Iterator[Sound]:
        flights = [clip for clip in self._clips if clip.source == "tii_x500"]
        while True:
            ends = ON_THE_GROUND_S * AUDIO_RATE_HZ
            yield self._pick(rng, flights, "X500 flights").read()[ends:-ends]

    def voice(self, rng: np.random.Generator) -> Sound:
        return self._pick(rng, [clip for clip in self._clips if clip.is_call], "calls").read()

    def whistle(self, rng: np.random.Generator) -> Sound:
        """Three blasts. The distant whistles are left out: most of their level is a crowd."""
        blast = self._pick(rng, [clip for clip in self._clips if clip.label == "whistle"], "whistles").read()
        return np.tile(np.pad(blast, (0, AUDIO_RATE_HZ // 4)), 3)

    def _lit_as(self, scenario: Scenario) -> list[LabelledImage]:
        return [image for image in self._images if (image.details["daylight"] == "day") == scenario.weather.daylight]

    def _pick[Item](self, rng: np.random.Generator, items: Sequence[Item], what: str) -> Item:
        if not items:
            raise InputError(f"{self._data}: it holds no {what} for this scenario; docs/train.md lists the data sets")
        return items[int(rng.integers(len(items)))]


def _grey(image: LabelledImage) -> Layer:
    return np.asarray(cv2.imdecode(np.fromfile(image.path, np.uint8), cv2.IMREAD_GRAYSCALE), np.float32)


def _pixel_m(image: LabelledImage) -> float:
    range_m = float(image.details["altitude_m"]) / math.sin(math.radians(image.details["camera_angle_deg"]))
    return range_m / HIT_UAV_FOCAL_PX


def _shows_nobody(image: LabelledImage) -> bool:
    return not (len(image.people) or len(image.dont_care) or image.path.stem in UNBOXED_PEOPLE)


def _is_fine_and_steep(image: LabelledImage) -> bool:
    return bool(image.details["camera_angle_deg"] >= STEEP_DEG and _pixel_m(image) <= COARSEST_PIXEL_M)
