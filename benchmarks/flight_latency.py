"""One real-time pass over a row of people: the delay to the map, the payload's memory, and the recording's replay.

    python benchmarks/flight_latency.py --people 36

The delay runs from the time stamp of the frame that confirmed a contact to the browser's first frame that has it.
The rig is flight_rig.py's. Needs Linux, Mosquitto, PortAudio and Chromium, and a machine that is otherwise idle.
"""

import argparse
import json
import math
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from flight_map import open_map
from flight_rig import FlightRig, memory_mb, people_along_north

from barnowl.geodesy import LocalFrame

# The spacing is no whole number of frames or of position reports, so each person meets them at another phase.
FIRST_M, APART_M, SPEED_M_S = 35, 6.37, 5.0

_WATCH = """async () => {
  const { on, state } = await import("/static/js/state.js");
  window.drawnAtMs = {};
  on("contacts", () => {
    const numbers = [...state.contacts.keys()].map((id) => id.split("-")[1]);
    requestAnimationFrame(() => setTimeout(() => numbers.forEach((number) => (drawnAtMs[number] ??= Date.now()))));
  });
}"""


def compare_replay(frame: LocalFrame, printed: list[dict[str, Any]], replayed: list[dict[str, Any]]) -> dict[str, Any]:
    flown = [contact for contact in {one["id"]: one for one in printed}.values() if contact["merged_into"] is None]
    live_m, again_m = (
        [frame.to_metres(one["lat"], one["lon"]) for one in contacts if one["lat"]] for contacts in (flown, replayed)
    )
    apart_m = max(min(math.dist(place, other) for other in again_m) for place in live_m)
    return {"contacts": len(flown), "replayed_contacts": len(replayed), "replay_worst_m": round(apart_m, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, default=36)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the recording and the incident")
    parser.add_argument("--no-replay", action="store_true")
    options = parser.parse_args()
    world = people_along_north([FIRST_M + APART_M * number for number in range(options.people)])
    end_m = FIRST_M + APART_M * options.people
    if options.keep:
        options.keep.mkdir()
    with tempfile.TemporaryDirectory() as folder, FlightRig((options.keep or Path(folder)).resolve(), world) as rig:
        payload = rig.start_aboard("fly")
        rig.start_ground()
        with open_map(rig.url) as page:
            page.evaluate(_WATCH)
            rig.wait_until_ready(payload)
            rig.fly_north(end_m + 20, SPEED_M_S)
            time.sleep(flown_s := end_m / SPEED_M_S + 3)
            drawn_at_ms = page.evaluate("window.drawnAtMs")
            if options.keep:
                page.screenshot(path=options.keep / "map.png")
        host = {line["name"]: line["text"] for line in rig.ask_map("aircraft")["aircraft"][0]["health"]}
        peak_mb = memory_mb("VmHWM", payload.pid)
        payload.terminate()
        _, _, usage = os.wait4(payload.pid, 0)
        utc_at_zero_s = time.time() - time.monotonic()
        confirmed_at_s = dict(map(str.split, (rig.folder / "confirmed.txt").read_text().splitlines()))
        delays_ms = [
            drawn_at_ms[number] - 1000 * (utc_at_zero_s + float(at_s))
            for number, at_s in confirmed_at_s.items()
            if number in drawn_at_ms
        ]
        recorded_gb = sum(file.stat().st_size for file in rig.folder.glob("flights/*/*")) / 1e9
        figures = {
            "confirmed": len(confirmed_at_s),
            "drawn": len(delays_ms),
            **{f"delay_p{share}_ms": round(np.percentile(delays_ms, share)) for share in (50, 95, 100)},
            "frames_dropped": int(host.get("Frames dropped", 0)),
            "payload_peak_mb": peak_mb,
            "payload_cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
            "flown_s": round(flown_s),
            "recording_gb_per_hour": round(recorded_gb * 3600 / flown_s, 2),
        }
        if not options.no_replay:
            figures |= compare_replay(world.frame, rig.printed("fly"), rig.replay())
        print(json.dumps({**figures, "simulated": True}))


if __name__ == "__main__":
    main()
