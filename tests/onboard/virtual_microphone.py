"""An ALSA device named `virtual_usb`, for real PortAudio. Its sound comes through a pipe, in real time."""

import os
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np

RATE_HZ = 48_000
CONFIGURATION = """
pcm.default {{ type hw  card absent }}
pcm.pipe {{ type file  slave.pcm {{ type null }}  file "/dev/null"  infile "{pipe}"  format raw }}
pcm.virtual_usb {{ type plug  slave {{ pcm pipe  format S16_LE  channels 1  rate {rate} }} }}
"""


@contextmanager
def virtual_microphone(folder, sound):
    """Plays `sound` (48 kHz, full scale 1) in a loop. Yields the environment in which a process finds only it."""
    pipe, configuration = folder / "microphone.pipe", folder / "asound.conf"
    os.mkfifo(pipe)
    configuration.write_text(CONFIGURATION.format(pipe=pipe, rate=RATE_HZ))
    descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    # Each write is one period of the reader, since ALSA does not wait for the rest of a short read.
    words, step, stop = (np.clip(sound, -1, 1) * 32767).astype("<i2"), RATE_HZ // 20, threading.Event()

    def play():
        started_at_s, sent = time.monotonic(), 0
        while not stop.wait(started_at_s + sent / RATE_HZ - time.monotonic()):
            with suppress(BlockingIOError):
                os.write(descriptor, words.take(range(sent, sent + step), mode="wrap").tobytes())
            sent += step

    player = threading.Thread(target=play)
    player.start()
    try:
        yield {"ALSA_CONFIG_PATH": str(configuration)}
    finally:
        stop.set()
        player.join()
        os.close(descriptor)
