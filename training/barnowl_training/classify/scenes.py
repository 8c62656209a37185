"""Training scenes: a recording at another speed, among other sounds, through another microphone.

Every class is treated alike, so that no treatment gives a class away. Some helicopters are synthetic.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import soxr
from scipy.fft import irfft, rfft

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.classifier import BACKGROUND, DRONE, HELICOPTER
from barnowl_onboard.classify.windows import looped
from barnowl_training.classify.passes import Pass
from barnowl_training.classify.recordings import Recording, labels_of
from barnowl_training.classify.rotorcraft import synthesise_helicopter, synthesise_roar

# What drones on, throbs or rumbles is what a classifier confuses with aircraft.
_CONFUSABLE = frozenset(
    "air_conditioner airplane background chainsaw drilling engine jackhammer rain sea_waves thunderstorm train "  # noqa: SIM905
    "vacuum_cleaner wind".split()
)
_CONFUSABLE_WEIGHT = 5.0
_OWN_DRONE_WEIGHT = 0.2  # there are more flights of one airframe than there are other drones
_FASTEST = 1.25
_SYNTHETIC = {HELICOPTER: (0.45, synthesise_helicopter), BACKGROUND: (0.08, synthesise_roar)}
_COLOUR_KNOTS_HZ = np.array([0, 40, 80, 160, 400, 1000, 2000, 4000, 8000])


def _weight(recording: Recording) -> float:
    if recording.is_own_drone:
        return _OWN_DRONE_WEIGHT
    return _CONFUSABLE_WEIGHT if recording.clip.label in _CONFUSABLE else 1


class _Shelf:
    """Recordings to draw from. A group with many counts for less than that many groups."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings = recordings
        sizes = Counter(recording.clip.group for recording in recordings)
        weights = [sizes[recording.clip.group] ** -0.5 * _weight(recording) for recording in recordings]
        self._cumulative = np.cumsum(weights)

    def __bool__(self) -> bool:
        return bool(self._recordings)

    def draw(self, rng: np.random.Generator) -> Recording:
        return self._recordings[int(np.searchsorted(self._cumulative, rng.uniform(0, self._cumulative[-1])))]


def piece_of(rng: np.random.Generator, recording: Recording, count: int) -> Sound:
    """From anywhere in it, scaled as if the whole had an RMS of 1."""
    spare = len(recording.sound) - count
    start = int(rng.integers(spare + 1 if spare >= 0 else len(recording.sound) + 1))
    return looped(recording.sound, count, start) / np.float32(recording.rms)


class Scenes:
    def __init__(
        self,
        recordings: Sequence[Recording],
        count: int,
        rng: np.random.Generator,
        *,
        passes: bool,
        synthetic: bool = True,
    ) -> None:
        self._count, self._rng, self._passes = count, rng, passes
        self._shelves = {
            label: _Shelf([recording for recording in recordings if recording.label == label])
            for label in labels_of(recordings)
        }
        self._synthetic = _SYNTHETIC if synthetic and HELICOPTER in self._shelves else {}
        self._own = _Shelf([recording for recording in recordings if recording.is_own_drone])
        self._own_label = next((recording.label for recording in recordings if recording.is_own_drone), None)
        self._hiss = rng.standard_normal(2 * count, np.float32)
        self._bins_hz = np.fft.rfftfreq(count, 1 / AUDIO_RATE_HZ)

    def make(self, label: str) -> Sound:
        rng = self._rng
        recording = self._shelves[label].draw(rng)
        share, synthesise = self._synthetic.get(label, (0, None))
        sound = synthesise(rng, self._count) if synthesise and rng.random() < share else self._moved(recording)
        # Our own drone does not hide a helicopter, but over the mere background it is the thing heard.
        if self._own and not (self._own_label == DRONE and label in (DRONE, BACKGROUND)) and rng.random() < 0.35:
            sound += self._under(piece_of(rng, self._own.draw(rng), self._count), sound, -5, 10)
        if BACKGROUND in self._shelves and rng.random() < 0.45:
            other = piece_of(rng, self._shelves[BACKGROUND].draw(rng), self._count)
            sound += self._under(other, sound, -3 if recording.is_own_drone else 5, 25)
        if rng.random() < 0.3:
            sound += self._under(self._hiss[rng.integers(self._count) :][: self._count], sound, 20, 45)
        return self._coloured(sound)

    def _moved(self, recording: Recording) -> Sound:
        rng = self._rng
        flown = self._passes and not recording.is_own_drone and rng.random() < 0.5
        count = self._count * 3 // 2 if flown else self._count
        speed = _FASTEST ** rng.triangular(-1, 0, 1)
        piece = piece_of(rng, recording, int(count * speed) + 16)
        sound: Sound = soxr.resample(piece, AUDIO_RATE_HZ * speed, AUDIO_RATE_HZ, "QQ")[:count]
        return Pass.random(rng).heard(sound, rng.uniform(-20, 20), self._count) if flown else sound

    def _under(self, other: Sound, sound: Sound, least_db: float, most_db: float) -> Sound:
        """`other`, of RMS 1, scaled to lie that far below `sound`, whose rumble does not count."""
        body = sound[: len(sound) // 100 * 100].reshape(-1, 100)
        rms = np.sqrt(np.mean(np.square(body - body.mean(axis=1, keepdims=True))))
        return other * np.float32(rms * 10 ** (-self._rng.uniform(least_db, most_db) / 20))

    def _coloured(self, sound: Sound) -> Sound:
        """Microphones differ most at the two ends of the band, and distance takes the top away."""
        rng = self._rng
        gains_db = rng.normal(0, 3.5, len(_COLOUR_KNOTS_HZ))
        gains_db[:4] -= rng.exponential(4) * np.array([3, 2, 1, 0.3])
        gains_db[-4:] -= rng.normal(2, 4) * np.array([0.3, 0.7, 1.4, 2.5])
        gains = np.interp(self._bins_hz, _COLOUR_KNOTS_HZ, 10 ** (gains_db / 20)).astype(np.float32)
        return np.asarray(irfft(rfft(sound) * gains, self._count), np.float32)
