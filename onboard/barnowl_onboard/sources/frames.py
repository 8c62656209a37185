"""Thermal frames from files: an image, a NumPy array, a video, or a folder of them."""

import itertools
import logging
import math
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from barnowl.datasets.images import IMAGE_SUFFIXES
from barnowl.errors import InputError
from barnowl.records import Pixels
from barnowl_onboard.sources.palettes import Palette, white_hot_converter

MAX_PIXELS = 25_000_000
"""The largest frame: 19 times a 1280x1024 camera's."""
VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)

_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".npy"}
_SAMPLE_FRAMES = 8
_SEEK_FRAMES = 50  # a seek decodes about this many frames
_END_SLACK_S = 1.0
_GREY_16_BITS = int.from_bytes(b"Y1\0\x10", "little")  # FFmpeg's tag for gray16le
_LIMIT = f"the limit is {MAX_PIXELS // 10**6} megapixels; give the camera's own frames"
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class FileFrame:
    path: Path
    """The file that holds the frame."""
    index: int
    """Counted from 0 through everything that one `read_frames` call reads."""
    offset_s: float | None
    """The time from the start of its video; None for a still."""
    pixels: Pixels


def read_frames(path: Path, palette: Palette = "auto") -> Iterator[FileFrame]:
    """White-hot frames in order. `auto` recognises false colour, and takes grey to be white-hot."""
    index = itertools.count()
    for file in frame_files(path):
        for offset_s, pixels in _read_file(file, palette):
            yield FileFrame(file, next(index), offset_s, ~pixels if palette == "black-hot" else pixels)


def read_image(path: Path, palette: Palette = "auto") -> Pixels:
    """A file's first frame."""
    return next(read_frames(path, palette)).pixels


def sample_frames(files: Sequence[Path], count: int) -> Iterator[Pixels]:
    """About `count` frames from all through the files, read as `auto`. A damaged file gives none."""
    chosen = files[:: -(-len(files) // count)]
    for file in chosen:
        with suppress(InputError):
            if file.suffix.lower() in VIDEO_SUFFIXES:
                samples = _video_samples(file, count // len(chosen))
                yield from map(_video_converter(samples, "auto"), samples)
            else:
                stills = _stills(file)
                yield from (_as_pixels(one, file, "auto") for one in stills[:: -(-len(stills) * len(chosen) // count)])


def count_frames(path: Path) -> int:
    """From the files' headers, so a video's share may be a few frames out."""
    return sum(_count(file) for file in frame_files(path))


def frame_files(path: Path) -> list[Path]:
    """The file itself, or a folder's images and videos with `frame2` before `frame10`."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder; check the name")
    files = [
        file
        for file in path.iterdir()
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and file.is_file()
    ]
    if not files:
        raise InputError(f"{path}: no images or videos in this folder; give the folder that holds the frames")
    return sorted(files, key=_natural_order)


def _natural_order(file: Path) -> tuple[list[tuple[str, float]], str]:
    """A name that is all one decimal number is a time, so 1.25 comes before 1.5."""
    if re.fullmatch(r"\d+\.\d+", file.stem):
        return [("", float(file.stem))], file.name
    return [(text, int(number or -1)) for text, number in re.findall(r"(\D*)(\d*)", file.stem.lower())], file.name


def _count(file: Path) -> int:
    suffix = file.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        with _opened_video(file) as video:
            return max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 1)
    if suffix == ".npy":
        return len(_array_stack(file))
    return max(cv2.imcount(str(file)), 1) if suffix in (".tif", ".tiff") else 1


def _read_file(file: Path, palette: Palette) -> Iterator[tuple[float | None, Pixels]]:
    if file.suffix.lower() in VIDEO_SUFFIXES:
        return _video_frames(file, palette)
    return ((None, _as_pixels(still, file, palette)) for still in _stills(file))


def _stills(file: Path) -> NDArray[Any] | list[NDArray[Any]]:
    return _array_stack(file) if file.suffix.lower() == ".npy" else _image_pages(file)


def _check_size(rows: float, columns: float, file: Path) -> None:
    if not 0 < rows * columns <= MAX_PIXELS:
        raise InputError(f"{file}: its frames are {columns:.0f}x{rows:.0f}, and {_LIMIT}")


def _check_header(file: Path) -> None:
    """A small file can unpack to gigabytes. Whatever else is wrong with it, decoding finds out."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file) as image:
            columns, rows = image.size
    except Image.DecompressionBombError as error:
        raise InputError(f"{file}: its frames are huge, and {_LIMIT}") from error
    except OSError, ValueError:
        return
    _check_size(rows, columns, file)


def _image_pages(file: Path) -> list[NDArray[Any]]:
    _check_header(file)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # cameras' own TIFF tags each draw a warning
    content, flags = np.fromfile(file, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    try:
        if file.suffix.lower() in (".tif", ".tiff"):
            pages = list(cv2.imdecodemulti(content, flags)[1])
        else:
            pages = [page] if (page := cv2.imdecode(content, flags)) is not None else []
    except cv2.error:
        pages = []
    if not pages:
        raise InputError(f"{file}: not an image, or damaged; give a PNG, TIFF, JPEG, .npy or video file")
    return pages


def _array_stack(file: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{file}: not a plain NumPy array; save the frames with numpy.save") from error
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3)):
        array = array[None]
    if array.dtype.kind not in "uif" or not array.size or array.ndim < 3 or array.shape[3:] not in ((), (1,), (3,)):
        raise InputError(f"{file}: holds {array.dtype} {array.shape}; save numbers as (frames, rows, columns)")
    return array[..., ::-1] if array.ndim == 4 else array  # arrays are red first, and OpenCV is blue first


def _as_pixels(still: NDArray[Any], file: Path, palette: Palette) -> Pixels:
    _check_size(still.shape[0], still.shape[1], file)
    still = np.array(still, order="C")
    if still.ndim == 3:
        if still.dtype == np.uint8 and still.shape[2] == 3:
            return white_hot_converter([still], palette)(still)
        still = still[..., still.shape[2] // 2]
    if still.dtype in (np.uint8, np.uint16):
        return np.ascontiguousarray(still)
    # Temperatures or signed counts: the detector needs only their order and spacing. No reading counts as the median.
    known = np.isfinite(still)
    values = np.where(known, still, np.median(still[known]) if known.any() else 0).astype(np.float64)
    return np.asarray(np.rint((values - values.min()) * (65535 / (np.ptp(values) or 1))), np.uint16)


@contextmanager
def _opened_video(file: Path) -> Iterator[cv2.VideoCapture]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(str(file.resolve()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        if not video.isOpened():
            raise InputError(f"{file}: not a video, or cut off before its index was written; copy or convert it again")
        _check_size(video.get(cv2.CAP_PROP_FRAME_HEIGHT), video.get(cv2.CAP_PROP_FRAME_WIDTH), file)
        if video.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16_BITS:
            video.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # or a person's few hundred counts would become one grey level
        yield video
    finally:
        video.release()


def _video_frames(file: Path, palette: Palette) -> Iterator[tuple[float | None, Pixels]]:
    convert = _video_converter(_video_samples(file, _SAMPLE_FRAMES), palette)
    with _opened_video(file) as video:
        rate_hz, offset_s = video.get(cv2.CAP_PROP_FPS) or 25, -math.inf
        while (result := video.read())[0]:
            stamp_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            offset_s = stamp_s if stamp_s > offset_s else offset_s + 1 / rate_hz
            yield offset_s, convert(result[1])
        stated_s = video.get(cv2.CAP_PROP_FRAME_COUNT) / rate_hz
    if offset_s + 1 / rate_hz < stated_s - _END_SLACK_S:
        _log.warning("%s: cut off or damaged: only %.1f of its %.1f s could be searched", file, offset_s, stated_s)


def _video_converter(samples: list[NDArray[Any]], palette: Palette) -> Callable[[NDArray[Any]], Pixels]:
    return np.asarray if samples[0].dtype == np.uint16 else white_hot_converter(samples, palette)


def _video_samples(file: Path, wanted: int) -> list[NDArray[Any]]:
    """Frames from all through the video, which may open on a title or a closed shutter."""
    samples = []
    with _opened_video(file) as video:
        count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 1)
        step = -(-count // wanted)
        for index in range(0, count, step):
            if step > _SEEK_FRAMES and index:
                video.set(cv2.CAP_PROP_POS_FRAMES, index)
            if (result := video.read())[0]:
                samples.append(result[1])
            for _ in range(step - 1 if step <= _SEEK_FRAMES else 0):
                video.grab()
    if not samples:
        raise InputError(f"{file}: no frame of this video can be decoded; convert it to H.264 MP4")
    return samples
