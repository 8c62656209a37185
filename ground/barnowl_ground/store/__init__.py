"""An incident: everything that the aircraft sent and the operators decided, in one folder."""

from barnowl_ground.store.incident import IncidentStore
from barnowl_ground.store.records import (
    Action,
    ContactRecord,
    Decision,
    DismissReason,
    LogEntry,
    MediaRole,
    Neighbour,
    Segment,
    State,
    TrackPath,
)

__all__ = [
    "Action",
    "ContactRecord",
    "Decision",
    "DismissReason",
    "IncidentStore",
    "LogEntry",
    "MediaRole",
    "Neighbour",
    "Segment",
    "State",
    "TrackPath",
]
