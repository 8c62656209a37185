"""What the camera saw of the ground from one pose."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from barnowl.camera import Camera, mount_rotation, rotation, world_from_camera
from barnowl.records import Floats
from barnowl.settings.optics import MountSettings
from barnowl.settings.payload import GeolocationSettings
from barnowl_onboard.geolocation.estimates import Estimate
from barnowl_onboard.geolocation.poses import MAX_SIGMA_M, NoPose, Pose

MIN_HEIGHT_M = 1.0
MIN_DEPRESSION_RAD = math.radians(5)  # flatter than this, a degree of tilt moves the point by a quarter of its range
FOOTPRINT_DEPRESSION_RAD = math.radians(20)  # ground seen flatter than this is not counted as searched
BODY_SIGMA_M = 0.3  # the warm part's centre against the body's
JITTER_RAD = math.radians(0.5)  # vibration, and the attitude's own noise
TERRAIN_STEPS = 8

Elevation = Callable[[float, float], float | None]
"""The ground's level at metres east and north, on any datum."""


class View:
    def __init__(self, camera: Camera, mount: MountSettings, pose: Pose, elevation: Elevation | None = None) -> None:
        self.camera, self.pose, self._elevation = camera, pose, elevation
        turned = pose.gimbal or pose.attitude
        ned_from_view = rotation(turned.roll_rad, turned.pitch_rad, turned.yaw_rad)
        if pose.gimbal is None:
            ned_from_view = ned_from_view @ mount_rotation(mount)
        self._world_from_camera = world_from_camera(ned_from_view, mount.mirrored)

    @property
    def ground_pixel_m(self) -> float | None:
        """The width of a pixel at the image's centre, if the camera looks down steeply enough to give it one size."""
        steepness = -float(self._world_from_camera[2, 2])
        if self.camera.fault or self.pose.height_agl_m < MIN_HEIGHT_M or steepness < math.sin(FOOTPRINT_DEPRESSION_RAD):
            return None
        return self.pose.height_agl_m / steepness / self.camera.focal_px

    def project(self, east_north_m: ArrayLike) -> Floats:
        """(n, 2) pixels of (n, 2) points on ground that is level with the ground below the aircraft."""
        offsets_m = np.asarray(east_north_m, float).reshape(-1, 2) - (self.pose.east_m, self.pose.north_m)
        rays = np.column_stack([offsets_m, np.full(len(offsets_m), -self.pose.height_agl_m)])
        return self.camera.pixels(rays @ self._world_from_camera)

    def footprint_m(self) -> Floats:
        """(4, 2) east and north of the image's corners."""
        rays = self.camera.rays(self.camera.corners_px) @ self._world_from_camera.T
        level = np.hypot(rays[:, 0], rays[:, 1])
        down = np.maximum(-rays[:, 2], level * math.tan(FOOTPRINT_DEPRESSION_RAD))
        corners_m = rays[:, :2] * (self.pose.height_agl_m / down)[:, None]
        return np.asarray(corners_m + np.array([self.pose.east_m, self.pose.north_m]))

    def place(self, pixel: tuple[float, float], biases: GeolocationSettings) -> Estimate | NoPose:
        """Where the ray through `pixel` meets the ground."""
        pose = self.pose
        if fault := self.camera.fault:
            return NoPose(fault)
        if pose.height_agl_m < MIN_HEIGHT_M:
            return NoPose("the height above the ground is not known")
        ray = self._world_from_camera @ self.camera.rays(pixel)[0]
        if -ray[2] < math.hypot(ray[0], ray[1]) * math.tan(MIN_DEPRESSION_RAD):
            return NoPose("too near the horizon to place")
        # Metres over the ground for each metre down.
        east, north = float(ray[0] / -ray[2]), float(ray[1] / -ray[2])
        drop_m = self._drop_m(east, north)
        if drop_m is None:
            return NoPose("the line of sight does not meet the terrain")

        def tilted(axis_east: float, axis_north: float) -> tuple[float, float]:
            lift = axis_east * north - axis_north * east
            return tilt_m * (east * lift - axis_north), tilt_m * (north * lift + axis_east)

        gps_m = max(biases.gps_bias_m, pose.gps_sigma_m)
        swing_m, tilt_m = (drop_m * math.radians(bias) for bias in (biases.compass_bias_deg, biases.tilt_bias_deg))
        height_m = math.hypot(biases.height_bias_m, pose.ground_sigma_m)
        nose_east, nose_north = math.sin(pose.attitude.yaw_rad), math.cos(pose.attitude.yaw_rad)
        shifts_m = [
            (gps_m, 0.0),
            (0.0, gps_m),
            (north * swing_m, -east * swing_m),
            tilted(nose_east, nose_north),
            tilted(nose_north, -nose_east),
            (east * height_m, north * height_m),
            (pose.velocity_m_s[0] * biases.timing_bias_s, pose.velocity_m_s[1] * biases.timing_bias_s),
        ]
        jitter_m = math.hypot(JITTER_RAD, pose.attitude_sigma_rad) * drop_m * (1 + east**2 + north**2)
        if math.hypot(jitter_m, *itertools.chain(*shifts_m)) > MAX_SIGMA_M:
            return NoPose("its place would be uncertain by kilometres")
        position_m = np.array([pose.east_m + east * drop_m, pose.north_m + north * drop_m])
        return Estimate(position_m, np.array(shifts_m).T, math.hypot(BODY_SIGMA_M, jitter_m))

    def _drop_m(self, east: float, north: float) -> float | None:
        """How far below the aircraft the ray lands. Ground beyond the elevation model is taken as level."""
        pose = self.pose
        below_m = self._elevation(pose.east_m, pose.north_m) if self._elevation else None
        if self._elevation is None or below_m is None:
            return pose.height_agl_m
        # The secant method, starting at the aircraft, where the ray's clearance is the height itself.
        last_drop_m, last_clearance_m, drop_m = 0.0, pose.height_agl_m, pose.height_agl_m
        for _ in range(TERRAIN_STEPS):
            there_m = self._elevation(pose.east_m + east * drop_m, pose.north_m + north * drop_m)
            if there_m is None:
                return drop_m
            clearance_m = pose.height_agl_m - drop_m - (there_m - below_m)
            if abs(clearance_m) < 0.05:
                return drop_m
            closing = (last_clearance_m - clearance_m) / (drop_m - last_drop_m)
            if closing <= 0:
                return None
            last_drop_m, last_clearance_m, drop_m = drop_m, clearance_m, drop_m + clearance_m / closing
        return None
