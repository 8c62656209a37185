"""Frames, poses and sound from separate files, put on one clock."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from barnowl.errors import InputError
from barnowl.records import Frame, Sample, Telemetry, VehicleStatus
from barnowl_onboard.autopilot.logs import read_telemetry
from barnowl_onboard.geolocation.poses import USEFUL_POSITION_S
from barnowl_onboard.sources.audio import read_audio
from barnowl_onboard.sources.dji import read_dji_subtitles
from barnowl_onboard.sources.frames import VIDEO_SUFFIXES, FileFrame, count_frames, frame_files, read_frames, read_image
from barnowl_onboard.sources.palettes import Palette
from barnowl_onboard.sources.polarity import settle_palette
from barnowl_onboard.sources.pose_log import PoseLog
from barnowl_onboard.sources.pose_table import read_pose_table

SAME_LENGTH_S = 3.0  # a video and a log that differ by more than this, and a twentieth, did not start together


@dataclass(frozen=True)
class LooseFiles:
    thermal: Path | None = None
    telemetry: Path | None = None
    audio: Path | None = None
    palette: Palette = "auto"
    frame_rate_hz: float | None = None
    """Of stills that the telemetry does not name."""
    thermal_start_s: float | None = None
    """When the frames begin, counted from the start of the telemetry."""
    audio_start_s: float = 0.0
    heading_from_track: bool = False


class LooseFlight:
    """Opening it checks that the files belong together. `notes` says what was assumed."""

    def __init__(self, files: LooseFiles) -> None:
        self._files = files
        self.notes: list[str] = []
        self.telemetry_path = files.telemetry or _subtitles_beside(files.thermal)
        self._log = self._read_log()
        self._telemetry: list[Telemetry] = []
        if self.telemetry_path:
            self._telemetry = list(self._log.telemetry() if self._log else read_telemetry(self.telemetry_path))
        self.has_gimbal = bool(self._log and self._log.has_gimbal)
        self.duration_s = self._telemetry[-1].at_s if self._telemetry else None
        self._frames = self._timed_frames(files.thermal) if files.thermal else iter(())

    @property
    def utc_at_zero_s(self) -> float | None:
        statuses = (sample for sample in self._telemetry if isinstance(sample, VehicleStatus))
        return next((status.utc_s - status.at_s for status in statuses if status.utc_s is not None), None)

    def samples(self) -> Iterator[Sample]:
        sound = read_audio(self._files.audio, self._files.audio_start_s) if self._files.audio else ()
        streams: list[Iterable[Sample]] = [self._telemetry, self._frames, sound]
        return heapq.merge(*streams, key=lambda sample: sample.at_s)

    def _read_log(self) -> PoseLog | None:
        path = self.telemetry_path
        if path is None or path.suffix.lower() in (".tlog", ".bin"):
            return None
        log = read_dji_subtitles(path) if path.suffix.lower() == ".srt" else read_pose_table(path)
        if self._files.heading_from_track:
            return log.headed_along_track()
        if not log.has_heading:
            raise InputError(
                f"{path}: no heading_deg or camera angles, so nothing can be placed; if the aircraft flew nose first "
                "with the camera as [mount] has it (straight down by default), add --heading-from-track"
            )
        return log

    def _timed_frames(self, thermal: Path) -> Iterator[Frame]:
        files, log = self._files, self._log
        paths = frame_files(thermal)
        is_video = paths[0].suffix.lower() in VIDEO_SUFFIXES
        if is_video and len(paths) > 1:
            raise InputError(f"{thermal}: several files, with a video among them; replay one video at a time")
        palette = settle_palette(paths, files.palette)
        if log and files.thermal_start_s is None and files.frame_rate_hz is None:
            named = any(pose.file for pose in log.poses)
            if named and not is_video and thermal.suffix.lower() != ".npy":
                return self._frames_by_name(paths, log, palette)
            if (named or not is_video) and count_frames(thermal) == len(log.poses):
                self.notes.append(f"{thermal.name}: one frame for each row of {log.path.name}")
                rows = zip(log.poses, read_frames(thermal, palette), strict=False)
                return (Frame(pose.at_s, frame.pixels) for pose, frame in rows)
        if self._telemetry:
            self._check_timing(thermal, is_video)
        return (Frame(self._time_s(frame), frame.pixels) for frame in read_frames(thermal, palette))

    def _check_timing(self, thermal: Path, is_video: bool) -> None:
        files = self._files
        if not is_video and files.frame_rate_hz is None:
            raise InputError(f"{thermal}: the frames have no times; give --fps, or a pose CSV with a file column")
        if files.thermal_start_s is not None or (self.telemetry_path or Path()).suffix.lower() == ".srt":
            return
        first = [self._time_s(frame) for frame in itertools.islice(read_frames(thermal), 10)]
        frames_s = (first[-1] - first[0]) / max(len(first) - 1, 1) * count_frames(thermal)
        telemetry_s = self._telemetry[-1].at_s - self._telemetry[0].at_s
        if abs(frames_s - telemetry_s) > SAME_LENGTH_S + telemetry_s / 20:
            raise InputError(
                f"{thermal}: it lasts {frames_s:.0f} s and the telemetry {telemetry_s:.0f} s; "
                "say with --thermal-start-s how long after the telemetry it began (0 if together)"
            )
        self.notes.append(f"{thermal.name} is taken to begin with the telemetry; --thermal-start-s says otherwise")

    def _time_s(self, frame: FileFrame) -> float:
        rate_hz = self._files.frame_rate_hz
        offset_s = frame.index / (rate_hz or 1.0) if rate_hz or frame.offset_s is None else frame.offset_s
        return (self._files.thermal_start_s or 0.0) + offset_s

    def _frames_by_name(self, paths: list[Path], log: PoseLog, palette: Palette) -> Iterator[Frame]:
        times_s: dict[str, float] = {}
        for pose in log.poses:
            if pose.file and times_s.setdefault(_stem(pose.file), pose.at_s) != pose.at_s:
                raise InputError(f"{log.path}: {pose.file} is in two rows; keep the one that is right")
        unlisted = [path for path in paths if _stem(path.name) not in times_s]
        if len(unlisted) == len(paths):
            raise InputError(f"{log.path}: its file column names no image in {paths[0].parent}; give the right folder")
        if unlisted:
            self.notes.append(f"{len(unlisted)} images, such as {unlisted[0].name}, have no row and cannot be placed")
        # They are searched all the same, long after the last pose, where nothing can lend them a position.
        after_s = log.poses[-1].at_s + 2 * USEFUL_POSITION_S
        times_s |= {_stem(path.name): after_s + index for index, path in enumerate(unlisted)}
        timed = sorted((times_s[_stem(path.name)], path) for path in paths)
        return (Frame(at_s, read_image(path, palette)) for at_s, path in timed)


def _stem(name: str) -> str:
    """A spreadsheet turns 007 into 7, and images get converted to other formats."""
    return Path(name).stem.casefold().lstrip("0") if Path(name).suffix[1:].isalpha() else name.casefold().lstrip("0")


def _subtitles_beside(video: Path | None) -> Path | None:
    if video is None or video.suffix.lower() not in VIDEO_SUFFIXES:
        return None
    return next((path for suffix in (".SRT", ".srt") if (path := video.with_suffix(suffix)).is_file()), None)
