"""`barnowl fly`, `check` and `calibrate` on a machine with no devices."""

import json
import signal
import socket
import subprocess
import sys
import tomllib

import pytest

from barnowl.recording import Recording, RecordingWriter
from barnowl.settings import Settings
from barnowl.settings.optics import MountSettings
from tests.onboard.calibration_flight import calibration_flight


@pytest.fixture
def config(tmp_path):
    """Every device is absent, and the broker's port is held by a socket that does not listen."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        (tmp_path / "owl.toml").write_text(f"""
            lens.focal_mm = 4
            camera.device = "no such camera"
            microphone.device = "no such microphone"
            autopilot.address = '{tmp_path / "tty"}'
            link.broker = "mqtt://127.0.0.1:{deaf.getsockname()[1]}"
            recorder.min_free_gb = 0.1
        """)
        yield tmp_path / "owl.toml"


def test_check_gives_every_failure_a_fix(barnowl, config):
    result = barnowl("check", "--config", config, "--wait-s", 1, "--json", check=False)
    failed = {line["item"]: line["fix"] for line in map(json.loads, result.stdout.splitlines()) if not line["passed"]}
    assert result.returncode == 1
    assert failed.keys() >= {"camera", "microphone", "autopilot", "GPS", "parameters", "link"}
    assert all(failed.values())


def test_fly_refuses_to_guess_the_lens(barnowl, tmp_path):
    result = barnowl("fly", check=False)
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "set focal_mm or focal_px under [lens]" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="the payload flies on Linux")
def test_fly_waits_for_its_devices_and_ctrl_c_leaves_a_whole_recording(config):
    command = [sys.executable, "-m", "barnowl_cli", "fly", "--config", config]
    with subprocess.Popen(command, cwd=config.parent, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("pass recorder") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1].endswith("Stopped. Contacts: 0.\n")
    recording = Recording(next(config.parent.glob("flights/*")))
    assert list(recording.samples())
    assert (process.returncode, recording.damaged) == (0, 0)


def test_calibrate_prints_settings_that_load(barnowl, tmp_path):
    with RecordingWriter(tmp_path / "flight", Settings(lens={"focal_mm": 4}), "0123abcd", utc_at_zero_s=0) as writer:
        for sample in calibration_flight(310, MountSettings(pitch_deg=-86)):
            writer.add(sample)
    found = Settings(**tomllib.loads(barnowl("calibrate", "flight").stdout))
    assert (found.lens.focal_px, found.mount.pitch_deg) == pytest.approx((310, -86), rel=0.02)
