"""The aircraft, the tracks, the log, and handing the incident over."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field
from pydantic_core import to_json

from barnowl_ground.store import LogEntry
from barnowl_ground.web.aircraft_views import aircraft_views
from barnowl_ground.web.forms import Remark, Signed
from barnowl_ground.web.search import Search


class RemarkForm(Signed):
    text: Annotated[Remark, Field(min_length=1)]


def station_routes(search: Search) -> APIRouter:
    routes, store, live = APIRouter(prefix="/api"), search.store, search.station.live

    @routes.get("/aircraft")
    def aircraft() -> dict[str, Any]:
        return {"aircraft": aircraft_views(live), "alerts": search.alerts(), "refused": live.refused()}

    @routes.get("/aircraft/{name}/preview")
    def preview(name: str) -> Response:
        heard = live.previews().get(name)
        if heard is None:
            raise HTTPException(404, f"{name}: no live view has arrived")
        return Response(heard.message.data, media_type="image/jpeg")

    @routes.post("/aircraft/{name}/resume")
    def resume(name: str, form: Signed) -> dict[str, str]:
        search.station.send_command(name, "resume")
        store.remark(form.who, f"Asked {name} to stop looking closer")
        return {"sent_to": name}

    @routes.get("/tracks")
    def tracks(since: int = 0) -> Response:
        return Response(to_json(search.track_pieces(since)), media_type="application/json")

    @routes.get("/log")
    def log(last: Annotated[int, Query(ge=0)] = 0) -> list[LogEntry]:
        return store.log()[-last:]

    @routes.post("/log")
    def remark(form: RemarkForm) -> dict[str, str]:
        store.remark(form.who, form.text)
        return {"text": form.text}

    @routes.get("/export/incident.{extension}")
    def export(extension: str) -> Response:
        from barnowl_ground import exports  # Slow to import, and the map should open first.

        suffix = f".{extension}"
        if suffix not in exports.FORMATS:
            raise HTTPException(404, f"{suffix}: no such format; use {', '.join(exports.FORMATS)}")
        data = exports.render(store, suffix, search.whole_coverage(), search.basemaps)
        name = re.sub(r"[^A-Za-z0-9-]+", "_", store.name).strip("_") or "incident"
        headers = {"Content-Disposition": f'attachment; filename="{name}{suffix}"'}
        return Response(data, headers=headers, media_type=exports.FORMATS[suffix])

    return routes
