"""A recorded flight: a folder of standard files that are only ever appended to. docs/aircraft.md gives the format."""

from barnowl.recording.reader import Recording
from barnowl.recording.writer import RecordingWriter

__all__ = ["Recording", "RecordingWriter"]
