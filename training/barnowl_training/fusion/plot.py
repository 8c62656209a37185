"""The four-case confusion matrices and the reliability plot."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from barnowl.errors import InputError
from barnowl_training.fusion.evaluation import BASIS, Evaluation, reliability
from barnowl_training.fusion.pairs import CASES, NOBODY


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg") or not path.parent.is_dir():
        raise InputError(f"{path}: cannot write a plot there; name a .png or .svg file in a folder that exists")


def save_plot(result: Evaluation, path: Path) -> None:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    *matrices, curve = figure.subplots(1, len(result.outcomes) + 1)
    curve.plot([0, 1], [0, 1], ":", color="grey")
    for axes, (snr_db, (cases, confidences)) in zip(matrices, result.outcomes.items(), strict=True):
        counts = np.zeros((len(CASES), 2), int)
        np.add.at(counts, (cases, (confidences >= result.threshold).astype(int)), 1)
        _draw_matrix(axes, counts.tolist(), f"Contacts at {snr_db:.0f} dB")
        _, claimed, found = reliability(confidences, cases != NOBODY)
        curve.plot(claimed, found, "o-", label=f"{snr_db:.0f} dB")
    curve.set(title="Reliability", xlabel="confidence", ylabel="share that are people")
    curve.legend()
    figure.supxlabel(f"From {BASIS}", fontsize="small")
    figure.savefig(path, dpi=80)


def _draw_matrix(axes: Axes, counts: list[list[int]], title: str) -> None:
    axes.imshow([[count / max(sum(row), 1) for count in row] for row in counts], "Blues", vmin=0, vmax=2, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, str(count), ha="center", va="center")
    axes.set_title(title)
    axes.set_xticks([0, 1], ["below the threshold", "at or above"])
    axes.set_yticks(range(len(CASES)), CASES)
