"""`barnowl train` and `barnowl evaluate` for the four sound classifiers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from barnowl.errors import InputError
from barnowl_cli.options import Data, Json
from barnowl_cli.output import print_figures, print_json, print_rows, say, with_progress

if TYPE_CHECKING:
    from barnowl_onboard.classify.classifier import Method

Steps = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]

_TRAIN_HELP = """Train {title}, and export it in int8 unless that costs more than a point.

Example: barnowl train {method} --data recordings

Parameters
----------
data
    A folder with a manifest.csv, or with a folder of recordings for each class. The split is by recording.
out
    The .tflite file to write, with a .json card beside it. The default is models/{method}.tflite.
steps
    The number of batches. The default takes a few minutes on one core.
features
    Others than the method's own, by their name in docs/models/classifiers.md.
seed
    For the weights and the mixing.
"""
_EVALUATE_HELP = """Score {title} on the test split, or run a study of it.

Example: barnowl evaluate {method} --data data --study compare

Parameters
----------
model
    A .tflite file from `barnowl train {method}`.
study
    One of: {studies}. All but watch train networks of their own, on short schedules.
steps
    The number of batches for each network of a study.
val
    Score the validation split instead, as when choosing between models.
"""
_STUDIES = {
    "irbnet": {
        "three-classes": "aircraft_studies:three_classes",
        "four-classes": "aircraft_studies:four_classes",
        "sources": "aircraft_studies:across_sources",
        "compare": "aircraft_studies:compare_irbnet",
        "watch": "",
    },
    "cnn-lstm": {"compare": "aircraft_studies:compare_cnn_lstm", "watch": ""},
    "sae": {"compare": "vessel_studies:compare_sae"},
    "lofar": {"compare": "vessel_studies:compare_lofar"},
}


def _train_command(method: Method, title: str) -> Callable[..., None]:
    def train(
        *,
        data: Data,
        out: Path | None = None,
        steps: Steps = None,
        features: str | None = None,
        seed: Seed = 0,
        json: Json = False,
    ) -> None:
        from barnowl_onboard.classify.classifier import trained_path
        from barnowl_training.classify.recipes import RECIPES, with_features
        from barnowl_training.classify.recordings import read_recordings, require_every_class

        out = out or trained_path(method)
        if out.suffix != ".tflite" or out.is_dir():
            raise InputError(f"--out {out}: give a file name that ends in .tflite")
        recipe = replace(with_features(RECIPES[method], features), steps=steps or RECIPES[method].steps, seed=seed)
        recordings = read_recordings(data, recipe.task)
        require_every_class(data, recordings, ["train", "val"])
        from barnowl_training.classify.train import train_classifier  # only now, since TensorFlow is slow to load

        card, generated = train_classifier(method, recipe, recordings, out, with_progress)
        if json:
            print_json({"model": out, **card.model_dump(), "generated_samples": generated})
            return
        if recipe.generated_per_class:
            say(f"The gate kept {generated} generated samples.")
        say(f"Wrote {out} in {card.precision}, for {', '.join(card.labels)}.")
        say(f"Score it with: barnowl evaluate {method} --data {data} --model {out}")

    train.__doc__ = _TRAIN_HELP.format(method=method, title=title)
    return train


def _evaluate_command(method: Method, title: str) -> Callable[..., None]:
    def evaluate(
        *,
        data: Data,
        model: Path | None = None,
        study: str | None = None,
        steps: Steps = None,
        val: bool = False,
        json: Json = False,
    ) -> None:
        if study is not None and study not in _STUDIES[method]:
            raise InputError(f"--study {study}: {method} has {', '.join(_STUDIES[method])}; give one of those")
        trains = study not in (None, "watch")
        if (model or val) if trains else steps:
            raise InputError("--steps is for a study that trains, and --model and --val for the rest; drop one")
        split = "val" if val else "test"
        if study is None:
            from barnowl_onboard.classify.classifier import Classifier, find_model
            from barnowl_training.classify.evaluate import evaluate_classifier

            figures = evaluate_classifier(data, Classifier(find_model(str(model or method))), split, with_progress)
            print_figures(figures, as_json=json, title=f"The {split} split")
            return
        rows = _study_rows(method, study, data, steps) if trains else _watch_rows(data, model, split)
        if json:
            for row in rows:
                print_json(row)
        elif len(table := list(rows)) == 1:
            print_figures(table[0], as_json=False)
        else:
            print_rows(table, as_json=False, title=_CAVEATS.get((method, study)))

    evaluate.__doc__ = _EVALUATE_HELP.format(method=method, title=title, studies=", ".join(_STUDIES[method]))
    return evaluate


_CAVEATS = {
    ("cnn-lstm", "compare"): "The columns by time from closest approach are of simulated passes",
    **dict.fromkeys([("irbnet", "watch"), ("cnn-lstm", "watch")], "Our own drone is mixed in, not recorded alongside"),
}


def _study_rows(method: str, study: str, data: Path, steps: int | None) -> Iterator[dict[str, object]]:
    module, _, function = _STUDIES[method][study].partition(":")
    yield from getattr(import_module(f"barnowl_training.classify.{module}"), function)(data, steps, with_progress)


def _watch_rows(data: Path, model: Path | None, split: str) -> Iterator[dict[str, object]]:
    """Of the watch as it is shipped, or with `model` alone."""
    from barnowl_onboard.classify.classifier import Classifier, find_model
    from barnowl_onboard.classify.watch import WATCH_MODELS
    from barnowl_training.classify.watch_trials import watch_rows

    classifiers = [Classifier(find_model(name)) for name in ([str(model)] if model else WATCH_MODELS)]
    return watch_rows(data, classifiers, split, with_progress)


def _commands(method: Method, title: str) -> tuple[Callable[..., None], Callable[..., None]]:
    return _train_command(method, title), _evaluate_command(method, title)


train_irbnet, evaluate_irbnet = _commands("irbnet", "IRBNet")
train_cnn_lstm, evaluate_cnn_lstm = _commands("cnn-lstm", "the helicopter network")
train_sae, evaluate_sae = _commands("sae", "the stacked autoencoder")
train_lofar, evaluate_lofar = _commands("lofar", "the modified LeNet on LOFAR pictures, with its GAN")
