"""The detector's measured recall, turned from a person's length in pixels into the size of a pixel on the ground."""

from pathlib import Path

import numpy as np

from barnowl.wire import RecallCurve
from barnowl_onboard.inference import read_card
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, ThermalCard

LENGTHS_SEEN_M = (1.7, 1.0)
"""From above, in equal numbers: people stretched out, and people curled up, sitting or standing."""


def recall_curve(model: Path | None = None) -> RecallCurve:
    """From the card of this model, or of the shipped one. Empty if its recall was never measured."""
    table = sorted(read_card(model or SHIPPED_MODEL, ThermalCard).recall_by_length_px.items())
    if not table:
        return ()
    lengths_px, recalls = np.array(table).T
    pixels_m = max(LENGTHS_SEEN_M) / lengths_px[::-1]
    shares = np.mean([np.interp(seen_m / pixels_m, lengths_px, recalls, left=0) for seen_m in LENGTHS_SEEN_M], axis=0)
    return tuple(zip(pixels_m.round(4).tolist(), shares.round(3).tolist(), strict=True))
