"""Scrubbing an imported recording, and marking a person whom the detector missed."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from barnowl.errors import InputError
from barnowl.wire import Share
from barnowl_ground.web.contact_routes import detail_of, find
from barnowl_ground.web.forms import Signed
from barnowl_ground.web.search import Search

Json = dict[str, Any]


class MarkForm(Signed):
    frame: Annotated[int, Field(ge=0)]
    across: Share
    down: Share


def video_routes(search: Search) -> APIRouter:
    routes, recordings = APIRouter(prefix="/api/recordings"), search.recordings

    @routes.get("")
    def flights() -> list[Json]:
        videos = recordings.videos()
        return [{"flight": each.flight, "aircraft": each.aircraft, "start_utc_s": each.start_utc_s} for each in videos]

    @routes.get("/{flight}")
    def extent(flight: str) -> Json:
        times_utc_s = recordings.video(flight).times_utc_s
        if not times_utc_s:
            raise InputError(f"flight {flight} recorded no video")
        return {"frames": len(times_utc_s), "duration_s": times_utc_s[-1] - times_utc_s[0]}

    @routes.get("/{flight}/frames/{frame}")
    def moment(flight: str, frame: int) -> Json:
        video = recordings.video(flight)
        return {"where": video.where(frame), "utc_s": video.times_utc_s[frame]}

    @routes.get("/{flight}/frames/{frame}/picture")
    def picture(flight: str, frame: int) -> Response:
        return Response(recordings.video(flight).jpeg(frame), media_type="image/jpeg")

    @routes.get("/{flight}/nearest")
    def nearest(
        flight: str, lat: Annotated[float, Query(ge=-90, le=90)], lon: Annotated[float, Query(ge=-180, le=180)]
    ) -> Json:
        return {"frame": recordings.video(flight).frame_over(lat, lon)}

    @routes.post("/{flight}/marks")
    def mark(flight: str, form: MarkForm) -> Json:
        return detail_of(search, find(search, recordings.mark(flight, form.frame, form.across, form.down, form.who)))

    return routes
