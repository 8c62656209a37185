"""One password for the team, and a signed cookie that carries each operator's name."""

import hmac
import secrets
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import FileResponse, RedirectResponse
from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import HTTPConnection

from barnowl.errors import InputError
from barnowl.tables import read_text
from barnowl_ground.link.credentials import Credentials, write_private

COOKIE = "barnowl_login"
LOGIN_LASTS_S = 7 * 24 * 3600
PASSWORD_FILE = "map-password.txt"
PASSWORD_LETTERS = "abcdefghjkmnpqrstuvwxyz"
PASSWORD_LENGTH = 16
"""72 bits, which is too many to guess, so no wrong attempt needs to lock a tired operator out."""


def map_password(credentials: Credentials) -> str:
    """Made at first use, and kept apart from the incidents, which get copied about."""
    credentials.read()
    path = credentials.folder / PASSWORD_FILE
    if not path.exists():
        groups = ("".join(secrets.choice(PASSWORD_LETTERS) for _ in range(4)) for _ in range(PASSWORD_LENGTH // 4))
        write_private(path, "-".join(groups) + "\n")
    password = read_text(path).strip()
    if len(_as_typed(password)) < PASSWORD_LENGTH:
        raise InputError(f"{path}: the password is too short; delete the file, and a new one is made")
    return password


class Login:
    """With no password, as on loopback alone, everyone is admitted."""

    def __init__(self, password: str | None) -> None:
        self._password = password
        self._cookies = URLSafeTimedSerializer(password or secrets.token_hex(), salt=COOKIE)

    def admits(self, request: HTTPConnection) -> bool:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return self._password is None or self._matches(bearer) or self.operator(request) is not None

    def operator(self, request: HTTPConnection) -> str | None:
        try:
            return str(self._cookies.loads(request.cookies.get(COOKIE, ""), LOGIN_LASTS_S))
        except BadData:
            return None

    def routes(self, page: Path) -> APIRouter:
        routes = APIRouter()

        @routes.get("/login")
        def form() -> FileResponse:
            return FileResponse(page)

        @routes.post("/login")
        def log_in(
            request: Request, name: Annotated[str, Form(max_length=40)], password: Annotated[str, Form()]
        ) -> RedirectResponse:
            if self._password is not None and not self._matches(password):
                return RedirectResponse("/login#wrong", 303)
            response, secure = RedirectResponse("/", 303), request.url.scheme == "https"
            response.set_cookie(COOKIE, self._cookies.dumps(name), LOGIN_LASTS_S, secure=secure, httponly=True)
            return response

        return routes

    def _matches(self, password: str) -> bool:
        return self._password is not None and hmac.compare_digest(_as_typed(password), _as_typed(self._password))


def _as_typed(password: str) -> bytes:
    """A tablet adds capitals and spaces of its own."""
    return "".join(filter(str.isalnum, password.lower())).encode()
