"""MAVSDK's C++ server as an independent reader of what the payload, the planner's upload and the copter say."""

import asyncio
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from barnowl.mavlink.missions import upload_mission
from barnowl.settings import Settings
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_sim.vehicle import Copter, CopterServer
from tests.core.test_mavlink_missions import ITEMS
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, eventually, free_port
from tests.onboard.copter_rig import HOME

pytestmark = pytest.mark.system


@contextmanager
def mavsdk_server(url, *options):
    import mavsdk_grpc

    port = free_port()
    program = Path(mavsdk_grpc.__file__).parent / "bin/mavsdk_server"
    with subprocess.Popen([program, "-p", str(port), *options, url]) as process:
        try:
            yield mavsdk_grpc.System(LOOPBACK, port)
        finally:
            process.kill()


async def first(stream, wanted=lambda _: True):
    async for one in stream:
        if wanted(one):
            return one
    raise EOFError


def test_it_reads_the_uploaded_mission_the_position_and_the_payloads_text():
    radio = f"{LOOPBACK}:{free_port(socket.SOCK_DGRAM)}"
    with CopterServer(Copter(HOME), [f"tcpin:{LOOPBACK}:0", f"udpout:{radio}"]) as server:
        upload_mission(server.addresses[0], ITEMS, system=1)
        settings = Settings.model_validate({"autopilot": {"address": server.addresses[0]}})

        async def read(drone):
            await drone.connect()
            await drone.telemetry.set_rate_position(5)
            position = await first(drone.telemetry.position())
            text = asyncio.create_task(first(drone.telemetry.status_text()))
            while not (await asyncio.wait([text], timeout=0.5))[0]:
                link.tell_pilot("Contact 1 heat 70%")
            return position, text.result(), await drone.mission_raw.download_mission()

        with Autopilot(settings) as link, mavsdk_server(f"udpin://{radio}") as drone:
            eventually(lambda: link.position)
            position, text, mission = asyncio.run(asyncio.wait_for(read(drone), PATIENCE_S))
    assert (position.latitude_deg, position.longitude_deg) == pytest.approx(HOME, abs=1e-6)
    assert text.text.endswith("Contact 1 heat 70%")
    assert [(item.command, item.frame, item.x, item.z) for item in mission[-len(ITEMS) :]] == [
        (item.command, item.frame, round(item.lat_deg * 1e7), item.altitude_m) for item in ITEMS
    ]
