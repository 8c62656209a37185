"""The inbox, the recorder's thread and the host's health."""

import errno
import socket
import threading

import numpy as np
import pytest

from barnowl.recording import Recording, RecordingWriter
from barnowl.records import Attitude, Frame, Tick
from barnowl.settings import Settings
from barnowl_onboard.flight import recorder as recorder_module
from barnowl_onboard.flight.host import Vitals, notify_systemd, read_vitals
from barnowl_onboard.flight.inbox import Inbox
from barnowl_onboard.flight.recorder import Recorder
from tests.onboard.waiting import wait_for

PIXELS = np.zeros((8, 8), np.uint16)


def test_a_slow_processor_loses_frames_but_no_time_and_no_telemetry():
    inbox, taken, lags_s = Inbox(), [], []
    for number in range(1000):
        inbox.put(Frame(number / 25, PIXELS))
        inbox.put(Attitude(number / 25, 0, 0, 0))
        if number % 3 == 0:
            taken += inbox.take(0)
            lags_s += [number / 25 - next(sample.at_s for sample in reversed(taken) if isinstance(sample, Frame))]
    frames_s = [sample.at_s for sample in taken if isinstance(sample, Frame)]
    assert max(lags_s) < 0.13
    assert np.diff(frames_s).max() < 0.13
    assert len(taken) - len(frames_s) == 1000
    assert inbox.dropped_frames == 1000 - len(frames_s) - 3


def test_an_inbox_that_nobody_empties_stays_bounded():
    inbox = Inbox()
    for number in range(10_000):
        inbox.put(Tick(number))
    samples = inbox.take(0)
    assert (len(samples), samples[-1], inbox.take(0)) == (2000, Tick(9999), [])


def recorder_in(folder, **keys):
    return Recorder(Settings(recorder={"folder": folder, **keys}), "0123abcd", utc_at_zero_s=0)


def test_what_was_added_before_a_clean_stop_is_all_there(tmp_path):
    with recorder_in(tmp_path, min_free_gb=0.1) as recorder:
        for number in range(100):
            recorder.add(Tick(number))
        recorder.add(b"a record")
    assert len(list(Recording(recorder.folder).samples())) == 100
    assert (recorder.folder / "telemetry.tlog").read_bytes() == b"a record"


def test_a_filling_disk_stops_the_recording_and_deletes_nothing(tmp_path, monkeypatch):
    with recorder_in(tmp_path, min_free_gb=0.1) as earlier:
        earlier.add(Tick(1))
    earlier_folder = earlier.folder.rename(tmp_path / "earlier")
    with recorder_in(tmp_path, min_free_gb=0.1) as recorder:
        recorder.add(Tick(2))
        wait_for(recorder.folder.exists)
        monkeypatch.setattr(recorder_module, "free_gb", lambda _: 0.04)
        wait_for(lambda: not recorder.recording)
        recorder.add(Tick(3))
    assert "0.0 GB of disk left" in recorder.fault
    assert [list(Recording(folder).samples()) for folder in (earlier_folder, recorder.folder)] == [[Tick(1)], [Tick(2)]]


def test_a_disk_that_fails_is_reported_and_raises_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(RecordingWriter, "add", fail)
    with recorder_in(tmp_path, min_free_gb=0.1) as recorder:
        recorder.add(Tick(1))
    assert "Input/output error" in recorder.fault


def test_a_stalled_disk_never_blocks_the_pipeline(tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(RecordingWriter, "sync", lambda _: release.wait())
    with recorder_in(tmp_path, min_free_gb=0.1) as recorder:
        for number in range(3500):
            recorder.add(Tick(number))
        release.set()
    assert recorder.lost == 500


@pytest.mark.parametrize(
    ("files", "vitals"),
    [
        ({}, Vitals(None, None, False)),
        ({"devices/platform/soc/soc:firmware/get_throttled": "50005\n"}, Vitals(None, True, True)),
        ({"devices/platform/soc/soc:firmware/get_throttled": "50000\n"}, Vitals(None, False, False)),
        (
            {"class/thermal/thermal_zone0/temp": "83250\n", "class/hwmon/hwmon1/in0_lcrit_alarm": "0\n"},
            Vitals(83.2, True, False),
        ),
    ],
)
def test_a_pis_vitals(tmp_path, files, vitals):
    for name, text in files.items():
        (tmp_path / "sys" / name).parent.mkdir(parents=True)
        (tmp_path / "sys" / name).write_text(text)
    assert read_vitals(tmp_path) == vitals


def test_systemd_is_told(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("notify")
        notify_systemd("WATCHDOG=1")
        assert manager.recv(100) == b"WATCHDOG=1"
