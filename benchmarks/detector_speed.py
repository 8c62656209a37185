"""The person detector and the whole pipeline beside YOLO26n, in one run, on one thread.

    python3.13 -m venv ../peer    # litert-torch does not install on a later one
    ../peer/bin/pip install ultralytics onnx onnxslim onnxruntime pnnx ncnn litert-torch
    python benchmarks/detector_speed.py --peer ../peer/bin/python --data "$BARNOWL_DATA"

Ours is the whole of `detect`, with the threshold that flies, over real HIT-UAV test frames: at 640x512 as they are,
and at 256x192 reduced and turned into noisy 16-bit counts. The peer's is its inference alone. The two take turns,
and each figure is its best round. Prints JSON Lines.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from frame_timing import SIZES_PX, cpu_ms

from barnowl.datasets.images import labelled_images
from barnowl.records import Pixels
from barnowl_onboard.sources.frames import read_image
from barnowl_onboard.thermal.detector import PersonDetector
from barnowl_onboard.watcher import FOLLOWED_SCORE


def frames_at(data: Path, columns: int, rows: int) -> list[Pixels]:
    frames = [read_image(image.path) for image in labelled_images(data, "hit_uav", "test")[::12]]
    if frames[0].shape == (rows, columns):
        return frames
    rng = np.random.default_rng(0)
    reduced = (cv2.resize(frame, (columns, rows), interpolation=cv2.INTER_AREA) for frame in frames)
    return [rng.normal(6000 + 4.0 * frame, 4).astype(np.uint16) for frame in reduced]


def detector_ms(frames: list[Pixels]) -> float:
    """The mean over the frames, so that crowded ones count."""
    detector = PersonDetector(min_score=FOLLOWED_SCORE)
    return cpu_ms(lambda: [detector.detect(frame) for frame in frames]) / len(frames)


def json_lines(*command: str | Path) -> list[dict[str, Any]]:
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=Path, required=True, help="the Python of the peer's environment")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    frames = {columns: frames_at(options.data, columns, rows) for columns, rows in SIZES_PX}

    rounds = []
    for _ in range(options.rounds):
        rounds += json_lines(options.peer, Path(__file__).with_name("yolo_peer.py"))
        rounds += [{"what": "detector", "columns": size, "cpu_ms": detector_ms(frames[size])} for size in frames]
        stages = json_lines(sys.executable, "-m", "barnowl_cli", "bench", "--json")
        rounds += [row | {"what": "pipeline", "columns": 256} for row in stages if row["stage"] == "pipeline"]

    for columns, rows in SIZES_PX:
        slowest_first = sorted((row for row in rounds if row["columns"] == columns), key=lambda row: -row["cpu_ms"])
        best_ms = {row["what"]: row["cpu_ms"] for row in slowest_first}
        peer_ms = min(time_ms for what, time_ms in best_ms.items() if what.startswith("YOLO"))
        for what, time_ms in best_ms.items():
            figures = {"cpu_ms": round(time_ms, 2), "times_faster_than_peer": round(peer_ms / time_ms, 2)}
            print(json.dumps({"what": what, "size": f"{columns}x{rows}"} | figures))


if __name__ == "__main__":
    main()
