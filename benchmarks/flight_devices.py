"""A camera and a microphone that another process can open, and that can be pulled and returned. Linux only."""

import os
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from barnowl.records import Sound
from barnowl_sim.t2 import FRAME_RATE_HZ, Scene, SimulatedT2

MICROPHONE_RATE_HZ = 48_000
_NO_DEVICE = "pcm.default { type hw  card absent }\n"
_DEVICE = """
pcm.pipe {{ type file  slave.pcm {{ type null }}  file "/dev/null"  infile "{pipe}"  format raw }}
pcm.virtual_usb {{ type plug  slave {{ pcm pipe  format S16_LE  channels 1  rate {rate} }} }}
"""


class _Device:
    """Calls `_beat` in real time. While it is `hung`, the device stays on the bus and sends nothing."""

    def __init__(self, rate_hz: float) -> None:
        self.hung = False
        self._rate_hz = rate_hz
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._close()

    def _run(self) -> None:
        due_s = time.monotonic()
        while not self._stop.wait(due_s - time.monotonic()):
            due_s = max(due_s + 1 / self._rate_hz, time.monotonic() - 0.5)
            with self._lock:
                self._beat()

    def _beat(self) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        raise NotImplementedError


class SocketCamera(_Device):
    """A simulated T2 V2 at `path`: stamped buffers go out, and zoom commands come in. flight_launcher.py reads it."""

    def __init__(self, path: Path, scene: Callable[[], Scene]) -> None:
        super().__init__(FRAME_RATE_HZ)
        self.path, self._scene, self._camera = path, scene, SimulatedT2()
        self._sockets: list[socket.socket] = []
        """The listener, and then its client."""
        self.plug_in()

    def plug_in(self) -> None:
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        listener.bind(str(self.path))
        listener.listen()
        with self._lock:
            self._sockets = [listener]

    def pull(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        self.path.unlink(missing_ok=True)
        while self._sockets:
            self._sockets.pop().close()

    def _beat(self) -> None:
        if not self._sockets:
            return
        with suppress(BlockingIOError):
            client, _ = self._sockets[0].accept()
            client.setblocking(False)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 200_000)  # Four frames, as V4L2 holds.
            for earlier in self._sockets[1:]:
                earlier.close()
            self._sockets[1:] = [client]
            self._camera.power_cycle()
        for client in self._sockets[1:]:
            now_s = time.monotonic()
            with suppress(OSError):
                while command := client.recv(2):
                    self._camera.command(int.from_bytes(command), now_s)
            if not self.hung:
                with suppress(OSError):
                    client.send(struct.pack("d", now_s) + self._camera.capture(now_s, self._scene()).tobytes())


class VirtualMicrophone(_Device):
    """An ALSA device, `virtual_usb`, that plays `sound` in a loop. A process with `environment` finds no other."""

    def __init__(self, folder: Path, sound: Sound) -> None:
        # Each write is one period of the reader, since ALSA does not wait for the rest of a short read.
        super().__init__(20)
        self._pipe, self._configuration = folder / "microphone.pipe", folder / "asound.conf"
        self.environment = {"ALSA_CONFIG_PATH": str(self._configuration)}
        self._words, self._sent = (np.clip(sound, -1, 1) * 32767).astype("<i2"), 0
        os.mkfifo(self._pipe)
        self._descriptor = os.open(self._pipe, os.O_RDWR | os.O_NONBLOCK)
        self.plug_in()

    def plug_in(self) -> None:
        self._list_devices(_NO_DEVICE + _DEVICE.format(pipe=self._pipe, rate=MICROPHONE_RATE_HZ))
        self.hung = False

    def pull(self) -> None:
        """Harsher than a real cable: the read that is under way hangs inside ALSA, where a real one would fail."""
        self._list_devices(_NO_DEVICE)
        self.hung = True

    def _list_devices(self, text: str) -> None:
        draft = self._configuration.with_suffix(".new")
        draft.write_text(text)
        draft.replace(self._configuration)

    def _beat(self) -> None:
        count = MICROPHONE_RATE_HZ // 20
        if not self.hung:
            with suppress(BlockingIOError):
                os.write(self._descriptor, self._words.take(np.arange(count) + self._sent, mode="wrap").tobytes())
        self._sent = (self._sent + count) % len(self._words)

    def _close(self) -> None:
        os.close(self._descriptor)
