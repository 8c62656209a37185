"""The messages between aircraft and ground, as JSON over MQTT. docs/messages.md is the contract.

A `Stored` message waits in the aircraft's outbox until the ground acknowledges its key and revision.
The others describe the present, and are dropped when the link is down.
"""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from barnowl.records import Evidence, HeightSource, SoundLabel

WIRE_VERSION = 1
MAX_MESSAGE_BYTES = 1_000_000
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$"

Name = Annotated[str, Field(pattern=NAME_PATTERN)]
"""Safe as a topic level, a login and a file name."""
Text = Annotated[str, Field(max_length=200)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
LatLon = tuple[Latitude, Longitude]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
UtcSeconds = Annotated[float, Field(ge=0, lt=2**33)]
Footprint = tuple[LatLon, LatLon, LatLon, LatLon]
"""The ground under the image's top left, top right, bottom right and bottom left corners."""
RecallCurve = Annotated[tuple[tuple[Annotated[float, Field(gt=0)], Share], ...], Field(max_length=64)]
"""Pairs of a pixel's size on the ground, in metres, and the share of people in the open whom one pass finds."""


class RefusedMessageError(ValueError):
    """Bytes that are no message of this version."""

    def __init__(self, reason: Literal["oversized", "newer_version", "malformed"], detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


class Part(BaseModel):
    # Unknown fields are ignored, so that a later release can add some without a new version.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class Message(Part):
    version: Literal[1] = 1
    aircraft: Name


class Stored(Message):
    """Of two messages with one `key`, the higher `revision` stands."""

    priority: ClassVar[int]
    """Lower goes first when the link is narrow."""
    flight: Name
    """Eight random hexadecimal digits, new each time that the payload starts."""
    number: Count
    revision: Count = 0

    @property
    def key(self) -> str:
        return f"{type(self).__name__.lower()}/{self.flight}/{self.number}"


def pilots_label(number: int) -> str:
    """The aircraft cannot know the map's labels. With a bare 7, the pilot's contact would be taken for the map's C7."""
    return f"P{number}"


class Contact(Stored):
    """One possible person. With no trustworthy pose it has no position, and `unplaced_reason` says why."""

    priority = 0
    kind: Literal["contact"] = "contact"
    lat: Latitude | None
    lon: Longitude | None
    radius_m: Annotated[float, Field(gt=0, le=1e5)] | None
    """The person is within this of the position 95 times in 100."""
    confidence: Share
    evidence: Evidence
    first_seen_utc_s: UtcSeconds
    last_seen_utc_s: UtcSeconds
    sightings: Count = 0
    sounds: Count = 0
    sound_label: SoundLabel | None = None
    moving: bool = False
    height_source: HeightSource | None = None
    unplaced_reason: Text | None = None
    merged_into: Count | None = None
    """The number of the contact, of this flight, that this one proved to be."""
    simulated: bool = False

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.lat is None) != (self.lon is None) or (self.lat is not None and self.radius_m is None):
            raise ValueError("a position needs lat, lon and radius_m")
        return self

    @property
    def id(self) -> str:
        return f"{self.flight}-{self.number}"


class Media(Stored):
    """A picture (JPEG) or clip (Ogg) of the contact with this `number`."""

    priority = 2
    kind: Literal["media"] = "media"
    role: Literal["crop", "frame", "clip"]
    utc_s: UtcSeconds
    data: bytes
    box_px: tuple[float, float, float, float] | None = None
    """In a frame, the contact's left, top, width and height. Nothing is drawn on the picture."""
    other_boxes_px: tuple[tuple[float, float, float, float], ...] = ()
    """Every other detection in that frame."""

    @property
    def key(self) -> str:
        return f"{super().key}/{self.role}"


class Event(Stored):
    """A line for the incident's log."""

    priority = 1
    kind: Literal["event"] = "event"
    utc_s: UtcSeconds
    event: Literal["takeoff", "landing", "note"]
    lat: Latitude | None = None
    lon: Longitude | None = None
    text: Text = ""


class TrackPoint(Part):
    utc_s: UtcSeconds
    lat: Latitude
    lon: Longitude
    height_agl_m: float
    heading_deg: float
    footprint: Footprint | None = None
    """Present only if the detector read a usable frame here. Coverage counts nothing else."""
    ground_pixel_m: Annotated[float, Field(gt=0)] | None = None


class Track(Stored):
    """The next few seconds of the path. Points come close enough for their footprints to overlap."""

    priority = 3
    kind: Literal["track"] = "track"
    points: Annotated[tuple[TrackPoint, ...], Field(min_length=1, max_length=1000)]
    recall: RecallCurve = ()
    """As measured for the detector that read these frames. Without it, they count for no coverage."""


class SensorHealth(Part):
    state: Literal["ok", "stale", "missing"]
    """`missing` has never delivered; `stale` has stopped, or delivers nothing usable."""
    age_s: float | None = None
    detail: Text = ""


class HostHealth(Part):
    cpu_temperature_c: float | None = None
    throttled: bool | None = None
    disk_free_gb: float | None = None
    recording: bool = False
    dropped_frames: Count = 0
    audio_overruns: Count = 0
    outbox_waiting: Count = 0
    warnings: Annotated[tuple[Text, ...], Field(max_length=20)] = ()


class LookCloserStatus(Part):
    state: Text
    active: bool
    """The payload is steering. If it now falls silent, the aircraft hovers until the pilot acts."""
    needs_pilot: bool = False
    """The payload has stopped steering, and the aircraft hovers where it was left."""
    contact_number: Count | None = None
    detail: Text = ""


class Traffic(Part):
    """Another aircraft, as the autopilot's ADS-B receiver reports it."""

    icao: Count
    callsign: Text = ""
    lat: Latitude
    lon: Longitude
    altitude_amsl_m: float | None = None
    heading_deg: float | None = None


class Status(Message):
    """The aircraft now. It is also the heartbeat: the ground judges the link by the age of the last one."""

    kind: Literal["status"] = "status"
    flight: Name
    utc_s: UtcSeconds
    where: TrackPoint | None
    home: LatLon | None = None
    airborne: bool | None = None
    mode: Text | None = None
    battery_percent: float | None = None
    frame_rate_hz: float = 0.0
    camera: SensorHealth
    microphone: SensorHealth
    pose: SensorHealth
    host: HostHealth | None = None
    look_closer: LookCloserStatus | None = None
    traffic: Annotated[tuple[Traffic, ...], Field(max_length=50)] = ()
    simulated: bool = False


class Preview(Message):
    """The latest frame, as a JPEG."""

    kind: Literal["preview"] = "preview"
    data: bytes


class Airspace(Message):
    """What the microphone at the launch point hears. It repeats each second, so that silence shows as a fault."""

    kind: Literal["airspace"] = "airspace"
    heard: Literal["helicopter", "airplane", "drone", "background"]
    score: Share


class Acknowledgement(Message):
    """The ground has committed these keys at these revisions."""

    kind: Literal["acknowledgement"] = "acknowledgement"
    station: Name
    """Random for each run of a station. With several, each is sent what it has not acknowledged itself."""
    committed: Annotated[tuple[tuple[Text, Count], ...], Field(max_length=1000)]


class Command(Message):
    """The operator's request to look closer at a contact, or to stop doing so."""

    kind: Literal["command"] = "command"
    action: Literal["look_closer", "resume"]
    flight: Name
    contact_number: Count | None = None
    status_utc_s: UtcSeconds
    """From the newest status that the ground had. The command expires by it, so the two clocks need not agree."""
    nonce: Name
    signature: Text = ""


Upward = Contact | Media | Event | Track | Status | Preview | Airspace
Downward = Acknowledgement | Command


class _Versioned(BaseModel):
    version: int


_MESSAGES: TypeAdapter[Upward | Downward] = TypeAdapter(Annotated[Upward | Downward, Field(discriminator="kind")])


def topic(aircraft: str, direction: Literal["up", "down"], kind: str) -> str:
    """Either name may be the wildcard `+`."""
    return f"barnowl/{aircraft}/{direction}/{kind}"


def topic_of(message: Upward | Downward) -> str:
    return topic(message.aircraft, "down" if isinstance(message, Downward) else "up", message.kind)


def encode(message: Message) -> bytes:
    return message.model_dump_json().encode()


def decode(payload: bytes) -> Upward | Downward:
    if len(payload) > MAX_MESSAGE_BYTES:
        raise RefusedMessageError("oversized", f"{len(payload)} bytes, above the limit of {MAX_MESSAGE_BYTES}")
    try:
        version = _Versioned.model_validate_json(payload).version
        if version > WIRE_VERSION:
            raise RefusedMessageError("newer_version", f"version {version}; this release reads {WIRE_VERSION}")
        return _MESSAGES.validate_json(payload)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise RefusedMessageError("malformed", f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"[:200]) from error
