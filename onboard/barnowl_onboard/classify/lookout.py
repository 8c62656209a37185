"""The airspace watch, live: from a microphone to the ground station."""

import queue
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass

from barnowl import wire
from barnowl.errors import InputError
from barnowl.records import AudioBlock, Sample
from barnowl.settings import Settings
from barnowl.settings.link import LinkSettings
from barnowl_onboard.classify.watch import STEP_S, AirspaceWatch, Decision
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.sensors.microphone import MicrophoneSensor
from barnowl_onboard.sensors.reader import SensorReader

UNPAIRED_NAME = "lookout"
_MOST_WAITING_BLOCKS = 200


@dataclass(frozen=True, slots=True)
class Report:
    decision: Decision | None
    """None while the microphone has a fault."""
    microphone: str
    fault: str
    on_the_map: bool


def link_of(settings: Settings) -> tuple[LinkSettings, str]:
    """The link and the sender's name. Unpaired, the watch reports to the station that the same settings would start."""
    if settings.link.pairing:
        return settings.link, settings.aircraft
    station = settings.ground.broker
    broker = settings.link.broker or station.external or f"mqtt://127.0.0.1:{station.local_port}"
    if station.local_port == 0 and not (settings.link.broker or station.external):
        raise InputError("ground.broker.local_port = 0: the watch cannot find a port that changes; set a fixed one")
    return settings.link.model_copy(update={"broker": broker}), UNPAIRED_NAME


def keep_watch(watch: AirspaceWatch, sensor: MicrophoneSensor, link: LinkSettings, name: str) -> Generator[Report]:
    """Without end. A deaf watch sends nothing, so that the map shows it as silent and not as an empty sky."""
    blocks: queue.Queue[AudioBlock] = queue.Queue(_MOST_WAITING_BLOCKS)

    def deliver(sample: Sample) -> None:
        if isinstance(sample, AudioBlock):
            with suppress(queue.Full):
                blocks.put_nowait(sample)

    has_heard = False
    with Uplink(link, name, None) as uplink, SensorReader("microphone", sensor, deliver) as reader:
        while True:
            reader.supervise()
            try:
                block = blocks.get(timeout=STEP_S)
            except queue.Empty:
                if reader.down and not has_heard:
                    raise InputError(f"microphone: {reader.fault}") from None
                if reader.fault:
                    yield Report(None, sensor.name, reader.fault, uplink.ground_heard)
                continue
            has_heard = True
            for decision in watch.feed(block.samples):
                uplink.send(wire.Airspace(aircraft=name, heard=decision.heard, score=decision.score))
                yield Report(decision, sensor.name, "", uplink.ground_heard)
