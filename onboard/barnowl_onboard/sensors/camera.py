"""The camera as a sensor: whichever port is open, and the driver that suits it."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from barnowl.records import Frame, Telemetry
from barnowl.settings.camera import CameraSettings
from barnowl_onboard.sensors.drivers import Buffer, Driver, GreyDriver, P2Driver
from barnowl_onboard.sensors.reader import Port, SensorError
from barnowl_onboard.sensors.t2 import T2Driver
from barnowl_onboard.sensors.v4l2 import P2_SIZE_PX, T2_SIZE_PX, V4l2Port


class CameraPort(Port[tuple[float, Buffer]], Protocol):
    """Reads a buffer with its time stamp on `time.monotonic`."""

    @property
    def size_px(self) -> tuple[int, int]:
        """The stream's width and height, with any rows of metadata."""

    def command(self, value: int) -> None: ...


class CameraSensor:
    # A V2 needs about 4 s, and drivers allow it 20.
    start_up_s = 20.0

    def __init__(self, settings: CameraSettings, open_port: Callable[[], CameraPort] | None = None) -> None:
        self._settings = settings
        self._open_port = open_port or partial(V4l2Port, settings)
        self._port: CameraPort
        self._last_at_s = -math.inf
        self.driver: Driver | None = None

    @property
    def alive_at_s(self) -> float:
        return self.driver.alive_at_s if self.driver else -math.inf

    @property
    def fault(self) -> str:
        return self.driver.fault if self.driver else ""

    def open(self) -> CameraPort:
        self._port = port = self._open_port()
        model = self._settings.model
        if model == "grey":
            self.driver = GreyDriver()
        elif port.size_px == P2_SIZE_PX and model in ("auto", "p2"):
            self.driver = P2Driver()
        elif port.size_px != T2_SIZE_PX or model == "p2":
            port.close()
            width_px, height_px = port.size_px
            raise SensorError(
                f'the camera sends {width_px}x{height_px}, which model = "{model}" cannot read '
                "(a T2 sends 256x196, a P2 Pro 256x384); correct model under [camera]"
            )
        elif isinstance(self.driver, T2Driver):
            self.driver.start()
        else:
            self.driver = T2Driver(self._settings, lambda value: self._port.command(value))
        return port

    def convert(self, reading: tuple[float, Buffer]) -> Frame | None:
        assert self.driver
        stamp_s, buffer = reading
        self._last_at_s = max(stamp_s - self._settings.latency_s, self._last_at_s)
        return self.driver.step(self._last_at_s, buffer, time.monotonic())

    def observe(self, sample: Telemetry) -> None:
        if self.driver:
            self.driver.observe(sample)
