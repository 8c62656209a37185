"""Planning flights over a segment, or over what is left of it, and getting them to the aircraft.

The planner is imported where it is used, because it is slow to load and the map should open first.
"""

import secrets
import threading
from collections import deque
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field

from barnowl.errors import InputError
from barnowl.settings.optics import LensSettings
from barnowl.terrain import Terrain
from barnowl_ground.coordinates import parse_position
from barnowl_ground.web.forms import Signed
from barnowl_ground.web.search import Search
from barnowl_ground.web.segment_routes import areas_of

if TYPE_CHECKING:
    from barnowl_ground.planning import Flight, Plan

Json = dict[str, Any]
PLANS_KEPT = 50


class PlanForm(BaseModel):
    """What is left out takes the planner's default, or the station's setting."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    segment: str | None = None
    """Its id. With none, every segment."""
    gaps_only: bool = False
    launch: Annotated[str, Field(max_length=100)] | None = None
    focal_mm: Annotated[float, Field(ge=1, le=100)] | None = None
    height_m: float | None = None
    pod: float | None = None
    speed_m_s: float | None = None
    battery_min: float | None = None
    aircraft: int | None = None


def plan_routes(search: Search) -> APIRouter:
    routes, uploading = APIRouter(prefix="/api/plans"), threading.Lock()
    # Kept, so that what is downloaded or uploaded is what was previewed, although the gaps have changed since.
    plans: deque[tuple[str, list[Flight]]] = deque(maxlen=PLANS_KEPT)

    def find(plan_id: str, number: int) -> Flight:
        flights = dict(plans.copy()).get(plan_id, [])
        if not 1 <= number <= len(flights):
            raise HTTPException(404, "the station no longer has that flight; plan it again")
        return flights[number - 1]

    @routes.post("")
    def plan(form: PlanForm) -> Json:
        made, plan_id = _plan(search, form), secrets.token_hex(4)
        plans.append((plan_id, made.flights))
        flights = [_view(flight, f"/api/plans/{plan_id}/{number}") for number, flight in enumerate(made.flights, 1)]
        upload_to = search.settings.ground.upload
        return {"id": plan_id, "figures": made.figures, "notes": made.notes, "flights": flights, "upload_to": upload_to}

    @routes.get("/{plan_id}/{number}.{extension}")
    def download(plan_id: str, number: int, extension: str) -> Response:
        return _file(find(plan_id, number), f"search-{number}", f".{extension}")

    @routes.post("/{plan_id}/{number}/upload")
    def upload(plan_id: str, number: int, form: Signed) -> Json:
        from barnowl_ground.planning import upload_flight

        # The address is the station's own setting: a browser may not point the laptop at a device or a host.
        flight, address = find(plan_id, number), search.settings.ground.upload
        if address is None:
            raise InputError("no autopilot is set, so nothing was sent; start barnowl ground with --upload ADDRESS")
        if not uploading.acquire(blocking=False):
            raise HTTPException(409, "another upload is running, so nothing was sent; wait for it to end")
        try:
            items = upload_flight(flight, address, search.settings.autopilot)
        finally:
            uploading.release()
        search.store.remark(form.who, f"Uploaded flight {number} of a plan ({flight.minutes:.0f} min)")
        return {"items": items}

    return routes


def _plan(search: Search, form: PlanForm) -> Plan:
    from barnowl_ground import planning

    settings, segments = search.settings, areas_of(search)
    areas = [area for segment_id, area in segments.items() if form.segment in (None, segment_id)]
    if not areas:
        raise InputError("there is no segment to plan; draw one or load a file")
    if form.gaps_only:
        areas = [gap for area in areas for gap in search.whole_coverage().gaps(area)]
        if not areas:
            raise InputError("no gaps are left there; untick the gaps to fly all of it again")
    request = planning.PlanRequest(
        recall=search.payload.recall(),
        camera=planning.camera_for(LensSettings(focal_mm=form.focal_mm) if form.focal_mm else settings.lens),
        mount=settings.mount,
        cover_factor=search.store.cover_factor,
        launch=parse_position(form.launch) if form.launch else None,
        terrain=Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None,
        **form.model_dump(include={"height_m", "pod", "speed_m_s", "battery_min", "aircraft"}, exclude_none=True),
    )
    return planning.plan_search(areas, request, holes_of=list(segments.values()))


def _view(flight: Flight, url: str) -> Json:
    from barnowl_ground.planning import MISSION_SUFFIXES

    return {
        "aircraft": flight.aircraft,
        "minutes": flight.minutes,
        "path": flight.path[:, :2].tolist(),
        "files": {suffix: url + suffix for suffix in MISSION_SUFFIXES},
    }


def _file(flight: Flight, stem: str, suffix: str) -> Response:
    from barnowl_ground.planning import MISSION_SUFFIXES, mission_text

    if suffix not in MISSION_SUFFIXES:
        raise HTTPException(404, f"{suffix}: no such format; use {' or '.join(MISSION_SUFFIXES)}")
    headers = {"Content-Disposition": f'attachment; filename="{stem}{suffix}"'}
    return Response(mission_text(flight, suffix), headers=headers, media_type="application/octet-stream")
