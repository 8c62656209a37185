import math
import threading
import time

import pytest

from barnowl.records import Tick
from barnowl_onboard.sensors import reader as reader_module
from barnowl_onboard.sensors.reader import SensorError, SensorReader
from tests.onboard.waiting import wait_for


class Moody:
    """A sensor, and its own port. `mood` is called in each read."""

    start_up_s, fault = 0.2, ""

    def __init__(self):
        self.alive_at_s, self.opened, self.closed, self.mood = -math.inf, 0, 0, time.monotonic

    def open(self):
        self.opened += 1
        return self

    def read(self):
        time.sleep(0.005)
        return self.mood()

    def convert(self, at_s):
        self.alive_at_s = at_s
        return Tick(at_s)

    def close(self):
        self.closed += 1


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name, seconds in [("HUNG_AFTER_S", 0.2), ("_RETRY_S", 0.02), ("_STUCK_AFTER_S", 0.2)]:
        monkeypatch.setattr(reader_module, name, seconds)


def unplugged():
    raise SensorError("it has gone")


@pytest.mark.parametrize(
    ("mood", "fault"), [(unplugged, "it has gone"), (lambda: None, "stopped sending"), (lambda: 1 / 0, "ZeroDivision")]
)
def test_a_sensor_that_fails_is_reopened_until_it_works(mood, fault):
    sensor, samples = Moody(), []
    with SensorReader("sensor", sensor, samples.append) as reader:
        wait_for(lambda: samples)
        sensor.mood = mood
        wait_for(lambda: fault in reader.fault and sensor.opened >= 3)
        samples.clear()
        sensor.mood = time.monotonic
        wait_for(lambda: samples and not reader.fault)
    wait_for(lambda: sensor.closed == sensor.opened)


def test_a_thread_stuck_in_a_driver_is_replaced_but_not_without_limit():
    sensor, samples, release = Moody(), [], threading.Event()
    sensor.mood = lambda: release.wait() and -1.0
    with SensorReader("stuck", sensor, samples.append) as reader:
        wait_for(lambda: reader.supervise() or sensor.opened == 4)
        time.sleep(0.3)
        reader.supervise()
        assert "hung" in reader.fault
        assert sum(thread.name == "stuck" for thread in threading.enumerate()) == 4
        sensor.mood = time.monotonic
        release.set()
        wait_for(lambda: len(samples) > 3 and sensor.closed >= 3)
    assert samples.count(Tick(-1.0)) <= 1
