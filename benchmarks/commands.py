"""Each command as a user runs it, start-up included, on a usual input and on one ten times larger.

    python benchmarks/commands.py

The inputs are new for each `--seed`: a simulated flight of about 2 or 20 minutes with five people a minute, its
recording and its incident. Prints JSON Lines, with seconds on the clock and of CPU.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

from barnowl.areas import Area
from barnowl.geodesy import LocalFrame

SCENARIO = """
[area]
east_west_m = {width_m}
north_south_m = 135

[flight]
spacing_m = 15

[[people]]
count = {people}
"""


def jobs(folder: Path, scale: int, seed: int) -> Iterator[tuple[str, str]]:
    (folder / "search.toml").write_text(SCENARIO.format(width_m=57 * scale, people=10 * scale))
    field = shapely.Point(0, 0).buffer(252 * scale**0.5)
    (folder / "field.json").write_text(json.dumps(Area.from_metres("field", field, LocalFrame(46.5, 8)).geojson))
    yield "--help", "--help"
    yield "sim, recording it", f"sim search.toml --seed {seed} --headless --record flight"
    yield "replay", "replay flight --headless --out replayed"
    yield "detect", "detect flight/frames.mjpeg --json"
    yield "listen", "listen flight/sound.wav --json"
    yield "classify", "classify flight/sound.wav --model irbnet --json"
    yield "import", "import flight incident"
    for suffix in ("geojson", "gpx", "kmz", "csv", "html"):
        yield f"export .{suffix}", f"export incident finds.{suffix}"
    yield "plan, 20 or 200 ha", "plan field.json --out search.plan --focal-mm 4 --battery-min 20"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=9000)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    for scale in options.scales:
        with TemporaryDirectory() as folder:
            for name, arguments in jobs(Path(folder), scale, options.seed):
                start_s, before = time.monotonic(), os.times()
                command = [sys.executable, "-m", "barnowl_cli", *arguments.split()]
                subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
                after = os.times()
                cpu_s = after.children_user + after.children_system - before.children_user - before.children_system
                figures = {"clock_s": round(time.monotonic() - start_s, 2), "cpu_s": round(cpu_s, 2)}
                print(json.dumps({"command": name, "scale": scale} | figures), flush=True)


if __name__ == "__main__":
    main()
