"""A flight over one warm target, seen through a camera that is not as its settings say."""

import math

import numpy as np

from barnowl.camera import Camera, rotation
from barnowl.geodesy import LocalFrame
from barnowl.records import Attitude, Frame, Position
from barnowl_onboard.geolocation.poses import Pose
from barnowl_onboard.geolocation.view import View

HEIGHT_M, TARGET_M = 30.0, (3.0, -2.0)
# Heading in degrees, speed in m/s, and metres to the right of the target.
CROSSINGS = [(0, 2, 3), (180, 2, 3), (90, 5, -3), (270, 5, -3), (45, 2, -2), (225, 5, 2)]
ROWS, COLUMNS = np.mgrid[:192, :256].astype(np.float32) + 0.5


def calibration_flight(focal_px, mount, *, late_s=0.0, crossings=CROSSINGS, decoy_m=None, seed=0):
    random, ground, camera = np.random.default_rng(seed), LocalFrame(47, 8), Camera(256, 192, focal_px)
    noise, at_s, gps_error_m = random.normal(5000, 4, (192, 256)).astype(np.float32), 0.0, np.zeros(2)
    for heading_deg, speed_m_s, aside_m in crossings:
        at_s += 10
        for along_m in np.arange(-12, 12, speed_m_s / 5):
            at_s += 0.2
            gps_error_m = 0.99 * gps_error_m + random.normal(0, 0.02, 2)
            angles = (0.03 * math.sin(at_s), -0.02 * speed_m_s, math.radians(heading_deg))
            north_m, east_m, _ = rotation(0, 0, angles[2]) @ (along_m, aside_m, 0)
            place_m = np.add(TARGET_M, (east_m, north_m))
            attitude = Attitude(at_s, *angles)
            view = View(camera, mount, Pose(at_s, *place_m, HEIGHT_M, "home", attitude))
            pixels = noise.copy()
            for spot_m, counts in [(TARGET_M, 500), *[(decoy_m, 300)] * bool(decoy_m)]:
                column, row = view.project(spot_m)[0].tolist()
                pixels[np.hypot(COLUMNS - column, ROWS - row) < 0.4 * focal_px / HEIGHT_M] += counts
            yield Attitude(at_s, *(angles + random.normal(0, 0.003, 3)).tolist())
            yield Position(at_s, *ground.to_degrees(*(place_m + gps_error_m).tolist()), HEIGHT_M)
            yield Frame(at_s + late_s, pixels.astype(np.uint16))
