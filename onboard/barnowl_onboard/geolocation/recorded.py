"""Placing a pixel of a recorded frame, as the payload would have in flight."""

from barnowl.camera import Camera
from barnowl.recording import Recording
from barnowl.terrain import Terrain
from barnowl_onboard.geolocation.poses import MAX_GAP_S, NoPose, PoseTrack
from barnowl_onboard.geolocation.view import View


def place_pixel(
    recording: Recording,
    frame: int,
    pixel: tuple[float, float],
    size_px: tuple[int, int],
    terrain: Terrain | None = None,
) -> tuple[float, float, float] | str:
    """Latitude, longitude and the 95 % radius in metres, or why there are none. `terrain` is given, because the
    recording names a file on the aircraft."""
    settings, at_s = recording.settings, recording.frame_times_s[frame]
    poses = PoseTrack(terrain, needs_gimbal=settings.mount.kind == "gimbal")
    for sample in recording.telemetry():
        if sample.at_s > at_s + MAX_GAP_S:
            break
        poses.add(sample)
    pose, origin = poses.at(at_s), poses.origin
    if isinstance(pose, NoPose):
        return poses.explain(pose, at_s)
    assert origin is not None

    def elevation_m(east_m: float, north_m: float) -> float | None:
        return terrain.elevation_m(*origin.to_degrees(east_m, north_m)) if terrain else None

    estimate = View(Camera.behind(settings.lens, *size_px), settings.mount, pose, elevation_m).place(
        pixel, settings.geolocation
    )
    if isinstance(estimate, NoPose):
        return estimate.reason
    return *origin.to_degrees(*estimate.position_m), estimate.radius_m
