"""An endless supply of training windows: voices, whistles and other sounds, mixed into varied rotor noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from barnowl.datasets.audio import Clip
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Floats, Sound
from barnowl_onboard.sound import features
from barnowl_onboard.sound.features import (
    BIN_HZ,
    BLOCK_FRAMES,
    BLOCK_SAMPLES,
    HOP_SAMPLES,
    SLOT_FRAMES,
    SLOT_SAMPLES,
    WINDOW_BLOCKS,
    WINDOW_FRAMES,
    WINDOW_SLOTS,
    Powers,
    Spectra,
)
from barnowl_sim import sounds
from barnowl_training.sound.mixing import add_echo

VOICE, WHISTLE, OTHER = range(3)
KIND_SHARES = (0.36, 0.26, 0.31, 0.07)
"""Voice, whistle, other sound, background alone."""
SNR_RANGE_DB = {VOICE: (-23, -1), WHISTLE: (-18, 2), OTHER: (-17, -2)}
# A pure note can be heard some 10 dB below a trill, so half the whistles are mixed by clarity (see `Source`).
# Below the least clarity nothing can be learnt. The rest are as loud as birds are, so that loudness tells nothing.
LEAST_CLARITY, WHISTLE_CLARITIES = 10, (15, 180)
CLARITY_FRAMES = 40
WHISTLE_ROWS, ROW_BANDS = 12, 8
"""The network places a whistle in one of the top rows of its input."""
LOUD_SHARE, PHONE_SHARE = 0.13, 0.07
# Too faint to label by the clip; and a sound that is not a rescue whistle but is no false alarm either.
UNUSED_LABELS = ("children_playing", "whistle_lips")
LABEL_WEIGHTS = {"scream": 2.5, "shout_angry": 1.6, "shout_fearful": 1.6, "cry_adult": 1.5, "ambient": 0.3}
LABEL_WEIGHTS |= dict.fromkeys(["cough", "sneeze", "cry_baby", "throat_clear"], 0.4)
# An electronic beep is a pealess whistle's double: a network that learns to ignore one ignores the other.
LABEL_WEIGHTS |= {"clock_alarm": 0.02, "crickets": 0.6, "insects": 0.6}
# Those that are most like a call.
LABEL_WEIGHTS |= dict.fromkeys(["cat", "cow", "crow", "door_creak", "hen", "pig", "rooster", "sheep"], 2.0)
LABEL_WEIGHTS |= dict.fromkeys(["car_horn", "chainsaw", "dog", "siren", "birds"], 1.5)

SCENE_S = 18
LONGEST_SOURCE_S = 3
# Preparing a sound costs far more than mixing its spectra, so each is used several times before it is replaced.
SOURCE_POOL, SOURCE_USES = 1500, 12
SCENE_POOL, SCENE_USES = 120, 200


@dataclass(frozen=True, slots=True)
class Source:
    """A sound whose loudest 0.5 s has an RMS of 1."""

    spectra: Spectra
    blocks: Powers
    slot_levels_db: NDArray[np.float32]
    """Against its loudest slot."""
    squared_bands: Powers
    label: str

    def clarity(self, noise_bands: Powers) -> float:
        """By how many standard deviations it would stand out, to a detector that knew its spectrogram."""
        return float(np.sqrt(np.sum(self.squared_bands / np.square(noise_bands + 1e-12)))) + 1e-9

    def row_shares(self, noise_bands: Powers) -> Powers:
        """How much of that clarity lies in each of the whistle's rows."""
        rows = (self.squared_bands / np.square(noise_bands + 1e-12)).reshape(-1, ROW_BANDS).sum(axis=1)[-WHISTLE_ROWS:]
        return np.asarray(rows / (rows.sum() + 1e-20), np.float32)


@dataclass(frozen=True, slots=True)
class Scene:
    """Background noise at an RMS of 1."""

    spectra: Spectra
    blocks: Powers
    start_shares: Floats
    """Cumulative: how often a window starts in each block. Most do where the noise changes, as false alarms do."""


def change_speed(sound: Sound, speed: float) -> Sound:
    return np.asarray(soxr.resample(sound, AUDIO_RATE_HZ * speed, AUDIO_RATE_HZ, "LQ"), np.float32)


def colour(rng: np.random.Generator, sound: Sound, spread_db: float) -> Sound:
    """Another microphone and mounting, with nothing below 100 Hz."""
    return sounds.equalise(sound, *_colour_curve(rng, spread_db))


def _colour_curve(rng: np.random.Generator, spread_db: float) -> tuple[Floats, Floats]:
    gains_db = rng.normal(0, spread_db, 10) + rng.normal(0, spread_db) * np.linspace(-1.5, 1.5, 10)
    return np.r_[70, np.geomspace(110, 8000, 10)], np.r_[-80, gains_db]


def _coloured_spectra(rng: np.random.Generator, sound: Sound, spread_db: float) -> Spectra:
    spectra = features.frame_spectra(sound)
    frequencies_hz, gains_db = _colour_curve(rng, spread_db)
    spectra *= np.interp(np.arange(spectra.shape[1]) * BIN_HZ, frequencies_hz, 10 ** (gains_db / 20)).astype(np.float32)
    return spectra


def random_whistle(rng: np.random.Generator) -> Sound:
    pea = rng.random() < 0.5
    return sounds.synthesise_whistle(
        rng,
        rng.uniform(1900, 4600) if rng.random() < 0.7 else rng.uniform(2500, 3600),
        int(rng.choice([1, 1, 2, 3])),
        pea=pea,
        blast_s=0.2 * 10 ** (rng.random() ** 1.4),
        gap_s=rng.uniform(0.1, 0.8),
        unsteadiness=10 ** rng.uniform(-3.2, -1.9),
        chambers=1 if rng.random() < (0.85 if pea else 0.55) else int(rng.integers(2, 4)),
        swoop=rng.uniform(0.01, 0.2) if rng.random() < (0.6 if pea else 0.35) else 0,
        roughness=rng.uniform(0.005, 0.045) if rng.random() < (0.7 if pea else 0.2) else 0,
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
        voices = [clip for clip in clips if clip.role == "human"]
        self._voices = Shelf(voices, "role human")
        others = [clip for clip in clips if clip.role == "negative" or clip.label in ("airplane", "helicopter")]
        self._others = Shelf(others, "role negative")
        rotors = [clip for clip in clips if clip.role == "ego_noise" or clip.label == "drone"]
        self.clips = [*voices, *others, *rotors]
        rotor_sounds = [clip.read() for clip in rotors]
        self._flights = [sound for sound in rotor_sounds if len(sound) > 1.6 * SCENE_S * AUDIO_RATE_HZ]
        self._benches = [sound for sound in rotor_sounds if 3 < len(sound) / AUDIO_RATE_HZ <= 1.6 * SCENE_S]
        if not self._flights:
            raise InputError("the data has no training flight of 30 s or more with role ego_noise; add one")
        self.labels = sorted({clip.label for clip in others} | {"voice", "whistle", "clicks", "nothing"})
        self._sources: dict[int, list[Source]] = {kind: [] for kind in (VOICE, WHISTLE, OTHER)}
        self._scenes: list[Scene] = []
        self._rooms = [self._scene_of(self._room_noise()) for _ in range(12)]

    def batch(self, size: int) -> tuple[NDArray[Any], ...]:
        """Network inputs; the voice's and the whistle's level in each slot; indices into `labels`; row shares."""
        examples = [self._example(int(kind)) for kind in self._rng.choice(len(KIND_SHARES), size, p=KIND_SHARES)]
        return tuple(np.stack(column) for column in zip(*examples, strict=True))

    def _example(self, kind: int) -> tuple[Any, ...]:
        rng = self._rng
        by_phone = rng.random() < PHONE_SHARE  # no rotors, and often a short file
        spectra, noise_bands, earlier = self._background(by_phone)
        levels_db = np.full((WINDOW_SLOTS, 2), -99, np.float32)
        label, row_shares = "nothing", np.zeros(WHISTLE_ROWS, np.float32)
        if kind in self._sources:
            source = self._source(kind)
            label, row_shares = source.label, source.row_shares(noise_bands)
            gain = 10 ** (rng.uniform(5, 60) / 20) if by_phone else self._gain(kind, source.clarity(noise_bands))
            heard_db = self._add(spectra, source, gain)
            if kind != OTHER:
                levels_db[:, kind] = heard_db
            if rng.random() < 0.25:  # it has been going on for a while
                sounding = (rng.random((len(earlier), 1)) < rng.random()) * np.float32(gain**2)
                earlier = earlier + sounding * source.blocks[rng.integers(len(source.blocks), size=len(earlier))]
            if kind == WHISTLE and rng.random() < 0.15:
                self._add(spectra, self._source(OTHER), gain * rng.uniform(0.3, 2))
        bands = features.band_powers(features.bin_powers(spectra))
        if rng.random() < (0.4 if by_phone else 0.03):  # a dropout, or the end of a short file
            first = int(rng.integers(3, WINDOW_SLOTS))
            last = first + int(rng.integers(1, 2 * WINDOW_SLOTS if by_phone else WINDOW_SLOTS))
            cut = bands[first * SLOT_FRAMES]
            cut[:] = cut / 2 + cut.mean() * 0.02 * rng.random()  # the sudden end is a click
            bands[first * SLOT_FRAMES + 1 : last * SLOT_FRAMES] = 0
            levels_db[first:last] = -99
        return features.network_input(bands, earlier), levels_db, np.int32(self.labels.index(label)), row_shares

    def _gain(self, kind: int, clarity: float) -> float:
        rng = self._rng
        least = (LEAST_CLARITY / clarity) ** 0.5
        if rng.random() < LOUD_SHARE:
            return float(10 ** ((-12 + 45 * rng.random() ** 2) / 20))
        if kind == WHISTLE and rng.random() < 0.5:
            return float((np.exp(rng.uniform(*np.log(WHISTLE_CLARITIES))) / clarity) ** 0.5)
        return float(max(10 ** (rng.uniform(*SNR_RANGE_DB[kind]) / 20), min(least, 1)))

    def _add(self, spectra: Spectra, source: Source, gain: float) -> NDArray[np.float32]:
        """Add `source` so that a loud part of it falls inside the window, and return its level in each slot."""
        loud = np.flatnonzero(source.slot_levels_db > -4)
        shift = int(self._rng.integers(4, WINDOW_SLOTS - 3) - loud[self._rng.integers(len(loud))])
        skipped, start = max(-shift, 0), max(shift, 0)
        part = source.spectra[skipped * SLOT_FRAMES :][: WINDOW_FRAMES - start * SLOT_FRAMES]
        spectra[start * SLOT_FRAMES :][: len(part)] += np.float32(gain) * part
        levels_db = np.full(WINDOW_SLOTS, -99, np.float32)
        inside = source.slot_levels_db[skipped:][: WINDOW_SLOTS - start]
        levels_db[start : start + len(inside)] = inside
        return levels_db

    def _background(self, by_phone: bool) -> tuple[Spectra, Powers, Powers]:
        """A window of noise, its mean bands, and the blocks before it."""
        rng = self._rng
        if len(self._scenes) < SCENE_POOL or rng.random() < 1 / SCENE_USES:
            self._scenes = [*self._scenes[1 - SCENE_POOL :], self._scene_of(self._rotor_noise())]
        scenes = self._rooms if by_phone else self._scenes
        scene = scenes[rng.integers(len(scenes))]
        block = int(np.searchsorted(scene.start_shares[:-1], rng.random()))
        start = block * BLOCK_FRAMES + int(rng.integers(BLOCK_FRAMES))
        earlier = scene.blocks[:block][-features.HISTORY_BLOCKS :]
        chance = rng.random()
        if chance < (0.6 if by_phone else 0.06):
            earlier = earlier[:0]  # the start of a file
        elif chance < 0.1:
            earlier = earlier * np.float32(10 ** rng.uniform(-5, 0.5))  # just after take-off or a dropout
        noise_bands = scene.blocks[block : block + WINDOW_BLOCKS].mean(axis=0)
        return scene.spectra[start : start + WINDOW_FRAMES].copy(), noise_bands, earlier

    def _rotor_noise(self) -> Sound:
        rng = self._rng
        chance = rng.random()
        if chance < 0.66:
            speed = rng.uniform(0.93, 1.08) if rng.random() < 0.65 else rng.uniform(0.8, 1.9)
            flight = self._flights[rng.integers(len(self._flights))]
            span = min(round(SCENE_S * AUDIO_RATE_HZ * speed), len(flight))
            # Clipping the start favours take-offs and landings.
            start = np.clip(rng.integers(-span // 4, len(flight) - span * 3 // 4), 0, len(flight) - span)
            noise = change_speed(flight[start : start + span], speed)
        elif chance < 0.8 and self._benches:
            noise = change_speed(self._benches[rng.integers(len(self._benches))], rng.uniform(0.8, 1.15))
        else:
            noise = self._synthetic_rotors()
        noise = sounds.unit_rms(noise)
        if rng.random() < 0.2:
            noise += np.float32(rng.uniform(0.2, 1.5)) * sounds.synthesise_wind(rng, len(noise) / AUDIO_RATE_HZ)
        return self._sometimes_clipped(noise)

    def _synthetic_rotors(self) -> Sound:
        """Two stretches of one aircraft: between them, every motor finds a new speed, as in a gust."""
        rng = self._rng
        blade_pass_hz, manoeuvres = rng.uniform(110, 330), 0.1 * rng.random() ** 2
        before, after = (sounds.synthesise_rotors(rng, SCENE_S / 2, blade_pass_hz, manoeuvres) for _ in range(2))
        rising = np.sqrt(np.linspace(0, 1, round(rng.uniform(0.2, 1) * AUDIO_RATE_HZ), dtype=np.float32))
        after[: len(rising)] = after[: len(rising)] * rising + before[-len(rising) :] * rising[::-1]
        return np.concatenate([before[: -len(rising)], after])

    def _room_noise(self) -> Sound:
        slope_db = self._rng.uniform(0, 10) * np.arange(0, -4, -1)
        return sounds.shaped_noise(self._rng, SCENE_S * AUDIO_RATE_HZ, [100, 400, 1500, 8000], slope_db)

    def _sometimes_clipped(self, sound: Sound) -> Sound:
        if self._rng.random() > 0.04:
            return sound
        limit = np.float32(np.abs(sound).max() * self._rng.uniform(0.15, 0.6))
        return np.clip(sound, -limit, limit)

    def _scene_of(self, noise: Sound) -> Scene:
        spectra = _coloured_spectra(self._rng, noise, self._rng.uniform(0, 4))
        powers = features.bin_powers(spectra)
        power = np.float32(powers.sum(axis=1).mean() + 1e-20)
        blocks = features.block_means(features.band_powers(powers)) / power
        change = np.square(np.diff(np.log(blocks[:, :160] + 1e-9), axis=0)).mean(axis=1)
        change = np.convolve(change, np.ones(WINDOW_BLOCKS - 1), "valid")[:-1]
        weights = np.minimum(change / np.median(change + 1e-9), 2.5) ** 2 + 1e-3
        weights[: len(weights) // 3] *= 0.5
        spectra *= 1 / np.sqrt(power)
        return Scene(spectra, blocks, np.cumsum(weights) / weights.sum())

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
            sound, label = self._excerpt(self._voices.draw(rng)[0], rng.normal(0.04, 0.14)), "voice"
        elif rng.random() < 0.02:
            sound, label = random_clicks(rng), "clicks"
        else:
            sound, label = self._others.draw(rng)
            sound = self._excerpt(sound, rng.normal(0, 0.17))
        if rng.random() < (0.5 if kind == WHISTLE else 0.35):
            sound = add_echo(rng, sound)
        lead = HOP_SAMPLES + int(rng.integers(SLOT_SAMPLES))
        sound = np.pad(self._sometimes_clipped(sound), (lead, -(lead + len(sound)) % BLOCK_SAMPLES + HOP_SAMPLES))
        spectra = _coloured_spectra(rng, sound, 3)
        powers = features.bin_powers(spectra)
        slots = powers.sum(axis=1).reshape(-1, SLOT_FRAMES).mean(axis=1) + 1e-20
        loudest = np.float32(np.convolve(slots, np.full(4, 0.25)).max())
        bands = features.band_powers(powers) / loudest
        sounding_frames = SLOT_FRAMES * slots.sum() / loudest
        squared = np.square(bands).sum(axis=0) * features.BAND_BINS * min(1, CLARITY_FRAMES / sounding_frames)
        spectra *= 1 / np.sqrt(loudest)
        return Source(spectra, features.block_means(bands), 10 * np.log10(slots / slots.max()), squared, label)

    def _excerpt(self, sound: Sound, log_speed: float) -> Sound:
        """A loud part of a recording, played faster or slower."""
        span = LONGEST_SOURCE_S * AUDIO_RATE_HZ
        if len(sound) > span:
            energy = np.cumsum(np.square(sound[::16]))
            centre = 16 * int(np.searchsorted(energy, self._rng.random() * energy[-1]))
            start = min(max(centre - span // 2, 0), len(sound) - span)
            sound = sound[start : start + span]
        return change_speed(sound, float(np.exp(log_speed)))
