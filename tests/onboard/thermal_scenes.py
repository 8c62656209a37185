"""Rendered frames with known people in them, and videos of them."""

import cv2
import numpy as np

from barnowl_sim.bodies import render_body, smooth_noise

COUNTS_PER_K = 40


def field(rng, shape=(192, 256)):
    """Kelvin above the mean."""
    return 0.5 * smooth_noise(rng, shape, 60) + 0.2 * smooth_noise(rng, shape, 7)


def lay(rng, ground_k, x, y, length_px, pose="lying"):
    warmth, alpha = render_body(rng, pose, 1.7 / length_px, "light")
    move = np.array([[1, 0, x - alpha.shape[1] // 2], [0, 1, y - alpha.shape[0] // 2]], np.float32)
    warmth, alpha = (cv2.warpAffine(layer, move, ground_k.shape[::-1]) for layer in (warmth, alpha))
    ground_k += alpha * (10 * warmth - ground_k)


def counts(rng, scene_k):
    return rng.normal(6000 + COUNTS_PER_K * cv2.GaussianBlur(scene_k, (0, 0), 0.6), 3).astype(np.uint16)


def people_at(places, seed=0, length_px=28):
    rng = np.random.default_rng(seed)
    scene_k = field(rng)
    for x, y in places:
        lay(rng, scene_k, x, y, length_px)
    return counts(rng, scene_k)


def write_video(path, frames, codec="mp4v", rate_hz=10):
    size, deep = frames[0].shape[1::-1], frames[0].dtype == np.uint16
    options = [cv2.VIDEOWRITER_PROP_IS_COLOR, int(frames[0].ndim == 3)]
    options += [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U if deep else cv2.CV_8U]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), rate_hz, size, options)
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path
