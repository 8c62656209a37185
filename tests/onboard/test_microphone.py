import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from flight_devices import VirtualMicrophone

from barnowl.settings.microphone import MicrophoneSettings
from barnowl_onboard.sensors.microphone import MicrophoneSensor, SampleClock
from barnowl_onboard.sensors.portaudio import Chunk, choose_input
from barnowl_onboard.sensors.reader import SensorError

INPUTS = ["HDA Intel: ALC257 Analog (hw:0,0)", "USB PnP Sound Device: Audio (hw:2,0)", "sysdefault", "default"]
RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(("wanted", "number"), [(None, 1), ("pnp sound", 1), ("ALC257", 0), ("Default", 3)])
def test_a_microphone_is_chosen_by_part_of_its_name(wanted, number):
    assert choose_input(wanted, INPUTS, "default") == INPUTS[number]


@pytest.mark.parametrize(("wanted", "message"), [("Rode", "no microphone 'Rode' among HDA"), ("hw:", "several")])
def test_a_name_never_falls_back_to_another_input(wanted, message):
    with pytest.raises(SensorError, match=message):
        choose_input(wanted, INPUTS, "default")


def open_sensor(rate_hz):
    sensor = MicrophoneSensor(MicrophoneSettings(), lambda: SimpleNamespace(name="bench", rate_hz=rate_hz))
    sensor.open()
    return sensor


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
def test_stamps_follow_a_drifting_crystal_through_a_busy_hosts_jitter(drift):
    clock, samples, errors_s = SampleClock(48_000), np.zeros(2400, np.float32), []
    for number in range(1, 12_001):
        true_s = 100 + number * 0.05 * (1 + drift)
        stall_s = max(0.0, 0.5 - (number + 500) % 1000 * 0.05)
        assert not clock.advance(Chunk(true_s + RANDOM.exponential(0.01) + stall_s, samples))
        errors_s.append(clock.origin_s + number * 0.05 - true_s)
    assert np.abs(errors_s[200:]).max() < 0.005
    assert np.abs(np.diff(errors_s)).max() < 0.0005


@pytest.mark.parametrize("reported", [True, False])
def test_lost_sound_is_counted_and_later_stamps_are_true(reported):
    sensor, samples = open_sensor(16_000), RANDOM.normal(0, 0.1, 800).astype(np.float32)
    for number in [*range(1, 50), *range(60, 120)]:
        block = sensor.convert(Chunk(number * 0.05, samples, follows_overrun=reported and number == 60))
    assert sensor.overruns == 1
    assert block.end_s == pytest.approx(119 * 0.05, abs=0.002)


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 48_000, 96_000])
def test_a_click_keeps_its_time_at_any_device_rate(rate_hz):
    sensor, sound = open_sensor(rate_hz), RANDOM.normal(0, 1e-3, 2 * rate_hz).astype(np.float32)
    sound[round(1.234 * rate_hz)] = 1
    blocks = [sensor.convert(Chunk(50 + number * 0.05, part)) for number, part in enumerate(np.split(sound, 40), 1)]
    loudest = max(filter(None, blocks), key=lambda block: block.samples.max())
    assert loudest.at_s + loudest.samples.argmax() / 16_000 == pytest.approx(51.234, abs=2e-4)


def test_a_muted_microphone_does_not_pass_for_a_quiet_night():
    sensor = open_sensor(48_000)
    assert not any(sensor.convert(Chunk(number * 0.05, np.zeros(2400, np.float32))) for number in range(40))
    assert "unmute" in sensor.fault


LISTEN = """
import sys, numpy as np
from barnowl.settings.microphone import MicrophoneSettings
from barnowl_onboard.sensors.microphone import MicrophoneSensor
sensor, blocks = MicrophoneSensor(MicrophoneSettings(device="Virtual")), []
for _ in range(2):
    port = sensor.open()
    while len(blocks) < 30:
        if (chunk := port.read()) and (block := sensor.convert(chunk)):
            blocks.append(block.samples)
    port.close()
    sound, blocks = np.concatenate(blocks)[-16000:], []
    print(sensor.name, sensor.rate_hz, np.abs(np.fft.rfft(sound)).argmax(), round(float(np.median(np.abs(sound))), 1))
"""


@pytest.mark.system
def test_a_tone_through_real_portaudio_before_and_after_reopening(tmp_path):
    with VirtualMicrophone(tmp_path, 0.42 * np.sin(np.arange(48_000) * 2 * np.pi * 1100 / 48_000)) as microphone:
        result = subprocess.run(
            [sys.executable, "-c", LISTEN], env=microphone.environment, capture_output=True, text=True, timeout=120
        )
    assert (result.stdout, result.stderr) == ("virtual_usb 48000 1100 0.3\n" * 2, "")
