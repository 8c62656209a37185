"""One simulated flight, as the samples that the payload's own drivers would deliver."""

import itertools
from collections import deque
from collections.abc import Iterator

from barnowl import wire
from barnowl.records import Sample, Tick
from barnowl.settings import Settings
from barnowl_onboard.sensors.t2 import T2Driver
from barnowl_onboard.stopwatch import Stopwatch
from barnowl_sim.carriers import Carrier
from barnowl_sim.scene.heat import HeatRenderer
from barnowl_sim.scene.soundscape import Soundscape
from barnowl_sim.scene.world import World
from barnowl_sim.t2 import FRAME_RATE_HZ, SimulatedT2
from barnowl_sim.vehicle import TrueState

FRAMES_PER_AUDIO_BLOCK = 5


class SimulatedFlight:
    def __init__(self, world: World, settings: Settings, carrier: Carrier) -> None:
        self.world, self.carrier = world, carrier
        self.now_s = 0.0
        self.stopwatch = Stopwatch()
        self.heat, self._sound = HeatRenderer(world, settings), Soundscape(world)
        self._camera = SimulatedT2("v2", world.seed)
        self._driver = T2Driver(settings.camera, self._camera.command)
        self._commands: deque[wire.Command] = deque(maxlen=16)
        self._heard_until: tuple[TrueState, bool] | None = None

    def samples(self) -> Iterator[Sample]:
        for number in itertools.count(1):
            self.now_s = at_s = number / FRAME_RATE_HZ
            while self._commands:
                self.carrier.obey(self._commands.popleft())
            state, telemetry = self.carrier.step(at_s)
            for record in telemetry:
                self._driver.observe(record)
                yield record
            yield from self._see(state)
            if number % FRAMES_PER_AUDIO_BLOCK == 0:
                yield from self._hear(state)
                yield Tick(at_s)
            if self.carrier.finished:
                return

    def relay(self, message: wire.Upward) -> wire.Upward:
        """What `barnowl fly` does with each message on its way out: tell the autopilot link, and add its news."""
        if isinstance(message, wire.Contact):
            self.carrier.report(message)
        if isinstance(message, wire.Status):
            return message.model_copy(update={"look_closer": self.carrier.look_closer})
        return message

    def obey(self, command: wire.Command) -> None:
        """From any thread."""
        self._commands.append(command)

    def link_is_up(self) -> bool:
        return not self.world.scenario.has_fault("link", self.now_s)

    def _see(self, state: TrueState | None) -> Iterator[Sample]:
        if state and not self.world.scenario.has_fault("camera", state.at_s):
            buffer = self._camera.capture(state.at_s, self.heat.scene_c(state))
            with self.stopwatch.timing("correct"):
                frame = self._driver.step(state.at_s, buffer)
            if frame:
                yield frame

    def _hear(self, state: TrueState | None) -> Iterator[Sample]:
        before, closed = self._heard_until, self._camera.shutter_closed
        self._heard_until = (state, closed) if state else None
        if before and state and not self.world.scenario.has_fault("microphone", state.at_s):
            yield self._sound.between(before[0], state, shutter_moved=closed != before[1])
