"""Positions whose errors are mostly shared.

Compass, tilt, height, timing and GPS errors hardly change through a flight, so averaging does not remove them.
An estimate therefore keeps how far each bias moves it. Two looks from one place then agree closely although both
may be metres off, and two looks from opposite sides cancel the biases that turn with the aircraft.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from barnowl.records import Floats

BIASES = ("gps_east", "gps_north", "compass", "roll", "pitch", "height", "timing")


@dataclass(frozen=True, slots=True)
class Estimate:
    position_m: Floats
    """East and north."""
    shifts_m: Floats
    """(2, len(BIASES)): what one sigma of each bias does to the position."""
    noise_m: float
    """One sigma, on each axis, of the error that is this estimate's own."""

    @property
    def radius_m(self) -> float:
        """Of the circle that holds the truth 95 times in 100."""
        minor_m, major_m = np.sqrt(np.linalg.eigvalsh(self.shifts_m @ self.shifts_m.T) + self.noise_m**2)
        # From 1.96 sigma for an error along a line to 2.45 for a round one; the cubic is within 1 % between them.
        return float(major_m * (1.96 + 0.49 * (minor_m / major_m) ** 3))

    def sigmas_from(self, other: Estimate, slack_m: float = 0.0) -> float:
        """The Mahalanobis distance, in which the biases count only as far as they move the two differently."""
        shifts_m = self.shifts_m - other.shifts_m
        covariance = shifts_m @ shifts_m.T + (self.noise_m**2 + other.noise_m**2 + slack_m**2) * np.eye(2)
        apart_m = self.position_m - other.position_m
        return math.sqrt(apart_m @ np.linalg.solve(covariance, apart_m))


def combine(estimates: Sequence[Estimate]) -> Estimate:
    """The generalised least-squares position of one still thing, from several looks at it."""
    if len(estimates) == 1:
        return estimates[0]
    shifts_m = np.vstack([estimate.shifts_m for estimate in estimates])
    noises_m = np.repeat([estimate.noise_m for estimate in estimates], 2)
    same_place = np.tile(np.eye(2), (len(estimates), 1))
    precision = solve(shifts_m @ shifts_m.T + np.diag(noises_m**2), same_place, assume_a="pos").T
    weights = np.linalg.solve(precision @ same_place, precision)
    position_m = weights @ np.concatenate([estimate.position_m for estimate in estimates])
    return Estimate(position_m, weights @ shifts_m, math.sqrt(np.sum((weights * noises_m) ** 2) / 2))
