"""The ground's side of the flight benchmarks, as real processes: Mosquitto with TLS, and `barnowl ground`."""

import getpass
import json
import subprocess
import sys
import urllib.request
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import link_rig

from barnowl_ground.link.credentials import Credentials
from barnowl_ground.link.mosquitto import write_mosquitto_files

BARNOWL = (sys.executable, "-m", "barnowl_cli")
PATIENCE_S = 90.0

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_SETTINGS = """
lens.focal_mm = 4
link.pairing = "pairing.toml"
link.outbox = "outbox.sqlite"
recorder.folder = "flights"
look_closer.enabled = true
ground.broker = {{ credentials = "credentials", external = "127.0.0.1:{port}" }}
"""


class GroundRig:
    """On entry the broker is up, and barnowl.toml in `folder` holds the settings of both station and aircraft."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.url = ""
        self._parts = ExitStack()

    def __enter__(self) -> Self:
        folder = self.folder
        port = link_rig.free_port()
        link_rig.paired_link(folder, port)
        write_mosquitto_files(folder / "mosquitto", Credentials(folder / "credentials"), port, link_rig.LOOPBACK)
        with (folder / "mosquitto/mosquitto.conf").open("a") as configuration:
            configuration.write(f"user {getpass.getuser()}\nlog_dest none\n")
        self._start(["mosquitto", "-c", "mosquitto.conf"], cwd=folder / "mosquitto")
        (folder / "barnowl.toml").write_text(_SETTINGS.format(port=port))
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def start_ground(self) -> None:
        command = [*BARNOWL, "ground", "--config", "barnowl.toml", "--port", "0", "--no-browser", "--json"]
        ground = self._start(command, cwd=self.folder, stdout=subprocess.PIPE)
        assert ground.stdout
        self.url = json.loads(ground.stdout.readline())["url"].rstrip("/")

    def ask_map(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{path}", data, {"Content-Type": "application/json"})
        with _NO_PROXY.open(request, timeout=PATIENCE_S) as reply:
            return json.load(reply)

    def _start(self, command: Sequence[str], **options: Any) -> subprocess.Popen[str]:
        process = self._parts.enter_context(subprocess.Popen(command, text=True, **options))
        self._parts.callback(process.kill)
        return process
