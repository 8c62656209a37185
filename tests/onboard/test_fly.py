"""`barnowl fly` and `check` as real processes, with Mosquitto, PortAudio and the simulated copter."""

import math
import signal

import pytest
from flight_rig import FlightRig, people_along_north, wait_for

from barnowl.recording import Recording
from barnowl_onboard.autopilot.logs import read_telemetry

pytestmark = pytest.mark.system


@pytest.fixture
def rig(tmp_path):
    with FlightRig(tmp_path, people_along_north([22])) as rig:
        yield rig


def shown_bad(rig):
    (craft,) = rig.ask_map("aircraft")["aircraft"]
    return {line["name"] for line in craft["health"] if not line["good"]}


def metres_off(rig, contact, truth_m):
    return math.dist(rig.world.frame.to_metres(contact["lat"], contact["lon"]), truth_m)


@pytest.mark.timeout(600)
def test_a_flight_from_boot_to_shutdown_with_every_sensor_pulled_and_returned(rig):
    payload = rig.start_aboard("fly")
    rig.start_ground()
    rig.wait_until_ready(payload)
    assert rig.notices[:2] == ["READY=1", "WATCHDOG=1"]

    rig.fly_north(500, speed_m_s=3)
    contact = wait_for(lambda: [one for one in rig.ask_map("contacts")["contacts"] if one["lat"]], 0.5)[0]
    assert metres_off(rig, contact, (4, 22)) < 3
    wait_for(lambda: any(text.startswith("Contact ") for text in rig.texts))
    assert not rig.server.copter.commands
    rig.ask_map(f"contacts/{contact['id']}/look-closer", {"who": "Ada"})
    wait_for(lambda: rig.server.copter.mode == "GUIDED")

    faults = [fault for name, fault in rig.faults().items() if name.endswith("pulled")]
    senses = {line for line, _, _ in faults}
    for _, cause, _ in faults:
        cause()
    wait_for(lambda: senses <= shown_bad(rig), 0.5)
    for _, _, cure in faults:
        cure()
    wait_for(lambda: not senses & shown_bad(rig), 0.5)

    payload.send_signal(signal.SIGTERM)
    assert payload.wait(60) == 0
    assert "Traceback" not in (rig.folder / "fly.err").read_text()
    wait_for(lambda: "STOPPING=1" in rig.notices)
    recording = Recording(next(rig.folder.glob("flights/*")))
    recorded = [message for message in recording.messages() if message.kind == "contact"]
    assert [(one.id, one.revision) for one in recorded] == [(one["id"], one["revision"]) for one in rig.printed("fly")]
    assert len(list(read_telemetry(recording.folder / "telemetry.tlog"))) > 100


def test_check_passes_a_sound_aircraft_and_reports_nothing(rig):
    # A loaded machine may be slow, and its disk full.
    rig.start_aboard("check", "--wait-s", "90").wait(200)
    lines = {line["item"]: line for line in rig.printed("check")}
    assert " ".join(lines) == "lens camera microphone autopilot GPS parameters link disk power speed"
    assert [line for line in lines.values() if not line["passed"] and line["item"] not in ("speed", "disk")] == []
    assert lines["camera"]["detail"].startswith("T2 V2")
    assert "virtual_usb at 48000 Hz" in lines["microphone"]["detail"]
    assert not [*rig.folder.glob("flights"), *rig.folder.glob("outbox*")]
