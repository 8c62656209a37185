"""An endless supply of training windows: voices, whistles and other sounds, mixed into varied rotor noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.typing import NDArray

from barnowl.datasets.audio import Clip
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Floats, Sound
from barnowl_onboard.sound import features
from barnowl_onboard.sound.features import (
    BLOCK_SAMPLES,
    SLOT_SAMPLES,
    WINDOW_BLOCKS,
    WINDOW_SAMPLES,
    WINDOW_SLOTS,
    Powers,
)
from barnowl_sim import sounds
from barnowl_training.sound.mixing import add_echo

VOICE, WHISTLE, OTHER = range(3)
KIND_SHARES = (0.39, 0.17, 0.36, 0.08)
"""Voice, whistle, other sound, background alone."""
SNR_RANGE_DB = {VOICE: (-22, -4), WHISTLE: (-24, -9), OTHER: (-18, -2)}
# Too faint to label by the clip; and a sound that is not a rescue whistle but is no false alarm either.
UNUSED_LABELS = ("children_playing", "whistle_lips")
LABEL_WEIGHTS = {"scream": 2.5, "shout_angry": 1.6, "shout_fearful": 1.6, "cry_adult": 1.5, "ambient": 0.3}
LABEL_WEIGHTS |= dict.fromkeys(["cough", "sneeze", "cry_baby"], 0.4)

SCENE_S = 18
LONGEST_SOURCE_S = 3
# Preparing a sound costs more than mixing it, so each is used a few times before it is replaced.
SOURCE_POOL, SOURCE_USES = 500, 4
SCENE_POOL, SCENE_USES = 120, 100


@dataclass(frozen=True, slots=True)
class Source:
    """A sound whose loudest 0.5 s has an RMS of 1."""

    samples: Sound
    slot_levels_db: NDArray[np.float32]
    """Against its loudest slot."""
    label: str


@dataclass(frozen=True, slots=True)
class Scene:
    """Background noise at an RMS of 1."""

    samples: Sound
    blocks: Powers
    start_weights: Floats
    """For each block, how often a window starts there: most where the noise changes, as false alarms do."""


def change_speed(sound: Sound, speed: float) -> Sound:
    return np.asarray(soxr.resample(sound, AUDIO_RATE_HZ * speed, AUDIO_RATE_HZ, "LQ"), np.float32)


def colour(rng: np.random.Generator, sound: Sound, spread_db: float) -> Sound:
    """Another microphone and mounting, with nothing below 100 Hz."""
    gains_db = rng.normal(0, spread_db, 10) + rng.normal(0, spread_db) * np.linspace(-1.5, 1.5, 10)
    return sounds.equalise(sound, [70, *np.geomspace(110, 8000, 10)], [-80, *gains_db])


def random_whistle(rng: np.random.Generator) -> Sound:
    pea = rng.random() < 0.45
    return sounds.synthesise_whistle(
        rng,
        rng.uniform(1950, 4500) if rng.random() < 0.5 else rng.uniform(2100, 3500),
        int(rng.integers(1, 4)),
        pea=pea,
        blast_s=0.3 * 8 ** rng.random(),
        gap_s=rng.uniform(0.1, 0.8),
        unsteadiness=10 ** rng.uniform(-3.6, -1.7),
        chambers=1 if rng.random() < (0.85 if pea else 0.5) else int(rng.integers(2, 4)),
    )


def random_clicks(rng: np.random.Generator) -> Sound:
    """Such as the camera's shutter makes."""
    clicks = np.zeros(AUDIO_RATE_HZ * 3 // 2, np.float32)
    for start in rng.integers(0, AUDIO_RATE_HZ * 5 // 4, rng.integers(1, 4)):
        time_s = np.arange(AUDIO_RATE_HZ // 4) / AUDIO_RATE_HZ
        ring = rng.uniform(0, 2) * np.sin(2 * np.pi * rng.uniform(500, 5000) * time_s)
        decay = np.exp(-time_s / rng.uniform(0.002, 0.03))
        clicks[start : start + len(time_s)] += (rng.standard_normal(len(time_s)) + ring) * decay
    return clicks


def block_bands(samples: Sound) -> Powers:
    return features.block_means(features.band_powers(features.frame_powers(samples)))


class Shelf:
    """Recordings to draw from, such that neither a big label nor a prolific speaker crowds out the rest."""

    def __init__(self, clips: Sequence[Clip], what: str) -> None:
        if not clips:
            raise InputError(f"the data has no training clips of {what}; docs/models/sound.md lists what it needs")
        self._recordings = [(clip.read(), clip.label) for clip in clips]
        sizes = Counter((clip.label, clip.group) for clip in clips)
        weights = [LABEL_WEIGHTS.get(clip.label, 1) * sizes[clip.label, clip.group] ** -0.3 for clip in clips]
        self._shares = np.cumsum(weights) / np.sum(weights)

    def draw(self, rng: np.random.Generator) -> tuple[Sound, str]:
        return self._recordings[int(np.searchsorted(self._shares[:-1], rng.random()))]


class Examples:
    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        self._rng = rng
        clips = [clip for clip in clips if clip.label not in UNUSED_LABELS]
        self._voices = Shelf([clip for clip in clips if clip.role == "human"], "role human")
        others = [clip for clip in clips if clip.role == "negative" or clip.label in ("airplane", "helicopter")]
        self._others = Shelf(others, "role negative")
        rotors = [clip for clip in clips if clip.role == "ego_noise" or clip.label == "drone"]
        rotor_sounds = [clip.read() for clip in rotors]
        self._flights = [sound for sound in rotor_sounds if len(sound) > 1.6 * SCENE_S * AUDIO_RATE_HZ]
        self._benches = [sound for sound in rotor_sounds if 3 < len(sound) / AUDIO_RATE_HZ <= 1.6 * SCENE_S]
        if not self._flights:
            raise InputError("the data has no training flight of 30 s or more with role ego_noise; add one")
        self.labels = sorted({clip.label for clip in others} | {"voice", "whistle", "clicks", "nothing"})
        self._sources: dict[int, list[Source]] = {kind: [] for kind in SNR_RANGE_DB}
        self._scenes: list[Scene] = []

    def batch(self, size: int) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]]:
        """Network inputs; the voice's and the whistle's level in each slot (see `Source`); indices into `labels`."""
        inputs, levels_db, labels = zip(*(self._example() for _ in range(size)), strict=True)
        return np.stack(inputs), np.stack(levels_db), np.array([self.labels.index(name) for name in labels], np.int32)

    def _example(self) -> tuple[NDArray[np.float32], NDArray[np.float32], str]:
        rng = self._rng
        kind = int(rng.choice(len(KIND_SHARES), p=KIND_SHARES))
        samples, earlier = self._background()
        levels_db = np.full((WINDOW_SLOTS, 2), -99, np.float32)
        label = "nothing"
        if kind in SNR_RANGE_DB:
            source = self._source(kind)
            label = source.label
            # Most are as faint as in flight; some are as a phone would record them.
            snr_db = rng.uniform(*SNR_RANGE_DB[kind]) if rng.random() < 0.8 else -10 + 75 * rng.random() ** 2
            gain = np.float32(10 ** (snr_db / 20))
            heard_db = self._add(samples, source, gain)
            if kind != OTHER:
                levels_db[:, kind] = heard_db
            if rng.random() < 0.25 and len(source.samples) >= WINDOW_SAMPLES // 4:
                own = block_bands(source.samples)  # it has been going on for a while
                sounding = rng.random((len(earlier), 1)) < rng.random()
                earlier = earlier + gain**2 * sounding * own[rng.integers(len(own), size=len(earlier))]
            if kind == WHISTLE and rng.random() < 0.15:
                self._add(samples, self._source(OTHER), gain * np.float32(rng.uniform(0.3, 1.5)))
        if rng.random() < 0.05:
            first = int(rng.integers(3, WINDOW_SLOTS))  # a dropout, or the end of a short file
            last = first + int(rng.integers(1, WINDOW_SLOTS))
            samples[first * SLOT_SAMPLES : last * SLOT_SAMPLES] = 0
            levels_db[first:last] = -99
        if rng.random() < 0.03:
            samples = np.clip(samples, *(np.array([-1, 1], np.float32) * samples.std() * rng.uniform(0.5, 2)))
        return features.network_input(features.band_powers(features.frame_powers(samples)), earlier), levels_db, label

    def _add(self, samples: Sound, source: Source, gain: np.float32) -> NDArray[np.float32]:
        """Add `source` so that a loud part of it falls inside the window, and return its level in each slot."""
        loud = int(self._rng.choice(np.flatnonzero(source.slot_levels_db > -4)))
        shift = int(self._rng.integers(3, WINDOW_SLOTS - 3)) - loud
        skipped, start = max(-shift, 0), max(shift, 0)
        part = source.samples[skipped * SLOT_SAMPLES :][: WINDOW_SAMPLES - start * SLOT_SAMPLES]
        samples[start * SLOT_SAMPLES :][: len(part)] += gain * part
        levels_db = np.full(WINDOW_SLOTS, -99, np.float32)
        inside = source.slot_levels_db[skipped:][: WINDOW_SLOTS - start]
        levels_db[start : start + len(inside)] = inside
        return levels_db

    def _background(self) -> tuple[Sound, Powers]:
        rng = self._rng
        if len(self._scenes) < SCENE_POOL or rng.random() < 1 / SCENE_USES:
            self._scenes = [*self._scenes[1 - SCENE_POOL :], self._new_scene()]
        scene = self._scenes[rng.integers(len(self._scenes))]
        block = int(rng.choice(len(scene.start_weights), p=scene.start_weights))
        start = block * BLOCK_SAMPLES + int(rng.integers(BLOCK_SAMPLES))
        earlier = scene.blocks[:block]
        chance = rng.random()
        if chance < 0.1:
            earlier = earlier[:0]  # the start of a file
        elif chance < 0.14:
            earlier = earlier * np.float32(10 ** rng.uniform(-5, 0.5))  # just after take-off or a dropout
        return scene.samples[start : start + WINDOW_SAMPLES].copy(), earlier

    def _new_scene(self) -> Scene:
        rng = self._rng
        chance = rng.random()
        count = SCENE_S * AUDIO_RATE_HZ
        if chance < 0.62:
            speed = rng.uniform(0.93, 1.08) if rng.random() < 0.65 else rng.uniform(0.8, 1.9)
            flight = self._flights[rng.integers(len(self._flights))]
            span = min(round(count * speed), len(flight))
            # Clipping the start favours take-offs and landings.
            start = np.clip(rng.integers(-span // 4, len(flight) - span * 3 // 4), 0, len(flight) - span)
            noise = change_speed(flight[start : start + span], speed)
        elif chance < 0.76 and self._benches:
            noise = change_speed(self._benches[rng.integers(len(self._benches))], rng.uniform(0.8, 1.15))
        elif chance < 0.95:
            noise = sounds.synthesise_rotors(rng, SCENE_S, rng.uniform(110, 330), 0.1 * rng.random() ** 2)
        else:
            noise = sounds.shaped_noise(rng, count, [100, 400, 1500, 8000], rng.uniform(0, 10) * np.arange(0, -4, -1))
        noise = sounds.unit_rms(colour(rng, noise, rng.uniform(0, 4)))
        if rng.random() < 0.2:
            noise += np.float32(rng.uniform(0.2, 1.2)) * sounds.synthesise_wind(rng, len(noise) / AUDIO_RATE_HZ)
        blocks = block_bands(noise)
        change = np.square(np.diff(np.log(blocks[:, :160] + 1e-9), axis=0)).mean(axis=1)
        change = np.convolve(change, np.ones(WINDOW_BLOCKS - 1), "valid")[:-1]
        weights = np.minimum(change / np.median(change + 1e-9), 2.5) ** 2 + 1e-3
        weights[: len(weights) // 3] *= 0.5
        return Scene(noise, blocks, weights.astype(float) / weights.sum(dtype=float))

    def _source(self, kind: int) -> Source:
        pool, size = self._sources[kind], round(SOURCE_POOL * KIND_SHARES[kind])
        if len(pool) < size or self._rng.random() < 1 / SOURCE_USES:
            pool[:] = [*pool[1 - size :], self._new_source(kind)]
        return pool[self._rng.integers(len(pool))]

    def _new_source(self, kind: int) -> Source:
        rng = self._rng
        if kind == WHISTLE:
            sound, label = random_whistle(rng), "whistle"
        elif kind == VOICE:
            sound, label = self._excerpt(self._voices.draw(rng)[0], rng.normal(0.02, 0.11)), "voice"
        elif rng.random() < 0.02:
            sound, label = random_clicks(rng), "clicks"
        else:
            sound, label = self._others.draw(rng)
            sound = self._excerpt(sound, rng.normal(0, 0.15))
        if rng.random() < 0.4:
            sound = add_echo(rng, sound)
        lead = int(rng.integers(SLOT_SAMPLES))
        # Few distinct lengths keep the FFT's plans in its cache.
        sound = colour(rng, np.pad(sound, (lead, -(lead + len(sound)) % (4 * SLOT_SAMPLES))), 3)
        powers = np.square(sound).reshape(-1, SLOT_SAMPLES).mean(axis=1) + 1e-20
        loudest = np.convolve(powers, np.full(4, 0.25)).max()
        return Source(sound / np.float32(np.sqrt(loudest)), 10 * np.log10(powers / powers.max()), label)

    def _excerpt(self, sound: Sound, log_speed: float) -> Sound:
        """A loud part of a recording, played faster or slower."""
        span = LONGEST_SOURCE_S * AUDIO_RATE_HZ
        if len(sound) > span:
            energy = np.cumsum(np.square(sound[::16]))
            centre = 16 * int(np.searchsorted(energy, self._rng.random() * energy[-1]))
            start = min(max(centre - span // 2, 0), len(sound) - span)
            sound = sound[start : start + span]
        return change_speed(sound, float(np.exp(log_speed)))
