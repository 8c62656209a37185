"""What each classifier's network sees of one window of sound. None of it depends on the recording's gain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import dct, ifft, irfft, rfft
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array

from barnowl.records import AUDIO_RATE_HZ, Sound

Planes = NDArray[np.float32]
"""(time, frequency, channel) for one window, or a batch of those."""

COLUMNS = 8
MEL_BANDS = 64
MEL_FRAME_RATE_HZ = 128
ROTOR_RATE_HZ = 3000
LINE_BINS = 128
LOFAR_TOP_HZ = 1024
DEMON_TOP_HZ = 128

_PRE_EMPHASIS = np.float32(0.97)
_DYNAMIC_RANGE = 1e-5
_ENVELOPE_RATE_HZ = 500
_COMB_RATE_HZ = 1024
_COMB_STEPS = 8  # spacings tried within each of the plane's bands
# For each row: the spectrum (of the sound, of its envelope from 100 Hz, from 1,100 Hz), the first harmonic, the last.
_COMBS = ((0, 1, 3), (0, 3, 6), (0, 5, 10), (0, 9, 18), (1, 1, 1), (1, 1, 4), (2, 1, 1), (2, 1, 4))


@dataclass(frozen=True, slots=True)
class Features:
    window_s: float
    hop_s: float
    compute: Callable[[Sound], Planes]

    @property
    def window_samples(self) -> int:
        return round(self.window_s * AUDIO_RATE_HZ)

    @property
    def hop_samples(self) -> int:
        return round(self.hop_s * AUDIO_RATE_HZ)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.compute(np.zeros(self.window_samples, np.float32)).shape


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


def _mel_planes(sound: Sound, *, cepstral: bool = False, difference: bool = False, combs: bool = False) -> Planes:
    """Frames are 20 ms long, so that a blade's slap stands out. A column holds 64 of them: the mean of their power, and
    the mean size of their first difference."""
    emphasised = np.concatenate([sound[1:] - _PRE_EMPHASIS * sound[:-1], np.zeros(321, np.float32)])
    bands = (mel_filters(MEL_BANDS, 512) @ frame_powers(emphasised, 320, AUDIO_RATE_HZ // MEL_FRAME_RATE_HZ, 512).T).T
    levels = logged(bands[1:].reshape(COLUMNS, -1, MEL_BANDS).mean(axis=1))
    steps = np.diff(logged(bands), axis=0)
    if cepstral:
        levels, steps = (dct(plane, norm="ortho")[:, : MEL_BANDS // 2] for plane in (levels, steps))
    planes: list[Any] = [levels / 3]
    if difference:
        planes.append(2 * np.log(np.abs(steps).reshape(COLUMNS, -1, steps.shape[1]).mean(axis=1) + 0.1) + 0.5)
    if combs:
        planes.append(_combs(sound))
    return np.stack(planes, axis=-1)


def _combs(sound: Sound) -> Planes:
    """How strongly evenly spaced lines stand out, for each spacing from 8 to 128 Hz: a rotor's blade rate.

    Mel bands are far too wide to show those lines.
    """
    spectrum, per_hz = rfft(sound), len(sound) // AUDIO_RATE_HZ
    count = _COMB_RATE_HZ * per_hz
    envelopes = [np.abs(ifft(spectrum[from_hz * per_hz :][:count])) for from_hz in (100, 1100)]
    signals = np.array([irfft(spectrum, count), *(envelope - envelope.mean() for envelope in envelopes)])
    powers = frame_powers(signals, _COMB_RATE_HZ, _COMB_RATE_HZ // 2, 2 * _COMB_RATE_HZ).mean(axis=1)
    logs = np.array([logged(one) for one in powers])
    strengths = _comb_filters() @ (logs - uniform_filter1d(logs, 41)).ravel()
    return np.asarray(np.arcsinh(strengths.reshape(COLUMNS, MEL_BANDS, _COMB_STEPS).max(axis=2)) - 0.4, np.float32)


@cache
def _comb_filters() -> Any:
    """From the three spectra, in bins of 0.5 Hz, to each comb's teeth less the gaps between them."""
    spacings_bins, bins = np.geomspace(16, 256, MEL_BANDS * _COMB_STEPS), _COMB_RATE_HZ + 1
    entries = [
        (sign / (last + 1 - first) ** 0.5 / 2, row * len(spacings_bins) + step, source * bins + round(tooth * spacing))
        for row, (source, first, last) in enumerate(_COMBS)
        for step, spacing in enumerate(spacings_bins)
        for harmonic in range(first, min(last, int(_COMB_RATE_HZ / spacing)) + 1)
        for sign, tooth in ((1, harmonic), (-1, harmonic - 0.5))
    ]
    weights, *places = zip(*entries, strict=True)
    return csr_array((weights, places), (len(_COMBS) * len(spacings_bins), 3 * bins), np.float32)


def _rotor_spectra(sound: Sound) -> Planes:
    """Twelve 512-point spectra at 3 kHz, centred, less their ten lowest bins."""
    slow = np.pad(soxr.resample(sound, AUDIO_RATE_HZ, ROTOR_RATE_HZ, "LQ"), 256, "reflect")
    return logged(frame_powers(slow, 512, 256)[:, 10:, None]) / np.float32(3)


def _fine_mel(sound: Sound) -> Planes:
    spectrum = frame_powers(sound, AUDIO_RATE_HZ, AUDIO_RATE_HZ // 2).mean(axis=0)
    return logged(mel_filters(1000, AUDIO_RATE_HZ) @ spectrum)[None, :, None] / np.float32(3)


def _short_time(sound: Sound, top_hz: int) -> Planes:
    """Logarithms of `COLUMNS` spectra side by side, each averaged down to `LINE_BINS`."""
    powers = frame_powers(sound, len(sound) // COLUMNS, len(sound) // COLUMNS, 4000)[:, 1 : 1 + top_hz // 4]
    return logged(powers.reshape(COLUMNS, LINE_BINS, -1).mean(axis=2))


def _lines(logs: Planes) -> Planes:
    """What stands above the continuum, from -1 to 1. The second pass keeps a line from lifting its own floor."""
    continuum = uniform_filter1d(np.minimum(logs, uniform_filter1d(logs, 17) + 1), 17)
    lines: Planes = np.clip((logs - continuum) / 2.5 - 0.4, -1, 1)
    return lines[..., None]


def _lofar(sound: Sound) -> Planes:
    return _lines(_short_time(sound, LOFAR_TOP_HZ))


def _demon(sound: Sound) -> Planes:
    """The spectrum of the envelope of the hiss, which a propeller modulates at its shaft and blade rates."""
    hiss = np.diff(sound, n=2, append=sound[-2:])
    envelope = np.abs(hiss).reshape(-1, AUDIO_RATE_HZ // _ENVELOPE_RATE_HZ).mean(axis=1)
    hop = (len(envelope) - _ENVELOPE_RATE_HZ) // (COLUMNS - 1)
    return _lines(logged(frame_powers(envelope - envelope.mean(), _ENVELOPE_RATE_HZ, hop)[:, 1 : DEMON_TOP_HZ + 1]))


def _spectrum(sound: Sound) -> Planes:
    return np.asarray(np.clip(_short_time(sound, 7680) / 6, -1, 1)[..., None], np.float32)


def _histogram(sound: Sound) -> Planes:
    """Of the grey levels in each column of the plain spectrum."""
    greys = np.rint((_spectrum(sound)[..., 0] + 1) / 2 * (LINE_BINS - 1)).astype(int)
    counts = np.array([np.bincount(column, minlength=LINE_BINS) for column in greys], np.float32)
    return np.tanh(counts / 8)[..., None]


FEATURES = {
    "log-mel": Features(4, 2, _mel_planes),
    "log-mel+difference": Features(4, 2, partial(_mel_planes, difference=True)),
    "log-mel+difference+combs": Features(4, 2, partial(_mel_planes, difference=True, combs=True)),
    "mfcc": Features(4, 2, partial(_mel_planes, cepstral=True)),
    "mfcc+difference": Features(4, 2, partial(_mel_planes, cepstral=True, difference=True)),
    "rotor-spectra": Features(1, 0.5, _rotor_spectra),
    "fine-mel": Features(3, 1.5, _fine_mel),
    "lofar": Features(2, 0.5, _lofar),
    "demon": Features(2, 0.5, _demon),
    "spectrum": Features(2, 0.5, _spectrum),
    "histogram": Features(2, 0.5, _histogram),
}
"""By the name in a model's card. To change one is to break users' models: add another instead."""
