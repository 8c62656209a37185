"""The [camera] table."""

from typing import Literal

from pydantic import Field

from barnowl.settings.section import Section


class CameraSettings(Section):
    """The thermal camera. Its lens and mount have tables of their own."""

    model: Literal["auto", "t2_v1", "t2_v2", "p2", "grey"] = "auto"
    """`auto` tells the T2's generations and the P2 Pro or TC001 (`p2`) apart. `grey` is any other UVC camera, set to
    white-hot; it is never chosen by itself, since a webcam would pass for one."""
    device: str | None = None
    """A path such as `/dev/v4l/by-id/...`, or part of the camera's name. By default it is found by its USB id."""
    latency_s: float = Field(0.04, ge=0, le=1)
    """From exposure to the frame's time stamp. The default assumes one frame."""
    shutter_interval_s: float = Field(180.0, ge=8, le=600)
    """The longest time between a T2's shutter events. From half of it on, a turn or a hover brings one forward."""
