"""Whether recordings, which are lossy, replay to the contacts of their flights, and how large they are.

    python benchmarks/flight_replay.py --flights 6 --data ../shared/data

Each flight is the standard simulated search. Prints one JSON line for each.
"""

import argparse
import json
import math
import os
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
from scipy.optimize import linear_sum_assignment

from barnowl.recording import Recording, RecordingWriter
from barnowl_onboard.pipeline import Pipeline
from barnowl_sim.carriers import BuiltIn
from barnowl_sim.flight import SimulatedFlight
from barnowl_sim.scenario import shipped_scenario
from barnowl_sim.scene.world import World
from barnowl_sim.study import materials_from

FOUND_WITHIN_M = 8.0


def fly_and_replay(world: World, folder: Path) -> dict[str, object]:
    settings = world.scenario.settings
    flight = SimulatedFlight(world, settings, BuiltIn(world, settings))
    live, again = (Pipeline(settings, "flight", lambda _: None, utc_at_zero_s=0) for _ in range(2))
    with RecordingWriter(folder, settings, "flight", utc_at_zero_s=0, simulated=True) as writer:
        for sample in flight.samples():
            writer.add(sample)
            live.feed(sample)
    for sample in Recording(folder).samples():
        again.feed(sample)
    live.finish()
    again.finish()
    live_m, again_m = (
        [world.frame.to_metres(one.lat, one.lon) for one in pipeline.contacts if one.lat and one.lon]
        for pipeline in (live, again)
    )
    apart_m = [[math.dist(place, other) for other in again_m] for place in live_m]
    pairs = zip(*linear_sum_assignment(apart_m), strict=True) if live_m and again_m else ()
    return {
        "contacts": len(live.contacts),
        "replayed_contacts": len(again.contacts),
        "people_found": _people_near(world, live_m),
        "people_replayed": _people_near(world, again_m),
        "apart_m": sorted(round(apart_m[row][column], 2) for row, column in pairs),
        "gb_per_hour": round(sum(file.stat().st_size for file in folder.iterdir()) / 1e9 * 3600 / flight.now_s, 2),
    }


def _people_near(world: World, places_m: list[tuple[float, float]]) -> int:
    return sum(any(math.dist(person.start_m, place) < FOUND_WITHIN_M for place in places_m) for person in world.people)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--flights", type=int, default=6)
    parser.add_argument("--data", type=Path, help="build the scenes from the recordings in this folder")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    materials = materials_from(options.data, "val")
    for seed in range(options.flights):
        with tempfile.TemporaryDirectory() as folder:
            figures = fly_and_replay(World(shipped_scenario("standard"), seed, materials), Path(folder, "flight"))
        print(json.dumps({"seed": seed, **figures, "simulated": True}), flush=True)


if __name__ == "__main__":
    main()
