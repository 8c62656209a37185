"""Judging each changed contact, and telling the ground of it."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Literal

from barnowl.geodesy import LocalFrame
from barnowl.records import Detection, Sound
from barnowl.wire import Contact, Media, Upward
from barnowl_onboard.contacts.bodies import Body
from barnowl_onboard.contacts.book import ContactBook
from barnowl_onboard.contacts.callers import Caller, Hearing
from barnowl_onboard.contacts.tracklets import Picture
from barnowl_onboard.fusion.judge import SOUND_SECONDS, Fusion, Verdict, cut_crop
from barnowl_onboard.reporting.identity import FlightIdentity
from barnowl_onboard.reporting.media import clip_ogg, crop_jpeg, frame_jpeg, frame_scale
from barnowl_onboard.sound_history import SoundHistory
from barnowl_onboard.stopwatch import Stopwatch

REPORT_INTERVAL_S = 2.0  # the first report goes at once
MAX_WAITING_JOBS = 4  # past this, contacts wait their turn and their changes fold into one report
CLIP_S = 4.0
WORTH_A_NEW_JUDGEMENT = 0.1  # in heat score


@dataclass(frozen=True)
class _Grounds:
    """What a verdict rests on."""

    pictures: tuple[Picture, ...]
    heat_score: float
    hearing: Hearing | None

    def adds_to(self, judged: "_Grounds | None") -> bool:
        return (
            judged is None
            or self.hearing is not judged.hearing
            or self.heat_score > judged.heat_score + WORTH_A_NEW_JUDGEMENT
            or any(not judged.shows(best) for best in self.pictures[:1])
        )

    def shows(self, picture: Picture) -> bool:
        return any(best is picture for best in self.pictures[:1])


@dataclass
class _Report:
    """What the ground has been told of one contact. Only jobs touch `verdict`, and they run one at a time."""

    at_s: float = -math.inf
    revision: int = -1
    grounds: _Grounds | None = None
    clip_s: float | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict(0.0, "heat"))


class ContactReporter:
    """`executor`, which must have a single worker, takes fusion and encoding off the frame path."""

    def __init__(
        self,
        identity: FlightIdentity,
        book: ContactBook,
        fusion: Fusion,
        history: SoundHistory,
        emit: Callable[[Upward], object],
        executor: Executor | None,
        stopwatch: Stopwatch,
    ) -> None:
        self.contacts: dict[int, Contact] = {}
        self._identity, self._book, self._fusion, self._history = identity, book, fusion, history
        self._emit, self._executor, self._stopwatch = emit, executor, stopwatch
        self._reports: dict[int, _Report] = {}
        self._waiting: dict[Body | Caller, _Report] = {}
        self._jobs: deque[Future[list[Contact | Media]]] = deque()

    def report(self, now_s: float, origin: LocalFrame | None, finishing: bool = False) -> None:
        for changed in self._book.take_changed():
            self._waiting[changed] = self._reports.setdefault(changed.number, _Report())
        for subject, report in sorted(self._waiting.items(), key=lambda waiting: waiting[1].at_s):
            if finishing or (now_s - report.at_s >= REPORT_INTERVAL_S and len(self._jobs) < MAX_WAITING_JOBS):
                del self._waiting[subject]
                report.at_s, report.revision = now_s, report.revision + 1
                job = self._job(subject, report, origin, math.inf if finishing else now_s)
                if self._executor:
                    self._jobs.append(self._executor.submit(job))
                else:
                    with self._stopwatch.timing("fuse"):
                        messages = job()
                    self._send(messages)
        while self._jobs and (finishing or self._jobs[0].done()):
            self._send(self._jobs.popleft().result())

    def _send(self, messages: list[Contact | Media]) -> None:
        for message in messages:
            if isinstance(message, Contact):
                self.contacts[message.number] = message
            self._emit(message)

    def _job(
        self, subject: Body | Caller, report: _Report, origin: LocalFrame | None, now_s: float
    ) -> Callable[[], list[Contact | Media]]:
        """Reads the contact now, and leaves the slow work to the function that it returns."""
        callers = self._book.callers_of(subject) if isinstance(subject, Body) else [subject]
        hearing = max((caller.best for caller in callers), key=lambda heard: heard.event.score, default=None)
        contact = self._describe(subject, callers, report.revision, origin)
        grounds = _Grounds((), 0.0, hearing)
        if isinstance(subject, Body):
            grounds = _Grounds(tuple(subject.pictures), subject.score, hearing)
        judged, clip = report.grounds, self._new_clip(subject, report, hearing, now_s)
        judging = grounds.adds_to(judged) and bool(grounds.pictures or hearing)
        if judging:
            report.grounds = grounds

        def work() -> list[Contact | Media]:
            media = []
            if judging:
                crops = [cut_crop(picture.frame.pixels, picture.detection) for picture in grounds.pictures]
                sound = _middle(hearing.clip) if hearing and hearing.clip is not None else None
                sound_score = hearing.event.score if hearing else 0
                report.verdict = self._fusion.judge(crops, grounds.heat_score, sound, sound_score)
                if grounds.pictures and not (judged and judged.shows(grounds.pictures[0])):
                    media += self._pictures(contact, grounds.pictures[0])
            if clip:
                media.append(self._media(contact, "clip", clip[0], clip_ogg(clip[1])))
            return [_with_verdict(contact, report.verdict), *media]

        return work

    def _new_clip(
        self, subject: Body | Caller, report: _Report, hearing: Hearing | None, now_s: float
    ) -> tuple[float, Sound] | None:
        """The best call, with its time. For a silent body it is the sound round its best picture, in which the
        operator may yet hear something."""
        if hearing:
            at_s, clip = hearing.event.start_s, hearing.clip
        elif report.clip_s is None and isinstance(subject, Body) and subject.pictures:
            at_s = subject.pictures[0].frame.at_s
            clip = self._history.around(at_s, CLIP_S) if now_s - at_s >= CLIP_S / 2 else None
        else:
            return None
        if clip is None or at_s == report.clip_s:
            return None
        report.clip_s = at_s
        return at_s, clip

    def _describe(
        self, subject: Body | Caller, callers: list[Caller], revision: int, origin: LocalFrame | None
    ) -> Contact:
        body = subject if isinstance(subject, Body) else None
        lat, lon, radius_m = None, None, None
        place = subject.place if isinstance(subject, Body) else subject.disc
        if origin and place and not subject.unplaced_reason:
            lat, lon = (round(degrees, 7) for degrees in origin.to_degrees(*place.position_m))
            radius_m = round(place.radius_m, 1)
        return Contact(
            aircraft=self._identity.aircraft,
            flight=self._identity.flight,
            simulated=self._identity.simulated,
            number=subject.number,
            revision=revision,
            lat=lat,
            lon=lon,
            radius_m=radius_m,
            confidence=0.0,
            evidence="heat",
            first_seen_utc_s=self._identity.utc_s(subject.first_s),
            last_seen_utc_s=self._identity.utc_s(subject.last_s),
            sightings=body.sightings if body else 0,
            sounds=sum(caller.sounds for caller in callers),
            sound_label=callers[-1].best.event.label if callers else None,
            moving=body.moving if body else False,
            height_source=body.last_look.height_source if body else None,
            unplaced_reason=subject.unplaced_reason,
            merged_into=subject.merged_into,
        )

    def _pictures(self, contact: Contact, picture: Picture) -> list[Media]:
        pixels, at_s = picture.frame.pixels, picture.frame.at_s
        scale = frame_scale(pixels)
        boxes = {
            "box_px": _box_px(picture.detection, scale),
            "other_boxes_px": tuple(_box_px(other, scale) for other in picture.others),
        }
        return [
            self._media(contact, "crop", at_s, crop_jpeg(pixels, picture.detection)),
            self._media(contact, "frame", at_s, frame_jpeg(pixels)).model_copy(update=boxes),
        ]

    def _media(self, contact: Contact, role: Literal["crop", "frame", "clip"], at_s: float, data: bytes) -> Media:
        keys = contact.model_dump(include={"aircraft", "flight", "number", "revision"})
        return Media(**keys, role=role, utc_s=self._identity.utc_s(at_s), data=data)


def _with_verdict(contact: Contact, verdict: Verdict) -> Contact:
    return contact.model_copy(update={"confidence": round(verdict.confidence, 3), "evidence": verdict.evidence})


def _middle(clip: Sound) -> Sound:
    length = round(len(clip) * SOUND_SECONDS / CLIP_S)
    start = (len(clip) - length) // 2
    return clip[start : start + length]


def _box_px(box: Detection, scale: float) -> tuple[float, ...]:
    return tuple(round(size_px * scale, 1) for size_px in (box.left_px, box.top_px, box.width_px, box.height_px))
