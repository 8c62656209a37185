"""CPU time of the link and the autopilot's side, on a usual input and on one ten times larger. All are simulated.

python benchmarks/link_speed.py
"""

import json
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import link_rig as rig

from barnowl import wire
from barnowl.mavlink.tlog import tlog_record
from barnowl.settings import Settings
from barnowl_ground.station import Station
from barnowl_onboard.autopilot.companion import Companion
from barnowl_onboard.autopilot.logs import read_telemetry
from barnowl_onboard.link.outbox import Outbox
from barnowl_onboard.link.uplink import Uplink
from barnowl_sim.vehicle import Copter, Wind

FLIGHT = "00000001"
STEP_S = 0.04


@contextmanager
def timed(job: str, minutes: int) -> Iterator[None]:
    start_s = time.process_time()
    yield
    print(json.dumps({"job": job, "flight_minutes": minutes, "cpu_s": round(time.process_time() - start_s, 2)}))


def fly_and_replay(folder: Path, minutes: int) -> None:
    records: list[bytes] = []
    copter = Copter((40, 0), wind=Wind(4, 250, 1), endurance_s=1e6)
    copter.start_flying([(0, 0, 30), (0, 300 * minutes, 30)])
    link = Companion(Settings(), on_frame=lambda at_s, frame: records.append(tlog_record(1.8e9 + at_s, frame)))
    with timed("simulated copter and the payload's MAVLink link", minutes):
        for step in range(round(60 * minutes / STEP_S)):
            copter.advance_to(step * STEP_S)
            link.receive(copter.take(), copter.now_s)
            copter.receive(link.step(copter.now_s))
    (folder / "flight.tlog").write_bytes(b"".join(records))
    with timed("read a .tlog", minutes):
        list(read_telemetry(folder / "flight.tlog"))


def backlog(minutes: int) -> Iterator[wire.Stored]:
    """Each minute has two contacts with their pictures and clips, and a track message every two seconds."""
    draw, where = random.Random(1), rig.status(FLIGHT, 0).where
    assert where
    point = where.model_copy(update={"footprint": ((40.0001234, 0.0001234),) * 4, "ground_pixel_m": 0.1})
    for number in range(2 * minutes):
        contact = rig.contact(FLIGHT, number, 0, 0)
        yield contact
        for role, size_bytes in [("crop", 2_000), ("frame", 12_000), ("clip", 20_000)]:
            yield rig.media(contact, role, draw.randbytes(size_bytes))
    for number in range(30 * minutes):
        yield wire.Track(aircraft=rig.AIRCRAFT, flight=FLIGHT, number=number, points=(point,) * 4)


def store_and_deliver(folder: Path, minutes: int) -> None:
    messages, path = list(backlog(minutes)), folder / "outbox.sqlite"
    with timed("fill the outbox", minutes), closing(Outbox(path, rig.AIRCRAFT, 2e8)) as outbox:
        for message in messages:
            outbox.put(message)
    with (
        Station(folder / "incident", rig.station_settings(folder, local_port=0)) as station,
        timed("deliver the outbox: payload, broker and store together", minutes),
        Uplink(station.local_link, rig.AIRCRAFT, path) as uplink,
    ):
        if not uplink.wait_until_delivered(600):
            raise TimeoutError


def main() -> None:
    for job, usual_minutes in [(fly_and_replay, 5), (store_and_deliver, 20)]:
        for minutes in (usual_minutes, 10 * usual_minutes):
            with tempfile.TemporaryDirectory() as folder:
                job(Path(folder), minutes)


if __name__ == "__main__":
    main()
