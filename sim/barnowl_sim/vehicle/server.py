"""The copter on real ports, in real time."""

import threading
import time
from collections.abc import Sequence
from typing import Self

from barnowl.mavlink.transport import Port
from barnowl_sim.vehicle.airframe import TrueState
from barnowl_sim.vehicle.copter import Copter

STEP_S = 0.02
FREE_LOOPBACK_PORT = "tcpin:127.0.0.1:0"


class CopterServer:
    """Serves the payload's port and the radio's from a thread. Hold `lock` to touch the copter meanwhile, and add a
    port's number to `unplugged` to cut its cable."""

    def __init__(self, copter: Copter, listen: Sequence[str] = (FREE_LOOPBACK_PORT, FREE_LOOPBACK_PORT)) -> None:
        self.copter = copter
        self.lock = threading.Lock()
        self.unplugged: set[int] = set()
        self.addresses: list[str] = []
        """What a client of each listening port connects to."""
        self._ports = [Port(address) for address in listen]
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="copter", daemon=True)

    def __enter__(self) -> Self:
        for port in self._ports:
            port.open()
            kind = "udpout" if port.address.kind == "udpin" else "tcp"
            self.addresses.append(f"{kind}:{port.address.name}:{port.local_port}")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        for port in self._ports:
            port.close()

    @property
    def state(self) -> TrueState:
        with self.lock:
            return self.copter.state

    def _run(self) -> None:
        zero_s = time.monotonic() - self.copter.now_s
        while not self._stop.wait(STEP_S):
            now_s = time.monotonic() - zero_s
            for number, port in enumerate(self._ports):
                received = port.read(0)
                with self.lock:
                    self.copter.advance_to(now_s)
                    self.copter.receive(b"" if number in self.unplugged else received, number)
                    sent = self.copter.take(number)
                port.write(b"" if number in self.unplugged else sent)
