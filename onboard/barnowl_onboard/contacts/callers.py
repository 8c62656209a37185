"""Placing a sound with one microphone.

One hearing gives no bearing, only a rough range. But a sound grows louder as the aircraft nears it, and its pitch
is raised by speed / 343 m/s on the way in and lowered on the way out. Each cell of a grid is scored by how well a
source there explains every hearing, with the source's own loudness and pitch unknown and integrated out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats, Sound, SoundEvent, SoundLabel
from barnowl_onboard.geolocation.poses import Pose

SPEED_OF_SOUND_M_S = 343.0
CELLS_ACROSS = 161
MEDIAN_STEPS = 5
# A fainter sound's pitch and level can be a motor's, so they cannot show that a second person is calling.
CLEAR_SNR_DB = -14.0
SAME_CALLER_LOG_ODDS = -2.0  # a second caller is less likely, before listening, than the first one again
MIN_RADIUS_M = 8.0  # echoes and wind leave at least this

Grid = NDArray[np.floating]


@dataclass(frozen=True)
class _Acoustics:
    cell_m: float
    snr_at_1_m_db: float
    """The source at 1 m against the rotors at the microphone (about 90 dB)."""
    snr_sigma_db: float
    level_sigma_db: float
    """From one call to the next: effort, the way that the caller faces, foliage."""
    absorption_db_m: float


ACOUSTICS: dict[SoundLabel, _Acoustics] = {
    "voice": _Acoustics(cell_m=2.5, snr_at_1_m_db=4.0, snr_sigma_db=7.5, level_sigma_db=4.0, absorption_db_m=0.005),
    "whistle": _Acoustics(cell_m=4.0, snr_at_1_m_db=18.0, snr_sigma_db=7.0, level_sigma_db=3.0, absorption_db_m=0.02),
}
PITCH_SIGMA = 0.014  # a real whistle's pitch from blast to blast, as a share; Doppler at 5 m/s is 0.015
WHISTLE_PITCH_SPREAD = 0.25  # between whistles, as a natural logarithm
# The aircraft is flown where people are likely to be, so ground counts for half at this distance from the
# nearest place where the sound was heard.
LIKELY_WITHIN_M = 20.0
PITCH_ERROR_GAIN = 1.5  # real whistles' pitches scatter by this much more than their measurement claims
SAME_SIGNAL_S = 1.5  # blasts this close share one effort and one posture
LEVEL_SPREAD_DB = 8.0  # between the received levels of unrelated sounds


@dataclass(frozen=True)
class Hearing:
    event: SoundEvent
    pose: Pose | None
    clip: Sound | None


@dataclass(frozen=True)
class _Constant:
    """For each cell, the Gaussian belief about something that the source keeps the same (loudness, pitch)."""

    mean: Grid
    variance: float

    def surprise(self, value: Grid, sigma: float) -> Grid:
        """Minus the log likelihood of a new measurement. Student's t, so that one wild hearing cannot rule."""
        variance = self.variance + sigma**2
        surprise: Grid = 8 * np.log1p((value - self.mean) ** 2 / (15 * variance)) + math.log(math.tau * variance) / 2
        return surprise

    def updated(self, value: Grid, sigma: float) -> _Constant:
        gain = self.variance / (self.variance + sigma**2)
        return _Constant(self.mean + gain * (value - self.mean), (1 - gain) * self.variance)


class Disc:
    """Where one source of sound may be."""

    def __init__(self, event: SoundEvent, pose: Pose) -> None:
        self._acoustics = acoustics = ACOUSTICS[event.label]
        steps_m = (np.arange(CELLS_ACROSS, dtype=np.float32) - CELLS_ACROSS // 2) * acoustics.cell_m
        self._east_m, self._north_m = (pose.east_m + steps_m)[None, :], (pose.north_m + steps_m)[:, None]
        self._count = 1
        self._first_snr_db = event.snr_db
        level_db, log_pitch = self._at_source(event, pose)
        self._level = _Constant(level_db, acoustics.level_sigma_db**2)
        self._pitch = None if log_pitch is None else _Constant(log_pitch, _pitch_sigma(event) ** 2)
        # The microphone is not calibrated, but the rotors are a yardstick: they say roughly how loud the source is.
        snr_at_1_m_db = level_db - event.level_dbfs + event.snr_db
        self._cost: Grid = ((snr_at_1_m_db - acoustics.snr_at_1_m_db) / acoustics.snr_sigma_db) ** 2 / 2
        self._nearest_m2: Grid = steps_m**2 + steps_m[:, None] ** 2
        self._height_m = pose.height_agl_m
        self._settle()

    @property
    def may_be_mismeasured(self) -> bool:
        """It rests on one faint signal, which nothing has yet agreed with."""
        return self._count == 1 and self._first_snr_db < CLEAR_SNR_DB

    def fit(self, event: SoundEvent, pose: Pose) -> float:
        """The log odds that this source, rather than a new one, made the sound."""
        unrelated = math.log(LEVEL_SPREAD_DB * math.sqrt(math.tau))
        if self._pitch is not None and event.pitch_hz:
            unrelated += math.log(WHISTLE_PITCH_SPREAD * math.sqrt(math.tau))
        likelihood = float(np.sum(self._chance * np.exp(-self._surprise(event, *self._at_source(event, pose)))))
        return math.log(likelihood + 1e-30) + unrelated

    def add(self, event: SoundEvent, pose: Pose, *, same_signal: bool) -> None:
        """A later blast of one signal repeats its level, errors and all. Its pitch is worth measuring again."""
        level_db, log_pitch = self._at_source(event, pose)
        if not same_signal:
            self._cost = self._cost + self._level.surprise(level_db, self._acoustics.level_sigma_db)
            self._level = self._level.updated(level_db, self._acoustics.level_sigma_db)
            self._count += 1
        if log_pitch is not None:
            sigma = _pitch_sigma(event)
            self._cost = self._cost + (self._pitch.surprise(log_pitch, sigma) if self._pitch else 0)
            self._pitch = self._pitch.updated(log_pitch, sigma) if self._pitch else _Constant(log_pitch, sigma**2)
        self._height_m = min(self._height_m, pose.height_agl_m)
        away_m2 = (self._east_m - pose.east_m) ** 2 + (self._north_m - pose.north_m) ** 2
        self._nearest_m2 = np.minimum(self._nearest_m2, away_m2)
        self._settle()

    def density_per_m2(self, position_m: Floats) -> float:
        """The chance that the source is at a place."""
        cell_m = self._acoustics.cell_m
        column = round(float(position_m[0] - self._east_m[0, 0]) / cell_m)
        row = round(float(position_m[1] - self._north_m[0, 0]) / cell_m)
        if not (0 < row < CELLS_ACROSS - 1 and 0 < column < CELLS_ACROSS - 1):
            return 0.0
        return float(self._chance[row - 1 : row + 2, column - 1 : column + 2].mean()) / cell_m**2

    def _at_source(self, event: SoundEvent, pose: Pose) -> tuple[Grid, Grid | None]:
        """The level at 1 m and the log of the pitch at rest that a source in each cell would need."""
        east_m, north_m = self._east_m - pose.east_m, self._north_m - pose.north_m
        height_m = max(pose.height_agl_m, 1.0)
        range_m = np.sqrt(east_m**2 + (north_m**2 + height_m**2))
        level_db = event.level_dbfs + 20 * np.log10(range_m) + self._acoustics.absorption_db_m * range_m
        if not event.pitch_hz:
            return level_db, None
        east_m_s, north_m_s, up_m_s = pose.velocity_m_s
        closing_m_s = (east_m * east_m_s + (north_m * north_m_s - height_m * up_m_s)) / range_m
        return level_db, math.log(event.pitch_hz) - closing_m_s / SPEED_OF_SOUND_M_S

    def _surprise(self, event: SoundEvent, level_db: Grid, log_pitch: Grid | None) -> Grid:
        surprise = self._level.surprise(level_db, self._acoustics.level_sigma_db)
        if self._pitch is None or log_pitch is None:
            return surprise
        return surprise + self._pitch.surprise(log_pitch, _pitch_sigma(event))

    def _settle(self) -> None:
        chance = np.exp(self._cost.min() - self._cost) / (self._nearest_m2 + LIKELY_WITHIN_M**2)
        self._chance: Grid = chance / chance.sum()
        # Weiszfeld's steps to the place that is nearest on average: the mean is dragged by the wide, faint outskirts.
        weights = self._chance
        for _ in range(MEDIAN_STEPS):
            east_m, north_m = (
                float(np.sum(weights * axis_m) / weights.sum()) for axis_m in (self._east_m, self._north_m)
            )
            apart_m = np.sqrt((self._east_m - east_m) ** 2 + (self._north_m - north_m) ** 2)
            weights = self._chance / (apart_m + self._acoustics.cell_m)
        self.position_m: Floats = np.array([east_m, north_m])
        rings = apart_m.astype(np.intp)
        radius_m = float(np.searchsorted(np.cumsum(np.bincount(rings.ravel(), self._chance.ravel())), 0.95)) + 1
        # A sound louder than any that the model expects would shrink the disc to a point below the aircraft.
        self.radius_m = max(math.hypot(radius_m, MIN_RADIUS_M), 2 * self._height_m / self._count)


def _pitch_sigma(event: SoundEvent) -> float:
    return math.hypot(PITCH_SIGMA, PITCH_ERROR_GAIN * event.pitch_sigma_hz / (event.pitch_hz or 1))


@dataclass(eq=False)
class Caller:
    """One source of calls or whistles."""

    number: int
    first_s: float
    last_s: float
    best: Hearing
    disc: Disc | None
    unplaced_reason: str | None = None
    sounds: int = 1
    merged_into: int | None = None
    """The body that it agrees with for now. Later hearings may part them again."""

    def add(self, hearing: Hearing, *, fits: bool) -> None:
        """If it does not fit the disc, one of the two was measured wrongly: it is only counted, or starts afresh."""
        event, pose = hearing.event, hearing.pose
        if self.disc and pose and fits:
            self.disc.add(event, pose, same_signal=event.start_s - self.last_s < SAME_SIGNAL_S)
        elif self.disc and pose and self.disc.may_be_mismeasured:
            self.disc = Disc(event, pose)
        self.last_s = hearing.event.end_s
        self.sounds += 1
        if hearing.event.score > self.best.event.score:
            self.best = hearing
