"""The two ways to make a model: from nothing on the public sets, or from the shipped weights on a team's images."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from barnowl_onboard.inference import read_card
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, ThermalCard
from barnowl_training.thermal.calibration import inherit_card, write_card
from barnowl_training.thermal.fitting import Run
from barnowl_training.thermal.flights import read_flights, training_flights
from barnowl_training.thermal.recipes import fine_tuning_recipe, public_recipe

PUBLIC_STEPS = 150_000
_LEAST_FINE_TUNING_STEPS, _MOST_FINE_TUNING_STEPS = 200, 2_000
_STEPS_PER_IMAGE = 5  # a few frames are soon learnt by heart

Progress = Callable[[Iterable[float], int], Iterable[float]]
"""Wraps the steps that remain, given how many they are."""


def train_from_nothing(data: Path, out: Path, steps: int | None, progress: Progress) -> None:
    checkpoint = out.with_suffix(".checkpoint.npz")
    run = Run(public_recipe(data), checkpoint)
    _finish(run, steps or PUBLIC_STEPS, progress, out, lambda model: write_card(model, data))
    checkpoint.unlink()


def fine_tune(folder: Path, out: Path, steps: int | None, progress: Progress) -> None:
    images = read_flights(folder)
    flights = training_flights(images, folder)
    held_back = [image for image in images if image.sequence not in flights]
    images = [image for image in images if image.sequence in flights]
    # Named for its images, so that a run never resumes from weights that saw a flight now held back.
    digest = hashlib.sha256(repr([(image.path.name, image.people.tolist()) for image in images]).encode()).hexdigest()
    checkpoint = out.with_suffix(f".checkpoint-{digest[:8]}.npz")
    steps = steps or min(_LEAST_FINE_TUNING_STEPS + _STEPS_PER_IMAGE * len(images), _MOST_FINE_TUNING_STEPS)
    with np.load(SHIPPED_MODEL.with_suffix(".npz")) as shipped:
        run = Run(fine_tuning_recipe(images, steps), checkpoint, list(shipped.values()))
    card = read_card(SHIPPED_MODEL, ThermalCard)
    trained_on = f"{card.trained_on}; then {len(images)} images of {folder.resolve().name}"
    card = card.model_copy(update={"trained_on": trained_on, "fine_tuned_on": sorted(flights)})
    _finish(run, steps, progress, out, lambda model: inherit_card(model, card, held_back))
    checkpoint.unlink()


def _finish(run: Run, steps: int, progress: Progress, out: Path, add_card: Callable[[Path], None]) -> None:
    """The model's files replace any older ones only when all of them are ready."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
        for _ in progress(run.train_until(steps), max(steps - run.step, 0)):
            pass
        model = Path(scratch, out.name)
        run.export(model)
        add_card(model)
        for file in model.parent.iterdir():
            file.replace(out.with_name(file.name))
