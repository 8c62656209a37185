"""What every request passes first, the websocket and the media included."""

import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1_000_000
MAX_UPLOAD_BYTES = 50_000_000
UPLOAD_PATH = "/api/segments/file"
OPEN_PATHS = {"/login", "/static/css/base.css", "/static/owl.svg"}


class Guards:
    """`admits` says whether a request has logged in. `image_origins` are the other sites that may supply tiles."""

    def __init__(self, app: ASGIApp, admits: Callable[[HTTPConnection], bool], image_origins: str = "") -> None:
        self._app, self._admits = app, admits
        self._headers = {
            "Content-Security-Policy": f"default-src 'self'; img-src 'self' data: {image_origins}; media-src blob:; "
            "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers.setdefault("Cache-Control", "no-cache, private")
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        if refusal is not None and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"]
        if not _names_no_domain(request.headers.get("host", "")):
            return refuse(403, "open the map by the laptop's IP address, or as localhost")
        if _is_cross_site(request):
            return refuse(403, "another site's page may not use the map")
        if path not in OPEN_PATHS and not self._admits(request):
            return RedirectResponse("/login", 303) if path == "/" else refuse(401, "log in first")
        if "transfer-encoding" in request.headers:
            return refuse(411, "send a Content-Length")
        limit = MAX_UPLOAD_BYTES if path == UPLOAD_PATH else MAX_BODY_BYTES
        if int(request.headers.get("content-length", 0)) > limit:
            return refuse(413, f"this is over the limit of {limit // 1_000_000} MB")
        return None


def refuse(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status)


def _names_no_domain(host: str) -> bool:
    """DNS rebinding needs a domain name, which the browser then sends as the host."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name) is not None
    except ValueError:
        return False


def _is_cross_site(request: HTTPConnection) -> bool:
    scheme = "https" if request.scope["scheme"] in {"https", "wss"} else "http"
    own_origin = f"{scheme}://{request.headers['host']}"
    if request.headers.get("origin", own_origin) != own_origin:
        return True
    follows_link = request.headers.get("sec-fetch-dest") == "document" and request.scope["path"] in {"/", "/login"}
    return request.headers.get("sec-fetch-site", "none") not in {"none", "same-origin"} and not follows_link
