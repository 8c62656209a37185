"""A short round trip through strokes, each of which may be flown either way."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats

Stroke = Floats
"""(points, 2) east and north: one stretch of searching."""

_MAX_SWEEPS = 8


def _ends(strokes: Sequence[Stroke]) -> NDArray[np.complex128]:
    """(strokes, 2) as complex numbers, whose `abs` is the quickest distance that NumPy has."""
    return np.array([(complex(*stroke[0]), complex(*stroke[-1])) for stroke in strokes])


def nearest_first(strokes: Sequence[Stroke], start: Floats) -> list[tuple[int, bool]]:
    """Each stroke's index, and whether it is flown backwards."""
    ends, here, order = _ends(strokes), complex(*start), []
    for _ in strokes:
        index, backwards = divmod(int(np.abs(ends - here).argmin()), 2)
        order.append((index, bool(backwards)))
        here = ends[index, 1 - backwards]
        ends[index] = np.inf
    return order


def arranged(strokes: Sequence[Stroke], order: Sequence[tuple[int, bool]]) -> list[Stroke]:
    return [strokes[index][::-1] if backwards else strokes[index] for index, backwards in order]


def untangled(strokes: Sequence[Stroke], home: Floats) -> list[Stroke]:
    """Reverses any run of strokes whose reversal shortens the trip (2-opt)."""
    ends = _ends([home[None], *strokes, home[None]])
    indices, backwards = np.arange(-1, len(strokes) + 1), np.zeros(len(ends), bool)
    for _ in range(_MAX_SWEEPS):
        improved = False
        for first in range(1, len(ends) - 1):
            before, entry, exits, after = ends[first - 1, 1], ends[first, 0], ends[first:-1, 1], ends[first + 1 :, 0]
            saved_m = abs(before - entry) + np.abs(exits - after) - np.abs(before - exits) - np.abs(entry - after)
            if saved_m[best := int(saved_m.argmax())] > 0.01:
                run, improved = slice(first, first + best + 1), True
                ends[run], indices[run], backwards[run] = (
                    ends[run][::-1, ::-1],
                    indices[run][::-1],
                    ~backwards[run][::-1],
                )
        if not improved:
            break
    return arranged(strokes, list(zip(indices[1:-1].tolist(), backwards[1:-1].tolist(), strict=True)))


def length_m(path: Floats) -> float:
    """Over the ground."""
    return float(np.hypot(*np.diff(path[:, :2], axis=0).T).sum())
