"""Cutting a recording of any length into a network's windows."""

from collections.abc import Iterable, Iterator

import numpy as np

from barnowl.records import AUDIO_RATE_HZ, Sound


def looped(sound: Sound, count: int, start: int = 0) -> Sound:
    """`count` samples. A sound repeats at most once a second: any faster, and a click would become a rotor."""
    if start + count <= len(sound):
        return sound[start : start + count]
    padded = np.pad(sound, (0, max(AUDIO_RATE_HZ - len(sound), 0)))
    return np.resize(np.roll(padded, -start), count)


def windows_of(pieces: Iterable[Sound], window: int, hop: int) -> Iterator[tuple[int, Sound]]:
    """Each window, after the count of samples up to its end. The last one ends with the recording."""
    held, total, next_end = np.zeros(0, np.float32), 0, window
    for piece in pieces:
        held, total = np.concatenate([held[-window:], piece]), total + len(piece)
        while next_end <= total:
            stop = len(held) - (total - next_end)
            yield next_end, held[stop - window : stop]
            next_end += hop
    if 0 < total < window:
        yield total, looped(held, window)
    elif total and total > next_end - hop:
        yield total, held[-window:]
