"""Lifting real people out of a thermal picture, to put them on other ground."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats
from barnowl_sim.bodies import Layer

MARGIN_PX = 3


def apart_from_others(people: Floats, shape: Sequence[int]) -> list[list[int]]:
    """Left, top, right and bottom, with a margin, of those who touch no other person and no edge."""
    starts: Floats = people[:, :2] - MARGIN_PX
    ends: Floats = starts + people[:, 2:] + 2 * MARGIN_PX
    touching = (np.minimum(ends[:, None], ends) > np.maximum(starts[:, None], starts)).all(axis=2).sum(axis=1)
    inside = (starts >= 0).all(axis=1) & (ends <= (shape[1], shape[0])).all(axis=1)
    boxes: list[list[int]] = np.hstack([starts, ends])[(touching == 1) & inside].astype(int).tolist()
    return boxes


def heat_above_ground(grey: NDArray[np.uint8] | Layer, box: Sequence[int]) -> Layer:
    """Grey levels above those of the box's rim, fading out towards it."""
    left, top, right, bottom = box
    cut = grey[top:bottom, left:right].astype(np.float32)
    rim = np.concatenate([cut[0], cut[-1], cut[:, 0], cut[:, -1]])
    fade = cv2.blur(np.pad(np.ones(np.subtract(cut.shape, 4), np.float32), 2), (3, 3))
    return np.asarray((cut - np.median(rim)) * fade, np.float32)


def turned(heat: Layer, angle_deg: float, scale: float) -> Layer:
    """In the middle of a square that holds it at any angle."""
    side = math.ceil(math.hypot(*heat.shape) * scale)
    centre = np.array(heat.shape[::-1]) / 2 - 0.5
    turn = cv2.getRotationMatrix2D(centre.tolist(), angle_deg, scale)
    turn[:, 2] += side / 2 - 0.5 - centre
    if scale < 1:  # a lens would average what sampling skips
        heat = np.asarray(cv2.GaussianBlur(heat, (5, 5), 0.4 / scale), np.float32)
    return np.asarray(cv2.warpAffine(heat, turn, (side, side)), np.float32)
