"""Sounds of people and of other things, each mixed into rotor noise recorded on board, all from one split."""

from functools import cache
from pathlib import Path

import numpy as np

from barnowl.datasets.audio import Clip, read_clips
from barnowl.datasets.images import Split
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.fusion.features import SOUND_SAMPLES, Plane, sound_input
from barnowl_sim.sounds import synthesise_rotors
from barnowl_training.sound.examples import change_speed, colour, random_whistle
from barnowl_training.sound.mixing import add_echo, mix_at_snr

PAPER_PEOPLE = {
    "shouting": ("help_call", "help_screamed", "scream", "shout_angry", "shout_fearful", "word_screamed"),
    "crying": ("cry_adult", "cry_baby"),
    "coughing": ("cough",),
    "laughing": ("laugh",),
}
PAPER_OTHERS = {name: (name,) for name in ("engine", "wind", "siren", "drilling")}
GRAIN_SAMPLES = 640


class SoundShelf:
    """One split's recordings by kind: the paper's eight classes, `voice`, `whistle`, `other` and `rotors`."""

    def __init__(self, data: Path, split: Split) -> None:
        # The SVM and the calibration learn from `val`, so only `test` may hold what must never be trained on.
        clips = [clip for clip in read_clips(data, split=split) if clip.may_train or split == "test"]
        classes = PAPER_PEOPLE | PAPER_OTHERS
        self.kinds = {kind: [clip for clip in clips if clip.label in labels] for kind, labels in classes.items()}
        self.kinds["voice"] = [clip for clip in clips if clip.role == "human" and clip.label != "children_playing"]
        self.kinds["whistle"] = [clip for clip in clips if clip.role == "whistle"]
        self.kinds["other"] = [clip for clip in clips if clip.role == "negative"]
        self.kinds["rotors"] = [clip for clip in clips if clip.label.startswith("x500")]
        if missing := [kind for kind, found in self.kinds.items() if not found]:
            raise InputError(
                f"{data}: the {split} split has no sound of {', '.join(missing)}; see docs/models/fusion.md"
            )

    def draw(self, rng: np.random.Generator, kind: str) -> tuple[Sound, Clip]:
        """The loudest part of a recording, no longer than the network's input."""
        clip = self.kinds[kind][rng.integers(len(self.kinds[kind]))]
        return _loudest(clip), clip

    def rotors(self, rng: np.random.Generator, samples: int = SOUND_SAMPLES) -> Sound:
        """From the middle of a flight, as its ends are spent on the ground."""
        flight = _whole(self.kinds["rotors"][rng.integers(len(self.kinds["rotors"]))])
        start = int(rng.uniform(0.2, 0.8) * max(len(flight) - samples, 0))
        return np.resize(flight[start : start + samples], samples)


# Decoding is slow, and several shelves hold the same split.
_whole = cache(Clip.read)


@cache
def _loudest(clip: Clip) -> Sound:
    sound = clip.read()
    if len(sound) <= SOUND_SAMPLES:
        return sound
    energy = np.cumsum(np.square(sound), dtype=np.float64)
    start = int(np.argmax(energy[SOUND_SAMPLES:] - energy[:-SOUND_SAMPLES]))
    return sound[start : start + SOUND_SAMPLES].copy()


def mix(rng: np.random.Generator, sound: Sound, rotors: Sound, snr_db: float) -> Sound:
    """`rotors`, with `sound` at a random place within their last `SOUND_SAMPLES`."""
    start = len(rotors) - SOUND_SAMPLES + int(rng.integers(max(SOUND_SAMPLES - len(sound), 0) + 1))
    return mix_at_snr(sound, rotors, snr_db, start / AUDIO_RATE_HZ)


def stretch(sound: Sound, factor: float) -> Sound:
    """`factor` times as long at the same pitch, by overlapping and adding short grains."""
    hop = GRAIN_SAMPLES // 2
    starts = np.arange(0, len(sound), hop / factor).astype(int)
    grains = np.pad(sound, (0, GRAIN_SAMPLES))[starts[:, None] + np.arange(GRAIN_SAMPLES)] * np.hanning(GRAIN_SAMPLES)
    return np.asarray(np.pad(grains[:, :hop].ravel(), (0, hop)) + np.pad(grains[:, hop:].ravel(), (hop, 0)), np.float32)


def draw_training_sound(shelf: SoundShelf, rng: np.random.Generator) -> tuple[Plane, bool]:
    """With the paper's augmentations (noise, shift, stretch and pitch), and echo and colour for distance."""
    kinds = [*PAPER_PEOPLE, "voice", "whistle", *PAPER_OTHERS, "other", "rotors"]
    kind = kinds[rng.choice(len(kinds), p=[0.14, 0.08, 0.08, 0.08, 0.07, 0.05, 0.07, 0.04, 0.1, 0.09, 0.16, 0.04])]
    person = kind in (*PAPER_PEOPLE, "voice", "whistle")
    rotors = _varied_rotors(shelf, rng)
    if kind == "rotors":
        return sound_input(rotors), person
    sound = random_whistle(rng) if kind == "whistle" and rng.random() < 0.8 else shelf.draw(rng, kind)[0]
    sound = change_speed(sound, float(np.exp(rng.normal(0, 0.1 if person else 0.16))))
    if rng.random() < 0.25:
        sound = stretch(sound, rng.uniform(0.75, 1.3))
    if rng.random() < 0.15:
        sound = add_echo(rng, sound)
    sound = np.pad(sound, (int(rng.integers(SOUND_SAMPLES // 8)), 0))[int(rng.integers(min(len(sound), 8000) // 2)) :]
    if rng.random() < 0.4:
        sound = colour(rng, np.pad(sound, (0, -len(sound) % 8192)), 3)
    snr_db = rng.uniform(-25, 0) if kind == "whistle" else rng.triangular(-16, 0, 10)
    return sound_input(mix(rng, sound, rotors, snr_db)), person


def _varied_rotors(shelf: SoundShelf, rng: np.random.Generator) -> Sound:
    """Only one airframe was recorded in flight: other speeds and synthetic rotors stand in for the rest."""
    chance = rng.random()
    if chance < 0.08:
        return synthesise_rotors(rng, SOUND_SAMPLES / AUDIO_RATE_HZ, manoeuvres=0.05 * rng.random())
    if chance < 0.3:
        speed = rng.uniform(0.85, 1.5)
        return np.resize(change_speed(shelf.rotors(rng, round(SOUND_SAMPLES * speed)), speed), SOUND_SAMPLES)
    return shelf.rotors(rng)
