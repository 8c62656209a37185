"""The path flown and the ground seen from it, with take-off and landing."""

import itertools
import math
from collections.abc import Callable

from barnowl.geodesy import LocalFrame
from barnowl.wire import Event, RecallCurve, Track, TrackPoint, Upward
from barnowl_onboard.geolocation.poses import Pose
from barnowl_onboard.geolocation.view import View
from barnowl_onboard.reporting.identity import FlightIdentity

POINT_INTERVAL_S = 0.5
FOOTPRINT_STEP = 0.3  # of the footprint's shorter side, so that a narrow lens leaves no holes between points
BLIND_AFTER_S = 1.0
BATCH_S = 2.0


def track_point(utc_s: float, origin: LocalFrame, pose: Pose, view: View | None = None) -> TrackPoint:
    """`view` is what the detector read at this pose, if anything."""
    lat, lon = _degrees(origin, pose.east_m, pose.north_m)
    ground_pixel_m = view.ground_pixel_m if view else None
    corners_m = view.footprint_m().tolist() if view and ground_pixel_m else []
    return TrackPoint(
        utc_s=utc_s,
        lat=lat,
        lon=lon,
        height_agl_m=round(pose.height_agl_m, 1),
        heading_deg=round(math.degrees(pose.attitude.yaw_rad) % 360, 1),
        footprint=[_degrees(origin, *corner_m) for corner_m in corners_m] or None,
        ground_pixel_m=round(ground_pixel_m, 5) if ground_pixel_m else None,
    )


def _degrees(origin: LocalFrame, east_m: float, north_m: float) -> tuple[float, float]:
    lat_deg, lon_deg = origin.to_degrees(east_m, north_m)
    return round(lat_deg, 7), round(lon_deg, 7)


class PathReporter:
    def __init__(self, identity: FlightIdentity, emit: Callable[[Upward], object], recall: RecallCurve) -> None:
        self._identity, self._emit, self._recall = identity, emit, recall
        self._track_numbers, self._event_numbers = itertools.count(), itertools.count()
        self._points: list[TrackPoint] = []
        self._last: Pose | None = None
        self._last_saw = False

    def saw(self, origin: LocalFrame, view: View) -> None:
        pose, last = view.pose, self._last
        if last and self._last_saw and pose.at_s - last.at_s < POINT_INTERVAL_S:
            side_m = (view.ground_pixel_m or math.inf) * min(view.camera.width_px, view.camera.height_px)
            if math.hypot(pose.east_m - last.east_m, pose.north_m - last.north_m) < FOOTPRINT_STEP * side_m:
                return
        self._add(origin, pose, view)

    def passed(self, origin: LocalFrame, pose: Pose) -> None:
        """Keeps the track going while the camera gives nothing."""
        if self._last is None or pose.at_s - self._last.at_s >= BLIND_AFTER_S:
            self._add(origin, pose, None)

    def changed_airborne(self, at_s: float, airborne: bool, place: tuple[float, float] | None) -> None:
        lat, lon = place or (None, None)
        self._emit(
            Event(
                aircraft=self._identity.aircraft,
                flight=self._identity.flight,
                number=next(self._event_numbers),
                utc_s=self._identity.utc_s(at_s),
                event="takeoff" if airborne else "landing",
                lat=lat,
                lon=lon,
            )
        )
        self.flush()

    def flush(self) -> None:
        if self._points:
            identity, number = self._identity, next(self._track_numbers)
            points = tuple(sorted(self._points, key=lambda point: point.utc_s))
            self._emit(
                Track(
                    aircraft=identity.aircraft,
                    flight=identity.flight,
                    number=number,
                    points=points,
                    recall=self._recall,
                )
            )
            self._points = []

    def _add(self, origin: LocalFrame, pose: Pose, view: View | None) -> None:
        self._last, self._last_saw = pose, view is not None
        self._points.append(track_point(self._identity.utc_s(pose.at_s), origin, pose, view))
        if abs(self._points[-1].utc_s - self._points[0].utc_s) >= BATCH_S:
            self.flush()
