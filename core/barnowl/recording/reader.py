"""Reading a recording, whole or cut short."""

import bisect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic import ValidationError

from barnowl import wire
from barnowl.errors import InputError
from barnowl.recording import layout
from barnowl.recording.frames import decode_frame, is_whole
from barnowl.recording.layout import FrameEntry, Header, Line, SoundEntry, Versioned
from barnowl.records import AudioBlock, Frame, Sample, Telemetry
from barnowl.settings import Settings
from barnowl.settings.section import validate


class Recording:
    """What is damaged is skipped, and counted in `damaged`. A power cut costs about the last second."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        header = _read_header(folder)
        self.flight, self.utc_at_zero_s, self.simulated = header.flight, header.utc_at_zero_s, header.simulated
        self.settings = validate(header.settings, Settings, str(folder / layout.HEADER), folder)
        self.damaged = 0

    def samples(self) -> Iterator[Sample]:
        """In the order that the pipeline took them in flight."""
        with self._open(layout.FRAMES) as frames, self._open(layout.SOUND) as sound:
            for line in self._lines():
                sample: Sample | None
                if line.frame:
                    pixels = decode_frame(_read(frames, line.frame.offset, line.frame.size), line.frame.curve)
                    sample = None if pixels is None else Frame(line.frame.at_s, pixels, line.frame.usable)
                elif line.sound:
                    sample = _read_sound(sound, line.sound)
                else:
                    sample = line.attitude or line.position or line.tick or line.status or line.gimbal
                if sample is None:
                    self.damaged += 1
                else:
                    yield sample

    def messages(self) -> Iterator[wire.Stored]:
        """Every revision, as it was handed to the link."""
        with self._open(layout.MESSAGES) as file:
            for text in file:
                try:
                    message = wire.decode(text)
                except wire.RefusedMessageError as error:
                    if error.reason == "newer_version":
                        raise InputError(f"{file.name}: {error}; upgrade Barnowl") from error
                    self.damaged += 1
                    continue
                if isinstance(message, wire.Stored):
                    yield message

    def telemetry(self) -> Iterator[Telemetry]:
        """Quick, since no frame or sound is read."""
        samples = (line.attitude or line.position or line.status or line.gimbal for line in self._lines())
        return filter(None, samples)

    @cached_property
    def frame_times_s(self) -> list[float]:
        """On the flight clock, by frame number."""
        return [entry.at_s for entry in self._frames]

    @cached_property
    def frame_times_utc_s(self) -> list[float]:
        """On the autopilot's UTC if it ever gave one, as the contacts' times are."""
        statuses = (line.status for line in self._lines(b'{"status"'))
        offsets_s = (status.utc_s - status.at_s for status in statuses if status and status.utc_s is not None)
        offset_s = float(np.median(list(offsets_s) or [self.utc_at_zero_s]))
        return [at_s + offset_s for at_s in self.frame_times_s]

    def frame_near(self, utc_s: float) -> int | None:
        """The number of the nearest frame, or None if there are none."""
        times_s = self.frame_times_utc_s
        after = bisect.bisect_left(times_s, utc_s)
        candidates = range(max(after - 1, 0), min(after + 1, len(times_s)))
        return min(candidates, key=lambda number: abs(times_s[number] - utc_s), default=None)

    def frame_jpeg(self, number: int) -> bytes | None:
        """White-hot, and ready to show. None if it is damaged."""
        entry = self._frames[number]
        with self._open(layout.FRAMES) as file:
            jpeg = _read(file, entry.offset, entry.size)
        return jpeg if is_whole(jpeg) else None

    @cached_property
    def _frames(self) -> list[FrameEntry]:
        return sorted((line.frame for line in self._lines(b'{"frame"') if line.frame), key=lambda entry: entry.at_s)

    def _lines(self, start: bytes = b"") -> Iterator[Line]:
        with self._open(layout.SAMPLES) as file:
            for text in file:
                try:
                    if text.startswith(start):
                        yield Line.model_validate_json(text)
                except ValidationError:
                    self.damaged += 1

    def _open(self, name: str) -> BinaryIO:
        try:
            return (self.folder / name).open("rb")
        except FileNotFoundError as error:
            raise InputError(f"{self.folder}: {name} is missing; copy the recording's whole folder") from error


def _read_header(folder: Path) -> Header:
    path = folder / layout.HEADER
    if not path.is_file():
        inside = max(folder.glob(f"*/{layout.HEADER}"), default=None) if folder.is_dir() else None
        advice = f"name one flight, such as {inside.parent}" if inside else "name a folder that barnowl fly wrote"
        raise InputError(f"{folder}: this is no recording, since it holds no {layout.HEADER}; {advice}")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        version = Versioned.model_validate_json(text).version
        if version > layout.RECORDING_VERSION:
            raise InputError(
                f"{path}: version {version}, and this release reads {layout.RECORDING_VERSION}; upgrade Barnowl"
            )
        return Header.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ": ".join([str(path), *map(str, fault["loc"])])
        raise InputError(f"{where}: {fault['msg']}; copy the file from the aircraft again") from error


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _read_sound(file: BinaryIO, entry: SoundEntry) -> AudioBlock | None:
    data = _read(file, layout.WAV_HEADER_BYTES + 2 * entry.first, 2 * entry.count)
    if len(data) < 2 * entry.count:
        return None
    return AudioBlock(entry.at_s, np.frombuffer(data, "<i2").astype(np.float32) / np.float32(layout.SOUND_FULL_SCALE))
