"""The camera's geometry: pixels to rays and back.

Camera axes are OpenCV's (right, down, along the view). World axes are east, north, up, in metres.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from barnowl.records import Floats
from barnowl.settings.optics import LensSettings, MountSettings

T2_IMAGE_PX = (256, 192)
_ENU_FROM_NED = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
_FORWARD_RIGHT_DOWN_FROM_CAMERA = np.array([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])
_CHECKED_SHARE = 0.8  # of the way to a corner: a true calibration can go astray beyond it
_LENS_STRETCHES = (0.7, 1.5)
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


def rotation(roll_rad: float, pitch_rad: float, yaw_rad: float) -> Floats:
    """Rz(yaw) Ry(pitch) Rx(roll), from forward-right-down to north-east-down. SciPy's takes 20 times as long."""
    sr, cr = math.sin(roll_rad), math.cos(roll_rad)
    sp, cp = math.sin(pitch_rad), math.cos(pitch_rad)
    sy, cy = math.sin(yaw_rad), math.cos(yaw_rad)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


@lru_cache(maxsize=16)
def mount_rotation(mount: MountSettings) -> Floats:
    """From the camera's forward-right-down axes to the body's. The lean comes before the tilt, so that the three
    angles stay independent when the camera looks straight down."""
    lean = rotation(math.radians(mount.roll_deg), 0, math.radians(mount.yaw_deg))
    matrix = lean @ rotation(0, math.radians(mount.pitch_deg), 0)
    matrix.flags.writeable = False
    return matrix


def world_from_camera(ned_from_view: Floats, mirrored: bool = False) -> Floats:
    """`ned_from_view` is the body's `rotation` times the `mount_rotation`, or a gimbal's own `rotation`."""
    matrix: Floats = _ENU_FROM_NED @ ned_from_view @ _FORWARD_RIGHT_DOWN_FROM_CAMERA
    return matrix * [-1, 1, 1] if mirrored else matrix


@dataclass(frozen=True)
class Camera:
    """A pinhole with radial distortion, centred on the image."""

    width_px: int
    height_px: int
    focal_px: float
    distortion: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def behind(cls, lens: LensSettings, width_px: int, height_px: int) -> Camera:
        return cls(width_px, height_px, lens.require_focal_px(), lens.distortion)

    @property
    def fault(self) -> str | None:
        """Why its rays cannot be trusted, with the fix."""
        if any(self.distortion) and not _could_be_a_lens(self):
            return "the distortion fits no lens of this focal length; correct distortion under [lens], or leave it out"
        return None

    @property
    def corners_px(self) -> Floats:
        """Clockwise from the top left."""
        return np.array([[0, 0], [self.width_px, 0], [self.width_px, self.height_px], [0, self.height_px]], float)

    def rays(self, pixels: ArrayLike) -> Floats:
        """(n, 2) pixels to (n, 3) directions in camera axes, each one unit long along the view."""
        plane = (np.asarray(pixels, float).reshape(-1, 2) - (self.width_px / 2, self.height_px / 2)) / self.focal_px
        if any(self.distortion) and len(plane):
            coefficients = np.array([*self.distortion, 0, 0])
            plane = cv2.undistortPoints(plane[:, None], np.eye(3), coefficients, criteria=_UNDISTORT_UNTIL)
        rays = np.ones((len(plane), 3))
        rays[:, :2] = plane.reshape(-1, 2)
        return rays

    def pixels(self, rays: ArrayLike) -> Floats:
        """(n, 3) directions in camera axes to (n, 2) pixels. What lies behind the camera gives NaN."""
        rays = np.asarray(rays, float).reshape(-1, 3)
        plane = rays[:, :2] / np.where(rays[:, 2:] > 0, rays[:, 2:], np.nan)
        # Far outside the image the polynomial folds back into it, so its argument is held.
        corner_squared = (self.width_px**2 + self.height_px**2) / (2 * self.focal_px) ** 2
        radius_squared = np.minimum(np.sum(plane**2, axis=1, keepdims=True), 2 * corner_squared)
        stretch = 1 + radius_squared * (self.distortion[0] + radius_squared * self.distortion[1])
        pixels: Floats = plane * stretch * self.focal_px + (self.width_px / 2, self.height_px / 2)
        return pixels


@lru_cache(maxsize=16)
def _could_be_a_lens(camera: Camera) -> bool:
    """With a slipped decimal point, OpenCV gives wrong rays and no error."""
    centre_px = np.array([camera.width_px, camera.height_px]) / 2
    pixel = centre_px * (1 + _CHECKED_SHARE)
    ray = camera.rays(pixel)[0]
    stretch = ray[0] * camera.focal_px / (pixel - centre_px)[0]
    return bool(_LENS_STRETCHES[0] < stretch < _LENS_STRETCHES[1] and math.dist(camera.pixels(ray)[0], pixel) < 1)
