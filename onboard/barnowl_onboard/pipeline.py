"""The payload: samples in, messages out. Flight, replay and simulation differ only in what they feed it.

It takes its time from the samples, so the same samples give the same contacts at any speed.
"""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor

from barnowl.records import AudioBlock, Frame, Position, Sample, SoundEvent, Tick, VehicleStatus
from barnowl.settings import Settings
from barnowl.terrain import Terrain
from barnowl.wire import Contact, Preview, SensorHealth, Status, Upward
from barnowl_onboard.contacts.book import ContactBook
from barnowl_onboard.contacts.callers import Hearing
from barnowl_onboard.contacts.tracklets import STILLS_INTERVAL_S
from barnowl_onboard.fusion.judge import Fusion
from barnowl_onboard.geolocation.poses import NoPose, Pose, PoseTrack
from barnowl_onboard.geolocation.view import View
from barnowl_onboard.reporting.contacts import CLIP_S, ContactReporter
from barnowl_onboard.reporting.health import Pulse
from barnowl_onboard.reporting.identity import FlightIdentity
from barnowl_onboard.reporting.media import preview_jpeg
from barnowl_onboard.reporting.path import BLIND_AFTER_S, PathReporter, track_point
from barnowl_onboard.reporting.recall import recall_curve
from barnowl_onboard.sensors.t2 import BLIND_S
from barnowl_onboard.sound.detector import CallDetector
from barnowl_onboard.sound_history import SoundHistory
from barnowl_onboard.stopwatch import Stopwatch
from barnowl_onboard.watcher import Watcher

STATUS_INTERVAL_S = 0.2
PREVIEW_INTERVAL_S = 1.0
MAX_WAITING_FRAMES = 80
SHUTTER_CLICK_S = 0.15


class Pipeline:
    """Feed it from one thread, roughly in time order. `emit` is called on that thread."""

    def __init__(
        self,
        settings: Settings,
        flight: str,
        emit: Callable[[Upward], object],
        *,
        utc_at_zero_s: float,
        executor: Executor | None = None,
        simulated: bool = False,
    ) -> None:
        """`executor`, with a single worker, takes fusion off the feeding thread."""
        self.stopwatch = Stopwatch()
        self._identity = FlightIdentity(settings.aircraft, flight, utc_at_zero_s, simulated)
        self._emit = emit
        terrain = Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None
        self._poses = PoseTrack(terrain, needs_gimbal=settings.mount.kind == "gimbal")
        self._watcher = Watcher(settings, self._poses, terrain, self.stopwatch)
        self._listener = CallDetector(settings.models.sound)
        self._history = SoundHistory()
        self._book = ContactBook()
        fusion = Fusion(settings.models.fusion)
        least_confidence = 0.0 if settings.raise_doubtful else fusion.card.doubtful_below
        self._reporter = ContactReporter(
            self._identity, self._book, fusion, self._history, emit, executor, self.stopwatch, least_confidence
        )
        self._path = PathReporter(self._identity, emit, recall_curve(settings.models.thermal))
        self._camera, self._microphone = Pulse(), Pulse()
        self._vehicle = VehicleStatus(0.0)
        self._airborne: bool | None = None
        self._frames: deque[Frame] = deque()
        self._view: View | None = None
        self._camera_usable = True
        self._now_s = self._status_s = self._preview_s = self._takeoff_s = -math.inf

    @property
    def contacts(self) -> list[Contact]:
        """Each as last reported, but for those that proved to be another."""
        return [contact for contact in self._reporter.contacts.values() if contact.merged_into is None]

    def feed(self, sample: Sample) -> None:
        self._now_s = max(self._now_s, sample.at_s)
        match sample:
            case Frame():
                self._take_frame(sample)
            case AudioBlock():
                self._take_sound(sample)
            case Tick():
                pass
            case VehicleStatus():
                self._take_status(sample)
            case _:
                self._poses.add(sample)
        while self._frames and self._is_ready(self._frames[0]):
            self._watch(self._frames.popleft())
        if self._now_s - self._status_s >= STATUS_INTERVAL_S:
            self._book.advance(self._frames[0].at_s if self._frames else self._now_s)
            self._send_status()
        self._reporter.report(self._now_s, self._poses.origin)

    def finish(self) -> None:
        """Report everything that is still waiting."""
        while self._frames:
            self._watch(self._frames.popleft())
        self._hear(self._listener.finish())
        self._book.advance(math.inf)
        self._reporter.report(self._now_s, self._poses.origin, finishing=True)
        self._path.flush()

    def _take_frame(self, frame: Frame) -> None:
        if frame.usable != self._camera_usable:
            # The shutter clicks twice, at some time in the blind spell, and some cameras' as it ends.
            blind_s = 0.0 if frame.usable else BLIND_S
            self._listener.blank(frame.at_s - SHUTTER_CLICK_S, frame.at_s + blind_s + SHUTTER_CLICK_S)
            self._camera_usable = frame.usable
        if not frame.usable:
            self._camera.fault = "no usable picture"
            return
        self._camera.beat(frame.at_s)
        if frame.at_s - self._preview_s >= PREVIEW_INTERVAL_S:
            self._preview_s = frame.at_s
            self._emit(Preview(aircraft=self._identity.aircraft, data=preview_jpeg(frame.pixels)))
        if self._vehicle.airborne is not False:
            self._frames.append(frame)

    def _is_ready(self, frame: Frame) -> bool:
        """A frame waits for the pose after it, and the first one also for the next frame, which gives the rate."""
        if len(self._frames) > MAX_WAITING_FRAMES:
            return True
        rate_known = self._camera.interval_s is not None or self._now_s - frame.at_s > STILLS_INTERVAL_S
        return rate_known and not self._poses.awaits_telemetry(frame.at_s, self._now_s)

    def _watch(self, frame: Frame) -> None:
        self._view = self._watcher.watch(frame, self._camera.interval_s or STILLS_INTERVAL_S, self._book)
        if self._view and self._poses.origin:
            self._path.saw(self._poses.origin, self._view)

    def _take_sound(self, block: AudioBlock) -> None:
        if block.samples.any():
            self._microphone.beat(block.end_s)
        else:
            self._microphone.fault = "digital silence: it is muted or broken"
        self._history.add(block)
        with self.stopwatch.timing("listen"):
            self._hear(self._listener.feed(block))

    def _hear(self, events: list[SoundEvent]) -> None:
        for event in events:
            # The crew talks until take-off, and an event comes out some seconds after it began.
            if self._vehicle.airborne is False or event.start_s < self._takeoff_s:
                continue
            middle_s = (event.start_s + event.end_s) / 2
            pose, clip = self._poses.at(middle_s), self._history.around(middle_s, CLIP_S)
            if isinstance(pose, Pose):
                self._book.hear(Hearing(event, pose, clip))
            else:
                self._book.hear(Hearing(event, None, clip), self._poses.explain(pose, middle_s))

    def _take_status(self, status: VehicleStatus) -> None:
        self._poses.add(status)
        if status.utc_s is not None:
            self._identity.utc_at_zero_s = status.utc_s - status.at_s
        if status.airborne is not None and status.airborne != bool(self._airborne):
            last = self._poses.last_position
            place = (last.lat_deg, last.lon_deg) if last else status.home_lat_lon_deg
            self._path.changed_airborne(status.at_s, status.airborne, place)
            if self._airborne is False:
                self._takeoff_s = status.at_s
        self._airborne = self._airborne if status.airborne is None else status.airborne
        self._vehicle = status

    def _send_status(self) -> None:
        now_s = self._status_s = self._now_s
        identity, origin, pose, where = self._identity, self._poses.origin, self._poses.latest(now_s), None
        if isinstance(pose, Pose) and origin:
            view = self._view if self._view and pose.at_s - self._view.pose.at_s < BLIND_AFTER_S else None
            where = track_point(identity.utc_s(pose.at_s), origin, pose, view)
            if self._vehicle.airborne is not False and not self._frames:
                self._path.passed(origin, pose)
        self._emit(
            Status(
                aircraft=identity.aircraft,
                flight=identity.flight,
                simulated=identity.simulated,
                utc_s=identity.utc_s(now_s),
                where=where,
                home=self._vehicle.home_lat_lon_deg,
                airborne=self._vehicle.airborne,
                mode=self._vehicle.mode,
                battery_percent=self._vehicle.battery_percent,
                frame_rate_hz=self._camera.rate_hz(now_s),
                camera=self._camera.health(now_s),
                microphone=self._microphone.health(now_s),
                pose=_pose_health(pose, self._poses.last_position, now_s),
            )
        )


def _pose_health(pose: Pose | NoPose, last: Position | None, now_s: float) -> SensorHealth:
    if isinstance(pose, Pose):
        return SensorHealth(state="ok", age_s=round(now_s - pose.at_s, 1))
    if last is None:
        return SensorHealth(state="missing", detail=pose.reason)
    return SensorHealth(state="stale", age_s=round(now_s - last.at_s, 1), detail=pose.reason)
