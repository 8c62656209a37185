"""Reading sound files of any rate and channel count as Barnowl's mono 16 kHz."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, Sound

# Below the first, no whistle and little of a voice is left.
LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 6000, 768_000
LONGEST_WHOLE_S = 2 * 3600
"""For reading a file into memory. A streamed one may be of any length."""
_UNKNOWN_FRAMES = 2**63 - 1
# Float files may hold integer-scaled samples; anything beyond that is damage, and would overflow when squared.
_LARGEST_SAMPLE = 2.0**31


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    """Never seeks. soundfile does so after each read, which makes the MP3 decoder drop some sound each time."""

    def seekable(self) -> bool:
        return False


def stream_sound(path: Path, block_s: float = 1.0) -> Iterator[Sound]:
    """The file in pieces of about `block_s`, with its channels averaged."""
    with _opened(path) as recording:
        yield from _resampled(path, recording, block_s)


def duration_s(path: Path) -> float:
    """As the file's header states it, or 0 if it does not."""
    with _opened(path) as recording:
        return 0.0 if recording.frames == _UNKNOWN_FRAMES else float(recording.frames / recording.samplerate)


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    path.open("rb").close()  # the system's own error says more than libsndfile's
    try:
        recording = _ForwardFile(path)
    except (soundfile.LibsndfileError, TypeError) as error:  # a .raw file, which has no header, gives the latter
        raise InputError(
            f"{path}: not a WAV, FLAC, Ogg or MP3 file; convert it (a phone's M4A too) with: ffmpeg -i IN OUT.wav"
        ) from error
    with recording:
        if not LOWEST_RATE_HZ <= recording.samplerate <= HIGHEST_RATE_HZ:
            raise InputError(
                f"{path}: its rate of {recording.samplerate} Hz is outside the limits of {LOWEST_RATE_HZ} to "
                f"{HIGHEST_RATE_HZ} Hz; record at {AUDIO_RATE_HZ} Hz or more"
            )
        yield recording


def _resampled(path: Path, recording: soundfile.SoundFile, block_s: float) -> Iterator[Sound]:
    rate_hz, count = recording.samplerate, 0
    resampler = soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, 1)
    shares = np.full(recording.channels, 1 / recording.channels, np.float32)
    while True:
        try:
            channels = recording.read(max(round(block_s * rate_hz), 1), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{path}: damaged after {count / rate_hz:.0f} s ({error.error_string.rstrip('.')}); copy it again"
            ) from error
        count += len(channels)
        if not count:
            raise InputError(
                f"{path}: holds no sound; if the recorder was cut off, try: ffmpeg -ignore_length 1 -i IN OUT.wav"
            )
        channels[~(np.abs(channels) <= _LARGEST_SAMPLE)] = 0
        samples = channels @ shares
        if rate_hz != AUDIO_RATE_HZ:
            samples = resampler.resample_chunk(samples, last=not len(channels))
        if len(samples):
            yield samples
        if not len(channels):
            return


def read_sound(path: Path) -> Sound:
    """The whole file."""
    if duration_s(path) > LONGEST_WHOLE_S:
        raise InputError(f"{path}: longer than the limit of {LONGEST_WHOLE_S // 3600} hours for a clip; split it")
    return np.concatenate([np.zeros(0, np.float32), *stream_sound(path, block_s=30)])
