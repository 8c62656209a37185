"""Search segments, how well each has been searched, and the gaps."""

import re
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from barnowl.areas import Area, read_areas
from barnowl.errors import InputError
from barnowl_ground.store import Segment
from barnowl_ground.web.forms import Signed, Who
from barnowl_ground.web.search import Search

Json = dict[str, Any]


class SegmentForm(Signed):
    name: Annotated[str, Field(min_length=1, max_length=80)]
    geometry: Json


class CoverForm(Signed):
    cover_factor: Annotated[float, Field(gt=0, le=1)]


def segment_routes(search: Search) -> APIRouter:
    routes, store = APIRouter(prefix="/api"), search.store

    @routes.get("/segments")
    def segments() -> list[Segment]:
        return store.segments()

    @routes.post("/segments")
    def add_segment(form: SegmentForm) -> Segment:
        return store.add_segment(form.name, Area.from_geojson(form.name, form.geometry).geojson, form.who)

    @routes.post("/segments/file")
    async def add_segments(request: Request, name: Annotated[str, Query(max_length=200)], who: Who) -> Json:
        return await run_in_threadpool(_add_file, search, name, await request.body(), who)

    @routes.delete("/segments/{segment_id}")
    def remove_segment(segment_id: str, form: Signed) -> Json:
        store.remove_segment(segment_id, form.who)
        return {"removed": segment_id}

    @routes.get("/coverage")
    def coverage() -> Json:
        whole = search.whole_coverage()
        figures = [
            {"id": segment_id, "name": area.name, "area_ha": area.area_ha, "pod": whole.segment_pod(area)}
            for segment_id, area in areas_of(search).items()
        ]
        return {"cover_factor": whole.cover_factor, "assumptions": whole.assumptions, "segments": figures}

    @routes.post("/coverage")
    def set_cover(form: CoverForm) -> Json:
        store.set_cover_factor(form.cover_factor, form.who)
        return coverage()

    @routes.get("/gaps")
    def gaps() -> Json:
        whole = search.whole_coverage()
        features = [
            {"type": "Feature", "geometry": gap.geojson, "properties": {"class": "Shape", "title": gap.name}}
            for area in areas_of(search).values()
            for gap in whole.gaps(area)
        ]
        return {"type": "FeatureCollection", "features": features}

    return routes


def areas_of(search: Search) -> dict[str, Area]:
    return {segment.id: Area.from_geojson(segment.name, segment.geometry) for segment in search.store.segments()}


def _add_file(search: Search, name: str, content: bytes, who: str) -> Json:
    notes: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        # The name gives the format, and names the areas that have no name of their own.
        path = Path(folder, re.sub(r"[^\w. -]", "_", name).strip(". ")[-60:] or "segment")
        path.write_bytes(content)
        try:
            areas = read_areas(path, near=next(iter(search.launches().values()), None), on_note=notes.append)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from error
    return {"added": [search.store.add_segment(area.name, area.geojson, who).name for area in areas], "notes": notes}
