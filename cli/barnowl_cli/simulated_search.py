"""One simulated search, from the choice of vehicle to the score."""

import queue
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from barnowl.errors import InputError
from barnowl.recording import RecordingWriter
from barnowl.records import Sample, Telemetry, VehicleStatus
from barnowl.settings.autopilot import AutopilotSettings
from barnowl.settings.section import validate
from barnowl.wire import Contact, Stored, Upward
from barnowl_cli.output import notify, print_figures
from barnowl_cli.search import Search, print_contacts, run_search
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_onboard.reporting.identity import new_flight_id
from barnowl_sim.carriers import BuiltIn, Carrier, Followed, live_telemetry, read_flight, wait_for_fix
from barnowl_sim.flight import SimulatedFlight
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.world import World, scenario_area
from barnowl_sim.scoring import score


@dataclass(frozen=True)
class Showing:
    out: Path | None
    speed: float
    headless: bool
    as_json: bool
    record: Path | None = None


def fly_scenario(
    scenario: Scenario, seed: int, materials: Materials, showing: Showing, vehicle: str | None = None
) -> None:
    settings, flight_id, utc_at_zero_s = scenario.settings, new_flight_id(), time.time()
    if showing.record and showing.record.exists():
        raise InputError(f"--record {showing.record}: it exists already; name a new folder")
    with ExitStack() as parts:
        carrier: Carrier
        if vehicle is None:
            world = World(scenario, seed, materials)
            carrier = BuiltIn(world, settings, utc_at_zero_s)
        elif Path(vehicle).suffix.lower() in (".tlog", ".bin"):
            telemetry, along_track = read_flight(Path(vehicle), settings)
            world = World(scenario, seed, materials, None if scenario.area.file else along_track)
            carrier = Followed(world, iter(telemetry), telemetry[-1].at_s)
        else:
            world, carrier = _join_sitl(scenario, seed, materials, vehicle, parts)
        flight = SimulatedFlight(world, settings, carrier)
        writer = None
        if showing.record:
            writer = RecordingWriter(showing.record, settings, flight_id, utc_at_zero_s=utc_at_zero_s, simulated=True)
            parts.enter_context(writer)

        def relay(message: Upward) -> Upward:
            if writer and isinstance(message, Stored):
                writer.add_message(message)
            return flight.relay(message)

        def finished(contacts: list[Contact]) -> None:
            print_contacts(contacts, as_json=showing.as_json)
            figures = score(world, contacts, utc_at_zero_s).figures | {"simulated": True}
            print_figures(figures, as_json=showing.as_json, title="Against the truth")

        samples = _dated_and_recorded(flight.samples(), utc_at_zero_s, writer)
        search = Search(
            settings,
            flight_id,
            samples,
            utc_at_zero_s,
            carrier.duration_s,
            simulated=True,
            relay=relay,
            obey=flight.obey,
            link_is_up=flight.link_is_up,
            segment=world.area,
        )
        run_search(search, finished, out=showing.out, headless=showing.headless, speed=showing.speed)


def _join_sitl(
    scenario: Scenario, seed: int, materials: Materials, address: str, parts: ExitStack
) -> tuple[World, Carrier]:
    link = validate(dict(scenario.settings.autopilot) | {"address": address}, AutopilotSettings, "--vehicle")
    arrivals: queue.SimpleQueue[Telemetry] = queue.SimpleQueue()
    autopilot = parts.enter_context(Autopilot(scenario.settings.model_copy(update={"autopilot": link}), arrivals.put))
    notify(f"Waiting for a position from {address}")
    fix = wait_for_fix(autopilot, address)
    centre = None if {"lat", "lon"} & scenario.area.model_fields_set else (fix.lat_deg, fix.lon_deg)
    world = World(scenario, seed, materials, scenario_area(scenario, centre))
    lat_deg, lon_deg = world.area.centre
    notify(
        f"The area is {world.area.area_ha:.1f} ha around {lat_deg:.6f}, {lon_deg:.6f}. Fly over it; landing ends it."
    )
    return world, Followed(world, live_telemetry(arrivals), autopilot=autopilot)


def _dated_and_recorded(
    samples: Iterable[Sample], utc_at_zero_s: float, writer: RecordingWriter | None
) -> Iterator[Sample]:
    """The search happens now, whenever its vehicle's log was made."""
    for sample in samples:
        if isinstance(sample, VehicleStatus):
            sample = replace(sample, utc_s=utc_at_zero_s + sample.at_s)
        if writer:
            writer.add(sample)
        yield sample
