"""Hours of search through the whole payload, as fast as it goes: memory and CPU time in each ten minutes.

    python benchmarks/flight_endurance.py --hours 2

The payload records, and reports through Mosquitto to `barnowl ground`. It shares its process with the simulator,
which does the same work throughout: that one's time shows how the machine's own speed varied. Needs Linux and
Mosquitto. Prints one JSON line for each window, and a last one for the whole.
"""

import argparse
import itertools
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
from flight_ground import GroundRig
from flight_rig import memory_mb

from barnowl.records import Frame, Sample
from barnowl.settings import Settings, load_settings
from barnowl_onboard.flight.payload import Payload
from barnowl_onboard.sensors.t2 import T2Driver
from barnowl_sim.carriers import BuiltIn
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.heat import HeatRenderer
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.soundscape import Soundscape
from barnowl_sim.scene.world import World
from barnowl_sim.t2 import FRAME_RATE_HZ, SimulatedT2

SPACING_M, SPEED_M_S = 20, 5
STEP_FRAMES = 5
WINDOWS = 12


def busy_world(hours: float) -> World:
    """Each hour has sixty people, four of whom whistle, and thirty warm rocks."""
    side_m = math.sqrt(hours * 3600 * SPEED_M_S * SPACING_M) + SPACING_M
    scenario = {
        "area": {"east_west_m": side_m, "north_south_m": side_m},
        "flight": {"spacing_m": SPACING_M, "speed_m_s": SPEED_M_S},
        "people": [{"count": round(56 * hours)}, {"count": round(4 * hours), "call": "whistle"}],
        "warm_rocks": round(30 * hours),
    }
    return World(Scenario.model_validate(scenario), 0, Materials())


def steps(world: World, settings: Settings, thin: bool) -> Iterator[tuple[float, list[Sample]]]:
    """If `thin`, only a step's first frame is taken, but for those that the driver needs of the closed shutter."""
    carrier, heat, sound = BuiltIn(world, settings), HeatRenderer(world, settings), Soundscape(world)
    camera = SimulatedT2()
    frame: Frame | None = None
    driver, (before, _) = T2Driver(settings.camera, camera.command), carrier.step(0)
    for first in itertools.count(1, STEP_FRAMES):
        samples: list[Sample] = []
        for number in range(first, first + STEP_FRAMES):
            at_s, wanted = number / FRAME_RATE_HZ, number == first or not thin
            state, telemetry = carrier.step(at_s)
            for record in telemetry:
                driver.observe(record)
            if wanted:
                scene_c = heat.scene_c(state)
            if wanted or not (frame and frame.usable):
                frame = driver.step(at_s, camera.capture(at_s, scene_c))
            samples += [*telemetry, frame] if frame and wanted else telemetry
        yield at_s, [*samples, sound.between(before, state)]
        before = state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, default=2)
    parser.add_argument("--thin", action="store_true", help="search 5 frames a second, not 25, which is much quicker")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    frames = round(options.hours * 3600 / WINDOWS * FRAME_RATE_HZ)
    with tempfile.TemporaryDirectory() as folder, GroundRig(Path(folder)) as rig:
        rig.start_ground()
        settings = load_settings(rig.folder / "barnowl.toml")
        flight = steps(busy_world(options.hours), settings, options.thin)
        with Payload(settings) as payload:
            for _ in range(WINDOWS):
                started_s, main_started_s, loop_s = time.process_time(), time.thread_time(), 0.0
                for at_s, samples in itertools.islice(flight, frames // STEP_FRAMES):
                    loop_s -= time.thread_time()
                    payload.step(samples, at_s)
                    loop_s += time.thread_time()
                main_s = time.thread_time() - main_started_s
                spent_s = {
                    "loop": loop_s,
                    "other_threads": time.process_time() - started_s - main_s,
                    "simulator": main_s - loop_s,
                }
                figures = {"minute": round(at_s / 60), "memory_mb": memory_mb("VmRSS")}
                figures |= {f"{part}_ms": round(1000 * seconds / frames, 3) for part, seconds in spent_s.items()}
                print(json.dumps(figures | {"contacts": len(payload.pipeline.contacts)}), flush=True)
            payload.pipeline.finish()
        whole = {
            "contacts": len(payload.pipeline.contacts),
            "contacts_on_the_map": len(rig.ask_map("contacts")["contacts"]),
            "lost_from_recording": payload.recorder.lost,
            "recording_gb": round(sum(file.stat().st_size for file in payload.recorder.folder.iterdir()) / 1e9, 2),
            "simulated": True,
        }
        print(json.dumps(whole))


if __name__ == "__main__":
    main()
