"""The live link's thread on real ports: TCP, UDP in both directions, and serial through a pty."""

import os
import select
import socket
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from barnowl.errors import InputError
from barnowl.mavlink.transport import Port
from barnowl.records import Position
from barnowl.settings import Settings
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_sim.vehicle import Copter, CopterServer
from tests.ground.link_parts import LOOPBACK, dead_port, eventually, free_port
from tests.onboard.copter_rig import HOME


def hovering(north_m):
    copter = Copter(HOME)
    copter.start_flying([(0, north_m, 30)])
    return copter


@contextmanager
def on_a_pty(copter, device):
    import tty

    far_end, near_end = os.openpty()
    tty.setraw(near_end)
    os.set_blocking(far_end, False)
    device.symlink_to(os.ttyname(near_end))
    stop = threading.Event()

    def serve():
        zero_s = time.monotonic()
        while not stop.wait(0.02):
            copter.advance_to(time.monotonic() - zero_s)
            readable, writable, _ = select.select([far_end], [far_end], [], 0)
            copter.receive(os.read(far_end, 4096) if readable else b"")
            os.write(far_end, copter.take()) if writable else None

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        device.unlink()
        os.close(far_end)
        os.close(near_end)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("tcp", "tcpin"),
        ("udpout", "udpin"),
        ("udpin", "udpout"),
        pytest.param("serial", None, marks=pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")),
    ],
)
def test_it_waits_for_the_autopilot_and_finds_it_again_after_it_is_pulled(ours, theirs, tmp_path):
    where = f"{LOOPBACK}:{free_port(socket.SOCK_STREAM if ours == 'tcp' else socket.SOCK_DGRAM)}"
    address = f"{ours}:{where}" if theirs else str(tmp_path / "ttyAMA0")
    records, frames = [], []
    settings = Settings.model_validate({"autopilot": {"address": address}})
    with Autopilot(settings, records.append, on_frame=lambda *frame: frames.append(frame)) as link:
        assert "no heartbeat" in link.fault
        for north_m in (0, 100):
            copter = hovering(north_m)
            lat_deg = pytest.approx(copter.frame.to_degrees(0, north_m)[0], abs=1e-6)
            copter.reporter.boot_s = 100 - north_m  # The second one has just booted.
            with CopterServer(copter, [f"{theirs}:{where}"]) if theirs else on_a_pty(copter, tmp_path / "ttyAMA0"):
                eventually(lambda: link.position and link.position.lat_deg == lat_deg)  # noqa: B023
                eventually(lambda: link.parameter_faults() == [] and link.fault is None)
    assert (link.identity.firmware, link.gps) == ("ardupilot", (3, 14))
    times_s = [record.at_s for record in records if isinstance(record, Position)]
    assert times_s == sorted(times_s)
    assert {frame[6] for _, frame in frames} == {1, 191}


def test_a_closed_or_missing_port_is_a_named_fault_and_not_a_spin(tmp_path, monkeypatch, capfd):
    with socket.create_server((LOOPBACK, 0)) as server:
        port = Port(f"tcp:{LOOPBACK}:{server.getsockname()[1]}")
        port.open()
        server.accept()[0].close()
        assert port.read(60) == b""
    assert "closed the connection" in port.fault
    port.write(b"dropped")
    with monkeypatch.context() as patch:
        pauses_s = []
        patch.setattr(time, "sleep", pauses_s.append)
        assert (port.read(7), pauses_s.count(7)) == (b"", 1)
    with dead_port() as number:
        for address in (f"tcp:{LOOPBACK}:{number}", "COM99" if sys.platform == "win32" else str(tmp_path / "absent")):
            with pytest.raises(InputError, match="check the address, the cable"):
                Port(address).open()
    assert capfd.readouterr() == ("", "")


def test_a_callback_that_fails_does_not_end_the_link(caplog):
    calls = []

    def fail_once(record):
        calls.append(record)
        assert len(calls) > 1

    with CopterServer(hovering(0)) as server:
        settings = Settings.model_validate({"autopilot": {"address": server.addresses[0]}})
        with Autopilot(settings, fail_once) as link:
            eventually(lambda: link.position)
    assert "dropped some messages" in caplog.text
