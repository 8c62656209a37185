"""Whether the payload is fit to search: one finding for each thing that it depends on."""

import os
import time
from dataclasses import dataclass

import numpy as np

from barnowl.camera import T2_IMAGE_PX, Camera
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Frame
from barnowl.settings import Settings
from barnowl_onboard.flight.host import Vitals, free_gb, nearest_existing
from barnowl_onboard.link.uplink import Uplink
from barnowl_onboard.pipeline import Pipeline

# Of the 40 ms between frames, this leaves room for a throttled processor.
_SLOWEST_FRAME_MS = 30.0
_TIMED_FRAMES = 25


@dataclass(frozen=True)
class Finding:
    item: str
    passed: bool
    detail: str
    fix: str = ""
    blind: bool = False
    """A sense gives nothing at all."""

    @classmethod
    def fault(cls, item: str, text: str, usual_fix: str = "") -> Finding:
        """From an error's text, in which the fix follows the last semicolon."""
        cause, _, fix = text.rpartition("; ")
        return cls(item, False, cause, fix) if cause else cls(item, False, text, usual_fix)

    def __str__(self) -> str:
        return f"{self.item}: {self.detail}" + (self.fix and f"; {self.fix}")


def check_lens(settings: Settings) -> Finding:
    try:
        camera = Camera.behind(settings.lens, *T2_IMAGE_PX)
    except InputError as error:
        return Finding.fault("lens", str(error))
    if camera.fault and settings.camera.model != "grey":  # whose frames may be smaller
        return Finding.fault("lens", camera.fault)
    return Finding("lens", True, f"focal length {camera.focal_px:.0f} px")


def check_speed(settings: Settings) -> Finding:
    """The pipeline's CPU time on noise, with no pose, so that the detector searches every scale."""
    try:
        pipeline = Pipeline(settings, "check", lambda _: None, utc_at_zero_s=time.time())
    except InputError as error:
        return Finding.fault("speed", str(error))
    random = np.random.default_rng(0)
    pixels = random.normal(6000, 10, T2_IMAGE_PX[::-1]).astype(np.uint16)
    sound = random.normal(0, 0.05, AUDIO_RATE_HZ // 25).astype(np.float32)
    pipeline.feed(Frame(0.0, pixels))
    started_s = time.thread_time()
    for number in range(1, _TIMED_FRAMES + 1):
        pipeline.feed(Frame(number / 25, pixels))
        pipeline.feed(AudioBlock(number / 25, sound))
    frame_ms = (time.thread_time() - started_s) * 1000 / _TIMED_FRAMES
    detail = f"{frame_ms:.1f} ms of CPU for each 40 ms frame"
    if frame_ms > _SLOWEST_FRAME_MS:
        return Finding("speed", False, detail, "cool the computer or use a faster one, or frames will be dropped")
    return Finding("speed", True, detail)


def check_link(uplink: Uplink, *, answered: bool | None) -> Finding:
    """`answered` is None if nothing is being reported, since a station answers only reports."""
    if not uplink.connected:
        cause = next(iter(uplink.warnings), "not connected yet").removeprefix("No link: ")
        return Finding.fault("link", cause, "start barnowl ground, join its network, and set pairing under [link]")
    if answered is False:
        return Finding("link", False, "the broker is up, but no station answers", "start barnowl ground")
    return Finding("link", True, "the ground station answers" if answered else "the broker accepts this aircraft")


def check_disk(settings: Settings) -> Finding:
    recorder = settings.recorder
    for folder in [settings.link.outbox.parent, *[recorder.folder] * recorder.enabled]:
        existing = nearest_existing(folder)
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            return Finding("disk", False, f"{folder} cannot be written", "run as its owner, or choose another folder")
    if not recorder.enabled:
        return Finding("disk", True, "recording is off")
    left_gb = free_gb(recorder.folder)
    hours = max(left_gb - recorder.min_free_gb, 0) / recorder.max_gb_per_hour
    detail = f"{left_gb:.1f} GB free, for {hours:.1f} h of recording"
    return Finding("disk", hours >= 0.5, detail, "" if hours >= 0.5 else f"move old flights out of {recorder.folder}")


def check_power(vitals: Vitals) -> Finding:
    warmth = "no temperature sensor" if vitals.cpu_temperature_c is None else f"CPU at {vitals.cpu_temperature_c:.0f} C"
    if vitals.under_voltage:
        return Finding("power", False, "the supply is under 4.63 V", "give the Pi its own regulator and short wires")
    if vitals.throttled:
        return Finding("power", False, f"throttled, {warmth}", "fit a heat sink, and keep the Pi out of the sun")
    return Finding("power", True, warmth)
