"""People, animals and rocks as a thermal camera sees them from above.

A body is a jointed skeleton in three dimensions, fleshed out with tapered capsules and drawn with a depth buffer, so
one model gives every pose and viewing angle. The detector trains on these, and the simulator places them in its scenes.
"""

import math
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from barnowl.records import Floats

Pose = Literal["lying", "curled", "sitting", "standing"]
Clothing = Literal["light", "jacket", "insulated"]
Layer = NDArray[np.float32]

_DRAWING_PIXEL_M = 0.025  # about a finger's width: coarser sprites are drawn at this size and reduced
_TORSO_WARMTH: dict[Clothing, tuple[float, float]] = {
    "light": (0.65, 0.95),
    "jacket": (0.35, 0.65),
    "insulated": (0.15, 0.35),
}
# Ranges in degrees: hip forward, hip sideways, knee, shoulder forward, shoulder sideways, elbow, trunk forward.
_JOINTS: dict[Pose, list[tuple[float, float]]] = {
    "lying": [(-5, 25), (-3, 28), (0, 45), (-10, 40), (0, 140), (0, 100), (-5, 10)],
    "curled": [(45, 115), (-5, 12), (60, 135), (20, 110), (-10, 25), (40, 140), (5, 35)],
    "sitting": [(75, 125), (0, 35), (5, 125), (-15, 60), (0, 30), (10, 110), (-15, 35)],
    "standing": [(-20, 28), (-2, 12), (0, 30), (-25, 35), (2, 22), (0, 80), (-3, 15)],
}


class Sprite(NamedTuple):
    """Two (rows, columns) layers, with the thing in the middle. Mix as `ground + alpha * (thing - ground)`."""

    warmth: Layer
    """0 at the temperature of the surroundings, 1 at that of bare skin (for a rock, its warmest part)."""
    alpha: Layer
    """The share of each pixel that the thing fills."""


class _Capsule(NamedTuple):
    start_m: Floats
    end_m: Floats
    radii_m: tuple[float, float]
    warmths: tuple[float, float]


def render_body(
    rng: np.random.Generator,
    pose: Pose,
    pixel_m: float,
    clothing: Clothing | None = None,
    tilt_rad: float = 0.0,
) -> Sprite:
    """A person of random build, facing a random way. `tilt_rad` is the view's angle from straight down."""
    clothing = clothing or list(_TORSO_WARMTH)[rng.choice(3, p=[0.4, 0.45, 0.15])]
    capsules = _person(rng, pose, rng.uniform(*_TORSO_WARMTH[clothing]))
    posture = np.eye(3)
    if pose in ("lying", "curled"):
        on_side = pose == "curled" or rng.random() < 0.2
        roll_deg = rng.choice([-90, 90] if on_side else [0, 0, 180]) + rng.normal(0, 12)
        posture = _turn(0, -90) @ _turn(1, roll_deg)
    return _draw(rng, capsules, _view(rng, tilt_rad) @ posture * rng.uniform(0.88, 1.08), pixel_m)


def render_animal(rng: np.random.Generator, pixel_m: float, tilt_rad: float = 0.0) -> Sprite:
    """A four-legged animal on its feet, from a fox to a red deer."""
    girth_m, leg_m = rng.uniform(0.15, 0.25), rng.uniform(0.4, 0.8)
    coat = rng.uniform(0.45, 0.9)
    rump, chest = np.array([0, 0, -0.38]), np.array([0, 0.02, 0.35])
    neck = _turn(1, rng.normal(0, 25)) @ _turn(0, rng.uniform(-50, 55))
    head = chest + neck @ [0, 0, rng.uniform(0.3, 0.55)]
    capsules = [
        _Capsule(rump, chest, (girth_m, girth_m * rng.uniform(0.85, 1.05)), (coat, coat)),
        _Capsule(chest, head, (girth_m * 0.6, 0.065), (coat, coat)),
        _Capsule(head, head + neck @ [0, -0.08, 0.2], (0.08, 0.035), (1.0, 0.9)),
        _Capsule(rump, rump - [0, rng.uniform(0, 0.4), rng.uniform(0.2, 0.6)], (0.035, 0.02), (coat, coat * 0.6)),
    ]
    for side in (-1, 1):
        capsules.append(_Capsule(head, head + np.array([side * 0.13, 0.1, -0.03]), (0.03, 0.02), (0.9, 0.7)))
        for top in (rump, chest):
            hip = top + np.array([side * girth_m * 0.5, -0.08, 0])
            foot = hip + _turn(0, rng.normal(0, 16)) @ [0, -leg_m, 0]
            capsules.append(_Capsule(hip, foot, (0.06, 0.018), (coat, coat * 0.7)))
    return _draw(rng, capsules, _view(rng, tilt_rad) * rng.uniform(0.55, 1.25), pixel_m)


def render_rock(rng: np.random.Generator, pixel_m: float, length_m: float | None = None) -> Sprite:
    """A boulder that holds the day's heat, warmer on the side that faced the sun."""
    length_m = length_m or rng.uniform(0.5, 2.5)
    side = 48
    angles = np.linspace(0, 2 * np.pi, rng.integers(6, 13), endpoint=False)
    angles += rng.normal(0, 0.15, len(angles))
    corners = np.stack([np.cos(angles), np.sin(angles) * rng.uniform(0.5, 1)], axis=1)
    corners = corners * rng.uniform(0.7, 1, (len(angles), 1)) @ _turn(2, rng.uniform(0, 360))[:2, :2]
    alpha = np.zeros((side, side), np.float32)
    cv2.fillPoly(alpha, [np.rint((corners * 0.48 + 0.5) * side).astype(np.int32)], 1.0)
    warmth = 0.75 + 0.12 * smooth_noise(rng, alpha.shape, 30) + 0.05 * smooth_noise(rng, alpha.shape, 6)
    return _resample(warmth, alpha, length_m / side / pixel_m)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain_px: float) -> Layer:
    """Noise with a standard deviation near 1 and features `grain_px` across."""
    coarse = rng.standard_normal((int(shape[0] / grain_px) + 2, int(shape[1] / grain_px) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def _turn(axis: int, angle_deg: float) -> Floats:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * math.radians(angle_deg))[0], np.float64)


def _view(rng: np.random.Generator, tilt_rad: float) -> Floats:
    """From (left, up, forward) of an upright body to the picture's (right, up, towards the camera)."""
    return _turn(0, 90 - math.degrees(tilt_rad)) @ _turn(1, rng.uniform(0, 360))


def _person(rng: np.random.Generator, pose: Pose, torso: float) -> list[_Capsule]:
    """Upright with the hips at the origin, in (left, up, forward)."""
    low, high = np.array(_JOINTS[pose], np.float64).T
    bulk = rng.uniform(0.9, 1.2) + 0.25 * (0.7 - torso)
    legs = float(np.clip(torso + rng.uniform(-0.15, 0.35), 0.25, 0.9))
    sleeve = min(torso * rng.uniform(0.9, 1.25), 0.95)
    forearm = 0.95 if torso > 0.65 and rng.random() < 0.5 else sleeve
    hand, shoe, hair = rng.uniform(0.5, 1), rng.uniform(0.15, 0.7), rng.uniform(0.35, 0.95)
    trunk = _turn(0, rng.uniform(low[-1], high[-1])) @ _turn(2, rng.normal(0, 5))
    neck, head = trunk @ [0, 0.55, 0], trunk @ [rng.normal(0, 0.015), 0.68, 0.02]
    face = head + trunk @ _turn(1, rng.normal(0, 30)) @ [0, -0.01, 0.035]
    capsules = [
        _Capsule(neck, head, (0.058, 0.055), (0.95, 1.0)),
        _Capsule(head, head + trunk @ [0, 0.035, 0], (0.088, 0.092), (hair, hair)),
        _Capsule(face, face - trunk @ [0, 0.05, 0], (0.075, 0.06), (1.0, 1.0)),
    ]
    if pose in ("standing", "sitting") and rng.random() < 0.2:
        pack = (trunk @ [0, 0.2, -0.18], trunk @ [0, 0.4, -0.18])
        capsules.append(_Capsule(*pack, (0.14, 0.14), (0.1, 0.15)))
    for side in (-1, 1):
        hip_deg, spread_deg, knee_deg, arm_deg, _, elbow_deg, _ = rng.uniform(low, high)
        raised_deg = low[4] + (high[4] - low[4]) * rng.random() ** 2
        if pose in ("standing", "sitting") and rng.random() < 0.12:
            raised_deg = rng.uniform(60, 165)  # waving
        thigh = _turn(0, -hip_deg) @ _turn(2, side * spread_deg)
        shin = thigh @ _turn(0, knee_deg)
        hip = np.array([side * 0.08, 0, 0])
        knee = hip + thigh @ [0, -0.43, 0]
        ankle = knee + shin @ [0, -0.42, 0]
        upper_arm = trunk @ _turn(2, side * raised_deg) @ _turn(0, -arm_deg)
        lower_arm = upper_arm @ _turn(1, rng.uniform(-80, 80)) @ _turn(0, -elbow_deg)
        shoulder = trunk @ [side * 0.18, 0.47, 0]
        elbow = shoulder + upper_arm @ [0, -0.29, 0]
        wrist = elbow + lower_arm @ [0, -0.25, 0]
        chest = trunk @ [side * 0.065, 0.42, 0]
        capsules += [
            _Capsule(trunk @ [side * 0.055, 0.08, 0], chest, (0.11 * bulk, 0.115 * bulk), (torso * 0.9, torso)),
            _Capsule(hip, knee, (0.092 * bulk, 0.062 * bulk), (legs, legs)),
            _Capsule(knee, ankle, (0.06 * bulk, 0.042 * bulk), (legs, legs * 0.8)),
            _Capsule(ankle, ankle + shin @ [0, -0.05, 0.16], (0.045, 0.04), (shoe, shoe)),
            _Capsule(shoulder, elbow, (0.056 * bulk, 0.046 * bulk), (sleeve, sleeve)),
            _Capsule(elbow, wrist, (0.044 * bulk, 0.033 * bulk), (forearm, forearm)),
            _Capsule(wrist, wrist + lower_arm @ [0, -0.1, 0], (0.034, 0.032), (hand, hand)),
        ]
    return capsules


def _draw(rng: np.random.Generator, capsules: list[_Capsule], view: Floats, pixel_m: float) -> Sprite:
    drawing_pixel_m = min(pixel_m, _DRAWING_PIXEL_M)
    ends = np.array([[part.start_m, part.end_m] for part in capsules]) @ view.T * [1, -1, 1] / drawing_pixel_m
    radii = np.array([part.radii_m for part in capsules]) * np.linalg.norm(view[0]) / drawing_pixel_m
    ends -= (ends - radii[..., None]).min(axis=(0, 1)) - 1
    columns, rows, _ = (ends + radii[..., None]).max(axis=(0, 1)).astype(int) + 2
    y, x = np.indices((rows, columns), np.float32)
    warmth, alpha, nearest = np.zeros((3, rows, columns), np.float32)
    for part, (start, end), (start_radius, end_radius) in zip(capsules, ends.tolist(), radii.tolist(), strict=True):
        dx, dy, dz = (b - a for a, b in zip(start, end, strict=True))
        along = np.clip(((x - start[0]) * dx + (y - start[1]) * dy) / (dx * dx + dy * dy + 1e-6), 0, 1)
        distance = np.hypot(x - start[0] - along * dx, y - start[1] - along * dy)
        radius = start_radius + along * (end_radius - start_radius)
        bulge = np.sqrt(np.maximum(radius**2 - distance**2, 0))
        height = start[2] + along * dz + bulge
        cover = np.clip(radius - distance + 0.5, 0, 1)
        seen = (cover > 0) & ((height > nearest) | (cover > alpha))
        # Emissivity falls at grazing angles, so a limb's edge looks cooler than its middle.
        shade = (part.warmths[0] + along * (part.warmths[1] - part.warmths[0])) * (0.82 + 0.18 * bulge / radius)
        warmth[seen], nearest[seen] = shade[seen], height[seen]
        alpha = np.maximum(alpha, cover)
    # Cloth is warm where it touches the skin and cool where it hangs free.
    folds = sum(smooth_noise(rng, alpha.shape, grain_m / drawing_pixel_m) for grain_m in (0.07, 0.2))
    warmth = warmth + rng.uniform(0.05, 0.45) * folds * warmth * (1 - warmth)
    return _resample(warmth, alpha, drawing_pixel_m / pixel_m)


def _resample(warmth: Layer, alpha: Layer, factor: float) -> Sprite:
    """Scaled by exactly `factor`, with a clear border, and with as much heat as before however few pixels are left."""
    layers = np.dstack([np.clip(warmth, 0, 1) * alpha, alpha])
    size = [math.ceil(side * factor) + 2 for side in alpha.shape]
    margins = [round(new / factor) - old for new, old in zip(size, alpha.shape, strict=True)]
    layers = np.pad(layers, [*((max(margin, 0) // 2, (max(margin, 0) + 1) // 2) for margin in margins), (0, 0)])
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    heat, cover = np.moveaxis(cv2.resize(layers, (size[1], size[0]), interpolation=method).astype(np.float32), 2, 0)
    return Sprite(np.clip(heat / np.maximum(cover, 1e-6), 0, 1), np.clip(cover, 0, 1))
