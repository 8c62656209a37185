"""The picture that compares the senses and the lenses."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from barnowl_sim.study import Figures

PANELS = {
    "found_in_open": ("People in the open found", "{:.0%}"),
    "found_hidden": ("Hidden people found", "{:.0%}"),
    "false_contacts_per_10_min": ("False contacts in 10 minutes", "{:.1f}"),
    "median_error_m": ("Median error in the open (m)", "{:.1f}"),
    "hidden_median_error_m": ("Median error, hidden (m)", "{:.0f}"),
    "person_ranked_above_false": ("A person ranks above a false contact", "{:.0%}"),
}


def plot_study(rows: Mapping[str, Figures], path: Path) -> None:
    figure = Figure(figsize=(11.5, 4.8), layout="constrained")
    figure.suptitle("Simulated searches, with 95 % intervals on the shares found")
    names = [f"{name} (n = {row['searches']})" for name, row in rows.items()]
    panels = figure.subplots(2, 3, sharey=True).ravel()
    for axes, (key, (title, pattern)) in zip(panels, PANELS.items(), strict=True):
        values = [value if isinstance(value := row[key], float) else None for row in rows.values()]
        lengths = np.array([value or 0 for value in values])
        ends = np.array(
            [row.get(f"{key}_interval") or [length] * 2 for row, length in zip(rows.values(), lengths, strict=True)]
        )
        bars = axes.barh(names, lengths, xerr=np.abs(ends.T - lengths), color="#3d7ea6")
        axes.bar_label(bars, ["none" if value is None else pattern.format(value) for value in values], padding=3)
        axes.set_title(title, fontsize=10, loc="left")
        axes.margins(x=0.2)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(path, dpi=90)
