"""What the network's input and outputs mean. Training encodes with these constants, and flight decodes with them."""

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


def decode_boxes(cells: NDArray[np.intp], columns: int, values: Floats) -> Floats:
    """(n, 4) of left, top, width and height, from the box outputs of cells numbered along rows of `columns`."""
    boxes = np.empty_like(values)
    boxes[:, 1], boxes[:, 0] = np.divmod(cells, columns)
    sizes = np.exp(values[:, 2:])
    boxes[:, :2] = (boxes[:, :2] + 0.5) * CELL_PX + (values[:, :2] - sizes / 2) * BOX_UNIT_PX
    boxes[:, 2:] = sizes * BOX_UNIT_PX
    return boxes
