"""95 % confidence intervals for the figures that evaluation reports."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """For a share of independent trials."""
    if count == 0:
        return 0.0, 1.0
    interval = binomtest(hits, count).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def grouped_interval(
    figure: Callable[[NDArray[Any]], float], groups: ArrayLike, resamples: int = 500
) -> tuple[float, float]:
    """For any `figure` of a set of example indices, where examples of one group (a recording, a speaker) are alike."""
    _, group_of = np.unique(np.asarray(groups), return_inverse=True)
    members = [np.flatnonzero(group_of == group) for group in range(group_of.max() + 1)]
    draws = np.random.default_rng(0).integers(len(members), size=(resamples, len(members)))
    figures = [figure(np.concatenate([members[group] for group in draw])) for draw in draws]
    low, high = np.nanpercentile(figures, [2.5, 97.5])
    return float(low), float(high)
