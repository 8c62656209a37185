"""What each classifier's network sees of one window of sound. None of it depends on the recording's gain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import soxr
from scipy.fft import dct
from scipy.ndimage import uniform_filter1d

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify import texture
from barnowl_onboard.classify.spectra import MEL_BANDS, Planes, frame_powers, logged, mel_filters

COLUMNS, TEXTURED_COLUMNS = 8, 2
MEL_FRAME_RATE_HZ = 128
ROTOR_RATE_HZ = 3000
LINE_BINS = 128
LOFAR_TOP_HZ = 1024
DEMON_TOP_HZ = 128

_PRE_EMPHASIS = np.float32(0.97)
_ENVELOPE_RATE_HZ = 500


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


def _mel_powers(sound: Sound) -> Planes:
    """Frames are 20 ms long, so that a blade's slap stands out. There is one more than fills the window."""
    emphasised = np.concatenate([sound[1:] - _PRE_EMPHASIS * sound[:-1], np.zeros(321, np.float32)])
    powers = frame_powers(emphasised, 320, AUDIO_RATE_HZ // MEL_FRAME_RATE_HZ, 512)
    return np.asarray((mel_filters(MEL_BANDS, 512) @ powers.T).T)


def _levels_and_steps(bands: Planes, columns: int, *, cepstral: bool = False) -> list[Planes]:
    """A column holds many frames: the mean of their power, and the mean size of their first difference."""
    levels = logged(bands[1:].reshape(columns, -1, MEL_BANDS).mean(axis=1))
    steps = np.diff(logged(bands), axis=0)
    if cepstral:
        levels, steps = (dct(plane, norm="ortho")[:, : MEL_BANDS // 2] for plane in (levels, steps))
    return [
        levels / np.float32(3),
        2 * np.log(np.abs(steps).reshape(columns, -1, steps.shape[1]).mean(axis=1) + 0.1) + 0.5,
    ]


def _mel_planes(sound: Sound, *, cepstral: bool = False, difference: bool = False, combs: bool = False) -> Planes:
    planes = _levels_and_steps(_mel_powers(sound), COLUMNS, cepstral=cepstral)[: 1 + difference]
    return np.stack([*planes, texture.combs(sound)] if combs else planes, axis=-1)


def _textured(sound: Sound) -> Planes:
    """The textures are of the whole window, and so are the same in every column."""
    bands = _mel_powers(sound)
    rows = np.vstack([texture.lines(sound), texture.combs(sound), texture.throbs(logged(bands[1:]), MEL_FRAME_RATE_HZ)])
    whole = np.broadcast_to(rows.T, (TEXTURED_COLUMNS, *rows.T.shape))
    return np.dstack([*_levels_and_steps(bands, TEXTURED_COLUMNS), whole])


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
    envelope = np.abs(hiss).reshape(-1, AUDIO_RATE_HZ // _ENVELOPE_RATE_HZ).mean(axis=1, dtype=np.float32)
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
    "log-mel+difference+texture": Features(4, 2, _textured),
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
