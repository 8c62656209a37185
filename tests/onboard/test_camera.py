"""Finding and opening cameras, and the drivers that need no commands."""

import os
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from barnowl.settings.camera import CameraSettings
from barnowl_onboard.sensors.camera import CameraSensor
from barnowl_onboard.sensors.drivers import GreyDriver, P2Driver
from barnowl_onboard.sensors.reader import SensorError
from barnowl_onboard.sensors.v4l2 import Node, V4l2Port, find_camera

RANDOM = np.random.default_rng(0)


def plug_in(root, number, name, usb_id=None, index=0):
    """Lays out sysfs as the kernel does."""
    device = root / f"sys/bus/usb/devices/{name}" if usb_id else root / "sys/devices/platform"
    (device / "interface").mkdir(parents=True, exist_ok=True)
    if usb_id:
        for file, value in zip(["idVendor", "idProduct"], usb_id.split(":"), strict=True):
            (device / file).write_text(value + "\n")
    if number is not None:
        entry = root / f"sys/class/video4linux/video{number}"
        entry.mkdir(parents=True)
        (entry / "name").write_text(name + "\n")
        (entry / "index").write_text(f"{index}\n")
        (entry / "device").symlink_to(device / "interface")


@pytest.fixture
def pi(tmp_path):
    plug_in(tmp_path, 0, "Webcam C270", "046d:0825")
    plug_in(tmp_path, 10, "bcm2835-codec-decode")
    return tmp_path


@pytest.mark.parametrize("usb_id", ["1514:0001", "1514:ffff", "04b4:0100", "3474:6002", "0bda:5830"])
def test_the_capture_node_is_found_among_metadata_codec_and_webcam_nodes(pi, usb_id):
    plug_in(pi, 2, "T2S+", usb_id, index=1)
    plug_in(pi, 3, "T2S+", usb_id)
    assert find_camera(CameraSettings(), pi).path == pi / "dev/video3"


def test_a_webcam_is_used_only_when_asked_for(pi):
    with pytest.raises(SensorError, match="no thermal camera among Webcam C270"):
        find_camera(CameraSettings(), pi)
    assert find_camera(CameraSettings(model="grey"), pi).name == "Webcam C270"
    assert find_camera(CameraSettings(device="c270"), pi).name == "Webcam C270"


def test_two_cameras_are_not_guessed_between(pi):
    plug_in(pi, 2, "T2", "1514:0001")
    plug_in(pi, 4, "TC001", "0bda:5830")
    with pytest.raises(SensorError, match="several cameras"):
        find_camera(CameraSettings(), pi)


def test_the_iphone_model_is_named(pi):
    plug_in(pi, None, "T2 Pro", "04b4:000a")
    with pytest.raises(SensorError, match="iPhone"):
        find_camera(CameraSettings(), pi)


def test_a_path_that_is_no_camera(tmp_path):
    with pytest.raises(SensorError, match="is not there"):
        V4l2Port(CameraSettings(device=str(tmp_path / "video0")))
    (tmp_path / "video0").touch()
    with pytest.raises(SensorError, match="does not open"):
        V4l2Port(CameraSettings(device=str(tmp_path / "video0")))


class StandInCapture:
    """OpenCV's VideoCapture, which needs a kernel device."""

    def __init__(self, path, backend):
        assert backend == cv2.CAP_V4L2
        assert os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] == "1"
        self.properties, self.result = {cv2.CAP_PROP_POS_MSEC: 0}, (True, np.zeros((1, 100_352), np.uint8))
        self.set, self.get = self.properties.__setitem__, self.properties.get
        self.read, self.isOpened, self.release = lambda: self.result, lambda: True, lambda: None
        StandInCapture.last = self


@pytest.mark.parametrize(
    ("usb_id", "driver", "rows"), [("1514:0001", "T2", 196), ("0bda:5830", "P2 Pro or TC001", 384)]
)
def test_the_stream_is_opened_unconverted_and_at_the_size_that_holds_its_data(monkeypatch, usb_id, driver, rows):
    monkeypatch.setattr(cv2, "VideoCapture", StandInCapture)
    sensor = CameraSensor(CameraSettings(), lambda: V4l2Port(CameraSettings(), Node(Path("video2"), "", usb_id)))
    with closing(sensor.open()) as port:
        assert (sensor.driver.name, port.size_px) == (driver, (256, rows))
        assert StandInCapture.last.get(cv2.CAP_PROP_CONVERT_RGB) == 0
        assert StandInCapture.last.get(cv2.CAP_PROP_ZOOM) == (0x8004 if driver == "T2" else None)


def test_the_kernels_stamp_is_used_only_if_it_is_on_our_clock(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", StandInCapture)
    monkeypatch.setattr(time, "monotonic", lambda: 500.0)
    port, capture = V4l2Port(CameraSettings(), Node(Path("video2"), "", "")), StandInCapture.last
    for stamp_s, expected_s in [(499.875, 499.875), (0, 500), (1.8e9, 500)]:
        capture.set(cv2.CAP_PROP_POS_MSEC, stamp_s * 1000)
        assert port.read()[0] == expected_s
    capture.result = (False, None)
    with pytest.raises(SensorError, match="has gone"):
        port.read()


class PortOfSize:
    def __init__(self, size_px):
        self.size_px, self.closed = size_px, False

    def close(self):
        self.closed = True


@pytest.mark.parametrize("size_px", [(256, 386), (512, 484), (384, 292), (240, 184), (256, 192)])
def test_look_alikes_are_refused(size_px):
    port = PortOfSize(size_px)
    with pytest.raises(SensorError, match="{}x{}".format(*size_px)):
        CameraSensor(CameraSettings(), lambda: port).open()
    assert port.closed


def p2_buffer():
    stream = RANDOM.integers(2**16, size=(384, 256), dtype=np.uint16)
    stream[192:] = RANDOM.integers(19_000, 19_200, (192, 256))
    stream[192, 0] = 19_082
    return stream.view(np.uint8).reshape(384, 256, 2)


def test_a_p2s_temperatures_are_its_lower_half_and_the_latency_is_taken_off():
    sensor = CameraSensor(CameraSettings(latency_s=0.25), lambda: PortOfSize((256, 384)))
    sensor.open()
    frame = sensor.convert((10.0, p2_buffer()))
    assert (frame.at_s, frame.pixels.shape) == (9.75, (192, 256))
    assert sensor.driver.apparent_c(frame.pixels)[0, 0] == pytest.approx(25.01, abs=0.005)


def test_a_p2s_unannounced_shutter_is_not_usable():
    driver, frozen = P2Driver(), p2_buffer()
    frames = [driver.step(number / 25, frozen) for number in range(25)]
    assert [frame.usable for frame in frames if frame] == [True] + [False] * 21
    assert driver.step(1.0, p2_buffer()).usable


def test_a_slow_core_that_repeats_each_picture_gives_each_once():
    driver, pictures = GreyDriver(), RANDOM.integers(256, size=(9, 120, 160, 3), dtype=np.uint8)
    frames = [driver.step(number / 27, pictures[number // 3]) for number in range(27)]
    assert [(frame.usable, frame.pixels.shape) for frame in frames if frame] == [(True, (120, 160))] * 9
