"""The files of a recording, and the lines in them."""

import struct

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from barnowl.recording.frames import ToneCurve
from barnowl.records import AUDIO_RATE_HZ, Attitude, GimbalAttitude, Position, Tick, VehicleStatus
from barnowl.wire import Count, Name

RECORDING_VERSION = 1
HEADER, SAMPLES, FRAMES, SOUND = "recording.json", "samples.jsonl", "frames.mjpeg", "sound.wav"
TELEMETRY, MESSAGES = "telemetry.tlog", "messages.jsonl"

# A list of what may be kept, so that a later table's secrets stay out without anyone remembering this.
RECORDED_SETTINGS = {"version", "aircraft", "lens", "mount", "geolocation", "models", "camera", "microphone"}
SOUND_FULL_SCALE = 2**15
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
WAV_HEADER_BYTES = _WAV_HEADER.size
_LENGTH_UNKNOWN = 0xFFFFFFFF


def wav_header(data_bytes: int = _LENGTH_UNKNOWN) -> bytes:
    """Of unknown length, as a stream's is, players read to the end of the file: a power cut spoils nothing."""
    riff, data = min(data_bytes + WAV_HEADER_BYTES - 8, _LENGTH_UNKNOWN), min(data_bytes, _LENGTH_UNKNOWN)
    mono_16_bit = (1, 1, AUDIO_RATE_HZ, 2 * AUDIO_RATE_HZ, 2, 16)
    return _WAV_HEADER.pack(b"RIFF", riff, b"WAVE", b"fmt ", 16, *mono_16_bit, b"data", data)


class Versioned(BaseModel):
    version: int


class Header(Versioned):
    flight: Name
    utc_at_zero_s: float
    """By the computer's clock, which on a Pi can be days out. A `VehicleStatus` with UTC overrules it."""
    simulated: bool
    settings: dict[str, JsonValue]


class FrameEntry(BaseModel):
    at_s: float
    usable: bool
    offset: int = Field(ge=0)
    size: Count
    curve: ToneCurve | None
    """None for a camera that gives 8 bits."""


class SoundEntry(BaseModel):
    at_s: float
    first: int = Field(ge=0)
    count: Count


class Line(BaseModel):
    """One sample, in the order that the pipeline took them. One field is set."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    frame: FrameEntry | None = None
    sound: SoundEntry | None = None
    position: Position | None = None
    attitude: Attitude | None = None
    gimbal: GimbalAttitude | None = None
    status: VehicleStatus | None = None
    tick: Tick | None = None


FIELD_OF_SAMPLE: dict[type, str] = {
    Position: "position",
    Attitude: "attitude",
    GimbalAttitude: "gimbal",
    VehicleStatus: "status",
    Tick: "tick",
}
