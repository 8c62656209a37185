"""Judging each changed contact, and telling the ground of it."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import Literal

from barnowl.geodesy import LocalFrame
from barnowl.records import Detection, Pixels, Sound, SoundEvent
from barnowl.wire import Contact, Media, Upward
from barnowl_onboard.contacts.bodies import Body
from barnowl_onboard.contacts.book import ContactBook
from barnowl_onboard.contacts.callers import Caller, Hearing
from barnowl_onboard.contacts.pictures import Picture
from barnowl_onboard.fusion.judge import SOUND_SECONDS, Fusion, Verdict
from barnowl_onboard.reporting.identity import FlightIdentity
from barnowl_onboard.reporting.media import clip_ogg, crop_jpeg, frame_jpeg, frame_scale
from barnowl_onboard.sound_history import SoundHistory
from barnowl_onboard.stopwatch import Stopwatch

REPORT_INTERVAL_S = 2.0  # the first report goes at once
MAX_WAITING_JOBS = 4  # past this, contacts wait their turn and their changes fold into one report
CLIP_S = 4.0
WORTH_A_NEW_JUDGEMENT = 0.1  # in heat score
SURE_HEAT = 0.7  # from this heat score on, a body is raised whatever fusion makes of it


@dataclass(frozen=True)
class _Grounds:
    """What a verdict rests on."""

    best_picture: Picture | None = None
    heat_score: float = 0.0
    sound: SoundEvent | None = None

    def adds_to(self, judged: _Grounds) -> bool:
        return (
            self.best_picture is not judged.best_picture
            or self.heat_score > judged.heat_score + WORTH_A_NEW_JUDGEMENT
            or self.sound is not judged.sound
        )


@dataclass
class _Report:
    """What the ground has been told of one contact. Only jobs touch the last three, and they run one at a time."""

    at_s: float = -math.inf
    revision: int = -1
    grounds: _Grounds = field(default_factory=_Grounds)
    clip_s: float | None = None
    verdict: Verdict = field(default_factory=lambda: Verdict(0.0, "heat"))
    raised: bool = False
    unsent: dict[str, Media] = field(default_factory=dict)
    """By role."""


class ContactReporter:
    """`executor`, which must have a single worker, takes fusion and encoding off the frame path.

    A body that is neither heard nor sure by heat is raised only if fusion gives it `least_confidence`.
    """

    def __init__(
        self,
        identity: FlightIdentity,
        book: ContactBook,
        fusion: Fusion,
        history: SoundHistory,
        emit: Callable[[Upward], object],
        executor: Executor | None,
        stopwatch: Stopwatch,
        least_confidence: float,
    ) -> None:
        self.contacts: dict[int, Contact] = {}
        self._identity, self._book, self._fusion, self._history = identity, book, fusion, history
        self._emit, self._executor, self._stopwatch = emit, executor, stopwatch
        self._least_confidence = least_confidence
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
        pictures, heat_score = (subject.pictures, subject.score) if isinstance(subject, Body) else ([], 0.0)
        best = pictures[0] if pictures else None
        grounds = _Grounds(best, heat_score, hearing.event if hearing else None)
        judging = bool(pictures or hearing) and grounds.adds_to(report.grounds)
        crops = [picture.crop for picture in pictures] if judging else []
        frame = best.pixels if best and best.is_whole and best is not report.grounds.best_picture else None
        clip = self._new_clip(subject, report, hearing, now_s)
        needs_verdict = isinstance(subject, Body) and not (
            hearing or heat_score >= SURE_HEAT or subject.stands_for_another
        )
        if judging:
            report.grounds = grounds
        for picture in subject.past_pictures if isinstance(subject, Body) else ():
            picture.keep_only_the_crop()

        def work() -> list[Contact | Media]:
            if judging:
                sound = _middle(hearing.clip) if hearing and hearing.clip is not None else None
                report.verdict = self._fusion.judge(crops, heat_score, sound, hearing.event.score if hearing else 0)
            media = self._pictures(contact, best, frame) if best and frame is not None else []
            if clip:
                media.append(self._media(contact, "clip", clip[0], clip_ogg(clip[1])))
            report.unsent |= {one.role: one for one in media}
            # What both stages doubt waits for more evidence. Once raised, a contact is never withheld again.
            report.raised |= not needs_verdict or report.verdict.confidence >= self._least_confidence
            if not report.raised:
                return []
            media, report.unsent = list(report.unsent.values()), {}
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
            at_s = subject.pictures[0].at_s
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

    def _pictures(self, contact: Contact, picture: Picture, pixels: Pixels) -> list[Media]:
        at_s, scale = picture.at_s, frame_scale(pixels)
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
