"""Held-out clips laid into held-out rotor noise, the same way on every run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from barnowl.datasets.audio import Clip
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_training.sound.mixing import mix_at_snr

LEAD_S, TAIL_S, LONGEST_CLIP_S = 5.0, 1.0, 12
SHORTEST_FLIGHT_S = 30
# Before take-off and after landing there are no rotors to hide a call.
GROUND_S = 4
# An event counts if it overlaps the clip, give or take this.
SLACK_S = 0.25


@dataclass(frozen=True, slots=True)
class Trial:
    samples: Sound
    start_s: float
    end_s: float


def read_flights(clips: Sequence[Clip]) -> list[Sound]:
    """The whole flights among the rotor recordings."""
    sounds = (clip.read() for clip in clips if clip.role == "ego_noise" and not clip.label.endswith("_bench"))
    flights = [sound for sound in sounds if len(sound) >= SHORTEST_FLIGHT_S * AUDIO_RATE_HZ]
    if not flights:
        raise InputError(
            f"the data needs a flight of {SHORTEST_FLIGHT_S} s or more, with role ego_noise, in each split"
        )
    return flights


def lay_into_flights(sounds: Sequence[Sound], flights: Sequence[Sound], snr_db: float) -> Iterator[Trial]:
    """Each sound in a stretch of flight of its own, which is the same at every SNR. Nothing is looped."""
    rng = np.random.default_rng(0)
    for number, whole in enumerate(sounds):
        sound = whole[: LONGEST_CLIP_S * AUDIO_RATE_HZ]
        airborne = flights[number % len(flights)][GROUND_S * AUDIO_RATE_HZ : -GROUND_S * AUDIO_RATE_HZ]
        count = len(sound) + round((LEAD_S + TAIL_S) * AUDIO_RATE_HZ)
        start = rng.integers(len(airborne) - count)
        mixed = mix_at_snr(sound, airborne[start : start + count], snr_db, LEAD_S)
        yield Trial(mixed, LEAD_S - SLACK_S, LEAD_S + len(sound) / AUDIO_RATE_HZ + SLACK_S)
