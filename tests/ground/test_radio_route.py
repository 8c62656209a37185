"""Payload, autopilot, telemetry radio and station, on real ports, with no Wi-Fi at first."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from barnowl.mavlink.transport import Connection
from barnowl.radio import pack
from barnowl.settings import Settings
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_onboard.link.uplink import Uplink
from barnowl_sim.vehicle import Copter, CopterServer
from tests.ground.incident_parts import LAUNCH, contact, media, status
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, contacts_in, eventually, free_port, pair, station

FOUND = contact(1, lat=38.8896472, lon=-77.034778)
REFINED = contact(1, lat=38.8896472, lon=-77.03477, revision=1)


@contextmanager
def mavproxy(folder, master, *outputs):
    """As the pilot's station runs it. Its default modules would fetch terrain from the internet."""
    command = [sys.executable, "-m", "MAVProxy.mavproxy", "--master", master, *(f"--out={one}" for one in outputs)]
    options = ["--non-interactive", "--no-state", "--default-modules=mode"]
    with subprocess.Popen(
        [*command, *options], cwd=folder, env={"HOME": str(folder)}, stdin=subprocess.PIPE
    ) as process:
        try:
            yield
        finally:
            process.kill()


class Flight:
    """The payload's two links, joined as `barnowl fly` joins them."""

    def __init__(self, parts, folder, wifi_port):
        copter = Copter((LAUNCH.lat_deg, LAUNCH.lon_deg))
        copter.start_flying([(0, 0, 30), (0, 90, 30)], speed_m_s=0.5)
        self.server = parts.enter_context(CopterServer(copter))
        tables = {"autopilot": {"address": self.server.addresses[0]}, "look_closer": {"enabled": True}}
        self.autopilot = Autopilot(Settings.model_validate(tables), on_radio=lambda data: self.uplink.hear_radio(data))
        link = pair(folder, "owl", wifi_port)
        self.uplink = Uplink(link, "owl", folder / "outbox", self.autopilot.obey, self.autopilot.send_radio)
        parts.enter_context(self.uplink)
        parts.enter_context(self.autopilot)

    def report(self):
        self.uplink.send(status(utc_s=1e9 + self.server.copter.now_s, look_closer=self.autopilot.look_closer))

    def find(self, found):
        self.uplink.send(found)
        self.autopilot.report(found)


def test_the_two_routes_give_one_contact_and_the_radio_alone_can_command_a_look(tmp_path):
    wifi_port = free_port()
    with ExitStack() as parts:
        flight = Flight(parts, tmp_path, wifi_port)
        radio = flight.server.addresses[1]
        flight.find(FOUND)
        flight.uplink.send(media(1))
        with station(tmp_path, radio=radio) as ground:
            assert eventually(lambda: contacts_in(ground)) == [FOUND]
            flight.find(REFINED)
            eventually(lambda: contacts_in(ground) == [REFINED])

            def heard():
                return ground.live.statuses().get("owl")

            eventually(lambda: heard() and heard().age_s < 1 and not heard().message.look_closer.detail, flight.report)
            assert heard().route == "radio"
            ground.send_command("owl", "look_closer", 1)
            eventually(lambda: heard().message.look_closer.active, flight.report)
            eventually(lambda: flight.server.copter.mode == "GUIDED")
            flight.autopilot.send_radio(pack(contact(66), bytes(32)))
            assert eventually(ground.live.refused) == {"unpaired": 1}
            assert (flight.uplink.waiting, ground.store.media("f1-1", "crop")) == (2, None)
        with station(tmp_path, radio=radio, listen=LOOPBACK, port=wifi_port) as ground:
            assert flight.uplink.wait_until_delivered(PATIENCE_S)
            assert contacts_in(ground) == [REFINED]
            assert ground.store.media("f1-1", "crop") == media(1)
            eventually(lambda: heard() and heard().route == "mqtt", flight.report)


@pytest.mark.system
def test_it_shares_the_radio_with_the_pilots_station_through_mavproxy(tmp_path):
    ours = f"{LOOPBACK}:{free_port(socket.SOCK_DGRAM)}"
    heard_by_pilot = []
    with ExitStack() as parts:
        flight = Flight(parts, tmp_path, free_port())
        ground = parts.enter_context(station(tmp_path, radio=f"udpin:{ours}"))
        pilot = parts.enter_context(Connection(f"udpin:{LOOPBACK}:0", 255, 190))
        pilot.port.open()
        outputs = f"udpout:{ours}", f"udpout:{LOOPBACK}:{pilot.port.local_port}"
        parts.enter_context(mavproxy(tmp_path, flight.server.addresses[1], *outputs))

        def pilot_has(kind, component):
            heard_by_pilot.extend(pilot.receive(0))
            return [one for one in heard_by_pilot if (one.get_type(), one.get_srcComponent()) == (kind, component)]

        eventually(lambda: pilot_has("HEARTBEAT", 191) and pilot_has("GLOBAL_POSITION_INT", 1))
        flight.find(FOUND)
        assert eventually(lambda: contacts_in(ground)) == [FOUND]
        assert eventually(lambda: pilot_has("STATUSTEXT", 191))[0].text.startswith("Contact P1 heat 70% 38.88965")
        eventually(lambda: flight.uplink._radio._progress["contact/f1/1"].received_revision == 0)
        assert flight.server.copter._ports[1].heard == {252, 255}
        assert not ground.live.refused()
