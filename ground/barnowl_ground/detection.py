"""The chance of finding a person in the open: the one model behind both the coverage map and the planner."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from barnowl.records import Floats
from barnowl.wire import RecallCurve

EDGE_M = 0.5
"""A person whose middle is nearer than this to the frame's edge is cut by it, so that strip does not count."""
PASS_GAP_S = 15.0
"""Looks closer together than this see the same pose, angle and background, so they are one pass."""
DEFAULT_COVER_FACTOR = 0.9
"""Even in the open, some whom the detector finds are doubted on board. Simulated searches on the validation split
found this share of what the passes predict."""
SHARED_MISSES = 0.6
"""Of the people whom one pass misses, the share whom every pass will: they are faint, or lie among warm clutter. It is
from four simulated passes over each of 200 people of the validation split."""
MAX_RECALL = 0.99
"""A few hundred measured people cannot show more."""


def recall(curve: RecallCurve, ground_pixel_m: ArrayLike) -> Floats:
    """For one pass. Nothing is claimed for pixels coarser than were measured. `curve` must not be empty."""
    pixels_m, shares = np.array(sorted(curve)).T
    return np.asarray(np.interp(np.asarray(ground_pixel_m, float), pixels_m, shares.clip(0, MAX_RECALL), right=0))


def coarsest_useful_pixel_m(curve: RecallCurve) -> float:
    """Beyond it, the detector finds under half the people that it does at its best."""
    pixels_m = np.linspace(0, max(curve)[0], 1001)
    shares = recall(curve, pixels_m)
    return float(pixels_m[shares >= shares.max() / 2].max())


def pod_of_passes[Shares: (Floats, NDArray[np.float32])](best_recall: Shares, missed_if_independent: Shares) -> Shares:
    """From the best pass's recall, and the product of every pass's chance of a miss."""
    return SHARED_MISSES * best_recall + (1 - SHARED_MISSES) * (1 - missed_if_independent)


def pod_of_lines(pass_recall: float, passes: ArrayLike) -> Floats:
    """`passes` is swath over spacing: at 1.25, a quarter of the ground is seen twice and the rest once."""
    whole = np.arange(math.ceil(np.asarray(passes).max()) + 1)
    best: Floats = np.where(whole > 0, pass_recall, 0)
    return np.asarray(np.interp(np.asarray(passes), whole, pod_of_passes(best, (1 - best) ** whole)))


def assumptions(cover_factor: float) -> str:
    cover = (
        "Assumes open ground: among warm clutter, under trees or in shelter the chance is far lower."
        if cover_factor == 1
        else f"Assumes that {cover_factor:.0%} of people here can be seen from above; more passes cannot beat that. "
        f"Take {DEFAULT_COVER_FACTOR:.0%} for open ground, and far less among warm clutter, under trees or in shelter."
    )
    return (
        "Probability of detection (POD) is the chance that a person who stayed in that place was found by heat. "
        f"{cover} It counts usable frames only, at the detector's measured recall for their pixel size. Looks within "
        f"{PASS_GAP_S:.0f} s of each other are one pass, and further passes find at most {1 - SHARED_MISSES:.0%} of "
        "those whom the best one misses. Sound adds nothing to it."
    )
