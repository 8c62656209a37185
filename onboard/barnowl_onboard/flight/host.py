"""The computer that the payload runs on: its temperature, power and disk, and the service manager above it."""

import os
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# The low bits of the firmware's word: under-voltage, frequency capped, throttled, soft temperature limit.
_UNDER_VOLTAGE, _SLOWED = 0b0001, 0b1110
_PI_THROTTLES_AT_C = 80.0


@dataclass(frozen=True)
class Vitals:
    cpu_temperature_c: float | None
    throttled: bool | None
    under_voltage: bool


def read_vitals(root: Path = Path("/")) -> Vitals:
    """None where the computer does not tell. Later Pi kernels give only the alarm, and not the firmware's word."""
    millidegrees = _number(root, "sys/class/thermal/thermal_zone0/temp")
    word = _number(root, "sys/devices/platform/soc*/*firmware/get_throttled", 16)
    alarm = _number(root, "sys/class/hwmon/*/in0_lcrit_alarm")
    temperature_c = None if millidegrees is None else round(millidegrees / 1000, 1)
    if word is not None:
        return Vitals(temperature_c, bool(word & _SLOWED), bool(word & _UNDER_VOLTAGE))
    throttled = None if alarm is None else bool(alarm) or (temperature_c or 0) >= _PI_THROTTLES_AT_C
    return Vitals(temperature_c, throttled, bool(alarm))


def _number(root: Path, pattern: str, base: int = 10) -> int | None:
    for path in root.glob(pattern):
        with suppress(OSError, ValueError):
            return int(path.read_text(), base)
    return None


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def free_gb(folder: Path) -> float:
    """On the disk that holds, or would hold, `folder`."""
    return shutil.disk_usage(nearest_existing(folder)).free / 1e9


def notify_systemd(state: str) -> None:
    """Does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            manager.setblocking(False)
            manager.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
