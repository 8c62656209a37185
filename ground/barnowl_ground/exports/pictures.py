"""The frames that came with contacts: their size, and where other contacts lie in them."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from barnowl.camera import Camera
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats
from barnowl.wire import Contact, Media, Track, TrackPoint
from barnowl_ground.recordings import POINT_LASTS_S, flown_flight

Box = tuple[float, float, float, float]
"""Left, top, width and height in pixels."""

_SAME_FLIGHT_WITHIN_M = 2.0
"""One flight's contacts share its biases, so they are this sure relative to each other."""
_NEARBY_DEG = 0.005


def picture_size(picture: Media) -> tuple[int, int] | None:
    """Width and height, or None if it is damaged."""
    pixels = cv2.imdecode(np.frombuffer(picture.data, np.uint8), cv2.IMREAD_GRAYSCALE) if picture.data else None
    return None if pixels is None else (pixels.shape[1], pixels.shape[0])


class Bystanders:
    """Finds the parts of a frame in which a body known from other frames may lie, detected there or not."""

    def __init__(self, bodies: Iterable[Contact], tracks: Iterable[Track]) -> None:
        self._bodies = [body for body in bodies if body.lat is not None and body.evidence != "sound"]
        self._lat_lon = np.array([(body.lat, body.lon) for body in self._bodies]).reshape(-1, 2)
        self._views: defaultdict[str, list[TrackPoint]] = defaultdict(list)
        for track in tracks:
            self._views[track.flight] += [point for point in track.points if point.footprint]
        for points in self._views.values():
            points.sort(key=_utc_s)

    def regions(self, boxed: Sequence[Contact], frame: Media, size_px: tuple[int, int]) -> list[Box]:
        """`boxed` have boxes in the frame already, and `frame` came with the first of them."""
        own, view = boxed[0], self._view_at(flown_flight(boxed[0]), frame.utc_s)
        if own.lat is None or own.lon is None or frame.box_px is None or not (view and view.ground_pixel_m):
            return []
        ground, boxed_ids = LocalFrame(own.lat, own.lon), {contact.id for contact in boxed}
        near = np.flatnonzero(np.abs(self._lat_lon - (own.lat, own.lon)).max(axis=1) < _NEARBY_DEG)
        corners_m, corners_px = ground.all_to_metres(np.array(view.footprint)), Camera(*size_px, 1).corners_px
        to_image = cv2.getPerspectiveTransform(corners_m.astype(np.float32), corners_px.astype(np.float32))
        places_m = np.vstack([(0, 0), ground.all_to_metres(self._lat_lon[near])])
        places_px: Floats = np.asarray(cv2.perspectiveTransform(places_m[None], to_image), float)[0]
        # The footprint is from a moment before or after, so the frame's own contact anchors it.
        places_px += np.add(frame.box_px[:2], np.divide(frame.box_px[2:], 2)) - places_px[0]
        bodies = [self._bodies[index] for index in near]
        radii_m = np.array([0 if flown_flight(body) == flown_flight(own) else body.radius_m for body in bodies], float)
        reaches_px = (_SAME_FLIGHT_WITHIN_M + radii_m[:, None]) / view.ground_pixel_m
        starts, ends = np.clip([places_px[1:] - reaches_px, places_px[1:] + reaches_px], 0, size_px).round()
        return [
            (left, top, width, height)
            for body, (left, top), (width, height) in zip(
                bodies, starts.tolist(), (ends - starts).tolist(), strict=True
            )
            if width and height and body.id not in boxed_ids
        ]

    def _view_at(self, flight: str, utc_s: float) -> TrackPoint | None:
        points = self._views[flight]
        after = bisect.bisect(points, utc_s, key=_utc_s)
        near = [point for point in points[max(after - 1, 0) : after + 1] if abs(point.utc_s - utc_s) <= POINT_LASTS_S]
        return min(near, key=lambda point: abs(point.utc_s - utc_s), default=None)


def _utc_s(point: TrackPoint) -> float:
    return point.utc_s
