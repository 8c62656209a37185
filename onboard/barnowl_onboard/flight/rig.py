"""The three senses, each on its own thread and each reopened by itself, feeding one inbox."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from barnowl.records import Sample, Telemetry
from barnowl.settings import Settings
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_onboard.flight.inbox import Inbox
from barnowl_onboard.sensors.camera import CameraSensor
from barnowl_onboard.sensors.microphone import MicrophoneSensor
from barnowl_onboard.sensors.reader import SensorReader

_WAIT_S = 0.05


class Rig:
    """The callbacks are `Autopilot`'s. Only a rig that `flies` keeps look closer's marker."""

    def __init__(
        self,
        settings: Settings,
        *,
        on_frame: Callable[[float, bytes], None] | None = None,
        on_radio: Callable[[bytes], None] | None = None,
        flies: bool = False,
    ) -> None:
        self.inbox = Inbox()
        self.camera = CameraSensor(settings.camera)
        self.microphone = MicrophoneSensor(settings.microphone)
        self.camera_reader = SensorReader("camera", self.camera, self.inbox.put)
        self.microphone_reader = SensorReader("microphone", self.microphone, self.inbox.put)
        marker = settings.link.outbox.with_suffix(".looking") if flies else None
        self.autopilot = Autopilot(settings, self._take_telemetry, on_frame=on_frame, on_radio=on_radio, marker=marker)

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            parts.enter_context(self.camera_reader)
            parts.enter_context(self.microphone_reader)
            parts.enter_context(self.autopilot)
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def take(self) -> list[Sample]:
        """Waits briefly for the next samples."""
        self.camera_reader.supervise()
        self.microphone_reader.supervise()
        return self.inbox.take(_WAIT_S)

    def _take_telemetry(self, sample: Telemetry) -> None:
        self.camera.observe(sample)
        self.inbox.put(sample)
