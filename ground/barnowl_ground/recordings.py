"""Aircraft's recordings inside an incident: importing one, finding a frame, and marking a person in it."""

import bisect
import itertools
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.recording import Recording, layout
from barnowl.wire import Contact, Event, Media, Track, TrackPoint
from barnowl_ground.store import IncidentStore

FOLDER = "recordings"
MARKED = "marked-"
"""Starts the flight name of what an operator marked, so that no aircraft's own numbers can clash with it."""
MESSAGES_PER_COMMIT = 500
MARK_BOX_PX = 12
CROP_PX = 40
POINT_LASTS_S = 2.0
FARTHEST_CLICK_M = 150.0
VIDEOS_KEPT_OPEN = 4
"""A flight's index of frames takes tens of megabytes."""

_FILES = (layout.FRAMES, layout.SOUND, layout.SAMPLES, layout.TELEMETRY, layout.MESSAGES, layout.HEADER)
"""The header comes last: a copy that was cut short has none, and so is not yet a recording."""

PlacePixel = Callable[[Recording, int, tuple[float, float], tuple[int, int]], tuple[float, float, float] | str]
"""From a frame's number, a pixel and the frame's width and height: latitude, longitude and the 95 % radius in metres,
or why there is none. The aircraft's own geolocation does this, so the caller hands it in."""


@dataclass(frozen=True, slots=True)
class Imported:
    flight: str
    aircraft: str
    contacts: int
    new_contacts: int
    frames: int
    damaged: int


def flight_folders(path: Path) -> list[Path]:
    """`path` is one flight's folder, or the aircraft's folder of them."""
    inside = sorted(header.parent for header in path.glob(f"*/{layout.HEADER}"))
    return inside if inside and not (path / layout.HEADER).exists() else [path]


def import_recording(
    store: IncidentStore, recording: Recording, on_copy: Callable[[Path], None] = lambda _: None
) -> Imported:
    """Messages first, as they matter most. Importing again, or after Ctrl-C, adds only what is missing."""
    known = {record.id for record in store.contacts()}
    messages = recording.messages()
    while batch := list(itertools.islice(messages, MESSAGES_PER_COMMIT)):
        store.commit(batch)
    target = store.folder / FOLDER / recording.flight
    target.mkdir(parents=True, exist_ok=True)
    missing = [name for name in _FILES if _size(recording.folder / name) > _size(target / name)]
    for name in missing:
        on_copy(recording.folder / name)
        partial = target / f"{name}.partial"
        shutil.copyfile(recording.folder / name, partial)
        partial.replace(target / name)
    aircraft = recording.settings.aircraft
    if missing:
        store.remark(aircraft, f"Imported the recording of flight {recording.flight}")
    found = {record.id for record in store.contacts() if record.contact.flight == recording.flight}
    frames = len(recording.frame_times_utc_s)
    return Imported(recording.flight, aircraft, len(found), len(found - known), frames, recording.damaged)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else -1


def is_marked(contact: Contact) -> bool:
    return contact.flight.startswith(MARKED)


def flown_flight(contact: Contact) -> str:
    return contact.flight.removeprefix(MARKED)


class Video:
    """One recording's frames, and where the aircraft was for each."""

    def __init__(self, folder: Path) -> None:
        self.recording = Recording(folder)
        self.flight, self.aircraft = folder.name, self.recording.settings.aircraft

    @property
    def times_utc_s(self) -> list[float]:
        return self.recording.frame_times_utc_s

    @property
    def start_utc_s(self) -> float:
        """Without reading the index of frames, so that a whole night's flights are listed at once."""
        first = next((message for message in self.recording.messages() if isinstance(message, Event | Track)), None)
        if first is None:
            return self.recording.utc_at_zero_s
        return first.utc_s if isinstance(first, Event) else first.points[0].utc_s

    def jpeg(self, frame: int) -> bytes:
        jpeg = self.recording.frame_jpeg(self._checked(frame))
        if jpeg is None:
            raise InputError(f"frame {frame} is damaged; use the next one")
        return jpeg

    def where(self, frame: int) -> TrackPoint | None:
        utc_s = self.times_utc_s[self._checked(frame)]
        after = bisect.bisect(self._points, utc_s, key=lambda point: point.utc_s)
        near = [
            point for point in self._points[max(after - 1, 0) : after + 1] if abs(point.utc_s - utc_s) <= POINT_LASTS_S
        ]
        return min(near, key=lambda point: abs(point.utc_s - utc_s), default=None)

    def frame_over(self, lat_deg: float, lon_deg: float) -> int:
        """The frame whose middle was nearest to this place."""
        seeing = [point for point in self._points if point.footprint]
        if seeing:
            middles_m = LocalFrame(lat_deg, lon_deg).all_to_metres(np.array([p.footprint for p in seeing])).mean(axis=1)
            distances_m = np.hypot(*middles_m.T)
            frame = self.recording.frame_near(seeing[int(distances_m.argmin())].utc_s)
            if frame is not None and distances_m.min() <= FARTHEST_CLICK_M:
                return frame
        raise InputError("this flight did not film that place")

    @cached_property
    def _points(self) -> list[TrackPoint]:
        tracks = (message for message in self.recording.messages() if isinstance(message, Track))
        return sorted((point for track in tracks for point in track.points), key=lambda point: point.utc_s)

    def _checked(self, frame: int) -> int:
        if not 0 <= frame < len(self.times_utc_s):
            raise InputError(f"there is no frame {frame}; this recording has {len(self.times_utc_s)}, from 0")
        return frame


class ImportedRecordings:
    """Thread-safe. It notices what another process imports."""

    def __init__(self, store: IncidentStore, place_pixel: PlacePixel) -> None:
        self._store, self._place_pixel = store, place_pixel
        self._open = lru_cache(VIDEOS_KEPT_OPEN)(lambda folder, _size: Video(folder))
        self._lock = threading.Lock()

    def flights(self) -> list[str]:
        return sorted(path.parent.name for path in (self._store.folder / FOLDER).glob(f"*/{layout.HEADER}"))

    def videos(self) -> list[Video]:
        """The latest first."""
        videos = (Video(self._store.folder / FOLDER / flight) for flight in self.flights())
        return sorted(videos, key=lambda video: -video.start_utc_s)

    def video(self, flight: str) -> Video:
        if flight not in self.flights():
            raise InputError(f"{flight}: no such recording is in this incident; run barnowl import")
        folder = self._store.folder / FOLDER / flight
        # A longer copy of the same flight may have been imported since.
        return self._open(folder, _size(folder / layout.SAMPLES))

    def mark(self, flight: str, frame: int, across: float, down: float, who: str) -> str:
        """Makes a contact at these shares of the frame's width and height, and returns its id."""
        video = self.video(flight)
        jpeg, utc_s = video.jpeg(frame), video.times_utc_s[frame]
        pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if pixels is None:
            raise InputError(f"frame {frame} is damaged; use the next one")
        rows, columns = pixels.shape
        x_px, y_px = across * columns, down * rows
        place = self._place_pixel(video.recording, frame, (x_px, y_px), (columns, rows))
        lat, lon, radius_m = (None, None, None) if isinstance(place, str) else place
        crop = cv2.imencode(".jpg", cv2.getRectSubPix(pixels, (CROP_PX, CROP_PX), (x_px - 0.5, y_px - 0.5)))[1]
        box_px = (x_px - MARK_BOX_PX / 2, y_px - MARK_BOX_PX / 2, MARK_BOX_PX, MARK_BOX_PX)
        with self._lock:
            name = (MARKED + flight)[:32]
            number = 1 + sum(record.contact.flight == name for record in self._store.contacts(include_merged=True))
            contact = Contact(
                aircraft=video.aircraft,
                flight=name,
                number=number,
                lat=lat,
                lon=lon,
                radius_m=radius_m,
                confidence=1.0,
                evidence="heat",
                first_seen_utc_s=utc_s,
                last_seen_utc_s=utc_s,
                sightings=1,
                unplaced_reason=place[:200] if isinstance(place, str) else None,
                simulated=video.recording.simulated,
            )
            whole = Media(
                aircraft=video.aircraft, flight=name, number=number, role="frame", utc_s=utc_s, data=jpeg, box_px=box_px
            )
            close_up = whole.model_copy(update={"role": "crop", "data": crop.tobytes(), "box_px": None})
            self._store.commit([contact, whole, close_up])
        self._store.decide(contact.id, "note", who, f"Marked by eye in frame {frame} of the recording")
        return contact.id
