"""Contacts against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from barnowl.wire import Contact
from barnowl_sim.scene.world import World

OPEN_MATCH_M, HIDDEN_MATCH_M = 10.0, 50.0
_UNMATCHED_COST = 1e6


@dataclass(frozen=True)
class Outcome:
    """For one person."""

    hidden: bool
    error_m: float | None
    """None if they were not found."""
    inside_circle: bool = False
    confidence: float = 0.0
    reported_twice: bool = False
    """A contact that is nobody else's is also within reach of them."""
    taken_for_another: bool = False
    """They were not found, and somebody else's contact is within reach of them."""


@dataclass(frozen=True)
class Score:
    outcomes: list[Outcome]
    false_confidences: list[float]
    """Of each contact that matches nobody, second reports and contacts with no position included."""

    @property
    def figures(self) -> dict[str, float | None]:
        errors_m = [outcome.error_m for outcome in self.outcomes if outcome.error_m is not None]
        return {
            "people": len(self.outcomes),
            "found": len(errors_m),
            "false_contacts": len(self.false_confidences),
            "median_error_m": round(float(np.median(errors_m)), 2) if errors_m else None,
        }


def score(world: World, contacts: Sequence[Contact], utc_at_zero_s: float) -> Score:
    """Matches one to one. Only a contact that was heard can be a hidden person: any other is near them by chance."""
    people = world.people
    errors_m = np.full((len(people), len(contacts)), np.inf)
    for column, contact in enumerate(contacts):
        if contact.lat is None or contact.lon is None:
            continue
        place_m = world.frame.to_metres(contact.lat, contact.lon)
        for row, person in enumerate(people):
            error_m = np.hypot(*(person.position_m(contact.last_seen_utc_s - utc_at_zero_s) - place_m))
            if error_m <= (OPEN_MATCH_M if person.patch else HIDDEN_MATCH_M * bool(contact.sounds)):
                errors_m[row, column] = error_m
    reach = np.isfinite(errors_m)
    # Squares, so that two neighbours keep their own contacts when a bias moves both the same way.
    rows, columns = linear_sum_assignment(np.where(reach, errors_m**2, _UNMATCHED_COST))
    matched = {row: column for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if reach[row, column]}
    spare = [column for column in range(len(contacts)) if column not in matched.values()]
    outcomes = []
    for row, person in enumerate(people):
        hidden = person.patch is None
        if row not in matched:
            outcomes.append(Outcome(hidden, None, taken_for_another=bool(reach[row].any())))
            continue
        contact, error_m = contacts[matched[row]], float(errors_m[row, matched[row]])
        inside = error_m <= (contact.radius_m or 0)
        outcomes.append(Outcome(hidden, error_m, inside, contact.confidence, bool(reach[row, spare].any())))
    return Score(outcomes, [contacts[column].confidence for column in spare])
