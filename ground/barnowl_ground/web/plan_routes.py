"""Planning a flight over a segment, or over what is left of it."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from barnowl.errors import InputError
from barnowl.settings.optics import LensSettings
from barnowl.terrain import Terrain
from barnowl_ground.coordinates import parse_position
from barnowl_ground.web.search import Search
from barnowl_ground.web.segment_routes import areas_of


class PlanForm(BaseModel):
    """What is left out takes the planner's default, or the station's setting."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    segment: str | None = None
    """Its id. With none, every segment."""
    gaps_only: bool = False
    launch: str | None = None
    focal_mm: Annotated[float, Field(ge=1, le=100)] | None = None
    height_m: float | None = None
    pod: float | None = None
    speed_m_s: float | None = None
    battery_min: float | None = None
    aircraft: int | None = None


def plan_routes(search: Search) -> APIRouter:
    routes, settings = APIRouter(prefix="/api"), search.settings

    @routes.post("/plan")
    def plan(form: PlanForm) -> dict[str, Any]:
        from barnowl_ground import planning  # Slow to import, and the map should open first.

        segments = areas_of(search)
        areas = [area for segment_id, area in segments.items() if form.segment in (None, segment_id)]
        if not areas:
            raise InputError("there is no segment to plan; draw one or load a file")
        if form.gaps_only:
            areas = [gap for area in areas for gap in search.whole_coverage().gaps(area)]
            if not areas:
                raise InputError("no gaps are left there; untick the gaps to fly all of it again")
        request = planning.PlanRequest(
            camera=planning.camera_for(LensSettings(focal_mm=form.focal_mm) if form.focal_mm else settings.lens),
            mount=settings.mount,
            cover_factor=search.store.cover_factor,
            launch=parse_position(form.launch) if form.launch else None,
            terrain=Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None,
            **form.model_dump(include={"height_m", "pod", "speed_m_s", "battery_min", "aircraft"}, exclude_none=True),
        )
        made = planning.plan_search(areas, request, holes_of=list(segments.values()))
        flights = [
            {
                "aircraft": flight.aircraft,
                "minutes": flight.minutes,
                "path": flight.path[:, :2].tolist(),
                "files": {suffix: planning.mission_text(flight, suffix) for suffix in planning.MISSION_SUFFIXES},
            }
            for flight in made.flights
        ]
        return {"figures": made.figures, "notes": made.notes, "flights": flights}

    return routes
