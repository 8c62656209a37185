"""Scrubbing an imported recording, and marking a person whom the detector missed."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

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
        videos = map(recordings.video, recordings.flights())
        return [
            {
                "flight": video.flight,
                "aircraft": video.aircraft,
                "frames": len(video.times_utc_s),
                "start_utc_s": video.times_utc_s[0],
                "end_utc_s": video.times_utc_s[-1],
            }
            for video in videos
            if video.times_utc_s
        ]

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
