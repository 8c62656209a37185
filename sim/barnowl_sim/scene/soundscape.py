"""What the microphone receives: rotors, wind, the shutter, and calls that arrive faint, late and Doppler-shifted."""

import math
from collections.abc import Iterator

import numpy as np
import soxr

from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Sound
from barnowl_onboard.contacts.callers import SPEED_OF_SOUND_M_S
from barnowl_sim import sounds
from barnowl_sim.levels import loudest_rms, noise_rms
from barnowl_sim.scene.world import Thing, World
from barnowl_sim.vehicle import TrueState

FULL_SCALE_DB = 122.0
ABSORPTION_DB_M = 0.02  # of air, at 3 kHz
EFFORT_SIGMA_DB = 3.0  # from one call to the next, with the way that the caller faces
BREATH_SIGMA = 0.014  # of the pitch, from one call to the next, as among seven recorded blasts of one whistle
STILL_AIR_DB, WIND_DB_PER_M_S = 62.0, 2.0
CLICK_DB, CLICK_S = 88.0, 0.02
OVERSAMPLING = 16  # so that a call can be read between its samples
FADE_SAMPLES = AUDIO_RATE_HZ // 2
MOUTH_HEIGHT_M = 0.5


def _amplitude(level_db: float) -> float:
    return float(10 ** ((level_db - FULL_SCALE_DB) / 20))


class _Noise:
    """Endless sound from pieces, each brought to one level and faded into the next."""

    def __init__(self, pieces: Iterator[Sound], level_db: float) -> None:
        self._pieces = (piece * np.float32(_amplitude(level_db) / noise_rms(piece)) for piece in pieces)
        self._ahead = next(self._pieces)

    def take(self, count: int) -> Sound:
        while len(self._ahead) < count + FADE_SAMPLES:
            piece, rising = next(self._pieces), np.sqrt(np.linspace(0, 1, FADE_SAMPLES, dtype=np.float32))
            piece[:FADE_SAMPLES] = piece[:FADE_SAMPLES] * rising + self._ahead[-FADE_SAMPLES:] * rising[::-1]
            self._ahead = np.concatenate([self._ahead[:-FADE_SAMPLES], piece])
        taken, self._ahead = self._ahead[:count], self._ahead[count:]
        return taken


class _Caller:
    def __init__(self, world: World, person: Thing, seed: int) -> None:
        assert person.call
        self._world, self._person, self._call, self._seed = world, person, person.call, seed
        sound = person.call.sound / np.float32(loudest_rms(person.call.sound))
        self._fine = np.pad(soxr.resample(sound, 1, OVERSAMPLING), 1)
        self._first_s = np.random.default_rng(seed).uniform(0, person.call.every_s)

    def add_to(self, samples: Sound, start: TrueState, end: TrueState) -> None:
        ranges_m = [self._range_m(state) for state in (start, end)]
        # Reading the call at the time when each sample left the caller gives both the delay and the Doppler shift.
        first_s, last_s = (
            state.at_s - range_m / SPEED_OF_SOUND_M_S - self._first_s
            for state, range_m in zip((start, end), ranges_m, strict=True)
        )
        every_s, rate_hz = self._call.every_s, AUDIO_RATE_HZ * OVERSAMPLING
        number = math.floor(last_s / every_s)
        if number < 0 or (first_s - number * every_s) * rate_hz > 1.05 * len(self._fine):
            return
        effort, breath = np.random.default_rng([self._seed, number]).standard_normal(2)
        sent_s = np.linspace(first_s, last_s, len(samples), endpoint=False) - number * every_s
        indices = np.rint(sent_s * rate_hz * (1 + BREATH_SIGMA * breath)).astype(np.intp)
        range_m = max(sum(ranges_m) / 2, 1)
        level_db = self._call.level_db + EFFORT_SIGMA_DB * effort - ABSORPTION_DB_M * range_m
        samples += self._fine.take(indices, mode="clip") * np.float32(_amplitude(level_db) / range_m)

    def _range_m(self, state: TrueState) -> float:
        east_m, north_m = self._person.position_m(state.at_s).tolist()
        mouth_m = east_m, north_m, self._world.ground_m(east_m, north_m) + MOUTH_HEIGHT_M
        return math.dist(mouth_m, (state.east_m, state.north_m, state.up_m))


class Soundscape:
    def __init__(self, world: World) -> None:
        rng, scenario = world.rng("sound"), world.scenario
        self.rotors_db = rng.uniform(min(scenario.flight.rotors_db), max(scenario.flight.rotors_db))
        self._callers = [_Caller(world, person, int(rng.integers(2**32))) for person in world.people if person.call]
        count = round(CLICK_S * AUDIO_RATE_HZ)
        self._click = (rng.standard_normal(count) * np.geomspace(1, 0.01, count) * _amplitude(CLICK_DB)).astype("f4")
        self._rotors = _Noise(world.materials.rotors(world.rng("rotors")), self.rotors_db)
        airspeed_m_s = math.hypot(scenario.weather.wind_m_s, scenario.flight.speed_m_s)
        self._wind = _Noise(_gusts(rng), STILL_AIR_DB + WIND_DB_PER_M_S * airspeed_m_s)

    def between(self, start: TrueState, end: TrueState, shutter_moved: bool = False) -> AudioBlock:
        count = round(end.at_s * AUDIO_RATE_HZ) - round(start.at_s * AUDIO_RATE_HZ)
        samples = self._rotors.take(count) + self._wind.take(count)
        for caller in self._callers:
            caller.add_to(samples, start, end)
        if shutter_moved:
            samples[: len(self._click)] += self._click[:count]
        return AudioBlock(start.at_s, samples.clip(-1, 1))


def _gusts(rng: np.random.Generator) -> Iterator[Sound]:
    while True:
        yield sounds.synthesise_wind(rng, 20)
