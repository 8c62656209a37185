"""Kill, cut off and confuse the link in seeded rounds, then look for contacts that were lost or doubled.

    python benchmarks/link_faults.py --rounds 200

Four processes run on loopback: a payload (the real uplink, fed made-up contacts), a relay that stands for the Wi-Fi,
Mosquitto with TLS and logins, and the real station. With `--built-in` the station's own broker takes Mosquitto's place,
and dies with it. libfaketime steps their wall clocks. Needs Linux, `mosquitto` and `libfaketime`. Prints one JSON line,
and fails if anything was lost or doubled.
"""

import argparse
import asyncio
import getpass
import itertools
import json
import multiprocessing
import os
import random
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import link_rig as rig

from barnowl.settings.link import LinkSettings
from barnowl_ground.link.credentials import Credentials
from barnowl_ground.link.mosquitto import write_mosquitto_files
from barnowl_ground.station import Station
from barnowl_ground.store import IncidentStore
from barnowl_onboard.link.uplink import Uplink

PARTS = ("broker", "wifi", "ground", "payload")
FAULTS = ("kill payload", "kill broker", "kill ground", "kill wifi", "stall wifi", "step clock")
RECOVERY_LIMIT_S = 90.0


def run_payload(folder: Path, link: LinkSettings, flight: str) -> None:
    """The ledger gets a line before each send, and another once the send has returned."""
    draw = random.Random(flight)
    revisions: dict[int, int] = {}
    with Uplink(link, rig.AIRCRAFT, folder / "outbox.sqlite") as uplink, (folder / "ledger").open("ab", 0) as ledger:
        for step in itertools.count():
            uplink.send(rig.status(flight, time.time()))
            if not (folder / "landed").exists():
                number = len(revisions) - draw.choice([0, 0, 1, 2]) if len(revisions) > 1 else len(revisions)
                revisions[number] = revisions.get(number, -1) + 1
                contact = rig.contact(flight, number, revisions[number], time.time())
                ledger.write(f"offered {contact.id} {contact.revision}\n".encode())
                uplink.send(contact)
                ledger.write(f"kept {contact.id} {contact.revision}\n".encode())
                if step % 5 == 0:
                    uplink.send(rig.media(contact, "frame", draw.randbytes(12_000)))
                    ledger.write(f"pictured {contact.id} {contact.revision}\n".encode())
            elif uplink.wait_until_delivered(0.1):
                return
            threading.Event().wait(0.1)  # libfaketime 0.9.10 breaks time.sleep.


def run_ground(folder: Path, port: int, built_in: bool) -> None:
    broker = (
        {"listen": rig.LOOPBACK, "port": port, "local_port": 0} if built_in else {"external": f"{rig.LOOPBACK}:{port}"}
    )
    with Station(folder / "incident", rig.station_settings(folder, **broker)):
        threading.Event().wait()


def run_broker(folder: Path) -> None:
    os.chdir(folder / "mosquitto")
    os.execvp("mosquitto", ["mosquitto", "-c", "mosquitto.conf"])


def run_wifi(port: int, broker_port: int) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(65536):
                await asyncio.sleep(0.03)  # So that most faults find messages or acknowledgements in the air.
                writer.write(data)
        writer.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(rig.LOOPBACK, broker_port)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
        writer.close()

    async def serve() -> None:
        await (await asyncio.start_server(relay, rig.LOOPBACK, port)).serve_forever()

    asyncio.run(serve())


def run_with_own_clock(clock: Path, work: Callable[..., None], *arguments: object) -> None:
    os.environ["FAKETIME_TIMESTAMP_FILE"] = str(clock)
    work(*arguments)


class Trial:
    def __init__(self, folder: Path, *, built_in: bool) -> None:
        self.folder, self.built_in = folder, built_in
        self.processes: dict[str, BaseProcess] = {}
        self.flights = 0
        self.broker_port, self.wifi_port = rig.free_port(), rig.free_port()
        self.link = rig.paired_link(folder, self.wifi_port)
        self.store = IncidentStore(folder / "incident")
        write_mosquitto_files(folder / "mosquitto", Credentials(folder / "credentials"), self.broker_port, rig.LOOPBACK)
        with (folder / "mosquitto/mosquitto.conf").open("a") as config:
            config.write(f"user {getpass.getuser()}\nlog_dest none\n")
        (folder / "ledger").touch()
        for part in PARTS:
            self.set_clock(part, 0)
        # The parts are forked from one warm process, which alone is started with libfaketime.
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            sys.exit("link_faults: install libfaketime")
        os.environ.update(LD_PRELOAD=str(library), FAKETIME_NO_CACHE="1", FAKETIME_DONT_FAKE_MONOTONIC="1")
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(["barnowl_ground.station", "barnowl_onboard.link.uplink"])

    def start(self, part: str) -> None:
        self.flights += part == "payload"
        work: dict[str, tuple[Any, ...]] = {
            "broker": (run_broker, self.folder),
            "wifi": (run_wifi, self.wifi_port, self.broker_port),
            "ground": (run_ground, self.folder, self.broker_port, self.built_in),
            "payload": (run_payload, self.folder, self.link, f"{self.flights:08x}"),
        }
        arguments = (self.folder / f"{part}.clock", *work[part])
        self.processes[part] = self.context.Process(target=run_with_own_clock, args=arguments, daemon=True)
        self.processes[part].start()

    def kill(self, part: str) -> None:
        if process := self.processes.pop("ground" if self.built_in and part == "broker" else part, None):
            process.kill()
            process.join()

    def signal(self, part: str, number: signal.Signals) -> None:
        if part in self.processes and (pid := self.processes[part].pid):
            os.kill(pid, number)

    def set_clock(self, part: str, offset_s: int) -> None:
        (self.folder / "clock").write_text(f"{offset_s:+d}\n")
        (self.folder / "clock").replace(self.folder / f"{part}.clock")

    def ledger(self, word: str) -> list[tuple[str, int]]:
        lines = map(str.split, (self.folder / "ledger").read_text().split("\n")[:-1])
        return [(line[1], int(line[2])) for line in lines if line[0] == word]

    def recover(self) -> float:
        """Restarts what is dead, and gives the seconds until a contact made after that is in the store."""
        began_s = time.monotonic()
        known = {name for name, _ in self.ledger("offered")}
        change = self.store.change
        self.signal("wifi", signal.SIGCONT)
        for part in PARTS:
            if part not in self.processes and not (self.built_in and part == "broker"):
                self.start(part)
        while all(record.id in known for record in self.store.contacts(change)):
            if time.monotonic() - began_s > RECOVERY_LIMIT_S:
                sys.exit("link_faults: the link did not recover")
            time.sleep(0.1)
        return time.monotonic() - began_s

    def strike(self, fault: str, draw: random.Random) -> None:
        verb, part = fault.split()
        if verb == "kill":
            self.kill(part)
        elif verb == "stall":
            self.signal(part, signal.SIGSTOP)
        else:
            step_s = draw.choice([-1, 1]) * draw.choice([30, 3600, 5 * 86400, 3650 * 86400])
            self.set_clock(draw.choice(["payload", "ground", "broker"]), step_s)

    def audit(self) -> dict[str, int]:
        (self.folder / "landed").touch()
        self.processes["payload"].join(RECOVERY_LIMIT_S)
        kept, offered = dict(self.ledger("kept")), set(self.ledger("offered"))
        stored = [record.contact for record in self.store.contacts(include_merged=True)]
        revisions = {contact.id: contact.revision for contact in stored}
        pictures = {name: self.store.media(name, "frame") for name, _ in self.ledger("pictured")}
        pictured = {name: picture.revision for name, picture in pictures.items() if picture}
        times_s = [contact.last_seen_utc_s for contact in stored]
        return {
            "payload_clock_span_days": round((max(times_s) - min(times_s)) / 86400),
            "contacts": len(kept),
            "pictures": len(pictures),
            "pictures_lost": sum(pictured.get(name, -1) < revision for name, revision in self.ledger("pictured")),
            "revisions": len(self.ledger("kept")),
            "lost": sum(revisions.get(name, -1) < revision for name, revision in kept.items()),
            "doubled": len(stored) - len({(contact.lat, contact.lon) for contact in stored}),
            "never_sent": len(set(revisions.items()) - offered),
            "outbox_not_drained": int(self.processes["payload"].exitcode != 0),
        }


def run_rounds(trial: Trial, rounds: int, seed: int) -> dict[str, Any]:
    draw = random.Random(seed)
    struck: Counter[str] = Counter()
    recoveries_s = []
    trial.recover()
    for number in range(rounds):
        # Each fault leads in turn. Up to two more fall before anything has recovered.
        faults = dict.fromkeys([FAULTS[number % len(FAULTS)], *draw.sample(FAULTS, draw.randrange(3))])
        for fault in faults:
            time.sleep(draw.uniform(0, 0.3))
            trial.strike(fault, draw)
            struck[fault] += 1
        outlasts_keepalive = "stall wifi" in faults and number % 50 == 22
        time.sleep(15 if outlasts_keepalive else draw.uniform(0, 0.6))
        recoveries_s.append(trial.recover())
    recovery = {
        "recovery_median_s": round(statistics.median(recoveries_s), 2),
        "recovery_max_s": round(max(recoveries_s), 2),
    }
    return {"rounds": rounds, "faults": struck} | recovery | trial.audit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--built-in", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder), built_in=options.built_in)
        try:
            result = run_rounds(trial, options.rounds, options.seed)
        finally:
            for part in list(trial.processes):
                trial.kill(part)
            trial.store.close()
    print(json.dumps(result))
    sys.exit(any(result[name] for name in ("lost", "pictures_lost", "doubled", "never_sent", "outbox_not_drained")))


if __name__ == "__main__":
    main()
