"""The frame path: find people in a frame, place them, and hand them to the contact book."""

import math

import numpy as np

from barnowl.camera import Camera
from barnowl.records import Detection, Frame
from barnowl.settings import Settings
from barnowl.terrain import Terrain
from barnowl_onboard.contacts.book import ContactBook
from barnowl_onboard.contacts.tracklets import USUAL_IN_VIEW_S, Sighting
from barnowl_onboard.geolocation.estimates import BIASES, Estimate
from barnowl_onboard.geolocation.poses import NoPose, Pose, PoseTrack
from barnowl_onboard.geolocation.view import View
from barnowl_onboard.stopwatch import Stopwatch
from barnowl_onboard.thermal.detector import PersonDetector

FOLLOWED_SCORE = 0.2  # far below what one frame could justify: many frames will decide
MAX_SIGHTINGS = 50
NOMINAL_SWATH_M = 23.0  # with no pose, shapes are followed as if seen from 30 m behind a 4 mm lens
NOMINAL_NOISE_M = 0.3


class Watcher:
    def __init__(self, settings: Settings, poses: PoseTrack, terrain: Terrain | None, stopwatch: Stopwatch) -> None:
        self._settings, self._poses, self._terrain, self._stopwatch = settings, poses, terrain, stopwatch
        self._detector = PersonDetector(settings.models.thermal, FOLLOWED_SCORE)

    def watch(self, frame: Frame, interval_s: float, book: ContactBook) -> View | None:
        """Returns the view, if the frame has a pose."""
        with self._stopwatch.timing("geolocate"):
            pose = self._poses.at(frame.at_s)
            view = pose if isinstance(pose, NoPose) else self._view(frame, pose)
        with self._stopwatch.timing("detect"):
            found = self._detector.detect(frame.pixels, _trusted_pixel_m(view))
        with self._stopwatch.timing("geolocate"):
            placed, unplaced, reason = [], [], ""
            for detection in sorted(found, key=lambda box: -box.score)[:MAX_SIGHTINGS]:
                place = (
                    view if isinstance(view, NoPose) else view.place(detection.centre_px, self._settings.geolocation)
                )
                if isinstance(place, NoPose):
                    unplaced.append(Sighting(frame.at_s, detection, _place_in_image(frame, detection)))
                    reason = self._poses.explain(place, frame.at_s)
                else:
                    placed.append(Sighting(frame.at_s, detection, place))
        with self._stopwatch.timing("contacts"):
            source = pose.height_source if isinstance(pose, Pose) else None
            book.see(frame, interval_s, placed, source, _in_view_s(frame, view))
            book.see_unplaced(frame, interval_s, unplaced, reason)
        return view if isinstance(view, View) else None

    def _view(self, frame: Frame, pose: Pose) -> View:
        rows, columns = frame.pixels.shape
        camera = Camera.behind(self._settings.lens, columns, rows)
        return View(camera, self._settings.mount, pose, self._elevation_m if self._terrain else None)

    def _elevation_m(self, east_m: float, north_m: float) -> float | None:
        origin = self._poses.origin
        return self._terrain.elevation_m(*origin.to_degrees(east_m, north_m)) if self._terrain and origin else None


def _trusted_pixel_m(view: View | NoPose) -> float | None:
    """The detector drops shapes of the wrong size, so it is told the scale only when the height is well known."""
    if isinstance(view, NoPose) or view.pose.ground_sigma_m > view.pose.height_agl_m / 3:
        return None
    return view.ground_pixel_m


def _in_view_s(frame: Frame, view: View | NoPose) -> float:
    """How long the ground takes to cross the frame."""
    if isinstance(view, NoPose) or (pixel_m := view.ground_pixel_m) is None:
        return USUAL_IN_VIEW_S
    return float(min(frame.pixels.shape) * pixel_m / max(math.hypot(*view.pose.velocity_m_s[:2]), 0.1))


def _place_in_image(frame: Frame, detection: Detection) -> Estimate:
    position_m = np.array(detection.centre_px) * (NOMINAL_SWATH_M / frame.pixels.shape[1])
    return Estimate(position_m, np.zeros((2, len(BIASES))), NOMINAL_NOISE_M)
