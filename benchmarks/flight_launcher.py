"""The `barnowl` command, with OpenCV's capture reading flight_devices.py's camera in place of a kernel device.

It also notes, in confirmed.txt, each contact's number and the time of the frame that confirmed it.
"""

import os
import socket
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Frame
from barnowl_cli.main import main
from barnowl_onboard.contacts.book import ContactBook


class SocketCapture:
    def __init__(self, path: str, _backend: int) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(float(os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"]))
        self._opened = self._socket.connect_ex(path) == 0
        self._properties = {cv2.CAP_PROP_FRAME_WIDTH: 256.0, cv2.CAP_PROP_FRAME_HEIGHT: 196.0}

    def isOpened(self) -> bool:  # noqa: N802
        return self._opened

    def get(self, name: int) -> float:
        return self._properties[name]

    def set(self, name: int, value: int) -> None:
        if name == cv2.CAP_PROP_ZOOM:
            with suppress(OSError):
                self._socket.send(value.to_bytes(2))

    def read(self) -> tuple[bool, NDArray[np.uint8] | None]:
        with suppress(OSError):
            if packet := self._socket.recv(200_000):
                self._properties[cv2.CAP_PROP_POS_MSEC] = 1000 * struct.unpack_from("d", packet)[0]
                return True, np.frombuffer(packet, np.uint8, offset=8).copy()
        return False, None

    def release(self) -> None:
        self._socket.close()


_see = ContactBook.see


def _see_and_note(book: ContactBook, frame: Frame, *rest: Any) -> None:
    known = len(book.bodies)
    _see(book, frame, *rest)
    for body in book.bodies[known:]:
        with Path("confirmed.txt").open("a") as notes:
            print(body.number, frame.at_s, file=notes)


if __name__ == "__main__":
    cv2.VideoCapture = SocketCapture  # type: ignore[misc, assignment]
    ContactBook.see = _see_and_note  # type: ignore[method-assign, assignment]
    main()
