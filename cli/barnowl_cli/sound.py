"""`barnowl listen`, and training and scoring the call and whistle detector."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from barnowl.errors import InputError
from barnowl_cli.options import Data, Json
from barnowl_cli.output import print_figures, print_json, print_rows, say, with_progress
from barnowl_cli.recordings import for_each_file, save_picture, sound_with_progress

if TYPE_CHECKING:
    from barnowl.records import SoundEvent


def listen(files: list[Path], /, *, save: Path | None = None, model: Path | None = None, json: Json = False) -> None:
    """Find calls and whistles in recordings, with or without rotor noise.

    Example: barnowl listen flight.wav --save pictures

    Parameters
    ----------
    files
        WAV, FLAC, Ogg or MP3 files, of any length, rate and channel count.
    save
        A folder for a spectrogram of each file, with the events marked.
    model
        A .tflite file from `barnowl train sound`, in place of the shipped one.
    """
    from barnowl.records import AUDIO_RATE_HZ, AudioBlock
    from barnowl_onboard.sound.detector import CallDetector

    new_detector = partial(CallDetector, model)
    new_detector()  # a bad model is one error, not one for each file

    def events_in(path: Path) -> Iterator[SoundEvent]:
        detector, count = new_detector(), 0
        for samples in sound_with_progress(path):
            yield from detector.feed(AudioBlock(count / AUDIO_RATE_HZ, samples))
            count += len(samples)
        yield from detector.finish()

    def report(path: Path) -> None:
        events: list[SoundEvent] = []
        try:
            for event in events_in(path):
                events.append(event)  # one by one, so that what was heard before any damage is still shown
        finally:
            _show(path, sorted(events, key=lambda event: event.start_s), as_json=json)
        if not events and not json:
            say(f"{path}: no calls or whistles")
        if save:
            _draw(save, path, events)

    for_each_file(files, report)


def _show(path: Path, events: list[SoundEvent], *, as_json: bool) -> None:
    rows = [
        {
            "start_s": event.start_s,
            "end_s": event.end_s,
            "label": event.label,
            "score": round(event.score, 3),
            "level_dbfs": round(event.level_dbfs, 1),
            "pitch_hz": event.pitch_hz and round(event.pitch_hz),
            "blasts": event.blasts if event.label == "whistle" else None,
        }
        for event in events
    ]
    if as_json:
        for row in rows:
            print_json({"file": path, **row})
    elif rows:
        print_rows(rows, as_json=False, title=str(path))


def _draw(folder: Path, path: Path, events: list[SoundEvent]) -> None:
    from barnowl.spectrogram import Mark, spectrogram_png

    marks = [Mark(event.start_s, event.end_s, f"{event.label} {event.score:.2f}") for event in events]
    save_picture(folder, path, spectrogram_png(sound_with_progress(path), marks, path.name, (1400, 450)))


def train(
    *,
    data: Data,
    out: Path = Path("models/sound.tflite"),
    steps: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 18_000,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
) -> None:
    """Train the call and whistle detector, quantise it, and choose its thresholds.

    Example: barnowl train sound --data data

    Parameters
    ----------
    out
        The .tflite file to write, with a .json card beside it. An interrupted run goes on where it stopped.
    steps
        Batches of 48 two-second windows. A thousand take about two minutes on one core.
    seed
        For the weights and the mixing.
    """
    if out.suffix != ".tflite":
        raise InputError(f"--out {out}: give a file name that ends in .tflite")
    from barnowl_training.sound.train import train_detector

    train_detector(data, out, steps, seed, partial(with_progress, description="Training"))
    say(f"Wrote {out}. Score it with: barnowl evaluate sound --data {data} --model {out}")


def evaluate(*, data: Data, model: Path | None = None, val: bool = False, json: Json = False) -> None:
    """Score the call and whistle detector on test clips mixed into test rotor noise.

    Example: barnowl evaluate sound --data data

    Parameters
    ----------
    model
        A .tflite file from `barnowl train sound`, in place of the shipped one.
    val
        Score the validation split instead, as when choosing between models.
    """
    from barnowl_training.sound.evaluate import evaluate_detector

    figures = evaluate_detector(data, model, "val" if val else "test", partial(with_progress, description="Scoring"))
    print_figures(figures, as_json=json, title="Calls and whistles, mixed into recorded rotor noise")
