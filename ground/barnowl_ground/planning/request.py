"""What the user asks of a plan, and the line spacing that follows from it."""

import math
from dataclasses import dataclass, field

import numpy as np

from barnowl.camera import T2_IMAGE_PX, Camera, mount_rotation, world_from_camera
from barnowl.errors import InputError
from barnowl.settings.optics import LensSettings, MountSettings
from barnowl.terrain import Terrain
from barnowl.wire import RecallCurve
from barnowl_ground import detection

ASSUMED_FOCAL_MM = 4.0
LAYER_M = 10.0
"""Between the heights at which several aircraft cross each other's ground."""
TERRAIN_TOLERANCE = 0.05
"""Of the height: how far a straight leg may stray from it before a waypoint is added."""
MAX_PASSES = 4
WORTHWHILE_POD = 0.02
"""Where the wanted probability of detection is out of reach, lines do not close up for less than this."""
_SIDELAP = 0.2
_WOBBLE_RAD = math.radians(2)
_LIMITS = {
    "height_m": (3, 1000),
    "speed_m_s": (0.5, 15),
    "pod": (0.05, 0.999),
    "cover_factor": (0.01, 1),
    "battery_min": (2, 1440),
    "aircraft": (1, 20),
    "ceiling_m": (3, 1000),
    "spacing_m": (1, 1000),
}


def camera_for(lens: LensSettings, image_px: tuple[int, int] = T2_IMAGE_PX) -> Camera | None:
    """None if the lens is not set."""
    return None if lens.focal_mm is None and lens.focal_px is None else Camera.behind(lens, *image_px)


@dataclass(frozen=True)
class PlanRequest:
    recall: RecallCurve
    """That of the detector which will fly."""
    camera: Camera | None = None
    """With none, the plan assumes a T2 with the 4 mm lens, and says so."""
    mount: MountSettings = field(default_factory=MountSettings)
    height_m: float = 30.0
    speed_m_s: float = 5.0
    pod: float = 0.9
    """The least probability of detection wanted, in the open."""
    cover_factor: float = detection.DEFAULT_COVER_FACTOR
    battery_min: float = 12.0
    """From take-off to landing, with the reserve already taken off."""
    aircraft: int = 1
    ceiling_m: float = 120.0
    launch: tuple[float, float] | None = None
    terrain: Terrain | None = None
    spacing_m: float | None = None
    """In place of the spacing that `pod` gives."""

    def __post_init__(self) -> None:
        if not any(share for _, share in self.recall):
            raise InputError(
                "the thermal model's card holds no measured recall; train it again, or fly the shipped one"
            )
        if self.camera and self.camera.fault:
            raise InputError(self.camera.fault)
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} is {value:g}; give a number from {low:g} to {high:g}")
        if self.terrain and self.launch is None:
            raise InputError("heights over terrain are counted from the launch point; give its position (--launch)")
        highest_m = self.transit_height_m(self.aircraft) + bool(self.terrain) * TERRAIN_TOLERANCE * self.height_m
        if highest_m > self.ceiling_m:
            causes = ["the layers that keep aircraft apart"] * (self.aircraft > 1) + ["terrain"] * bool(self.terrain)
            reach = f" reaches {highest_m:.0f} m with {' and '.join(causes)}, which" if causes else ""
            raise InputError(
                f"a height of {self.height_m:g} m{reach} is above the ceiling of {self.ceiling_m:g} m; fly lower"
            )

    def transit_height_m(self, aircraft: int) -> float:
        """For the way out and home of that aircraft, counted from 1."""
        return self.height_m + (aircraft * LAYER_M if self.aircraft > 1 else 0)


@dataclass(frozen=True)
class Sweep:
    """What the camera makes of one line over level ground."""

    swath_m: float
    """The width in which a person is whole in the frame."""
    ground_pixel_m: float
    recall: float
    blind_start_m: float
    """How much of the start of a line a camera that looks ahead never sees."""
    spacing_m: float

    @classmethod
    def of(cls, request: PlanRequest) -> Sweep:
        camera = request.camera or Camera.behind(LensSettings(focal_mm=ASSUMED_FOCAL_MM), *T2_IMAGE_PX)
        height_m = request.height_m
        mount = request.mount if request.mount.kind == "fixed" else MountSettings()
        # The centre, then the middle of each edge, for an aircraft that flies north.
        pixels = np.array([[1, 1], [0, 1], [2, 1], [1, 0], [1, 2]]) * (camera.width_px / 2, camera.height_px / 2)
        rays = camera.rays(pixels) @ world_from_camera(mount_rotation(mount)).T
        depths_m = height_m / np.maximum(-rays[:, 2], 1e-3)
        east_m, north_m = (rays[:, :2] * depths_m[:, None]).T
        pixel_m = float(depths_m[0] / camera.focal_px)
        recall = float(detection.recall(request.recall, pixel_m))
        if height_m > (highest_m := height_m * detection.coarsest_useful_pixel_m(request.recall) / pixel_m):
            raise InputError(
                f"at {height_m:g} m a pixel covers {pixel_m * 100:.0f} cm, too much to find a person ({recall:.0%} a "
                f"pass); with this lens and mount, fly at {math.floor(highest_m)} m or lower"
            )
        # Lines run both ways, so a view to one side counts only as far as it also reaches to the other.
        swath_m = 2 * (float(min(east_m.max(), -east_m.min())) - detection.EDGE_M)
        if swath_m < 2:
            raise InputError(
                f"at {height_m:g} m the camera sees a strip under 2 m wide along the track; fly higher, or check "
                "that the mount does not look to one side"
            )
        # Lines overlap even for a low POD: roll and GPS wander would leave strips that no frame saw.
        sidelap_m = min(max(_SIDELAP * swath_m, 2 * height_m * math.tan(_WOBBLE_RAD)), swath_m / 2)
        counts = np.arange(MAX_PASSES + 1)
        pods = detection.pod_of_lines(recall, counts)
        passes = float(np.interp(request.pod if request.pod < pods[-1] else pods[-1] - WORTHWHILE_POD, pods, counts))
        spacing_m = request.spacing_m or min(swath_m - sidelap_m, swath_m / passes)
        return cls(swath_m, pixel_m, recall, max(0.0, float(north_m.min())), spacing_m)
