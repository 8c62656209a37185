"""A recording as a log-mel, LOFAR or DEMON picture, with its timeline."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import numpy as np

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl.spectrogram import MOST_COLUMNS, Mark, plane_png
from barnowl_onboard.classify import features
from barnowl_onboard.classify.classifier import BACKGROUND
from barnowl_onboard.classify.spectra import Planes, frame_powers, mel_filters
from barnowl_onboard.classify.timeline import SILENCE, Stretch
from barnowl_onboard.classify.windows import windows_of

Picture = Literal["log-mel", "lofar", "demon"]

_WINDOW = features.FEATURES["lofar"].window_samples
_MEL_BANDS = 128


def _log_mel(sound: Sound) -> Planes:
    powers = frame_powers(np.pad(sound, 256, "reflect"), 1024, 500)
    return np.asarray(np.log(mel_filters(_MEL_BANDS, 1024) @ powers.T + 1e-7).T, np.float32)


_PICTURES: dict[Picture, tuple[Callable[[Sound], Planes], int, str]] = {
    "log-mel": (_log_mel, _MEL_BANDS, "mel band, to 7.6 kHz"),
    "lofar": (features.FEATURES["lofar"].compute, features.LOFAR_TOP_HZ, "Hz"),
    "demon": (features.FEATURES["demon"].compute, features.DEMON_TOP_HZ, "modulation, Hz"),
}


def picture_png(picture: Picture, pieces: Iterable[Sound], timeline: Sequence[Stretch], title: str) -> bytes:
    compute, top, unit = _PICTURES[picture]
    seconds = timeline[-1].end_s
    most_columns = max(int(MOST_COLUMNS * _WINDOW / AUDIO_RATE_HZ / seconds), 1)
    columns, drawn = [], 0
    for end, window in windows_of(pieces, _WINDOW, _WINDOW):
        plane = compute(window)
        plane = np.array([part.mean(axis=0) for part in np.array_split(plane, min(most_columns, len(plane)))])
        # The last window overlaps the one before, and a very short recording is looped to fill its only one.
        fresh = max(round(len(plane) * (end - drawn) / _WINDOW), 1)
        columns.append(plane.reshape(len(plane), -1)[slice(-fresh, None) if drawn else slice(fresh)])
        drawn = end
    marks = [
        Mark(stretch.start_s, stretch.end_s, f"{stretch.label} {stretch.score:.2f}")
        for stretch in timeline
        if stretch.label not in (BACKGROUND, SILENCE)
    ]
    return plane_png(np.concatenate(columns).T, seconds, (0, top), unit, marks, title, (1400, 450))
