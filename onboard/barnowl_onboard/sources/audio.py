"""A sound file as a source of samples."""

from collections.abc import Iterator
from pathlib import Path

from barnowl.audio_files import stream_sound
from barnowl.records import AUDIO_RATE_HZ, AudioBlock


def read_audio(path: Path, start_s: float = 0.0, block_s: float = 0.25) -> Iterator[AudioBlock]:
    """The whole file, streamed. `start_s` is the time on the flight clock of its first sample."""
    count = 0
    for samples in stream_sound(path, block_s):
        yield AudioBlock(start_s + count / AUDIO_RATE_HZ, samples)
        count += len(samples)
