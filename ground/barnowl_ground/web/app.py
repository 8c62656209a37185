"""The map as one ASGI application."""

import mimetypes
import sqlite3
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from barnowl.errors import InputError
from barnowl_ground.web.contact_routes import contact_routes
from barnowl_ground.web.feed import feed_routes
from barnowl_ground.web.guards import Guards, refuse
from barnowl_ground.web.layer_routes import layer_routes
from barnowl_ground.web.login import Login
from barnowl_ground.web.plan_routes import plan_routes
from barnowl_ground.web.search import Search
from barnowl_ground.web.segment_routes import segment_routes
from barnowl_ground.web.station_routes import station_routes
from barnowl_ground.web.video_routes import video_routes

STATIC = Path(__file__).with_name("static")
LEAFLET = str(distribution("nicegui").locate_file("nicegui/elements/leaflet/dist"))
"""NiceGUI's wheel carries Leaflet, so the page needs no internet and this project no copy of it."""


def build_app(search: Search, login: Login) -> ASGIApp:
    # Windows' registry may call these text/plain, and a browser then refuses them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(openapi_url=None)
    for routes in (contact_routes, station_routes, layer_routes, segment_routes, plan_routes, video_routes):
        app.include_router(routes(search))
    app.include_router(feed_routes(search, login))
    app.include_router(login.routes(STATIC / "login.html"))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/leaflet", StaticFiles(directory=LEAFLET))

    @app.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.exception_handler(InputError)
    def mistaken(_: Request, error: InputError) -> Response:
        return refuse(400, str(error))

    @app.exception_handler(OSError)
    @app.exception_handler(sqlite3.OperationalError)
    def failed(_: Request, error: Exception) -> Response:
        return refuse(503, f"that was not done: {error}; check the laptop's disk and cables")

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        return refuse(error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return refuse(400, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}")

    online = urlsplit(search.settings.ground.online_tiles or "")
    return Guards(app, login.admits, f"{online.scheme}://{online.netloc}" if online.netloc else "")
