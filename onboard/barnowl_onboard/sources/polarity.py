"""Telling black-hot footage from white-hot. Nothing in a file says which it is, but people show in only one."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from barnowl.records import Pixels
from barnowl_onboard.sources.frames import VIDEO_SUFFIXES, sample_frames
from barnowl_onboard.sources.palettes import Palette
from barnowl_onboard.thermal.detector import PersonDetector

_SAMPLE_FRAMES = 24
_SURE_SCORE = 0.7
_LEAST_EVIDENCE = 1.5
_LEAST_RATIO = 3.0
_log = logging.getLogger(__name__)


def settle_palettes(files: Sequence[Path], palette: Palette) -> Iterator[tuple[Path, Palette]]:
    """Each video is judged alone, and the stills of one folder together."""
    for _, group in itertools.groupby(
        files, lambda file: file if file.suffix.lower() in VIDEO_SUFFIXES else file.parent
    ):
        together = list(group)
        yield from zip(together, itertools.repeat(settle_palette(together, palette)))


def settle_palette(files: Sequence[Path], palette: Palette) -> Palette:
    """`auto` becomes `black-hot`, with a notice, if far more people show that way. The files come from one camera."""
    if palette != "auto":
        return palette
    detector = PersonDetector(min_score=_SURE_SCORE)
    as_given = inverted = 0.0
    for pixels in sample_frames(files, _SAMPLE_FRAMES):
        if pixels.dtype != np.uint8:  # counts and temperatures rise with heat
            return palette
        as_given += _evidence(detector, pixels)
        inverted += _evidence(detector, ~pixels)
    if inverted < _LEAST_EVIDENCE + _LEAST_RATIO * as_given:
        return palette
    name = files[0] if len(files) == 1 else files[0].parent
    _log.warning("%s: read as black-hot, as people show only that way; if it is not, give --palette white-hot", name)
    return "black-hot"


def _evidence(detector: PersonDetector, pixels: Pixels) -> float:
    """By how much the boxes' log odds pass those of a sure box."""
    return sum(math.log((1 - _SURE_SCORE) / (1.001 - person.score)) for person in detector.detect(pixels))
