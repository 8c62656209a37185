"""Finding a camera's node, and reading it through OpenCV."""

import os
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np

from barnowl.settings.camera import CameraSettings
from barnowl_onboard.sensors.drivers import Buffer
from barnowl_onboard.sensors.reader import SensorError
from barnowl_onboard.sensors.t2 import STREAM_ROWS
from barnowl_onboard.sensors.t2_metadata import HEIGHT_PX, WIDTH_PX

T2_SIZE_PX, P2_SIZE_PX = (WIDTH_PX, STREAM_ROWS), (WIDTH_PX, 2 * HEIGHT_PX)

_P2_IDS = ("0bda:5830", "0bda:5840")
_THERMAL_IDS = ("1514:*", "1504:0001", "04b4:0100", "3474:6002", *_P2_IDS)
_IPHONE_T2_ID = "04b4:000a"
_READ_TIMEOUT_S = 1


@dataclass(frozen=True)
class Node:
    path: Path
    name: str
    usb_id: str


def find_camera(settings: CameraSettings, root: Path = Path("/")) -> Node:
    """Index 0 is no safe guess: a UVC camera also makes a metadata node, and a Pi has a dozen for its codecs."""
    nodes = [
        Node(root / "dev" / entry.name, _text(entry / "name"), usb_id)
        for entry in sorted(root.glob("sys/class/video4linux/video*"))
        if _text(entry / "index") == "0" and (usb_id := _usb_id((entry / "device").resolve().parent))
    ]
    wanted = settings.device
    if wanted and wanted.startswith("/"):
        path = Path(wanted).resolve()
        if not path.exists():
            raise SensorError(f"{wanted} is not there; plug the camera in, or correct device under [camera]")
        return next((node for node in nodes if node.path == path), Node(path, wanted, ""))
    if wanted:
        found = [node for node in nodes if wanted.casefold() in node.name.casefold()]
    else:
        patterns = ("*",) if settings.model == "grey" else _THERMAL_IDS
        found = [node for node in nodes if any(fnmatch(node.usb_id, pattern) for pattern in patterns)]
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"{node.name} ({node.path})" for node in found or nodes)
    if found:
        raise SensorError(f"several cameras would do: {names}; set device under [camera]")
    if _IPHONE_T2_ID in map(_usb_id, root.glob("sys/bus/usb/devices/*")):
        raise SensorError("this T2 is the iPhone model, which is no UVC camera; use the Android (USB-C) model")
    if nodes:
        raise SensorError(
            f"no {wanted or 'thermal camera'} among {names}; plug it in, or set device and model under [camera]"
        )
    raise SensorError("no thermal camera is on USB; plug it in, with a cable that carries data")


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.is_file() else ""


def _usb_id(device: Path) -> str:
    vendor = _text(device / "idVendor")
    return vendor and f"{vendor}:{_text(device / 'idProduct')}"


class V4l2Port:
    """Frames carry the kernel's time stamps, so the few that wait in OpenCV's queue are late but not misplaced."""

    def __init__(self, settings: CameraSettings, node: Node | None = None) -> None:
        node = node or find_camera(settings)
        # Otherwise a stalled camera holds each read for ten seconds.
        os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(_READ_TIMEOUT_S)
        self._capture = capture = cv2.VideoCapture(str(node.path), cv2.CAP_V4L2)
        if not capture.isOpened():
            raise SensorError(f"{node.path} does not open; stop what else uses it, and join the group 'video'")
        if settings.model != "grey":
            # A P2 Pro also offers its picture alone, without the temperatures.
            width_px, height_px = P2_SIZE_PX if settings.model == "p2" or node.usb_id in _P2_IDS else T2_SIZE_PX
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"YUYV"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, width_px)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height_px)
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        self.size_px = (int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))

    def read(self) -> tuple[float, Buffer] | None:
        asked_at_s = time.monotonic()
        delivered, buffer = self._capture.read()
        now_s = time.monotonic()
        if not delivered:
            # OpenCV reports a time-out and a vanished device alike. Only the first takes time.
            if now_s - asked_at_s < _READ_TIMEOUT_S / 2:
                raise SensorError("the camera has gone; check its USB cable")
            return None
        # The stamp is 0 at first, and is on another clock if uvcvideo was loaded so.
        stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return stamp_s if 0 <= now_s - stamp_s < 2 else now_s, np.asarray(buffer, np.uint8)

    def command(self, value: int) -> None:
        self._capture.set(cv2.CAP_PROP_ZOOM, value)

    def close(self) -> None:
        self._capture.release()
