"""What the incident store hands out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from barnowl.records import Floats
from barnowl.wire import Contact

Action = Literal["confirm", "dismiss", "assign", "note", "undo"]
DismissReason = Literal["our team", "another person", "animal", "object"]
State = Literal["new", "reopened", "confirmed", "dismissed"]
"""`new` is unreviewed. `reopened` was dismissed, and has gained evidence since."""
MediaRole = Literal["crop", "frame", "clip"]


@dataclass(frozen=True, slots=True)
class Decision:
    """One line of the operators' append-only log."""

    id: int
    contact_id: str
    action: Action
    text: str
    """A dismissal's reason, the team's name, or the note."""
    who: str
    utc_s: float
    signs: frozenset[str]
    """The evidence that the operator had before them."""
    undoes: int | None = None


@dataclass(frozen=True, slots=True)
class Neighbour:
    """Another contact close by. One from another flight may be the same person."""

    id: str
    label: str
    aircraft: str
    distance_m: float
    same_flight: bool


@dataclass(frozen=True, slots=True)
class ContactRecord:
    """A contact as it stands now, with all that was decided about it and about those merged into it."""

    contact: Contact
    serial: int
    """Its place in the order of arrival, from 1. Aircraft number their contacts afresh on each flight."""
    change: int
    received_utc_s: float
    """When its latest revision arrived, on the ground's clock."""
    state: State
    dismiss_reason: str | None
    reopened_because: tuple[str, ...]
    team: str | None
    decisions: tuple[Decision, ...]
    """Oldest first, without those that were undone."""
    signs: frozenset[str]
    neighbours: tuple[Neighbour, ...]
    media_changes: Mapping[MediaRole, int]
    """The roles that `IncidentStore.media` can give, each with the change that brought it."""
    merged_into_id: str | None = None

    @property
    def id(self) -> str:
        return self.contact.id

    @property
    def label(self) -> str:
        """Short, unique in the incident, and fit for the radio."""
        return label_of(self.serial)

    @property
    def notes(self) -> tuple[Decision, ...]:
        return tuple(decision for decision in self.decisions if decision.action == "note")

    @property
    def urgency(self) -> tuple[int, float, int]:
        """Sorts the most urgent first: a person with no team on the way, then what nobody has judged yet."""
        ranks = {"confirmed": 3 if self.team else 0, "reopened": 1, "new": 3 if self.team else 2, "dismissed": 4}
        return ranks[self.state], -self.contact.confidence, self.serial


def label_of(serial: int) -> str:
    return f"C{serial}"


@dataclass(frozen=True, slots=True)
class TrackPath:
    """The positions of one `Track` message, which are far quicker to read than the message."""

    aircraft: str
    flight: str
    number: int
    change: int
    utc_lat_lon: Floats
    """(points, 3)."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A piece of ground to search."""

    id: str
    name: str
    geometry: dict[str, Any]
    """A GeoJSON Polygon or MultiPolygon, so longitude comes first."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    utc_s: float
    who: str
    """An aircraft or an operator."""
    text: str
