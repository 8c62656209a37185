"""`barnowl classify` and `barnowl watch`."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from barnowl.errors import InputError
from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_json, say
from barnowl_cli.recordings import for_each_file, save_picture, sound_with_progress

if TYPE_CHECKING:
    from barnowl.settings import Settings
    from barnowl_onboard.classify.lookout import Report
    from barnowl_onboard.classify.timeline import Labelling
    from barnowl_onboard.classify.watch import Decision

# The first decision is sent before any station can have answered.
_MAP_GRACE_S = 7.0


def classify(
    files: list[Path],
    /,
    *,
    model: str = "irbnet",
    save: Path | None = None,
    picture: Literal["log-mel", "lofar", "demon"] | None = None,
    json: Json = False,
) -> None:
    """Label aircraft or vessel sounds in recordings, with a timeline.

    Example: barnowl classify valley.wav --model irbnet --save pictures

    Parameters
    ----------
    files
        WAV, FLAC, Ogg or MP3 files, of any length, rate and channel count.
    model
        irbnet (drone, helicopter, airplane, background) or cnn-lstm (helicopter, background), which are shipped; sae or
        lofar, as `barnowl train` left them in models/; or any .tflite file from `barnowl train`.
    save
        A folder for a picture of each file, with its timeline.
    picture
        What to draw. The default is log-mel for aircraft and lofar for vessels. Without --save, it goes to pictures/.
    """
    from barnowl_onboard.classify.classifier import VESSEL_METHODS, Classifier, find_model
    from barnowl_onboard.classify.timeline import label_recording

    classifier = Classifier(find_model(model))

    def report(path: Path) -> None:
        labelling = label_recording(classifier, sound_with_progress(path))
        if not labelling.timeline:
            raise InputError(f"{path}: holds no sound; check the recording")
        _show(path, labelling, as_json=json)
        if save or picture:
            from barnowl_onboard.classify.pictures import picture_png

            kind = picture or ("lofar" if classifier.card.method in VESSEL_METHODS else "log-mel")
            png = picture_png(kind, sound_with_progress(path), labelling.timeline, f"{path.name}: {labelling.label}")
            save_picture(save or Path("pictures"), path, png)

    for_each_file(files, report)


def _show(path: Path, labelling: Labelling, *, as_json: bool) -> None:
    if as_json:
        timeline = [
            {
                "start_s": round(one.start_s, 2),
                "end_s": round(one.end_s, 2),
                "label": one.label,
                "score": round(one.score, 3),
            }
            for one in labelling.timeline
        ]
        print_json({"file": path, "label": labelling.label, "score": round(labelling.score, 3), "timeline": timeline})
        return
    lines = [f"{path}: {labelling.label} {labelling.score:.2f}"]
    if len(labelling.timeline) > 1:
        lines += [
            f"  {one.start_s:7.1f} to {one.end_s:7.1f} s  {one.label} {one.score:.2f}" for one in labelling.timeline
        ]
    say("\n".join(lines))


def watch(
    *,
    device: str | None = None,
    pairing: Path | None = None,
    model: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    warn_at: float | None = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Listen at the launch point, and put "helicopter heard" or "drone heard" on the map, until Ctrl-C.

    It is an aid to the lookout, never a replacement. Run it beside `barnowl ground`.

    Example: barnowl watch

    Parameters
    ----------
    device
        Part of the microphone's name. The default is the only USB input, or else the system's default.
    pairing
        The file from `barnowl pair lookout`, if the ground station is another machine.
    model
        A name or file as for `barnowl classify`. Repeat it to average several. The default is irbnet-combs with
        cnn-lstm.
    warn_at
        The helicopter score, between 0 and 1, that raises the warning. Lower hears more, and is wrong more often.
    """
    from barnowl_onboard.classify.classifier import Classifier, find_model
    from barnowl_onboard.classify.lookout import keep_watch, link_of
    from barnowl_onboard.classify.watch import HELICOPTER_SCORE, WATCH_MODELS, AirspaceWatch
    from barnowl_onboard.sensors.microphone import MicrophoneSensor

    if warn_at is not None and not 0 < warn_at <= 0.999:
        raise InputError(f"--warn-at {warn_at:g}: give a score above 0 and up to 0.999, such as {HELICOPTER_SCORE}")
    settings = _watch_settings(config, device, pairing)
    classifiers = [Classifier(find_model(name)) for name in model or WATCH_MODELS]
    airspace = AirspaceWatch(classifiers, warn_at or HELICOPTER_SCORE)
    notify("Listening, as an aid to the lookout: it misses some helicopters. Ctrl-C ends it.")
    reports = keep_watch(airspace, MicrophoneSensor(settings.microphone), *link_of(settings))
    with suppress(KeyboardInterrupt), closing(reports):
        for decision in _changes(reports):
            _announce(decision, as_json=json)


def _watch_settings(config: Path | None, device: str | None, pairing: Path | None) -> Settings:
    from barnowl.pairing import Pairing
    from barnowl.settings import load_settings
    from barnowl.settings.section import read_toml

    settings = load_settings(config)
    if device:
        settings = settings.model_copy(update={"microphone": settings.microphone.model_copy(update={"device": device})})
    if pairing:
        link = settings.link.model_copy(update={"pairing": pairing})
        settings = settings.model_copy(update={"link": link, "aircraft": read_toml(pairing, Pairing).aircraft})
    return settings


def _changes(reports: Iterable[Report]) -> Iterator[Decision]:
    """The decisions in which something new is heard. Changes in the microphone and the link are told meanwhile."""
    heard, microphone, on_the_map = None, "", None
    for report in reports:
        if (state := report.fault or report.microphone) != microphone:
            notify(f"DEAF: {state}" if report.fault else f"Microphone: {state}")
            microphone = state
        if not report.decision:
            heard = None
            continue
        if report.on_the_map != on_the_map and (report.on_the_map or report.decision.at_s > _MAP_GRACE_S):
            on_the_map = report.on_the_map
            notify(
                "The map has this watch." if on_the_map else "NOT ON THE MAP: start barnowl ground, or give --pairing."
            )
        if report.decision.heard != heard:
            heard = report.decision.heard
            yield report.decision


def _announce(decision: Decision, *, as_json: bool) -> None:
    if as_json:
        print_json({"utc_s": round(time.time(), 1), "heard": decision.heard, "score": round(decision.score, 3)})
        return
    words = "Nothing heard" if decision.heard == "background" else f"{decision.heard.capitalize()} heard"
    say(f"{time.strftime('%H:%M:%S')}  {words}")
    if decision.heard == "helicopter":
        print("\a", end="", flush=True)
