"""The person detector: one small int8 network, run on the frame and on reduced copies of it for people close by."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from barnowl.errors import InputError
from barnowl.records import Detection, Pixels
from barnowl_onboard.inference import SHIPPED_MODELS, ModelCard, Network, fastest_runner, read_card
from barnowl_onboard.thermal import heatmap
from barnowl_onboard.thermal.contrast import to_grey
from barnowl_onboard.thermal.overlaps import Box, one_box_each, voted_boxes

SHIPPED_MODEL = SHIPPED_MODELS / "thermal.tflite"
PERSON_LENGTH_M = 1.7

_PYRAMID_STEP = 4
_SHORTEST_REDUCED_PX = 13.0  # anything shorter in a reduced copy is seen better in the copy before it
_SMALLEST_COPY_PX = 24
_SHARP_LENGTH_PX = 32.0
_SIZE_RANGE_M = (0.15, 3.6)  # a face through leaves, to outstretched arms with the height a third wrong
_USUAL_LEAST_M = 0.7  # the box of someone standing, from above. Smaller ones are mostly clods and stones
_BLUR_PX = 6  # from far away, the lens sets the size of a box
_LEAST_HEAT = 0.03  # below this lies plain ground
_MAX_CELLS = 3000
# A third of a cell's heat is the mean of the nine around it: a person warms several cells, and a glint only one.
_SUPPORT = (np.full((3, 3), 1 / 27) + np.diag([0, 2 / 3, 0])).astype(np.float32)


class ThermalCard(ModelCard):
    kind: Literal["thermal"] = "thermal"
    format_version: Literal[1] = 1
    min_score: float = Field(gt=0, lt=1)
    """The threshold for a single frame."""
    logit_gain: float = Field(default=1.0, gt=0)
    logit_offset: float = 0.0
    """A score is sigmoid(logit_gain * logit(heat) + logit_offset), fitted to the share of boxes that were people."""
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
        probe = Network(path, (1, 32, 32, 1))
        scale, zero_point = probe.input_quantisation
        fits = zero_point == 0 and math.isclose(scale * heatmap.GREY_UNIT, 1, rel_tol=1e-3)
        shapes = [output.shape for output in probe.run(np.zeros(probe.input_shape))] if fits else []
        if sorted(shapes) != [(1, 8, 8, 1), (1, 8, 8, 4)]:
            raise InputError(f"{path}: not a thermal detector that fits this code; train it again")
        self._heat, self._box = shapes.index((1, 8, 8, 1)), shapes.index((1, 8, 8, 4))
        self._run, self._box_quantisation = fastest_runner(path), probe.output_quantisations[self._box]
        scale, zero_point = probe.output_quantisations[self._heat]
        logits = (np.arange(-128, 128) - zero_point) * scale + heatmap.HEAT_FLOOR
        self._heat_by_byte = np.roll(1 / (1 + np.exp(-logits)), 128).astype(np.float32)
        gain, offset = self.card.logit_gain, self.card.logit_offset
        self._least_heat = max(_rescaled(self.min_score, 1 / gain, -offset / gain), _LEAST_HEAT)

    def detect(self, pixels: Pixels, ground_pixel_m: float | None = None) -> list[Detection]:
        """People, best first. `ground_pixel_m`, the ground that one pixel spans, fixes the scale and the sizes."""
        grey = to_grey(pixels)
        searches = self._search_pyramid(grey) if ground_pixel_m is None else self._search_scale(grey, ground_pixel_m)
        rows, columns = grey.shape
        inside = (
            Box(max(left, 0.0), max(top, 0.0), min(right, float(columns)), min(bottom, float(rows)), score)
            for left, top, right, bottom, score in itertools.chain.from_iterable(searches)
        )
        return [
            Detection(left, top, right - left, bottom - top, score)
            for left, top, right, bottom, score in one_box_each(inside)
        ]

    def _search_pyramid(self, grey: NDArray[np.uint8]) -> Iterator[list[Box]]:
        yield self._search(grey, 1, 0, math.inf)
        reduction = 1
        while min(grey.shape) >= _SMALLEST_COPY_PX * _PYRAMID_STEP:
            grey, reduction = _halve(_halve(grey)), reduction * _PYRAMID_STEP
            yield self._search(grey, reduction, _SHORTEST_REDUCED_PX * reduction, math.inf)

    def _search_scale(self, grey: NDArray[np.uint8], ground_pixel_m: float) -> Iterator[list[Box]]:
        """The finest copy in which a body fits the network, and coarser ones until a blurred body looks sharp."""
        shortest_px, longest_px = (size_m / ground_pixel_m for size_m in _SIZE_RANGE_M)
        reduction, doubted = 1, partial(_doubted_if_small, usual_px=_USUAL_LEAST_M / ground_pixel_m)
        while True:
            length_px = PERSON_LENGTH_M / (ground_pixel_m * reduction)
            last = length_px <= _SHARP_LENGTH_PX or min(grey.shape) < _SMALLEST_COPY_PX
            if last or length_px <= heatmap.LONGEST_PX:
                boxes = self._search(grey, reduction, shortest_px, longest_px + _BLUR_PX)
                yield [box for box in map(doubted, boxes) if box.score >= self.min_score]
            if last:
                return
            grey, reduction = _halve(grey), reduction * 2

    def _search(self, grey: NDArray[np.uint8], reduction: int, shortest_px: float, longest_px: float) -> list[Box]:
        """Every warm cell offers its box, not only the peaks, so that people a cell apart are each found."""
        below, beside = (-side % heatmap.SIDE_MULTIPLE_PX for side in grey.shape)
        if below or beside:
            grey = np.asarray(cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_REPLICATE), np.uint8)
        outputs = self._run((grey ^ np.uint8(128)).view(np.int8)[None, :, :, None])
        own_heat = cv2.LUT(outputs[self._heat][0].view(np.uint8), self._heat_by_byte)
        heat = cv2.filter2D(own_heat, -1, _SUPPORT).ravel()
        cells = (heat >= self._least_heat).nonzero()[0]
        if not len(cells):
            return []
        if len(cells) > _MAX_CELLS:
            cells = cells[heat[cells].argpartition(-_MAX_CELLS)[-_MAX_CELLS:]]
        scale, zero_point = self._box_quantisation
        values = (outputs[self._box].reshape(-1, 4).take(cells, axis=0) - float(zero_point)) * scale
        boxes = heatmap.decode_boxes(cells, own_heat.shape[1], values) * reduction
        boxes, kept = voted_boxes(boxes, own_heat.take(cells))
        gain, offset = self.card.logit_gain, self.card.logit_offset
        return [
            Box(left, top, left + width, top + height, _rescaled(its_heat, gain, offset))
            for (left, top, width, height), its_heat in zip(boxes.tolist(), heat[cells[kept]].tolist(), strict=True)
            if shortest_px <= max(width, height) <= longest_px
        ]


def _doubted_if_small(box: Box, usual_px: float) -> Box:
    share = max(box.right - box.left, box.bottom - box.top) / usual_px
    return box if share >= 1 else box._replace(score=_rescaled(box.score, 1, 5 * math.log(share)))


def _halve(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def _rescaled(share: float, gain: float, offset: float) -> float:
    """sigmoid(gain * logit(share) + offset)"""
    for_it, against = math.exp(offset) * math.pow(share, gain), math.pow(max(1 - share, 0), gain)
    return for_it / (for_it + against)
