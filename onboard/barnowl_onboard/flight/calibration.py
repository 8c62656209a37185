"""Focal length, mount angles and latency from a flight over one warm target, whose place need not be known.

The fit is the least robust error in pixels between where the target was seen and where the camera model puts it.
Focal length is measured against the autopilot's height, so a height that is 3 % out makes it 3 % out too.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares

from barnowl.camera import Camera, mount_rotation, rotation, world_from_camera
from barnowl.errors import InputError
from barnowl.records import AudioBlock, Floats, Frame, Pixels, Sample, Tick
from barnowl.settings import Settings
from barnowl.settings.optics import MountSettings
from barnowl_onboard.geolocation.poses import MAX_GAP_S, Pose, PoseTrack

_FRAME_INTERVAL_S, _HALF_SPAN_S = 0.19, 0.1
_LOWEST_M, _FEWEST_SIGHTINGS = 5.0, 30
_TARGET_DEVIATIONS = 10
# GPS, compass and vibration put the target this far, as an angle, from where it should be.
_USUAL_ERROR_RAD = 0.02
# Their errors last about this long, so sightings closer in time are not independent.
_ERROR_LASTS_S = 3.0
_LATENCY_PRIOR_S = 0.15
_LEAST_AGREEING_SHARE = 0.6
_WORST_FOCAL_SIGMA, _WORST_ANGLE_SIGMA_DEG = 0.05, 2.0
_HOW_TO_FLY = "cross the target north, south, east and west at 30 m, nose first and at two speeds"


@dataclass(frozen=True)
class Calibration:
    """Each sigma is one standard error."""

    focal_px: float
    focal_sigma_px: float
    pitch_deg: float
    roll_deg: float
    yaw_deg: float
    angle_sigma_deg: float
    mirrored: bool
    latency_s: float
    latency_sigma_s: float
    sightings: int
    error_px: float


def find_target(pixels: Pixels) -> tuple[float, float] | None:
    """The centre of the warmest spot, if it stands well out and lies wholly in view."""
    warmth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1.5)
    warmth = warmth - np.median(warmth)
    row, column = np.unravel_index(warmth.argmax(), warmth.shape)
    if warmth[row, column] <= _TARGET_DEVIATIONS * np.median(np.abs(warmth)):
        return None
    _, labels, boxes, centres = cv2.connectedComponentsWithStats((warmth > warmth[row, column] / 2).astype(np.uint8))
    label = labels[row, column]
    left, top, width, height, _ = boxes[label]
    if min(left, top) == 0 or left + width == pixels.shape[1] or top + height == pixels.shape[0]:
        return None
    return centres[label][0] + 0.5, centres[label][1] + 0.5


class _Sightings:
    """For each: the target's pixel, and the pose just before and just after, between which a latency interpolates."""

    def __init__(self, samples: Iterable[Sample], settings: Settings) -> None:
        track = PoseTrack(needs_gimbal=settings.mount.kind == "gimbal")
        waiting: deque[tuple[float, tuple[float, float]]] = deque()
        pixels, poses, looked_at_s = [], [], -math.inf
        for sample in itertools.chain(samples, [Tick(math.inf)]):
            if isinstance(sample, Frame):
                if sample.usable and sample.at_s >= looked_at_s + _FRAME_INTERVAL_S:
                    looked_at_s, self.shape = sample.at_s, sample.pixels.shape
                    if pixel := find_target(sample.pixels):
                        waiting.append((sample.at_s, pixel))
            elif not isinstance(sample, AudioBlock | Tick):
                track.add(sample)
            while waiting and sample.at_s > waiting[0][0] + MAX_GAP_S:
                at_s, pixel = waiting.popleft()
                before, after = track.at(at_s - _HALF_SPAN_S), track.at(at_s + _HALF_SPAN_S)
                if isinstance(before, Pose) and isinstance(after, Pose) and before.height_agl_m >= _LOWEST_M:
                    pixels.append(pixel)
                    poses.append((before, after))
        self.pixels = np.array(pixels)
        self._places_m = np.array([[(pose.east_m, pose.north_m, pose.height_agl_m) for pose in pair] for pair in poses])
        self._turns = np.array([[_turn(pose) for pose in pair] for pair in poses])

    def poses(self, earlier_s: float) -> tuple[Floats, Floats]:
        """(n, 3) east, north and height, and (n, 3, 3) rotations of the body or the gimbal."""
        share = 0.5 - earlier_s / (2 * _HALF_SPAN_S)
        places_m, turns = (pair[:, 0] + share * (pair[:, 1] - pair[:, 0]) for pair in (self._places_m, self._turns))
        return places_m, turns


def _turn(pose: Pose) -> Floats:
    angles = pose.gimbal or pose.attitude
    return rotation(angles.roll_rad, angles.pitch_rad, angles.yaw_rad)


class _Model:
    """The unknowns: the target's east and north, log focal length, extra latency, and for a fixed mount its pitch,
    roll and yaw in degrees."""

    def __init__(self, sightings: _Sightings, settings: Settings, mirrored: bool) -> None:
        self._sightings, self._settings, self.mirrored = sightings, settings, mirrored

    def start(self, focal_px: float, angles_deg: list[float]) -> Floats:
        unknowns = np.array([0, 0, math.log(focal_px), 0, *angles_deg])
        camera, places_m, to_world = self._views(unknowns)
        rays = np.einsum("nij,nj->ni", to_world, camera.rays(self._sightings.pixels))
        unknowns[:2] = np.median(places_m[:, :2] + rays[:, :2] * places_m[:, 2:] / np.abs(rays[:, 2:]), axis=0)
        return unknowns

    def errors_px(self, unknowns: Floats) -> Floats:
        camera, places_m, to_world = self._views(unknowns)
        rays = np.einsum("nij,ni->nj", to_world, np.array([*unknowns[:2], 0]) - places_m)
        errors_px: Floats = camera.pixels(rays) - self._sightings.pixels
        return np.nan_to_num(errors_px, nan=camera.width_px)

    def residuals(self, unknowns: Floats, usual_error_px: float) -> Floats:
        """At one speed a latency looks just like a pitch, so the last one holds it near its setting."""
        return np.append(self.errors_px(unknowns) / usual_error_px, unknowns[3] / _LATENCY_PRIOR_S)

    def _views(self, unknowns: Floats) -> tuple[Camera, Floats, Floats]:
        places_m, turns = self._sightings.poses(unknowns[3])
        if len(unknowns) > 4:
            pitch_deg, roll_deg, yaw_deg = unknowns[4:]
            mount = MountSettings.model_construct(pitch_deg=pitch_deg, roll_deg=roll_deg, yaw_deg=yaw_deg)
            turns = turns @ mount_rotation(mount)
        rows, columns = self._sightings.shape
        focal_px = math.exp(np.clip(unknowns[2], 0, 12))
        return (
            Camera(columns, rows, focal_px, self._settings.lens.distortion),
            places_m,
            world_from_camera(turns, self.mirrored),
        )


def calibrate(samples: Iterable[Sample], settings: Settings) -> Calibration:
    """`settings` are those flown with. The lens may be far out, and the image turned or mirrored."""
    sightings = _Sightings(samples, settings)
    count = len(sightings.pixels)
    if count < _FEWEST_SIGHTINGS:
        raise InputError(
            f"a warm target shows in {count} frames with a position above {_LOWEST_M:.0f} m, "
            f"and {_FEWEST_SIGHTINGS} are needed; {_HOW_TO_FLY}"
        )
    mount, guess_px = settings.mount, settings.lens.require_focal_px()
    starts = (
        [[mount.pitch_deg, 0.0, yaw_deg] for yaw_deg in (0.0, 90.0, 180.0, 270.0)] if mount.kind == "fixed" else [[]]
    )
    fits = []
    for mirrored, angles_deg in itertools.product((False, True), starts):
        model = _Model(sightings, settings, mirrored)
        fit = least_squares(
            model.residuals,
            model.start(guess_px, angles_deg),
            loss="soft_l1",
            x_scale="jac",
            max_nfev=40,
            args=[_USUAL_ERROR_RAD * guess_px],
        )
        fits.append((fit.cost, fit.x, model))
    _, unknowns, model = min(fits, key=lambda fit: fit[0])
    usual_error_px = _USUAL_ERROR_RAD * math.exp(unknowns[2])
    fit = least_squares(model.residuals, unknowns, loss="cauchy", x_scale="jac", args=[usual_error_px])

    errors_px = np.hypot(*model.errors_px(fit.x).T)
    agreeing = errors_px < 3 * usual_error_px
    if agreeing.mean() < _LEAST_AGREEING_SHARE:
        raise InputError(
            f"only {agreeing.mean():.0%} of the sightings fit one still target; "
            "fly over open ground, with the crew and their cars out of view"
        )
    error_px = float(np.sqrt(np.mean(errors_px[agreeing] ** 2)))
    # The prior, in the last row, is not weakened as the sightings are.
    weight = usual_error_px / max(error_px, 1.0) * math.sqrt(2 * _FRAME_INTERVAL_S / _ERROR_LASTS_S)
    jacobian = np.vstack([fit.jac[:-1] * weight, fit.jac[-1]])
    sigmas = np.sqrt(np.abs(np.diag(np.linalg.inv(jacobian.T @ jacobian + 1e-9 * np.eye(len(fit.x))))))
    angle_sigma_deg = float(sigmas[4:].max(initial=0))
    if sigmas[2] > _WORST_FOCAL_SIGMA or angle_sigma_deg > _WORST_ANGLE_SIGMA_DEG:
        raise InputError(f"this flight sees the target from too few sides to fix the lens and mount; {_HOW_TO_FLY}")
    pitch_deg, roll_deg, yaw_deg = fit.x[4:].tolist() or (mount.pitch_deg, mount.roll_deg, mount.yaw_deg)
    return Calibration(
        focal_px=round(math.exp(fit.x[2]), 1),
        focal_sigma_px=round(math.exp(fit.x[2]) * float(sigmas[2]), 1),
        pitch_deg=round(pitch_deg, 1),
        roll_deg=round(roll_deg, 1),
        yaw_deg=round(math.remainder(yaw_deg, 360), 1),
        angle_sigma_deg=round(angle_sigma_deg, 1),
        mirrored=model.mirrored,
        latency_s=round(max(settings.camera.latency_s + float(fit.x[3]), 0.0), 3),
        latency_sigma_s=round(float(sigmas[3]), 3),
        sightings=int(agreeing.sum()),
        error_px=round(error_px, 1),
    )
