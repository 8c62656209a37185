"""The live feed: everything once, then only what has changed."""

import asyncio
import getpass
import time
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from barnowl_ground.coverage import LEGEND
from barnowl_ground.web import alerts
from barnowl_ground.web.aircraft_views import aircraft_views
from barnowl_ground.web.contact_views import summary
from barnowl_ground.web.login import Login
from barnowl_ground.web.search import Search

Json = dict[str, Any]

LIVE_INTERVAL_S = 0.2
ONLINE_MAX_ZOOM = 19


def feed_routes(search: Search, login: Login) -> APIRouter:
    """`run` and `since` are the last update's `run` and `change`. After a restart, everything is sent again."""
    routes = APIRouter(prefix="/api")

    @routes.get("/live")
    def poll(request: Request, run: str = "", since: int = 0) -> Response:
        """Safari opens no websocket to a self-signed server, even once the user has accepted the certificate."""
        text, _ = _update(search, since if run == search.run else None, login.operator(request))
        return Response(text, media_type="application/json")

    @routes.websocket("/live")
    async def stream(socket: WebSocket, run: str = "", since: int = 0) -> None:
        await _stream(socket, search, since if run == search.run else None, login.operator(socket))

    return routes


async def _stream(socket: WebSocket, search: Search, since: int | None, operator: str | None) -> None:
    """The page asks for each update. One goes as soon as the store changes, and otherwise five times a second."""
    loop, stored = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        # The receiver's thread calls this, and must not fail because the map has just closed.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(stored.set)

    await socket.accept()
    search.store.listeners.append(wake)
    try:
        while True:
            stored.clear()
            text, since = await run_in_threadpool(_update, search, since, operator)
            await socket.send_text(text)
            await socket.receive_text()
            with suppress(TimeoutError):
                await asyncio.wait_for(stored.wait(), LIVE_INTERVAL_S)
    except WebSocketDisconnect:
        pass
    finally:
        search.store.listeners.remove(wake)


def _update(search: Search, since: int | None, operator: str | None) -> tuple[str, int]:
    store, live, change = search.store, search.station.live, search.store.change
    update: Json = {"hello": _hello(search, operator)} if since is None else {}
    if change != since:
        update["contacts"] = [summary(record) for record in store.contacts(since or 0, include_merged=True)]
        update["tracks"] = search.track_pieces(since or 0)
        update["segments_version"] = str(hash(tuple(store.segment_ids())))
    update |= {
        "run": search.run,
        "change": change,
        "utc_s": time.time(),
        "aircraft": aircraft_views(live),
        "launches": search.launch_sites(),
        "traffic": [
            traffic.model_dump() | {"text": alerts.traffic_label(traffic)} for traffic, _ in alerts.nearby_traffic(live)
        ],
        "alerts": search.alerts(),
        "coverage_version": search.coverage.version,
    }
    return to_json(update).decode(), change


def _hello(search: Search, operator: str | None) -> Json:
    ground, lens = search.settings.ground, search.settings.lens
    basemaps: list[Json] = [
        {
            "url": f"/api/basemaps/{index}/{{z}}/{{x}}/{{y}}",
            "min_zoom": basemap.min_zoom,
            "max_zoom": basemap.max_zoom,
            "bounds": basemap.bounds,
            "attribution": basemap.attribution,
        }
        for index, basemap in enumerate(search.basemaps)
    ]
    if ground.online_tiles:
        online = {"url": ground.online_tiles, "attribution": ground.online_attribution}
        basemaps.insert(0, online | {"min_zoom": 0, "max_zoom": ONLINE_MAX_ZOOM})
    return {
        "incident": search.store.name,
        "operator": operator or _account_name(),
        "basemaps": basemaps,
        "coverage_legend": LEGEND,
        "lens_is_set": bool(lens.focal_mm or lens.focal_px),
    }


def _account_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return "Operator"
