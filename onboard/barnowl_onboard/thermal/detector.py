"""The person detector: one small int8 network, run on the frame and on reduced copies of it for people close by."""

import math
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from barnowl.errors import InputError
from barnowl.records import Detection, Floats, Pixels
from barnowl_onboard.inference import SHIPPED_MODELS, ModelCard, Network, read_card
from barnowl_onboard.thermal import heatmap
from barnowl_onboard.thermal.contrast import to_grey

SHIPPED_MODEL = SHIPPED_MODELS / "thermal.tflite"
PERSON_LENGTH_M = 1.7

_PYRAMID_STEP = 4
_SHORTEST_REDUCED_PX = 13.0  # anything shorter in a reduced copy is seen better in the copy before it
_SMALLEST_COPY_PX = 24
_SHARP_LENGTH_PX = 32.0
_SIZE_RANGE_M = (0.15, 3.6)  # a face through leaves, to outstretched arms with the height a third wrong
_MAX_PEAKS = 300
_SAME_OVERLAP = 0.45
_PART_INSIDE = 0.7


class ThermalCard(ModelCard):
    kind: Literal["thermal"] = "thermal"
    format_version: Literal[1] = 1
    min_score: float = Field(gt=0, lt=1)
    """The threshold for a single frame."""
    logit_gain: float = Field(default=1.0, gt=0)
    logit_offset: float = 0.0
    """A score is sigmoid(logit_gain * logit + logit_offset), fitted to the share of boxes that were people."""
    recall_by_length_px: dict[PositiveInt, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    """The share of people whom one pass finds, by the long side of their box."""
    trained_on: str = ""
    fine_tuned_on: list[str] = Field(default_factory=list)
    """The flights that fine-tuning saw, which `evaluate` leaves out."""


class PersonDetector:
    """Finds people from 4 px long to as long as the frame. An instance must stay with one thread at a time."""

    def __init__(self, model: Path | None = None, min_score: float | None = None) -> None:
        path = model or SHIPPED_MODEL
        if not path.is_file():
            raise InputError(f"{path}: no such model; give the .tflite file that `barnowl train thermal` wrote")
        self.card = read_card(path, ThermalCard)
        self.min_score = self.card.min_score if min_score is None else min_score
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min score {min_score}: scores run from 0 to 1; give one such as {self.card.min_score}")
        self._network_for = lru_cache(maxsize=8)(partial(Network, path))
        probe = self._network_for((1, 32, 32, 1))
        scale, zero_point = probe.input_quantisation
        fits = zero_point == 0 and math.isclose(scale * heatmap.GREY_UNIT, 1, rel_tol=1e-3)
        shapes = [output.shape for output in probe.run(np.zeros(probe.input_shape))] if fits else []
        if sorted(shapes) != [(1, 8, 8, 1), (1, 8, 8, 4)]:
            raise InputError(f"{path}: not a thermal detector that fits this code; train it again")
        self._heat, self._box = shapes.index((1, 8, 8, 1)), shapes.index((1, 8, 8, 4))
        scale, zero_point = probe.output_quantisations[self._heat]
        logits = (np.arange(-128, 128) - zero_point) * scale + heatmap.HEAT_FLOOR
        self._scores = 1 / (1 + np.exp(-self.card.logit_gain * logits - self.card.logit_offset))

    def detect(self, pixels: Pixels, ground_pixel_m: float | None = None) -> list[Detection]:
        """People, best first. `ground_pixel_m`, the ground that one pixel spans, fixes the scale and the sizes."""
        grey = to_grey(pixels)
        found = self._search_pyramid(grey) if ground_pixel_m is None else self._search_scale(grey, ground_pixel_m)
        if not len(found):
            return []
        rows, columns = grey.shape
        found[:, :4] = found[:, :4].clip(0, (columns, rows, columns, rows))
        return [
            Detection(left, top, right - left, bottom - top, score)
            for left, top, right, bottom, score in _one_box_each(found).tolist()
            if right > left and bottom > top
        ]

    def _search_pyramid(self, grey: NDArray[np.uint8]) -> Floats:
        found, reduction = [self._search(grey, 1)], 1
        while min(grey.shape) >= _SMALLEST_COPY_PX * _PYRAMID_STEP:
            grey, reduction = _halve(_halve(grey)), reduction * _PYRAMID_STEP
            boxes = self._search(grey, reduction)
            found.append(boxes[_lengths(boxes) >= _SHORTEST_REDUCED_PX * reduction])
        return np.concatenate(found)

    def _search_scale(self, grey: NDArray[np.uint8], ground_pixel_m: float) -> Floats:
        """The finest copy in which a body fits the network, and coarser ones until a blurred body looks sharp."""
        found, reduction = [], 1
        while True:
            length_px = PERSON_LENGTH_M / (ground_pixel_m * reduction)
            last = length_px <= _SHARP_LENGTH_PX or min(grey.shape) < _SMALLEST_COPY_PX
            if last or length_px <= heatmap.LONGEST_PX:
                found.append(self._search(grey, reduction))
            if last:
                break
            grey, reduction = _halve(grey), reduction * 2
        boxes = np.concatenate(found)
        lengths_px = _lengths(boxes)
        shortest_px, longest_px = (size_m / ground_pixel_m for size_m in _SIZE_RANGE_M)
        blur_px = 6  # from far away, the lens sets the size of a box
        return boxes[(lengths_px >= shortest_px) & (lengths_px <= longest_px + blur_px)]

    def _search(self, grey: NDArray[np.uint8], reduction: int) -> Floats:
        """(n, 5): left, top, right and bottom in the whole frame's pixels, and score."""
        below, beside = (-side % heatmap.SIDE_MULTIPLE_PX for side in grey.shape)
        if below or beside:
            grey = np.asarray(cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE), np.uint8)
        network = self._network_for((1, *grey.shape, 1))
        outputs = network.run_quantised((grey ^ np.uint8(128)).view(np.int8)[None, :, :, None])
        heat = outputs[self._heat][0, :, :, 0]
        least = max(int(self._scores.searchsorted(self.min_score)), 1) - 128
        rows, columns = heatmap.find_peaks(heat, least, _MAX_PEAKS)
        if not len(rows):
            return np.empty((0, 5))
        scale, zero_point = network.output_quantisations[self._box]
        values = (outputs[self._box][0, rows, columns].astype(np.float64) - zero_point) * scale
        scores = self._scores[heat[rows, columns].astype(np.intp) + 128]
        return np.column_stack([heatmap.decode_boxes(rows, columns, values) * reduction, scores])


def _halve(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def _lengths(boxes: Floats) -> Floats:
    return np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])


def _one_box_each(found: Floats) -> Floats:
    """Drops a box that repeats a better one, or is a part (a head, a leg) of a body that was found whole."""
    if len(found) == 1:
        return found
    found = found[np.argsort(-found[:, 4], kind="stable")]
    starts, ends, scores = found[:, :2], found[:, 2:4], found[:, 4]
    areas = (ends - starts).prod(axis=1) + 1e-9
    shared = (np.minimum(ends[:, None], ends) - np.maximum(starts[:, None], starts)).clip(0).prod(axis=2)
    same = shared > _SAME_OVERLAP * (areas[:, None] + areas - shared)
    holds = (shared > _PART_INSIDE * areas) & (areas[:, None] > 2 * areas)  # [whole, part]
    # A doubtful large box never hides a sure small one: there the large box goes instead.
    whole_wins = holds & (scores[:, None] > 0.8 * scores)
    beats = np.triu(same, 1) | whole_wins | (holds & ~whole_wins).T
    kept = np.ones(len(found), bool)
    for index in np.flatnonzero(beats.any(axis=1)):
        if kept[index]:
            kept &= ~beats[index]
    return found[kept]
