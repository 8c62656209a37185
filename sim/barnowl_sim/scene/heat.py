"""The temperatures that reach the camera's sensor from the world below it."""

import math

import cv2
import numpy as np

from barnowl.camera import Camera, mount_rotation, rotation, world_from_camera
from barnowl.records import Floats
from barnowl.settings import Settings
from barnowl_onboard.sensors.t2_metadata import HEIGHT_PX, WIDTH_PX
from barnowl_sim.bodies import Layer
from barnowl_sim.scene.materials import GROUND_TEXELS, PATCH_TEXEL_M
from barnowl_sim.scene.world import Thing, World
from barnowl_sim.vehicle import TrueState

FINEST_GROUND_TEXEL_M = 0.06
SKY_C = -15.0
LENS_BLUR_PX = 0.6
# A bolometer forgets with a time constant of 12 ms. These are the middles of the quarters of that memory.
MEMORY_S = -0.012 * np.log([7 / 8, 5 / 8, 3 / 8, 1 / 8])
LONGEST_SMEAR_PX = 7
PATCH_HALVINGS = 5
BODY_ABOVE_GROUND_M = 0.2
LOWEST_CAMERA_M = 0.3


class HeatRenderer:
    def __init__(self, world: World, settings: Settings) -> None:
        self._world = world
        self._mount, self._mirrored = mount_rotation(settings.mount), settings.mount.mirrored
        camera = Camera.behind(settings.lens, WIDTH_PX, HEIGHT_PX)
        self._focal_px = camera.focal_px
        self._texel_m = max(FINEST_GROUND_TEXEL_M, world.scenario.flight.height_m / camera.focal_px / 1.5)
        self._ground_c = world.materials.ground_c(world.rng("ground"), world.scenario, self._texel_m)
        self._visible = {thing: _pyramid(np.dstack(thing.patch)) for thing in world.things if thing.patch}
        self._starts_m = np.array([thing.start_m for thing in self._visible]).reshape(-1, 2)
        self._walkers = [(index, thing) for index, thing in enumerate(self._visible) if thing.walk_m is not None]
        # The scene is drawn through a pinhole, on a canvas that is large enough to be bent by the lens afterwards.
        self._size_px, self._bend = (WIDTH_PX, HEIGHT_PX), None
        if any(camera.distortion):
            centres_px = np.mgrid[:WIDTH_PX, :HEIGHT_PX].T + 0.5
            straight_px = camera.rays(centres_px)[:, :2].reshape(centres_px.shape) * camera.focal_px
            half_px = np.ceil(np.abs(straight_px).max(axis=(0, 1))) + 1
            self._size_px = (2 * int(half_px[0]), 2 * int(half_px[1]))
            self._bend = (straight_px + half_px - 0.5).astype(np.float32)
        width_px, height_px = self._size_px
        focal_px = self._focal_px
        self._lens = np.array([[focal_px, 0, width_px / 2 - 0.5], [0, focal_px, height_px / 2 - 0.5], [0, 0, 1]])
        self._corners_px = np.array([[0, width_px, width_px, 0], [0, 0, height_px, height_px], [1, 1, 1, 1]])
        self._before: tuple[float, Floats] | None = None

    def scene_c(self, state: TrueState) -> Layer:
        """(192, 256) degrees C, blurred by the lens and smeared by the motion since the last call."""
        turned = rotation(state.roll_rad, state.pitch_rad, state.yaw_rad) @ self._mount
        image_from_world = self._lens @ world_from_camera(turned, self._mirrored).T
        height_m = max(state.up_m - self._world.ground_m(state.east_m, state.north_m), LOWEST_CAMERA_M)
        image_from_ground = _onto_plane(image_from_world, (-state.east_m, -state.north_m, -height_m))
        scene = self._draw_ground(image_from_ground, state)
        self._draw_things(scene, image_from_world, state, height_m)
        scene = np.asarray(cv2.filter2D(scene, -1, self._blur(image_from_ground, state.at_s)), np.float32)
        if self._bend is None:
            return scene
        return np.asarray(cv2.remap(scene, self._bend[..., 0], self._bend[..., 1], cv2.INTER_LINEAR), np.float32)

    def ground_range_k(self, position_m: Floats, side_m: float) -> float:
        """How far the ground's temperature ranges over a square, but for its outer fiftieths."""
        left, top = (position_m - side_m / 2) / self._texel_m + GROUND_TEXELS / 2
        shift, side = np.array([[1, 0, -left], [0, 1, -top]]), round(side_m / self._texel_m)
        square = cv2.warpAffine(self._ground_c, shift, (side, side), borderMode=cv2.BORDER_REFLECT)
        return float(np.ptp(np.percentile(np.asarray(square, np.float32), (2, 98))))

    def _draw_ground(self, image_from_ground: Floats, state: TrueState) -> Layer:
        # The mirrored ground repeats, and the copy nearest the aircraft keeps the coordinates small.
        period_m = 2 * GROUND_TEXELS * self._texel_m
        east_m, north_m = (period_m * (round(at_m / period_m) - 0.25) for at_m in (state.east_m, state.north_m))
        placed = image_from_ground @ [[self._texel_m, 0, east_m], [0, self._texel_m, north_m], [0, 0, 1]]
        scene = np.asarray(
            cv2.warpPerspective(self._ground_c, placed, self._size_px, borderMode=cv2.BORDER_REFLECT), np.float32
        )
        nearness = np.linalg.inv(image_from_ground)[2]
        if (nearness @ self._corners_px).min() <= 0:
            rows, columns = np.ogrid[: len(scene), : scene.shape[1]]
            scene[nearness[0] * columns + nearness[1] * rows + nearness[2] <= 0] = SKY_C
        return scene

    def _draw_things(self, scene: Layer, image_from_world: Floats, state: TrueState, height_m: float) -> None:
        offsets_m = np.column_stack([self._starts_m, np.full(len(self._starts_m), -height_m)])
        for index, walker in self._walkers:
            offsets_m[index, :2] = walker.position_m(state.at_s)
        offsets_m[:, :2] -= (state.east_m, state.north_m)
        x, y, depth_m = image_from_world @ offsets_m.T
        # Generous, since a thing's own size and the slope of the ground are left out here.
        reach = self._size_px[0] * depth_m + 3 * self._focal_px
        near = (depth_m > 0) & (np.hypot(x - self._lens[0, 2] * depth_m, y - self._lens[1, 2] * depth_m) < reach)
        for thing, is_near in zip(self._visible, near.tolist(), strict=True):
            if is_near:
                self._draw_thing(scene, thing, image_from_world, state)

    def _draw_thing(self, scene: Layer, thing: Thing, image_from_world: Floats, state: TrueState) -> None:
        east_m, north_m = thing.position_m(state.at_s).tolist()
        up_m = self._world.ground_m(east_m, north_m) + BODY_ABOVE_GROUND_M
        onto = _onto_plane(image_from_world, (east_m - state.east_m, north_m - state.north_m, up_m - state.up_m))
        x, y, depth_m = onto[:, 2].tolist()
        if depth_m < LOWEST_CAMERA_M:
            return
        pixel_m = depth_m / self._focal_px
        halvings = min(max(math.floor(math.log2(pixel_m / PATCH_TEXEL_M)), 0), PATCH_HALVINGS)
        layers, texel_m = self._visible[thing][halvings], PATCH_TEXEL_M * 2**halvings
        rows, columns = layers.shape[:2]
        reach_px = math.hypot(rows, columns) * texel_m / pixel_m / 2 + 1
        left, top = (max(round(centre / depth_m - reach_px), 0) for centre in (x, y))
        window = scene[top : max(round(y / depth_m + reach_px), 0), left : max(round(x / depth_m + reach_px), 0)]
        if not window.size:
            return
        centred = [[texel_m, 0, (1 - columns) / 2 * texel_m], [0, -texel_m, (rows - 1) / 2 * texel_m], [0, 0, 1]]
        into_window = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ onto @ centred
        drawn = cv2.warpPerspective(layers, into_window, window.shape[::-1])
        window += drawn[..., 0] - drawn[..., 1] * window

    def _blur(self, image_from_ground: Floats, at_s: float) -> Floats:
        drift_px_s = np.zeros(2)
        if self._before and at_s > self._before[0]:
            centre = self._lens[:, 2]
            was = self._before[1] @ np.linalg.solve(image_from_ground, centre)
            drift_px_s = (was[:2] / was[2] - centre[:2]) / (at_s - self._before[0])
        self._before = at_s, image_from_ground
        trail_px = np.clip(np.outer(-drift_px_s, MEMORY_S), -LONGEST_SMEAR_PX, LONGEST_SMEAR_PX)
        reach_px = int(np.abs(trail_px).max()) + 2
        steps_px = np.arange(-reach_px, reach_px + 1)
        across, down = np.exp(-(((steps_px - trail_px[..., None]) / LENS_BLUR_PX) ** 2) / 2)
        kernel = down.T @ across
        return np.asarray(kernel / kernel.sum())


def _onto_plane(image_from_world: Floats, origin_m: tuple[float, float, float]) -> Floats:
    """The homography from a level plane whose origin lies `origin_m` from the camera."""
    homography = image_from_world.copy()
    homography[:, 2] = image_from_world @ origin_m
    return homography


def _pyramid(layers: Layer) -> list[Layer]:
    """Each half the size of the last, and all with one centre."""
    margins = [-side % 2**PATCH_HALVINGS for side in layers.shape[:2]]
    levels = [np.pad(layers, [*((margin // 2, (margin + 1) // 2) for margin in margins), (0, 0)]).astype(np.float32)]
    for _ in range(PATCH_HALVINGS):
        levels.append(
            np.asarray(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)
        )
    return levels
