"""Probability of detection (POD) on the ground, from the footprints of usable frames."""

from barnowl_ground.coverage.grid import GAP_BELOW_POD, Coverage
from barnowl_ground.coverage.overlay import LEGEND

__all__ = ["GAP_BELOW_POD", "LEGEND", "Coverage"]
