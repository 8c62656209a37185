"""How long a contact's position takes over a poor telemetry radio, with no Wi-Fi.

    python benchmarks/radio_latency.py --contacts 300

The real uplink and the real station, in two processes, exchange MAVLink in real time through a simulated radio: one
half-duplex channel of 1 kB/s with a 1 kB buffer, 40 % filled by the autopilot's own telemetry, that loses 30 % of the
packets each way. Contacts come alone or in groups, and each is revised twice. Prints one JSON line.
"""

import argparse
import json
import multiprocessing
import random
import select
import socket
import tempfile
import threading
import time
from collections import deque
from pathlib import Path

import link_rig as rig
import numpy as np

from barnowl.mavlink.codec import Codec, mav, tunnel_message
from barnowl.mavlink.heartbeats import PAYLOAD_COMPONENT
from barnowl.radio import TUNNEL_PAYLOAD_TYPE
from barnowl_ground.station import Station
from barnowl_ground.store import IncidentStore
from barnowl_onboard.link.uplink import Uplink

BYTES_PER_S = 1000
BUFFER_BYTES = 1000
LOSS = 0.3
TELEMETRY_BYTES_PER_S = 400
GROUP_SIZES = (1, 1, 1, 1, 2, 2, 3, 5)
SECONDS_PER_CONTACT = 2.0
FLIGHT = "00000001"


class Radio:
    """The aircraft's end is a pair of calls, and the ground's end a UDP socket."""

    def __init__(self, draw: random.Random) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((rig.LOOPBACK, 0))
        self.alert_bytes = 0
        self._draw = draw
        self._payload = Codec(1, PAYLOAD_COMPONENT)
        self._autopilot = Codec(1, 1)
        self._ground: tuple[str, int] | None = None
        self._in_air: deque[tuple[float, bool, bytes]] = deque()
        self._free_s = self._telemetry_s = 0.0
        self._lock = threading.Lock()

    def send_tunnel(self, data: bytes) -> None:
        frame = self._payload.encode(tunnel_message(0, 0, TUNNEL_PAYLOAD_TYPE, data))
        self.alert_bytes += len(frame)
        self._transmit(frame, to_ground=True)

    def run_a_moment(self, uplink: Uplink) -> None:
        if select.select([self.socket], [], [], 0.02)[0]:
            frame, self._ground = self.socket.recvfrom(1000)
            self._transmit(frame, to_ground=False)
        now_s = time.monotonic()
        if now_s >= self._telemetry_s:
            frame = self._autopilot.encode(mav.MAVLink_attitude_message(1, *[0.1] * 6))
            self._telemetry_s = max(self._telemetry_s, now_s - 1) + len(frame) / TELEMETRY_BYTES_PER_S
            self._transmit(frame, to_ground=True)
        while self._in_air and self._in_air[0][0] <= now_s:
            _, to_ground, frame = self._in_air.popleft()
            if to_ground and self._ground:
                self.socket.sendto(frame, self._ground)
            elif not to_ground:
                for tunnel in self._payload.decode(frame, {mav.MAVLINK_MSG_ID_TUNNEL}):
                    uplink.hear_radio(bytes(tunnel.payload[: tunnel.payload_length]))

    def _transmit(self, frame: bytes, *, to_ground: bool) -> None:
        with self._lock:
            now_s = time.monotonic()
            end_s = max(self._free_s, now_s) + len(frame) / BYTES_PER_S
            if (end_s - now_s) * BYTES_PER_S <= BUFFER_BYTES:
                self._free_s = end_s
                if self._draw.random() >= LOSS:
                    self._in_air.append((end_s, to_ground, frame))


def run_ground(folder: Path, port: int) -> None:
    with Station(
        folder / "incident", rig.station_settings(folder, local_port=0, radio=f"udpout:{rig.LOOPBACK}:{port}")
    ):
        (folder / "ready").touch()
        threading.Event().wait()


def schedule(contacts: int, draw: random.Random) -> deque[tuple[float, int, int]]:
    """Seconds from the start, number and revision."""
    found_s: list[float] = []
    at_s = 1.0
    while len(found_s) < contacts:
        size = draw.choice(GROUP_SIZES)
        found_s += [at_s] * size
        at_s += size * SECONDS_PER_CONTACT * draw.uniform(0.5, 1.5)
    sends = [(at + 1.5 * revision, n, revision) for n, at in enumerate(found_s[:contacts]) for revision in range(3)]
    return deque(sorted(sends))


def measure(uplink: Uplink, radio: Radio, store: IncidentStore, contacts: int, seed: int) -> dict[str, float]:
    sends = schedule(contacts, random.Random(seed))
    limit_s = sends[-1][0] + 30
    found_s: dict[int, float] = {}
    latency_s: dict[int, float] = {}
    start_s, status_s, change = time.monotonic(), 0.0, 0
    while len(latency_s) < contacts and (now_s := time.monotonic() - start_s) < limit_s:
        while sends and sends[0][0] <= now_s:
            _, number, revision = sends.popleft()
            found_s.setdefault(number, now_s)
            uplink.send(rig.contact(FLIGHT, number, revision, time.time()))
        if now_s - status_s > 0.2:
            status_s = now_s
            uplink.send(rig.status(FLIGHT, time.time()))
        radio.run_a_moment(uplink)
        since, change = change, store.change
        for record in store.contacts(since) if change > since else ():
            number = record.contact.number
            latency_s.setdefault(number, time.monotonic() - start_s - found_s[number])
    latencies_s = np.array(list(latency_s.values()))
    return {
        "contacts": contacts,
        "arrived": len(latencies_s),
        "within_5_s": int((latencies_s <= 5).sum()),
        **{f"p{share}_s": round(float(np.percentile(latencies_s, share)), 2) for share in (50, 90, 95, 99, 100)},
        "alert_bytes_per_s": round(radio.alert_bytes / now_s),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contacts", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    radio = Radio(random.Random(options.seed))
    with tempfile.TemporaryDirectory() as name, socket.socket() as no_broker, radio.socket:
        folder = Path(name)
        no_broker.bind((rig.LOOPBACK, 0))
        link = rig.paired_link(folder, no_broker.getsockname()[1])
        ground = multiprocessing.Process(target=run_ground, args=(folder, radio.socket.getsockname()[1]), daemon=True)
        ground.start()
        try:
            while ground.is_alive() and not (folder / "ready").exists():
                time.sleep(0.1)
            uplink = Uplink(link, rig.AIRCRAFT, folder / "outbox.sqlite", radio=radio.send_tunnel)
            with IncidentStore(folder / "incident") as store, uplink:
                print(json.dumps(measure(uplink, radio, store, options.contacts, options.seed)))
        finally:
            ground.kill()
            ground.join()


if __name__ == "__main__":
    main()
