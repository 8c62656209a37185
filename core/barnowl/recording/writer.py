"""Writing a recording, from one thread."""

import math
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
from pydantic_core import to_jsonable_python

from barnowl import wire
from barnowl.recording import layout
from barnowl.recording.frames import encode_frame
from barnowl.recording.layout import FrameEntry, Header, Line, SoundEntry
from barnowl.records import AudioBlock, Frame, Sample, VehicleStatus
from barnowl.settings import Settings

_BEST_QUALITY, _WORST_QUALITY = 95, 20
# The budget may be saved up, or overdrawn, by this many seconds' worth. The margin keeps an hour within the limit.
_SAVINGS_S, _BUDGET_MARGIN = 2.0, 0.98
_GROUNDED_FRAME_INTERVAL_S = 1.0


class RecordingWriter:
    """Makes `folder`, which must not exist. Whatever `sync` has covered survives a power cut."""

    def __init__(
        self, folder: Path, settings: Settings, flight: str, *, utc_at_zero_s: float, simulated: bool = False
    ) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        kept = settings.model_dump(include=layout.RECORDED_SETTINGS)
        for table in kept.values():
            if isinstance(table, dict):
                table.update({key: value.absolute() for key, value in table.items() if isinstance(value, Path)})
        header = Header(
            version=layout.RECORDING_VERSION,
            flight=flight,
            utc_at_zero_s=utc_at_zero_s,
            simulated=simulated,
            settings=to_jsonable_python(kept),
        )
        # The samples point into the other files, so they are synced last.
        names = (layout.HEADER, layout.FRAMES, layout.SOUND, layout.TELEMETRY, layout.MESSAGES, layout.SAMPLES)
        with ExitStack() as stack:
            self._files = {name: stack.enter_context((folder / name).open("xb")) for name in names}
            self._sizes = dict.fromkeys(names, 0)
            self._bytes_per_s = _BUDGET_MARGIN * settings.recorder.max_gb_per_hour * 1e9 / 3600
            self._budget_bytes = 0.0
            self._append(layout.HEADER, header.model_dump_json(indent=2).encode())
            self._append(layout.SOUND, layout.wav_header())
            self.sync()
            self._open_files = stack.pop_all()
        self._quality = _BEST_QUALITY
        self._offered_at_s = self._kept_at_s = -math.inf
        self._grounded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, sample: Sample) -> None:
        if isinstance(sample, Frame):
            entry = self._add_frame(sample)
            if entry is None:
                return
            line = Line(frame=entry)
        elif isinstance(sample, AudioBlock):
            line = Line(sound=self._add_sound(sample))
        else:
            if isinstance(sample, VehicleStatus):
                self._grounded = sample.airborne is False
            line = Line.model_validate({layout.FIELD_OF_SAMPLE[type(sample)]: sample})
        self._append(layout.SAMPLES, line.model_dump_json(exclude_defaults=True).encode() + b"\n")

    def add_message(self, message: wire.Stored) -> None:
        self._append(layout.MESSAGES, wire.encode(message) + b"\n")

    def add_tlog(self, records: bytes) -> None:
        """Whole records, each a time stamp and a MAVLink frame."""
        self._append(layout.TELEMETRY, records)

    def sync(self) -> None:
        for file in self._files.values():
            file.flush()
            os.fsync(file.fileno())

    def close(self) -> None:
        with self._open_files:
            sound = self._files[layout.SOUND]
            sound.seek(0)
            sound.write(layout.wav_header(self._sizes[layout.SOUND] - layout.WAV_HEADER_BYTES))
            self.sync()

    def _add_frame(self, frame: Frame) -> FrameEntry | None:
        limit_bytes = _SAVINGS_S * self._bytes_per_s
        earned_bytes = max(0.0, frame.at_s - self._offered_at_s) * self._bytes_per_s
        self._budget_bytes = min(self._budget_bytes + earned_bytes, limit_bytes)
        self._offered_at_s = frame.at_s
        # An aircraft left switched on must not fill the disk with pictures of its own landing pad.
        idle = self._grounded and frame.at_s < self._kept_at_s + _GROUNDED_FRAME_INTERVAL_S
        if idle or self._budget_bytes < -limit_bytes:
            return None
        self._kept_at_s = frame.at_s
        jpeg, curve = encode_frame(frame.pixels, self._quality)
        offset = self._append(layout.FRAMES, jpeg)
        # Quality follows the savings, and falls ever faster as they run out.
        spent = min(1.0, (limit_bytes - self._budget_bytes) / (2 * limit_bytes))
        self._quality = round(_BEST_QUALITY - (_BEST_QUALITY - _WORST_QUALITY) * spent**2)
        return FrameEntry(at_s=frame.at_s, usable=frame.usable, offset=offset, size=len(jpeg), curve=curve)

    def _add_sound(self, block: AudioBlock) -> SoundEntry:
        scale = layout.SOUND_FULL_SCALE
        words = np.rint(block.samples * scale).clip(-scale, scale - 1).astype("<i2")
        offset = self._append(layout.SOUND, words.tobytes())
        return SoundEntry(at_s=block.at_s, first=(offset - layout.WAV_HEADER_BYTES) // 2, count=len(words))

    def _append(self, name: str, data: bytes) -> int:
        offset = self._sizes[name]
        self._files[name].write(data)
        self._sizes[name] += len(data)
        self._budget_bytes -= len(data)
        return offset
