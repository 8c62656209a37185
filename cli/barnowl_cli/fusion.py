"""`train fusion` and `evaluate fusion`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from barnowl_cli.options import Data, Json
from barnowl_cli.output import notify, print_figures, print_json, print_rows

Steps = Annotated[int, Parameter(validator=validators.Number(gte=1))]
Share = Annotated[float, Parameter(validator=validators.Number(gte=0.05, lte=1))]
ThermalModel = Annotated[Path | None, Parameter(help="The thermal detector's .tflite file, if not the shipped one.")]
SoundModel = Annotated[Path | None, Parameter(help="The call detector's .tflite file, if not the shipped one.")]


def train(
    *,
    data: Data,
    out: Path = Path("runs/fusion"),
    crop_px: Annotated[int, Parameter(validator=validators.Number(gte=16, lte=224))] = 40,
    image_steps: Steps = 20_000,
    sound_steps: Steps = 4000,
    share: Share = 1.0,
    from_scratch: bool = False,
    refit: bool = False,
    thermal_model: ThermalModel = None,
    sound_model: SoundModel = None,
    as_json: Json = False,
) -> None:
    """Train the two ResNeXts, then fit DCA, the SVM and the calibration. Run it again to resume.

    After retraining a detector, fit fusion to it with --refit, which takes a few minutes.

    Example: barnowl train fusion --data data

    Parameters
    ----------
    out
        The folder for the model, its checkpoints and its cached examples.
    crop_px
        The side of the image network's input. The paper's is 224.
    image_steps
        Batches of 64 crops to train on.
    sound_steps
        Batches of 64 sounds to train on.
    share
        The share of the frames and examples to use, for a quick trial.
    from_scratch
        Do not download ImageNet weights to start the image network from.
    refit
        Keep the networks (the shipped ones, if the folder has none), and fit only what comes after them.
    """
    from barnowl_training.fusion.detectors import Detectors
    from barnowl_training.fusion.stages import Plan, refit_fusion, train_fusion

    plan = Plan(data, out, Detectors.chosen(thermal_model, sound_model), share, notify)
    if refit:
        card = refit_fusion(plan)
    else:
        card = train_fusion(
            plan, crop_px=crop_px, image_steps=image_steps, sound_steps=sound_steps, imagenet=not from_scratch
        )
    notify(f'Wrote {out}. To fly it, set fusion = "{out.as_posix()}" under [models] in the settings.')
    accuracies = {f"val_accuracy_{kind}": value for kind, value in card.val_accuracy.items()}
    print_figures({"model": str(out), "threshold": card.doubtful_below, **accuracies}, as_json=as_json)


def evaluate(
    *,
    data: Data,
    model: Path | None = None,
    split: Literal["val", "test"] = "test",
    share: Share = 1.0,
    no_rivals: bool = False,
    thermal_model: ThermalModel = None,
    sound_model: SoundModel = None,
    plot: Path | None = None,
    as_json: Json = False,
) -> None:
    """Score fusion on the paper's task and on the four cases, with 95 % intervals.

    Example: barnowl evaluate fusion --data data

    Parameters
    ----------
    model
        A folder that `train fusion` wrote. The default is the shipped model.
    split
        Use val to choose between models, and test only to report.
    share
        The share of the frames and examples to use, for a quick look.
    no_rivals
        Leave out the paper's table of other ways to fuse.
    plot
        A .png or .svg file for the confusion matrices and the reliability plot.
    """
    from barnowl_training.fusion.detectors import Detectors
    from barnowl_training.fusion.evaluation import BASIS, evaluate_fusion
    from barnowl_training.fusion.plot import check_plot_path, save_plot

    if plot:
        check_plot_path(plot)
    detectors = Detectors.chosen(thermal_model, sound_model)
    result = evaluate_fusion(data, model, split, detectors=detectors, share=share, rivals=not no_rivals, report=notify)
    if plot:
        save_plot(result, plot)
    facts = {"threshold": result.threshold, **result.facts, "split": split, "basis": BASIS}
    if as_json:
        values = {name: value for name, (value, _) in result.figures.items()}
        print_json(values | {f"{name}_interval": ends for name, (_, ends) in result.figures.items()} | facts)
        return
    rows = [
        {"figure": name, "value": f"{value:.4f}", "95 % interval": f"{low:.4f} to {high:.4f}"}
        for name, (value, (low, high)) in result.figures.items()
    ]
    print_rows(rows, as_json=False, title=f"From {BASIS}")
    print_figures(facts, as_json=False)
