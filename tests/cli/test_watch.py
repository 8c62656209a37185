"""From a microphone, through the shipped models and a real broker, to the map's banners."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from urllib.parse import urlsplit

import numpy as np
import pytest
from flight_devices import MICROPHONE_RATE_HZ, VirtualMicrophone

from barnowl.errors import InputError
from barnowl.settings import Settings
from barnowl_ground.station import Station
from barnowl_ground.web.alerts import current_alerts
from barnowl_onboard.classify.lookout import keep_watch, link_of
from barnowl_onboard.classify.watch import AirspaceWatch
from barnowl_onboard.sensors.microphone import MicrophoneSensor
from barnowl_onboard.sensors.portaudio import Chunk
from barnowl_onboard.sensors.reader import SensorError
from tests.onboard.sky import RATE_HZ, helicopter, script, scripted_classifier
from tests.onboard.waiting import wait_for


class HurriedMicrophone:
    """Gives a second of the sound at each read, and then is unplugged."""

    name, rate_hz = "bench", RATE_HZ

    def __init__(self, sound):
        self._seconds = list(sound.reshape(-1, RATE_HZ))

    def open(self):
        if not self._seconds:
            raise SensorError("unplugged")
        return self

    def read(self):
        time.sleep(0.02)
        return Chunk(time.monotonic(), self.open()._seconds.pop(0))

    def close(self):
        pass


@pytest.fixture
def station(tmp_path):
    broker = {"local_port": 0, "credentials": tmp_path / "credentials"}
    with Station(tmp_path / "incident", Settings(ground={"broker": broker})) as running:
        yield running


def settings_of(station):
    return Settings(ground={"broker": {"local_port": urlsplit(station.local_link.broker).port}})


def reports_of(station, sound):
    settings = settings_of(station)
    sensor = MicrophoneSensor(settings.microphone, HurriedMicrophone(sound).open)
    return closing(keep_watch(AirspaceWatch([scripted_classifier()]), sensor, *link_of(settings)))


def alarms(station):
    return [alert.text for alert in current_alerts(station.live) if alert.level == "alarm"]


def test_by_default_the_watch_reports_to_a_default_station():
    link, name = link_of(Settings())
    assert (link.broker, name) == (f"mqtt://127.0.0.1:{Settings().ground.broker.local_port}", "lookout")


def test_a_heard_helicopter_is_an_alarm_at_the_station(station):
    with reports_of(station, script((2, 600))) as reports:
        assert any(
            report.on_the_map and alarms(station) for report in reports if report.decision or pytest.fail("deaf")
        )
        assert alarms(station)[0].startswith("Helicopter heard")


def test_a_microphone_that_is_lost_is_a_fault_and_not_an_empty_sky(station):
    with reports_of(station, script((0, 6))) as reports:
        lost = next(report for report in reports if report.fault)
        assert (lost.decision, lost.fault) == (None, "unplugged")
        assert all(report.decision is None for report in islice(reports, 2))


def test_a_watch_with_no_microphone_does_not_start(station):
    with reports_of(station, np.zeros(0, np.float32)) as reports, pytest.raises(InputError, match="unplugged"):
        next(reports)


@pytest.mark.system
def test_the_command_hears_a_real_input_device_and_ends_cleanly(station, tmp_path):
    config = tmp_path / "ground.toml"
    config.write_text(f"[ground.broker]\nlocal_port = {settings_of(station).ground.broker.local_port}\n")
    command = [sys.executable, "-m", "barnowl_cli", "watch", "--config", config, "--json"]
    with (
        VirtualMicrophone(tmp_path, helicopter(4, MICROPHONE_RATE_HZ)) as microphone,
        subprocess.Popen(command, env=os.environ | microphone.environment, stdout=subprocess.PIPE, text=True) as watch,
    ):
        try:
            wait_for(lambda: watch.poll() is not None or alarms(station), 200)
            assert alarms(station)[0].startswith("Helicopter heard")
            assert any(json.loads(line)["heard"] == "helicopter" for line in watch.stdout)
        finally:
            watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0
