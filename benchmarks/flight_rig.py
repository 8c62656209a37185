"""A whole search on loopback, in real time: `barnowl fly`, Mosquitto with TLS and `barnowl ground` as real processes.

This process is the rest of the world: the copter, the camera, the microphone, the pilot's station and systemd.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import soxr
from flight_devices import MICROPHONE_RATE_HZ, SocketCamera, VirtualMicrophone
from flight_ground import BARNOWL, PATIENCE_S, GroundRig

from barnowl.mavlink.codec import mav
from barnowl.mavlink.heartbeats import heartbeat
from barnowl.mavlink.transport import Connection
from barnowl.records import AUDIO_RATE_HZ
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.heat import HeatRenderer
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.world import World
from barnowl_sim.sounds import synthesise_rotors
from barnowl_sim.vehicle import PAYLOAD_PORT, RADIO_PORT, Copter, CopterServer

LAUNCHER = (sys.executable, str(Path(__file__).with_name("flight_launcher.py").resolve()))


def wait_for[Value](condition: Callable[[], Value | None], every_s: float = 0.1) -> Value:
    deadline_s = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"never happened: line {condition.__code__.co_firstlineno}")
        time.sleep(every_s)
    return value


def memory_mb(kind: Literal["VmRSS", "VmHWM"], process: int | str = "self") -> float:
    """What is resident now, or the most that has been."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    return round(int(fields[kind].split()[0]) * 1024 / 1e6, 1)


def people_along_north(norths_m: Sequence[float], seed: int = 0) -> World:
    """Level, open ground. The people lie or sit in turn to the left and the right of the line north from home."""
    poses = ("lying", "curled", "sitting")
    people = [
        {"east_m": 4 * (-1) ** number, "north_m": north_m, "pose": poses[number % 3], "clothing": "light"}
        for number, north_m in enumerate(norths_m)
    ]
    scenario = {"area": {"relief_m": 0, "trees_per_ha": 0}, "people": people, "warm_rocks": 0}
    return World(Scenario.model_validate(scenario), seed, Materials())


class FlightRig(GroundRig):
    """On entry the devices and the broker are up, and the copter stands at home. `start_*` starts the rest."""

    def __init__(self, folder: Path, world: World) -> None:
        super().__init__(folder)
        self.world = world
        self.texts: list[str] = []
        """What the pilot has been told."""
        self.notices: list[str] = []
        """What systemd has been told."""
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        super().__enter__()
        folder, world, parts = self.folder, self.world, self._parts
        home = world.frame.lat_deg, world.frame.lon_deg
        self.server = parts.enter_context(CopterServer(Copter(home, world.home_amsl_m, utc_at_zero_s=time.time())))
        heat = HeatRenderer(world, world.scenario.settings)
        self.camera = parts.enter_context(SocketCamera(folder / "video", lambda: heat.scene_c(self.server.state)))
        rotors = soxr.resample(synthesise_rotors(np.random.default_rng(0), 5), AUDIO_RATE_HZ, MICROPHONE_RATE_HZ)
        self.microphone = parts.enter_context(VirtualMicrophone(folder, 0.03 * rotors))
        with (folder / "barnowl.toml").open("a") as settings:
            print(f'camera = {{ device = "{self.camera.path}", latency_s = 0 }}', file=settings)
            print(f'autopilot.address = "{self.server.addresses[PAYLOAD_PORT]}"', file=settings)
        systemd = parts.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK))
        systemd.bind(str(folder / "systemd"))
        listener = threading.Thread(target=self._listen, args=[systemd], daemon=True)
        listener.start()
        parts.callback(listener.join)
        parts.callback(self._stop.set)
        return self

    def start_aboard(self, command: str, *options: str) -> subprocess.Popen[str]:
        """`fly` or `check`, with --json. What it prints goes to files of its name, .out and .err."""
        environment = os.environ | self.microphone.environment | {"NOTIFY_SOCKET": str(self.folder / "systemd")}
        with (self.folder / f"{command}.out").open("w") as out, (self.folder / f"{command}.err").open("w") as err:
            arguments = [*LAUNCHER, command, *options, "--config", "barnowl.toml", "--json"]
            return self._start(arguments, cwd=self.folder, env=environment, stdout=out, stderr=err)

    def wait_until_ready(self, payload: subprocess.Popen[str]) -> None:
        try:
            wait_for(lambda: "Barnowl ready" in self.texts or payload.poll() is not None)
        finally:
            if "Barnowl ready" not in self.texts:
                sys.exit(f"The payload is not ready:\n{(self.folder / 'fly.err').read_text()}")

    def printed(self, command: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (self.folder / f"{command}.out").read_text().splitlines()]

    def fly_north(self, distance_m: float, speed_m_s: float = 5.0) -> None:
        """From a hover at 30 m over home. The jump there is refused as a fault for the first seconds."""
        with self.server.lock:
            self.server.copter.start_flying([(0, 0, 30), (0, distance_m, 30)], speed_m_s)

    def faults(self) -> dict[str, tuple[str, Callable[[], None], Callable[[], None]]]:
        """By name: the line of the aircraft's card that should show it, its cause, and its cure."""
        camera, microphone, unplugged = self.camera, self.microphone, self.server.unplugged
        return {
            "camera pulled": ("Camera", camera.pull, camera.plug_in),
            "camera hung": ("Camera", lambda: setattr(camera, "hung", True), lambda: setattr(camera, "hung", False)),
            "microphone pulled": ("Microphone", microphone.pull, microphone.plug_in),
            "autopilot pulled": ("Position", lambda: unplugged.add(PAYLOAD_PORT), unplugged.clear),
        }

    def replay(self) -> list[dict[str, Any]]:
        """The contacts that `barnowl replay` finds in the flight's recording."""
        command = [*BARNOWL, "replay", str(next(self.folder.glob("flights/*"))), "--headless", "--json"]
        lines = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, text=True, check=True).stdout
        return [json.loads(line) for line in lines.splitlines()]

    def _listen(self, systemd: socket.socket) -> None:
        with Connection(self.server.addresses[RADIO_PORT], 255, 190) as pilot:
            while not self._stop.wait(0.2):
                self.texts += [message.text for message in pilot.receive(0, {mav.MAVLINK_MSG_ID_STATUSTEXT})]
                pilot.send(heartbeat("ground"))
                with suppress(BlockingIOError):
                    while True:
                        self.notices.append(systemd.recv(100).decode())
