"""The airspace watch on held-out recordings. Each is played to a fresh watch, looped to five seconds if need be."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from barnowl.errors import InputError
from barnowl.intervals import wilson_interval
from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.classifier import BACKGROUND, DRONE, HELICOPTER, Classifier
from barnowl_onboard.classify.watch import STEADY_OVER_S, AirspaceWatch, Decision
from barnowl_onboard.classify.windows import looped
from barnowl_training.classify.examples import Progress
from barnowl_training.classify.recordings import Recording, aircraft, in_split, read_recordings
from barnowl_training.classify.scoring import Row
from barnowl_training.sound.mixing import mix_at_snr

WITHIN_S = 5.0
_TIMED_S = 60


def _played(recording: Recording) -> Sound:
    return looped(recording.sound, max(len(recording.sound), round(STEADY_OVER_S * AUDIO_RATE_HZ)))


def _own_rotors(recordings: Sequence[Recording]) -> list[Recording]:
    """Flights, if there are any: a motor on a bench is not our aircraft."""
    own = [recording for recording in recordings if recording.is_own_drone]
    return [recording for recording in own if "bench" not in recording.clip.label] or own


def watch_rows(data: Path, classifiers: Sequence[Classifier], split: str, progress: Progress) -> Iterator[Row]:
    """A row for each kind of sound. `if_alone` is how many each model would warn of by itself, at the lowest
    threshold that leaves these very negatives quiet: it is for choosing between models, on the validation split."""
    recordings = in_split(read_recordings(data, aircraft), split)
    own = _own_rotors(recordings)
    sounds = {
        label: [_played(one) for one in recordings if one.label == label and not one.is_own_drone]
        for label in dict.fromkeys([BACKGROUND, HELICOPTER, *(one.label for one in recordings)])
    }
    if not (sounds[BACKGROUND] and sounds[HELICOPTER]):
        raise InputError(f"{data}: the {split} split needs recordings of both {HELICOPTER} and {BACKGROUND}")
    if own:
        sounds["helicopter + own drone"] = [
            mix_at_snr(sound, looped(own[index % len(own)].sound, len(sound)), 0)
            for index, sound in enumerate(sounds[HELICOPTER])
        ]
        sounds["own drone"] = [_played(one)[: 10 * AUDIO_RATE_HZ] for one in own]

    quiet_above = None
    for name, some in sounds.items():
        end = round(WITHIN_S * AUDIO_RATE_HZ) if name.startswith(HELICOPTER) else None
        runs = [AirspaceWatch(classifiers).feed(some[index][:end]) for index in progress(range(len(some)), name)]
        peaks = np.array(
            [np.max([(*one.helicopter_score_by_model, one.helicopter_score) for one in run], 0) for run in runs]
        )
        quiet_above = peaks.max(axis=0) if quiet_above is None else quiet_above
        row: Row = {"sound": name, "recordings": len(runs), "seconds": round(sum(map(len, some)) / AUDIO_RATE_HZ)}
        row |= _warnings(runs)
        if split == "val":
            names = [classifier.card.method for classifier in classifiers] + ["together"]
            counts = (peaks > quiet_above).sum(axis=0)
            row["if_alone"] = [f"{model} {count}" for model, count in zip(names, counts, strict=True)]
            row["highest_scores"] = [peaks[:, -1].max(), max(one.drone_score for run in runs for one in run)]
        yield row
    yield {"sound": "any", "share_of_a_core": _share_of_a_core(classifiers, np.concatenate(sounds[HELICOPTER]))}


def _warnings(runs: Sequence[Sequence[Decision]]) -> Row:
    helicopter, drone = (sum(any(one.heard == label for one in run) for run in runs) for label in (HELICOPTER, DRONE))
    return {
        "helicopter_warnings": helicopter,
        "helicopter_interval": wilson_interval(helicopter, len(runs)),
        "drone_warnings": drone,
    }


def _share_of_a_core(classifiers: Sequence[Classifier], sound: Sound) -> float:
    watch, blocks = AirspaceWatch(classifiers), np.split(looped(sound, _TIMED_S * AUDIO_RATE_HZ), 20 * _TIMED_S)
    started_s = time.thread_time()
    for block in blocks:
        watch.feed(block)
    return (time.thread_time() - started_s) / _TIMED_S
