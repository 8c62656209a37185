"""Each sensor pulled and returned in mid-flight: how long until a browser shows the fault, and then the recovery.

    python benchmarks/flight_faults.py --rounds 3

The rig is flight_rig.py's. Needs Linux, Mosquitto, PortAudio and Chromium. Prints one JSON line for each fault.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from flight_map import open_map
from flight_rig import FlightRig, people_along_north, wait_for
from playwright.sync_api import Page


def seconds_until(page: Page, line: str, state: str) -> float:
    started_s = time.monotonic()
    names = page.locator(f"#aircraft li.{state} > span:first-child")
    wait_for(lambda: line in names.all_text_contents(), 0.05)
    return round(time.monotonic() - started_s, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, draw = parser.parse_args().rounds, random.Random(0)
    with tempfile.TemporaryDirectory() as folder, FlightRig(Path(folder), people_along_north([])) as rig:
        payload = rig.start_aboard("fly")
        rig.start_ground()
        with open_map(rig.url) as page:
            rig.wait_until_ready(payload)
            rig.fly_north(1500)
            wait_for(lambda: "Barnowl searching" in rig.texts)
            for name, (line, cause, cure) in rig.faults().items():
                shown_s, recovered_s = [], []
                for _ in range(rounds):
                    seconds_until(page, line, "good")
                    time.sleep(draw.uniform(0.5, 1.5))
                    cause()
                    shown_s.append(seconds_until(page, line, "bad"))
                    time.sleep(draw.uniform(0, 7))
                    cure()
                    recovered_s.append(seconds_until(page, line, "good"))
                print(json.dumps({"fault": name, "shown_s": shown_s, "recovered_s": recovered_s}), flush=True)
        print(json.dumps({"told_to_the_pilot": rig.texts}))


if __name__ == "__main__":
    main()
