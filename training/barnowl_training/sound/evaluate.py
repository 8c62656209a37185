"""Scoring the call detector, through the code that flies, on held-out clips mixed into held-out rotor noise."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from barnowl.datasets.audio import Clip, read_clips
from barnowl.intervals import grouped_interval, wilson_interval
from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Sound, SoundEvent, SoundLabel
from barnowl_onboard.sound.detector import CallDetector
from barnowl_sim.sounds import synthesise_rotors, synthesise_whistle
from barnowl_training.sound.thresholds import NEGATIVE_SNR_DB
from barnowl_training.sound.trials import lay_into_flights, read_flights

CALL_SNRS_DB = (0, -5, -10, -15, -20, -25)
WHISTLE_SNRS_DB = (0, -5, -10, -15, -20, -25, -30)
OTHER_HUMAN_LABELS = ("cough", "laugh", "speech", "cry_baby")
SYNTHETIC_WHISTLES = 30
SYNTHETIC_ROTOR_MINUTES = 10
# dB at 1 m: a searcher's full shout, and a rescue whistle. Then the rotors at a microphone 0.5 m from them.
SHOUT_DB, WHISTLE_DB = 88, 110
ROTORS_DB = {"low_throttle": 83, "high_throttle": 98}

Figures = dict[str, object]


@dataclass(frozen=True, slots=True)
class Tally:
    """Which of some recordings raised an event."""

    hits: list[bool]
    groups: list[str]

    @property
    def share(self) -> float:
        return float(np.mean(self.hits))

    def figures(self, name: str) -> Figures:
        """The interval is the wider of Wilson's and one that resamples whole speakers or recordings."""
        if not self.hits:
            return {}
        hits = np.array(self.hits)
        lows, highs = zip(
            wilson_interval(int(hits.sum()), len(hits)),
            grouped_interval(lambda chosen: float(hits[chosen].mean()), self.groups),
            strict=True,
        )
        return {
            name: round(self.share, 3),
            f"{name}_count": f"{hits.sum()} of {len(hits)}",
            f"{name}_interval": [round(min(lows), 2), round(max(highs), 2)],
        }


class Bench:
    """One split of the data, and a detector to try on it."""

    def __init__(self, data: Path, model: Path | None = None, split: str = "test") -> None:
        self._detector = CallDetector(model)
        self.clips = read_clips(data, split=split)
        self.flights = read_flights(self.clips)
        self._sounds: dict[Clip, Sound] = {}

    def events(self, sound: Sound) -> list[SoundEvent]:
        return self._detector.feed(AudioBlock(0.0, sound)) + self._detector.finish()

    def tally(self, clips: Sequence[Clip], snr_db: float, label: SoundLabel | None) -> Tally:
        """With no `label`, an event of either kind counts."""
        self._sounds |= {clip: clip.read() for clip in clips if clip not in self._sounds}
        return Tally(self.hits([self._sounds[clip] for clip in clips], snr_db, label), [clip.group for clip in clips])

    def hits(self, sounds: Sequence[Sound], snr_db: float, label: SoundLabel | None) -> list[bool]:
        return [
            any(
                label in (None, event.label) and event.end_s > trial.start_s and event.start_s < trial.end_s
                for event in self.events(trial.samples)
            )
            for trial in lay_into_flights(sounds, self.flights, snr_db)
        ]


def call_figures(bench: Bench) -> Figures:
    calls = [clip for clip in bench.clips if clip.is_call]
    return _curve("calls", {snr_db: bench.tally(calls, snr_db, "voice") for snr_db in CALL_SNRS_DB}, SHOUT_DB)


def other_human_figures(bench: Bench) -> Figures:
    figures: Figures = {}
    for prefix in OTHER_HUMAN_LABELS:
        clips = [clip for clip in bench.clips if clip.role == "human" and clip.label.startswith(prefix)]
        for snr_db in (0, -10):
            figures |= bench.tally(clips, snr_db, "voice").figures(f"{prefix}_found_at_{snr_db}_db")
    return figures


def whistle_figures(bench: Bench) -> Figures:
    """One blast each: the split's real whistles."""
    clips = [clip for clip in bench.clips if clip.role == "whistle" and clip.label != "whistle_lips"]
    return _curve("whistles", {snr_db: bench.tally(clips, snr_db, "whistle") for snr_db in WHISTLE_SNRS_DB}, WHISTLE_DB)


def synthetic_whistle_figures(bench: Bench) -> Figures:
    """Three blasts each."""
    rng = np.random.default_rng(1)
    figures: Figures = {}
    for kind in ("pea", "pealess"):
        pitches_hz = np.linspace(2000, 4500, SYNTHETIC_WHISTLES)
        sounds = [synthesise_whistle(rng, pitch_hz, pea=kind == "pea") for pitch_hz in pitches_hz]
        groups = list(map(str, pitches_hz))
        tallies = {snr_db: Tally(bench.hits(sounds, snr_db, "whistle"), groups) for snr_db in WHISTLE_SNRS_DB[2:]}
        figures |= _curve(f"synthetic_{kind}_whistles", tallies, WHISTLE_DB)
    return figures


def false_event_figures(bench: Bench) -> Figures:
    negatives = [clip for clip in bench.clips if clip.role == "negative"]
    tally = bench.tally(negatives, NEGATIVE_SNR_DB, None)
    culprits = Counter(clip.label for clip, hit in zip(negatives, tally.hits, strict=True) if hit)
    by_flight = [len(bench.events(flight)) for flight in bench.flights]
    rng = np.random.default_rng(2)
    synthetic = [bench.events(synthesise_rotors(rng, 60, manoeuvres=0.02)) for _ in range(SYNTHETIC_ROTOR_MINUTES)]
    return {
        "false_events_in_rotor_noise": sum(by_flight),
        "false_events_by_flight": by_flight,
        "rotor_noise_minutes": round(sum(map(len, bench.flights)) / AUDIO_RATE_HZ / 60, 1),
        f"false_events_in_{SYNTHETIC_ROTOR_MINUTES}_synthetic_minutes": sum(map(len, synthetic)),
        **tally.figures("negatives_raising_an_event"),
        "negatives_by_label": [f"{label} {count}" for label, count in culprits.most_common()],
    }


def playback_figures(clips: Iterable[Clip], bench: Bench) -> Figures:
    """Recordings of a loudspeaker beside a running drone, which are labelled by the file only."""
    figures: Figures = {}
    for clip in clips:
        sound = clip.read()
        events = bench.events(sound)
        heard_s = sum(event.end_s - event.start_s for event in events)
        name = f"in_flight_mix/{clip.label}/{clip.path.stem}"
        figures[name] = f"{len(events)} events, {heard_s:.0f} of {len(sound) / AUDIO_RATE_HZ:.0f} s"
    return figures


def evaluate_detector(
    data: Path,
    model: Path | None = None,
    split: str = "test",
    progress: Callable[[list[Callable[[Bench], Figures]]], Iterable[Callable[[Bench], Figures]]] = iter,
) -> Figures:
    bench = Bench(data, model, split)
    figures: Figures = {"method": f"{split} clips mixed into recorded rotor noise; ranges are calculated, not flown"}
    parts = [call_figures, whistle_figures, synthetic_whistle_figures, other_human_figures, false_event_figures]
    for part in progress(list(parts)):
        figures |= part(bench)
    return figures | playback_figures(read_clips(data, roles=["in_flight_mix"]), bench)


def _curve(name: str, tallies: dict[int, Tally], source_db: float) -> Figures:
    figures: Figures = {}
    for snr_db, tally in tallies.items():
        figures |= tally.figures(f"{name}_found_at_{snr_db}_db")
    if not figures:
        return {}
    for percent in (90, 50):
        needed_db = needed_snr_db({snr_db: tally.share for snr_db, tally in tallies.items()}, percent / 100)
        for throttle, rotors_db in ROTORS_DB.items():
            range_m = None if needed_db is None else round(hearing_range_m(source_db, rotors_db, needed_db), 1)
            figures[f"{name}_range_m_{percent}_percent_{throttle}"] = range_m
    return figures


def needed_snr_db(shares: dict[int, float], wanted: float) -> float | None:
    """Where the curve, read from loud to faint, first falls below `wanted`. None if it starts there."""
    points = sorted(shares.items(), reverse=True)
    if points[0][1] < wanted:
        return None
    for (loud_db, loud), (faint_db, faint) in pairwise(points):
        if faint < wanted:
            return faint_db + (loud_db - faint_db) * (wanted - faint) / (loud - faint)
    return points[-1][0]


def hearing_range_m(source_db: float, rotors_db: float, snr_db: float) -> float:
    """Spherical spreading, and 2.5 dB for each 100 m of air."""
    ranges_m = np.geomspace(0.01, 2000, 2000)
    return float(np.interp(source_db - rotors_db - snr_db, 20 * np.log10(ranges_m) + 0.025 * ranges_m, ranges_m))
