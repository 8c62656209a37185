"""Pictures and clips, small enough for a thin link."""

import io

import cv2
import numpy as np
import soundfile
from numpy.typing import NDArray

from barnowl.records import AUDIO_RATE_HZ, Detection, Pixels, Sound
from barnowl_onboard.thermal.contrast import to_grey

CROP_PX = 128
CROP_BODY_LENGTHS = 3.0
MIN_CROP_SOURCE_PX = 40
MAX_FRAME_PX = 1280
PREVIEW_PX = 256


def crop_jpeg(pixels: Pixels, detection: Detection) -> bytes:
    """The body and its surroundings, with a gain of their own so that a faint one shows."""
    rows, columns = pixels.shape
    wanted_px = max(CROP_BODY_LENGTHS * max(detection.width_px, detection.height_px), MIN_CROP_SOURCE_PX)
    side_px = round(min(wanted_px, rows, columns))
    left, top = (
        round(min(max(centre_px - side_px / 2, 0), size_px - side_px))
        for centre_px, size_px in zip(detection.centre_px, (columns, rows), strict=True)
    )
    crop = pixels[top : top + side_px, left : left + side_px].astype(np.float32)
    crop = np.asarray(cv2.resize(crop, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC))
    return _jpeg(np.interp(crop, (crop.min(), crop.max() + 1), (0, 255)).astype(np.uint8), 85)


def frame_scale(pixels: Pixels, longest_px: int = MAX_FRAME_PX) -> float:
    return min(longest_px / max(pixels.shape), 1.0)


def frame_jpeg(pixels: Pixels, longest_px: int = MAX_FRAME_PX, quality: int = 90) -> bytes:
    scale = frame_scale(pixels, longest_px)
    return _jpeg(cv2.resize(to_grey(pixels), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), quality)


def preview_jpeg(pixels: Pixels) -> bytes:
    return frame_jpeg(pixels, PREVIEW_PX, quality=60)


def clip_ogg(sound: Sound) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, sound * (0.7 / max(float(np.abs(sound).max()), 1e-6)), AUDIO_RATE_HZ, "VORBIS", format="OGG")
    return file.getvalue()


def _jpeg(grey: NDArray[np.generic], quality: int) -> bytes:
    return cv2.imencode(".jpg", np.asarray(grey, np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
