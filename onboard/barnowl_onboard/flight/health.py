"""The boot check, which never stops running: what the log, the pilot and the ground are told of the payload's state."""

import logging
from collections import deque

from barnowl import wire
from barnowl.mavlink.codec import mav
from barnowl.records import Sample
from barnowl.settings import Settings
from barnowl_onboard.flight.announcer import READY, SEARCHING, START_UP_S, Announcer
from barnowl_onboard.flight.checklist import Finding, check_disk, check_link, check_power
from barnowl_onboard.flight.courier import Courier
from barnowl_onboard.flight.host import free_gb, read_vitals
from barnowl_onboard.flight.recorder import Recorder
from barnowl_onboard.flight.rig import Rig
from barnowl_onboard.flight.senses import Senses
from barnowl_onboard.link.uplink import Uplink

log = logging.getLogger(__name__)

NOT_SEARCHING = "Not searching: the autopilot is silent, and has not reported take-off"
# The pipeline bears with logs that run at 1 Hz. A live autopilot has been asked for at least twice that.
_POSE_STALE_AFTER_S = 1.5
_TEXT_CHARACTERS, _MOST_WARNINGS = 200, 20
_GAPS_SHOWN_S = 10.0
# Half of what a T2 sends in ten reviews.
_SPEED_REVIEWS, _MOST_DROPPED_FRAMES = 10, 125


class Health:
    """For the pipeline's thread."""

    def __init__(
        self, settings: Settings, speed: Finding, rig: Rig, recorder: Recorder, uplink: Uplink, courier: Courier
    ) -> None:
        self._settings, self._rig, self._recorder = settings, rig, recorder
        self._uplink, self._courier = uplink, courier
        self._speed = speed
        self._senses, self._announcer = Senses(rig), Announcer()
        self._host = wire.HostHealth()
        self._passed: dict[str, bool] = {}
        self._started_at_s: float | None = None
        self._lost, self._lost_until_s = 0, 0.0
        self._dropped_frames = deque([0], maxlen=_SPEED_REVIEWS + 1)

    def observe(self, sample: Sample) -> None:
        self._senses.observe(sample)

    def review(self, now_s: float) -> None:
        """Call it about once a second."""
        self._started_at_s = now_s if self._started_at_s is None else self._started_at_s
        age_s, vitals, airborne = now_s - self._started_at_s, read_vitals(), bool(self._senses.vehicle.airborne)
        findings = [
            *self._senses.findings(now_s),
            check_link(self._uplink, answered=self._courier.ground_heard),
            self._check_recorder(now_s),
            check_disk(self._settings),
            check_power(vitals),
            self._check_speed(),
        ]
        # What merely has not started yet is not worth a word.
        known = [one for one in findings if one.passed or age_s >= START_UP_S or one.item in self._passed]
        for finding in known:
            if self._passed.get(finding.item) != finding.passed:
                log.info("%s %s", "pass" if finding.passed else "FAIL", finding)
                self._passed[finding.item] = finding.passed
        for line in self._announcer.step(age_s, findings, airborne):
            severity = mav.MAV_SEVERITY_NOTICE if line in (READY, SEARCHING) else mav.MAV_SEVERITY_WARNING
            self._rig.autopilot.tell_pilot(line, severity)
        # What is blind, and the link, have places of their own in the status.
        warnings = [str(one) for one in known if not (one.passed or one.blind or one.item in ("autopilot", "link"))]
        if not airborne and self._passed.get("autopilot") is False:
            warnings.insert(0, NOT_SEARCHING)
        self._host = wire.HostHealth(
            cpu_temperature_c=vitals.cpu_temperature_c,
            throttled=vitals.throttled,
            disk_free_gb=round(free_gb(self._recorder.folder), 1),
            recording=self._recorder.recording,
            dropped_frames=self._rig.inbox.dropped_frames,
            audio_overruns=self._rig.microphone.overruns,
            outbox_waiting=self._courier.waiting,
            warnings=tuple(text[:_TEXT_CHARACTERS] for text in [*warnings, *self._uplink.warnings][:_MOST_WARNINGS]),
        )

    def complete(self, status: wire.Status) -> wire.Status:
        """Adds what the samples do not show."""
        rig, pose, autopilot_fault = self._rig, status.pose, self._rig.autopilot.fault
        if pose.state == "ok" and (pose.age_s or 0) > _POSE_STALE_AFTER_S:
            pose = wire.SensorHealth(state="stale", age_s=pose.age_s, detail="the position is stale")
        additions = {
            "camera": _explained(status.camera, rig.camera_reader.fault, gone=rig.camera_reader.down),
            "microphone": _explained(status.microphone, rig.microphone_reader.fault, gone=rig.microphone_reader.down),
            "pose": _explained(pose, autopilot_fault or "", gone=False),
            # A silent autopilot may have taken off, and the map spares its alarms only for an aircraft on the ground.
            "airborne": None if autopilot_fault and not status.airborne else status.airborne,
            "host": self._host,
            "look_closer": rig.autopilot.look_closer,
            "traffic": rig.autopilot.traffic,
        }
        return status.model_copy(update=additions)

    def _check_speed(self) -> Finding:
        """As timed at the start, unless the processor has since fallen far behind."""
        self._dropped_frames.append(self._rig.inbox.dropped_frames)
        if self._dropped_frames[-1] - self._dropped_frames[0] > _MOST_DROPPED_FRAMES:
            return Finding(
                "speed", False, "most frames are being dropped", "cool the computer, and stop other programs"
            )
        return self._speed

    def _check_recorder(self, now_s: float) -> Finding:
        recorder = self._recorder
        if recorder.fault:
            return Finding.fault("recorder", recorder.fault, "check the card")
        if recorder.lost > self._lost:
            self._lost, self._lost_until_s = recorder.lost, now_s + _GAPS_SHOWN_S
        if now_s < self._lost_until_s:
            return Finding("recorder", False, "the disk is too slow, so the recording has gaps", "use an A2 card")
        return Finding("recorder", True, str(recorder.folder) if recorder.recording else "off")


def _explained(health: wire.SensorHealth, fault: str, *, gone: bool) -> wire.SensorHealth:
    """A device that is known to have gone shows at once, without waiting for its samples to grow old."""
    if not fault or (health.state == "ok" and not gone):
        return health
    state = "stale" if health.state == "ok" else health.state
    return health.model_copy(update={"state": state, "detail": fault[:_TEXT_CHARACTERS]})
