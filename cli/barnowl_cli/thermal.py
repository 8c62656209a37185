"""The thermal detector's commands: `detect`, `train thermal` and `evaluate thermal`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from barnowl.errors import InputError
from barnowl_cli.options import Data, Json
from barnowl_cli.output import notify, print_json, print_rows, say, with_progress


def detect(
    files: list[Path],
    /,
    *,
    min_score: float | None = None,
    palette: Literal["auto", "white-hot", "black-hot", "iron", "rainbow"] = "auto",
    ground_pixel_m: Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=10))] = None,
    save: Path | None = None,
    model: Path | None = None,
    json: Json = False,
) -> None:
    """Find people in thermal images or videos.

    Example: barnowl detect flight.mp4 --save pictures

    Parameters
    ----------
    files
        Images (8 or 16 bits), .npy arrays, videos, or folders of them, up to 25 megapixels a frame.
    min_score
        Report boxes that score at least this, from 0 to 1. The default is the model's own threshold.
    palette
        How the files show heat. Auto recognises false colour, and black-hot if it shows clear people.
    ground_pixel_m
        The ground that one pixel spans (height over focal length in pixels), to rule out impossible sizes.
    save
        A folder for a marked picture of each frame that shows someone.
    model
        A .tflite file from `barnowl train thermal`, in place of the shipped one.
    """
    from barnowl_onboard.sources.frames import count_frames, frame_files, read_frames
    from barnowl_onboard.sources.polarity import settle_palettes
    from barnowl_onboard.thermal.detector import PersonDetector
    from barnowl_onboard.thermal.marking import save_marked

    detector = PersonDetector(model, min_score)
    listed = [file for path in files for file in frame_files(path)]
    faults: list[InputError] = []
    frames = with_people = 0
    settled = settle_palettes(listed, palette)
    for file, its_palette in settled if len(listed) == 1 else with_progress(settled, "Files", len(listed)):
        try:
            reading = read_frames(file, its_palette)
            for frame in with_progress(reading, "Frames", count_frames(file)) if len(listed) == 1 else reading:
                people = detector.detect(frame.pixels, ground_pixel_m)
                frames, with_people = frames + 1, with_people + bool(people)
                boxes = [([p.left_px, p.top_px, p.width_px, p.height_px], p.score) for p in people]
                _report(file, frame.index, frame.offset_s, boxes, as_json=json)
                if save and people:
                    save_marked(frame.pixels, people, save, f"{file.stem}-{frame.index:06d}")
        except InputError as fault:  # one damaged file must not hide the people in the rest
            faults.append(fault)
    if frames and not json:
        say(f"Possible people in {with_people} of {frames} frames, at a score of {detector.min_score} or more.")
    for other in faults[:-1]:
        notify(f"barnowl: {other}")
    if faults:
        raise faults[-1]


def _report(
    file: Path, index: int, offset_s: float | None, boxes: list[tuple[list[float], float]], *, as_json: bool
) -> None:
    if as_json:
        people = [{"box": [round(side, 1) for side in box], "score": round(score, 4)} for box, score in boxes]
        print_json({"file": file, "frame": index, "time_s": offset_s and round(offset_s, 3), "people": people})
    elif boxes:
        when = "" if offset_s is None else f" at {offset_s:.1f} s"
        places = ", ".join(f"{score:.2f} at ({x + w / 2:.0f}, {y + h / 2:.0f})" for (x, y, w, h), score in boxes)
        say(f"{file} frame {index}{when}: {places}")


def train(
    *,
    data: Data,
    out: Path = Path("models/thermal.tflite"),
    steps: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    json: Json = False,
) -> None:
    """Train the thermal detector. After Ctrl-C, the same command carries on from its last checkpoint.

    Given the public data folder, it builds the shipped model from nothing. Given any COCO or YOLO folder, it
    fine-tunes the shipped model, and compares the two on flights that it held back.

    Example: barnowl train thermal --data our-flights --out models/ours.tflite

    Parameters
    ----------
    out
        The model to write. Its card (.json) and float weights (.npz) go beside it.
    steps
        Batches of 32 crops. The default is the shipped model's number, or 200 to 2000 to fine-tune.
    """
    if out.suffix != ".tflite":
        raise InputError(f"--out {out}: not a model's name; end it with .tflite")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    from barnowl_training.thermal.train import fine_tune, train_from_nothing

    def progress(losses: Iterable[float], total: int) -> Iterable[float]:
        return with_progress(losses, "Training", total)

    notify("Reading the images and rendering bodies.")
    (train_from_nothing if _is_public(data) else fine_tune)(data, out, steps, progress)
    notify(f'Wrote {out}. To fly it, set thermal = "{out.as_posix()}" under [models] in the settings.')
    if not _is_public(data):
        evaluate(data=data, model=out, json=json)


def evaluate(*, data: Data, model: Path | None = None, json: Json = False) -> None:
    """Score the int8 thermal detector, on the public test sets or on a COCO or YOLO folder.

    "recall" is at 0.5 false boxes a frame; "found" and "false_per_frame" are at the model's own threshold.

    Example: barnowl evaluate thermal --data data

    Parameters
    ----------
    model
        A model to score beside the shipped one. Flights that it was fine-tuned on are left out for both.
    """
    from barnowl_onboard.thermal.detector import SHIPPED_MODEL, PersonDetector
    from barnowl_training.thermal.evaluation import LOWEST_SCORE, evaluate_images, evaluate_public
    from barnowl_training.thermal.flights import unseen_images

    detectors = {"shipped": PersonDetector(SHIPPED_MODEL, LOWEST_SCORE)}
    if model:
        detectors["new"] = PersonDetector(model, LOWEST_SCORE)
    if _is_public(data):
        results = {
            name: evaluate_public(detector, data, lambda sets: with_progress(sets, "Scoring"))
            for name, detector in detectors.items()
        }
    else:
        images = unseen_images(data, [flight for one in detectors.values() for flight in one.card.fine_tuned_on])
        results = {name: evaluate_images(one, images) for name, one in with_progress(detectors.items(), "Scoring")}
    if json:
        print_rows([{"model": name} | figures for name, figures in results.items()], as_json=True)
        return
    shown = [figure for figure, value in results["shipped"].items() if not isinstance(value, dict)]
    print_rows([{"figure": key} | {name: results[name][key] for name in results} for key in shown], as_json=False)


def _is_public(data: Path) -> bool:
    return (data / "thermal" / "hit_uav").is_dir()
