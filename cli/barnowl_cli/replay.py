"""`barnowl replay`."""

import hashlib
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from barnowl.errors import InputError
from barnowl_cli.options import Config, Headless, Json

if TYPE_CHECKING:
    from barnowl.settings import Settings
    from barnowl_cli.search import Search
    from barnowl_onboard.sources.loose_files import LooseFiles

GUESSED_HEADING_BIAS_DEG = 20.0  # wind turns the nose off the track
LATEST_START_S = 86_400


def replay(
    recording: Path | None = None,
    /,
    *,
    thermal: Path | None = None,
    telemetry: Path | None = None,
    audio: Path | None = None,
    focal_px: float | None = None,
    palette: Literal["auto", "white-hot", "black-hot", "iron", "rainbow"] = "auto",
    fps: float | None = None,
    thermal_start_s: float | None = None,
    audio_start_s: float = 0.0,
    heading_from_track: bool = False,
    config: Config = None,
    out: Path | None = None,
    speed: float = 4.0,
    headless: Headless = False,
    json: Json = False,
) -> None:
    """Run a recorded flight, or loose files, through the payload and onto the map.

    Example: barnowl replay --thermal images --telemetry poses.csv --focal-px 526

    Args:
        recording: A folder that `barnowl fly` recorded.
        thermal: A video or a folder of images. A DJI video's .SRT file is found beside it.
        telemetry: A .tlog, an ArduPilot .bin, a DJI .SRT, or a CSV of poses.
        audio: A sound file.
        focal_px: The focal length, in pixels of these frames.
        palette: How the frames show heat. Auto recognises false colour and black-hot.
        fps: The rate of images that the telemetry does not name.
        thermal_start_s: How long after the telemetry the frames begin.
        audio_start_s: How long after the telemetry the sound begins.
        heading_from_track: For a log with no heading: take the course over the ground, and widen each radius.
        out: The incident folder. With a map, the default is a new one under incidents/.
        speed: How many times faster than real time the map plays.
    """
    from barnowl_cli.output import notify
    from barnowl_cli.search import print_contacts, run_search
    from barnowl_onboard.sources.loose_files import LooseFiles

    if bool(recording) == bool(thermal or telemetry or audio):
        raise InputError("give either a recording's folder, or loose files with --thermal, --telemetry and --audio")
    if fps is not None and not 0.01 <= fps <= 1000:
        raise InputError(f"--fps {fps:g}: give the frames a second, from 0.01 to 1000")
    for option, start_s in (("--thermal-start-s", thermal_start_s), ("--audio-start-s", audio_start_s)):
        if not abs(start_s or 0) <= LATEST_START_S:
            raise InputError(f"{option} {start_s:g}: give the seconds after the telemetry begins, a day at most")
    if recording:
        search = _recorded(recording, config, focal_px)
    else:
        files = LooseFiles(thermal, telemetry, audio, palette, fps, thermal_start_s, audio_start_s, heading_from_track)
        search = _loose(files, config, focal_px)
    if out is None and not headless:
        out = Path("incidents", f"replay-{datetime.now(UTC):%Y%m%d-%H%M%S}")
        notify(f"The incident is kept in {out}")
    run_search(search, partial(print_contacts, as_json=json), out=out, headless=headless, speed=speed)


def _recorded(folder: Path, config: Path | None, focal_px: float | None) -> Search:
    from barnowl.recording import Recording
    from barnowl.settings import load_settings
    from barnowl_cli.search import Search

    recording = Recording(folder)
    settings = _with_focal_length(load_settings(config) if config else recording.settings, focal_px)
    times_s = recording.frame_times_s
    return Search(
        settings,
        _flight_id(recording.flight, settings),
        recording.samples(),
        recording.utc_at_zero_s,
        duration_s=times_s[-1] - times_s[0] if len(times_s) else None,
        simulated=recording.simulated,
    )


def _loose(files: LooseFiles, config: Path | None, focal_px: float | None) -> Search:
    from barnowl.settings import load_settings
    from barnowl_cli.output import notify
    from barnowl_cli.search import Search
    from barnowl_onboard.sources.loose_files import LooseFlight

    settings = _with_focal_length(load_settings(config), focal_px)
    flight = LooseFlight(files)
    if files.thermal and flight.telemetry_path and not (settings.lens.focal_px or settings.lens.focal_mm):
        raise InputError("--focal-px is needed to place what is seen: the focal length over the pixel pitch")
    if flight.has_gimbal:
        settings = settings.model_copy(update={"mount": settings.mount.model_copy(update={"kind": "gimbal"})})
    if files.heading_from_track:
        geolocation = settings.geolocation.model_copy(update={"compass_bias_deg": GUESSED_HEADING_BIAS_DEG})
        settings = settings.model_copy(update={"geolocation": geolocation})
    sources = {"camera": files.thermal, "telemetry": flight.telemetry_path, "microphone": files.audio}
    for note in [*flight.notes, *(f"Missing: {sensor}" for sensor, path in sources.items() if path is None)]:
        notify(note)
    stamps = [(path.resolve(), path.stat().st_mtime_ns) for path in sources.values() if path]
    flight_id = _flight_id(files, stamps, settings)
    return Search(settings, flight_id, flight.samples(), flight.utc_at_zero_s or time.time(), flight.duration_s)


def _with_focal_length(settings: Settings, focal_px: float | None) -> Settings:
    from barnowl.settings.optics import LensSettings
    from barnowl.settings.section import validate

    if focal_px is None:
        return settings
    lens = validate({"focal_px": focal_px, "distortion": settings.lens.distortion}, LensSettings, "--focal-px")
    return settings.model_copy(update={"lens": lens})


def _flight_id(*inputs: object) -> str:
    """The same for the same inputs, so that replaying them into an incident twice adds nothing."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]
