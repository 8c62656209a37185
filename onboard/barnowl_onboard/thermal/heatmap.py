"""What the network's input and outputs mean. Training encodes with these constants, and flight decodes with them."""

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats

GREY_UNIT = 64.0
"""The network's input is (grey - 128) / GREY_UNIT."""
SIDE_MULTIPLE_PX = 16
CELL_PX = 4
"""Each cell of the output has a heat (the logit that a person's centre lies in it) and a box."""
HEAT_FLOOR = -7.0
"""The heat output is relu(logit - HEAT_FLOOR), so that int8 spends no steps on empty ground."""
BOX_UNIT_PX = 16.0
"""A box is (x, y) of its centre from the cell's centre in this unit, then the log of (width, height) in this unit."""
LONGEST_PX = 88.0
"""The longest person whom the network is taught to find. Longer ones are found in a reduced copy of the frame."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_peaks(heat: NDArray[np.int8], least: int, limit: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns of the highest `limit` local maxima that reach `least`."""
    if heat.max() < least:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    wide = heat.astype(np.int16)  # OpenCV has no int8 dilation
    peaks = np.flatnonzero((wide >= least) & (wide == cv2.dilate(wide, _NEIGHBOURS)))
    return np.divmod(peaks[np.argsort(-wide.ravel()[peaks], kind="stable")[:limit]], heat.shape[1])


def decode_boxes(rows: NDArray[np.intp], columns: NDArray[np.intp], values: Floats) -> Floats:
    """(n, 4) of left, top, right and bottom, from those cells' box outputs."""
    centres = (np.column_stack([columns, rows]) + 0.5) * CELL_PX + values[:, :2] * BOX_UNIT_PX
    halves = np.exp(values[:, 2:]) * (BOX_UNIT_PX / 2)
    return np.hstack([centres - halves, centres + halves])
