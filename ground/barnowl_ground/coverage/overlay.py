"""How probability of detection is coloured: one ramp that rises in lightness, so that it reads without colour."""

import numpy as np
from numpy.typing import NDArray

from barnowl_ground.tiles import Rgba

_BANDS = (
    (0.01, "POD under 50 %", "#54418f"),
    (0.5, "50 to 80 %", "#2c7f9e"),
    (0.8, "80 to 95 %", "#3fbf8f"),
    (0.95, "over 95 %", "#c5e86c"),
)
_OPACITY = 140

LEGEND = [(label, colour) for _, label, colour in _BANDS]
"""Labels and CSS colours. Ground that no usable frame saw has no colour."""

_FLOORS = np.array([floor for floor, _, _ in _BANDS], np.float32)
_PALETTE = np.array([(0, 0, 0, 0), *((*bytes.fromhex(colour[1:]), _OPACITY) for _, colour in LEGEND)], np.uint8)


def colour(pod: NDArray[np.float32]) -> Rgba:
    return _PALETTE.take(np.searchsorted(_FLOORS, pod, side="right"), axis=0)
