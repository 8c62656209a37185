"""The findings that rest on what the camera, the microphone and the autopilot deliver."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from barnowl.records import AudioBlock, Frame, Sample, VehicleStatus
from barnowl_onboard.flight.checklist import Finding
from barnowl_onboard.flight.rig import Rig
from barnowl_onboard.reporting.health import STALE_AFTER_S, Pulse

_QUIETEST_DBFS, _CLIPPING_LEVEL, _MOST_CLIPPED_SHARE = -80.0, 0.98, 0.001
_LEVEL_BLOCKS = 40
_FEWEST_SATELLITES = 6


def _blind(item: str, text: str, usual_fix: str) -> Finding:
    return replace(Finding.fault(item, text, usual_fix), blind=True)


class Senses:
    """Watches what the rig delivers, and judges the camera, microphone, autopilot, GPS and parameters by it."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._camera, self._microphone = Pulse(), Pulse()
        self._frame: Frame | None = None
        self._blocks: deque[AudioBlock] = deque(maxlen=_LEVEL_BLOCKS)
        self._parameters = Finding("parameters", False, "not read", "connect the autopilot, with its RX wired too")
        self.vehicle = VehicleStatus(-math.inf)

    def observe(self, sample: Sample) -> None:
        if isinstance(sample, Frame) and sample.usable:
            self._camera.beat(sample.at_s)
            self._frame = sample
        elif isinstance(sample, AudioBlock):
            self._microphone.beat(sample.end_s)
            self._blocks.append(sample)
        elif isinstance(sample, VehicleStatus):
            self.vehicle = sample

    def findings(self, now_s: float) -> list[Finding]:
        return [
            self._see(now_s),
            self._hear(now_s),
            self._check_autopilot(),
            self._locate(now_s),
            self._read_parameters(),
        ]

    def _see(self, now_s: float) -> Finding:
        driver, interval_s = self._rig.camera.driver, self._camera.interval_s
        if not (driver and self._frame and interval_s and self._camera.rate_hz(now_s)):
            return _blind("camera", self._rig.camera_reader.fault or "no picture", "unplug it and plug it in again")
        detail = f"{driver.name}, {1 / interval_s:.0f} frames a second"
        degrees_c = driver.apparent_c(self._frame.pixels[::8, ::8])
        if degrees_c is not None and np.isfinite(degrees_c).any():
            detail += f", scene at about {np.nanmedian(degrees_c):.0f} C"
        return Finding("camera", True, detail)

    def _hear(self, now_s: float) -> Finding:
        if not self._microphone.rate_hz(now_s):
            return _blind("microphone", self._rig.microphone_reader.fault or "no sound", "check its USB cable")
        sound = np.concatenate([block.samples for block in self._blocks])
        level_dbfs = 20 * math.log10(max(float(sound.std()), 1e-6))
        clipped_share = float(np.mean(np.abs(sound) >= _CLIPPING_LEVEL))
        sensor = self._rig.microphone
        detail = f"{sensor.name} at {sensor.rate_hz} Hz, {level_dbfs:.0f} dBFS, {clipped_share:.1%} clipped"
        if clipped_share > _MOST_CLIPPED_SHARE:
            return Finding("microphone", False, detail, "lower its gain in alsamixer, and fit a windscreen")
        if level_dbfs < _QUIETEST_DBFS:
            return Finding(
                "microphone", False, detail, "speak to it; if it stays this quiet, raise its gain in alsamixer"
            )
        return Finding("microphone", True, detail)

    def _check_autopilot(self) -> Finding:
        fault, identity = self._rig.autopilot.fault, self._rig.autopilot.identity
        if fault or identity is None:
            return Finding.fault("autopilot", fault or "not heard", "check its wires")
        return Finding("autopilot", True, f"{identity.firmware}, system {identity.system}")

    def _locate(self, now_s: float) -> Finding:
        position, gps = self._rig.autopilot.position, self._rig.autopilot.gps
        fix = "wait under open sky, and keep USB cables away from the receiver"
        if position is None or now_s - position.at_s > STALE_AFTER_S:
            if self._rig.autopilot.fault:
                return _blind("GPS", "no position", "connect the autopilot")
            return _blind("GPS", self.vehicle.position_fault or "no position", fix)
        # A receiver that does not count its satellites reports none.
        satellites = gps[1] if gps else 0
        if 0 < satellites < _FEWEST_SATELLITES:
            return Finding("GPS", False, f"only {satellites} satellites", fix)
        return Finding("GPS", True, "3D fix" + (f", {satellites} satellites" if satellites else ""))

    def _read_parameters(self) -> Finding:
        """They are read again on arming, and the last finding stands meanwhile."""
        if (faults := self._rig.autopilot.parameter_faults()) is not None:
            causes = ", and ".join(fault.cause for fault in faults) or "as a search needs them"
            fixes = ", and ".join(fault.fix for fault in faults)
            self._parameters = Finding("parameters", not any(fault.serious for fault in faults), causes, fixes)
        return self._parameters
