"""The payload's CPU time by stage, over a simulated minute of flight with ten people in it."""

import time

import cv2

from barnowl.records import Frame
from barnowl.settings import Settings
from barnowl.wire import encode
from barnowl_onboard.pipeline import Pipeline
from barnowl_sim.carriers import UTC_AT_ZERO_S, BuiltIn
from barnowl_sim.flight import SimulatedFlight
from barnowl_sim.scenario import Area, Flight, Person, Scenario
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.world import World

PEOPLE_A_MINUTE = 10
STAGES = ("correct", "detect", "geolocate", "contacts", "listen", "fuse")


def time_stages(settings: Settings, seconds: float) -> tuple[dict[str, float], int]:
    """CPU milliseconds for each frame that the detector read, and the number of contacts.

    `report` is the rest of the pipeline: status, track, previews and encoding. The simulator's own work is left out.
    """
    cv2.setNumThreads(1)
    flight_plan = Flight(spacing_m=50)
    length_m, people = seconds * flight_plan.speed_m_s, round(PEOPLE_A_MINUTE * seconds / 60)
    spread = [Person(east_m=0, north_m=((index + 0.5) / people - 0.5) * length_m) for index in range(people)]
    area = Area(east_west_m=5, north_south_m=length_m)
    payload = Settings(lens=settings.lens, models=settings.models)
    scenario = Scenario(area=area, flight=flight_plan, people=tuple(spread), warm_rocks=0, payload=payload)
    world = World(scenario, 0, Materials())
    flight = SimulatedFlight(world, scenario.settings, BuiltIn(world, scenario.settings))
    pipeline = Pipeline(scenario.settings, "bench", encode, utc_at_zero_s=UTC_AT_ZERO_S, simulated=True)
    frames, fed_s = 0, 0.0
    for sample in flight.samples():
        frames += isinstance(sample, Frame) and sample.usable
        start_s = time.thread_time()
        pipeline.feed(sample)
        fed_s += time.thread_time() - start_s
    cpu_s = pipeline.stopwatch.cpu_s | flight.stopwatch.cpu_s
    stages_s = {stage: cpu_s[stage] for stage in STAGES}
    whole_s = fed_s + cpu_s["correct"]
    stages_s |= {"report": whole_s - sum(stages_s.values()), "pipeline": whole_s}
    return {stage: 1000 * spent_s / frames for stage, spent_s in stages_s.items()}, len(pipeline.contacts)
