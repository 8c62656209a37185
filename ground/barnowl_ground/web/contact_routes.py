"""Contacts, their media, and decisions about them."""

import io
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import soundfile
import soxr
from fastapi import APIRouter, HTTPException, Response
from pydantic import Field
from pydantic_core import to_json

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl.spectrogram import spectrogram_plane
from barnowl_ground.store import Action, ContactRecord, MediaRole
from barnowl_ground.store.review import describe
from barnowl_ground.web import contact_views
from barnowl_ground.web.forms import Remark, Signed
from barnowl_ground.web.search import Search

LONGEST_CLIP_S = 30
SPECTROGRAM_PX = (600, 120)


class DecisionForm(Signed):
    action: Action
    text: Remark = ""
    signs: Annotated[list[str], Field(max_length=10_000)] | None = None


def contact_routes(search: Search) -> APIRouter:
    routes, store = APIRouter(prefix="/api/contacts"), search.store

    @routes.get("")
    def contacts(since: int = 0) -> Response:
        change = store.change
        summaries = [contact_views.summary(record) for record in store.contacts(since, include_merged=since > 0)]
        return Response(to_json({"change": change, "contacts": summaries}), media_type="application/json")

    @routes.get("/{contact_id}")
    def contact(contact_id: str) -> dict[str, Any]:
        return detail_of(search, find(search, contact_id))

    @routes.post("/{contact_id}/decisions")
    def decide(contact_id: str, form: DecisionForm) -> dict[str, Any]:
        before, undoing = find(search, contact_id), form.action == "undo"
        after = store.decide(before.id, form.action, form.who, form.text, form.signs)
        line = describe((before if undoing else after).decisions[-1], after.label)
        return detail_of(search, after) | {"logged": f"Undid: {line}" if undoing else line}

    @routes.post("/{contact_id}/look-closer")
    def look_closer(contact_id: str, form: Signed) -> dict[str, str]:
        record = find(search, contact_id)
        aircraft = record.contact.aircraft
        search.station.send_command(aircraft, "look_closer", record.contact.number, flight=record.contact.flight)
        store.remark(form.who, f"Asked {aircraft} to look closer at {record.label}")
        return {"sent_to": aircraft}

    @routes.get("/{contact_id}/clip")
    def clip(contact_id: str) -> Response:
        """As WAV, since older tablets cannot play Ogg."""
        wav = io.BytesIO()
        soundfile.write(wav, _decode(_media(search, contact_id, "clip")), AUDIO_RATE_HZ, format="WAV")
        return Response(wav.getvalue(), media_type="audio/wav")

    @routes.get("/{contact_id}/spectrogram")
    def spectrogram(contact_id: str) -> Response:
        return Response(_spectrogram(_media(search, contact_id, "clip")), media_type="image/png")

    @routes.get("/{contact_id}/{role}")
    def picture(contact_id: str, role: Literal["crop", "frame"]) -> Response:
        return Response(_media(search, contact_id, role), media_type="image/jpeg")

    return routes


def find(search: Search, contact_id: str) -> ContactRecord:
    record = search.store.contact(contact_id)
    if record is None:
        raise HTTPException(404, f"{contact_id}: this incident has no such contact")
    return record


def detail_of(search: Search, record: ContactRecord) -> dict[str, Any]:
    contact = record.contact
    return contact_views.detail(search.store, record, search.launch_of(contact), search.now_utc_s(contact))


def _media(search: Search, contact_id: str, role: MediaRole) -> bytes:
    media = search.store.media(contact_id, role)
    if media is None:
        raise HTTPException(404, f"{contact_id}: no {role} has arrived")
    return media.data


def _decode(ogg: bytes) -> Sound:
    try:
        with soundfile.SoundFile(io.BytesIO(ogg)) as clip:
            samples = clip.read(LONGEST_CLIP_S * clip.samplerate, "float32", always_2d=True).mean(axis=1)
            return np.asarray(soxr.resample(samples, clip.samplerate, AUDIO_RATE_HZ), np.float32).clip(-1, 1)
    except soundfile.SoundFileError as error:
        raise HTTPException(422, "the clip is damaged") from error


def _spectrogram(ogg: bytes) -> bytes:
    """Dark and with no axes, so that the page can run a playhead across it."""
    plane_db, _, limits_db = spectrogram_plane(_decode(ogg))
    # Thickened first: a whistle is one thin line, which shrinking would fade.
    thick_db = cv2.dilate(plane_db[::-1].astype(np.float32), np.ones((3, 1), np.uint8))
    levels = np.interp(cv2.resize(thick_db, SPECTROGRAM_PX, interpolation=cv2.INTER_AREA), limits_db, (0, 1))
    # Squared, so that the rotors' hiss stays dark.
    return cv2.imencode(".png", cv2.applyColorMap((255 * levels**2).astype(np.uint8), cv2.COLORMAP_MAGMA))[1].tobytes()
