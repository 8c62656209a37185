"""Pictures of sound."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from barnowl.records import AUDIO_RATE_HZ, Sound

FRAME_SAMPLES = 1024
HOP_SAMPLES = 256
TOP_HZ = 5000
MOST_COLUMNS = 2400
MOST_CAPTIONS = 40


@dataclass(frozen=True, slots=True)
class Mark:
    """A stretch of time to outline."""

    start_s: float
    end_s: float
    text: str


def spectrogram_plane(sound: Sound | Iterable[Sound]) -> tuple[NDArray[np.floating], float, tuple[float, float]]:
    """(frequency, time) in dB over the steady background, so that a call shows through the rotors; the length in
    seconds; and the levels to draw darkest and brightest. The rows run from 0 to `TOP_HZ`.

    A long recording may be given in pieces, and takes no more memory than a short one.
    """
    powers, seconds = _columns([sound] if isinstance(sound, np.ndarray) else sound)
    steady = np.median(powers, axis=0) + 1e-5 * powers.max() + 1e-20
    over_db = 10 * np.log10(1 + powers / steady)
    return over_db.T, seconds, (3.0, max(14.0, float(np.percentile(over_db, 99.9))))


def spectrogram_png(
    sound: Sound | Iterable[Sound], marks: Sequence[Mark] = (), title: str = "", size_px: tuple[int, int] = (1000, 320)
) -> bytes:
    plane, seconds, limits_db = spectrogram_plane(sound)
    return plane_png(plane, seconds, (0, TOP_HZ), "Hz", marks, title, size_px, limits_db)


def plane_png(
    plane: NDArray[np.floating],
    seconds: float,
    span: tuple[float, float],
    unit: str,
    marks: Sequence[Mark] = (),
    title: str = "",
    size_px: tuple[int, int] = (1000, 320),
    limits: tuple[float, float] | None = None,
) -> bytes:
    """Any (frequency, time) plane, whose rows cover `span`."""
    from matplotlib import style  # slow to import, and the map draws without it
    from matplotlib.figure import Figure

    png = io.BytesIO()
    with style.context("dark_background"):
        figure = Figure(figsize=(size_px[0] / 100, size_px[1] / 100), dpi=100, layout="constrained")
        axes = figure.subplots()
        low, high = limits or np.percentile(plane, [5, 99.9])
        axes.imshow(plane, "magma", aspect="auto", origin="lower", extent=(0, seconds, *span), vmin=low, vmax=high)
        axes.set(xlabel="seconds", ylabel=unit, xlim=(0, seconds))
        axes.set_title(title, parse_math=False)
        for mark in marks:
            axes.axvspan(mark.start_s, mark.end_s, fill=False, edgecolor="cyan")
            if len(marks) <= MOST_CAPTIONS:
                inside = (0.003 * seconds + mark.start_s, 0.98 * span[1])
                axes.text(*inside, mark.text, color="cyan", rotation=90, va="top", clip_on=True, parse_math=False)
        figure.savefig(png, format="png")
    return png.getvalue()


def _columns(pieces: Iterable[Sound]) -> tuple[NDArray[np.float32], float]:
    """(time, frequency) powers, and the length in seconds. Frames are averaged ever more as the sound goes on."""
    bins = TOP_HZ * FRAME_SAMPLES // AUDIO_RATE_HZ
    taper = np.hanning(FRAME_SAMPLES).astype(np.float32)
    columns = loose = np.zeros((0, bins), np.float32)
    unframed = np.zeros(FRAME_SAMPLES - HOP_SAMPLES, np.float32)
    pooled, count = 1, 0
    for piece in pieces:
        count += len(piece)
        unframed = np.concatenate([unframed, piece])
        if len(unframed) < FRAME_SAMPLES:
            continue
        frames = sliding_window_view(unframed, FRAME_SAMPLES)[::HOP_SAMPLES]
        unframed = unframed[len(frames) * HOP_SAMPLES :]
        loose = np.concatenate([loose, np.abs(np.fft.rfft(frames * taper)[:, :bins]) ** 2])
        whole = len(loose) // pooled * pooled
        columns = np.concatenate([columns, loose[:whole].reshape(-1, pooled, bins).mean(axis=1)])
        loose = loose[whole:]
        while len(columns) > MOST_COLUMNS:
            columns = np.maximum(columns[:-1:2], columns[1::2])
            pooled *= 2
    return columns if len(columns) else np.zeros((1, bins), np.float32), max(count, 1) / AUDIO_RATE_HZ
