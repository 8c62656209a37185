"""The spectra that all the classifiers' features are made of."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft
from scipy.sparse import csr_array

from barnowl.records import AUDIO_RATE_HZ

Planes = NDArray[np.float32]
"""(time, frequency, channel) for one window, or a batch of those."""

MEL_BANDS = 64
_DYNAMIC_RANGE = 1e-5


def frame_powers(signal: NDArray[np.float32], frame: int, hop: int, points: int | None = None) -> Planes:
    """The power spectra of Hann frames along the last axis."""
    frames = sliding_window_view(signal, frame, axis=-1)[..., ::hop, :]
    powers: Planes = np.abs(rfft(frames * _taper(frame), points))
    return np.square(powers, out=powers)


@cache
def _taper(frame: int) -> NDArray[np.float32]:
    return np.hanning(frame + 1)[:-1].astype(np.float32)


@cache
def mel_filters(bands: int, points: int, rate_hz: int = AUDIO_RATE_HZ, corner_hz: float = 700) -> Any:
    """(band, bin) triangles up to 95 % of the band. The scale is linear below `corner_hz`, and logarithmic above."""
    edges_hz = np.geomspace(corner_hz, corner_hz + 0.475 * rate_hz, bands + 2) - corner_hz
    bins_hz = np.fft.rfftfreq(points, 1 / rate_hz)
    triangles = [np.interp(bins_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return csr_array(np.array(triangles, np.float32))


def logged(powers: Planes) -> Planes:
    """Natural logarithms about their mean, with a floor 50 dB under the mean power."""
    logs: Planes = np.log(powers + np.float32(_DYNAMIC_RANGE * powers.mean() + 1e-30))
    logs -= logs.mean()
    return logs
