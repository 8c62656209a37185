"""Finding a microphone, and reading it through PyAudio at its own rate."""

import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from barnowl.settings.microphone import MicrophoneSettings
from barnowl_onboard.sensors.reader import DRIVER_HUNG, SensorError

_CHUNK_S, _QUEUE_CHUNKS, _READ_TIMEOUT_S = 0.05, 40, 0.5
_portaudio_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Chunk:
    """Mono sound at the device's rate, whose last sample had come by `arrived_at_s` on `time.monotonic`."""

    arrived_at_s: float
    samples: NDArray[np.float32]
    follows_overrun: bool = False


def choose_input(wanted: str | None, names: Sequence[str], default: str | None) -> str:
    """A microphone that is unplugged must not be mistaken for another input, so a name never falls back."""
    part = (wanted or "usb").casefold()
    found = [name for name in names if name.casefold() == part] or [name for name in names if part in name.casefold()]
    # Windows lists each device once for each of its audio interfaces, with the name cut to various lengths.
    if found and all(name.startswith(min(found, key=len)) for name in found):
        return found[0]
    if found:
        raise SensorError(f"several microphones would do: {', '.join(found)}; set device under [microphone]")
    if not wanted and default:
        return default
    if wanted and names:
        raise SensorError(f"no microphone {wanted!r} among {', '.join(names)}; plug it in, or correct its name")
    raise SensorError("no microphone is free; plug it in, stop what else uses it, and join the group 'audio'")


@contextmanager
def _standard_error_shut() -> Iterator[None]:
    """ALSA and JACK print a page of complaints, from C, about every device that is not there."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


@contextmanager
def _alone_in_portaudio() -> Iterator[None]:
    """Starting it while another thread is stuck in stopping it could crash the whole payload."""
    if not _portaudio_lock.acquire(timeout=1):
        raise SensorError(DRIVER_HUNG)
    try:
        yield
    finally:
        _portaudio_lock.release()


class PortAudioPort:
    """PortAudio lists devices only when it starts, so each port starts it anew. A callback fills a queue, since
    PortAudio's own blocking read has no time-out."""

    def __init__(self, settings: MicrophoneSettings) -> None:
        try:
            import pyaudio
        except ImportError as error:
            raise SensorError('PyAudio is not installed; in the checkout, run pip install ".[flight]"') from error

        self._channels = settings.channel
        self._overflow_flag: int = pyaudio.paInputOverflow
        self._continue: int = pyaudio.paContinue
        self._chunks: queue.Queue[Chunk] = queue.Queue(_QUEUE_CHUNKS)
        self._lost = False
        with _alone_in_portaudio(), _standard_error_shut():
            self._audio = pyaudio.PyAudio()
            try:
                self._open(settings, pyaudio.paFloat32)
            except BaseException:
                self._audio.terminate()
                raise

    def _open(self, settings: MicrophoneSettings, sample_format: int) -> None:
        devices = map(self._audio.get_device_info_by_index, range(self._audio.get_device_count()))
        inputs = [device for device in devices if device["maxInputChannels"]]
        try:
            default = self._audio.get_default_input_device_info()["name"]
        except OSError:
            default = None
        self.name = choose_input(settings.device, [device["name"] for device in inputs], default)
        device = next(device for device in inputs if device["name"] == self.name)
        if settings.channel > device["maxInputChannels"]:
            raise SensorError(f"{self.name} has no channel {settings.channel}; correct channel under [microphone]")
        self.rate_hz: int = round(device["defaultSampleRate"])
        try:
            self._stream = self._audio.open(
                self.rate_hz,
                self._channels,
                sample_format,
                input=True,
                input_device_index=device["index"],
                frames_per_buffer=round(_CHUNK_S * self.rate_hz),
                stream_callback=self._on_sound,
            )
        except OSError as error:
            raise SensorError(f"{self.name} does not open ({error.strerror}); stop what else uses it") from error

    def _on_sound(self, data: bytes, _frames: int, _times: object, flags: int) -> tuple[None, int]:
        samples = np.frombuffer(data, np.float32)[self._channels - 1 :: self._channels]
        try:
            self._chunks.put_nowait(Chunk(time.monotonic(), samples, self._lost or bool(flags & self._overflow_flag)))
            self._lost = False
        except queue.Full:
            self._lost = True
        return None, self._continue

    def read(self) -> Chunk | None:
        try:
            return self._chunks.get(timeout=_READ_TIMEOUT_S)
        except queue.Empty:
            if not self._stream.is_active():
                raise SensorError("the microphone has gone; check its USB cable") from None
            return None

    def close(self) -> None:
        with _portaudio_lock:
            self._audio.terminate()
