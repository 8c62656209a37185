"""Cross-site requests, DNS rebinding and the login, on a map of the test's own."""

import http.server
import json
import socket
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from barnowl.errors import InputError
from tests.ground.incident_parts import contact, media, ogg
from tests.ground.running_map import PATIENCE_S, call, running_map

READS = [
    "",
    "static/js/main.js",
    "api/live",
    "api/contacts",
    "api/contacts/f1-1/crop",
    "api/contacts/f1-1/clip",
    "api/coverage/1/0/0",
    "api/export/incident.csv",
]
DISMISSAL = {"who": "Eve", "action": "dismiss", "text": "animal"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with running_map(tmp_path_factory.mktemp("guarded")) as server:
        server.search.store.commit([contact(1), media(1), media(1, "clip", data=ogg())])
        yield server
        assert server.search.store.decisions() == []


@pytest.fixture(scope="module")
def networked(tmp_path_factory):
    with running_map(tmp_path_factory.mktemp("networked"), listen="127.0.0.1") as server:
        server.search.store.commit([contact(1), media(1), media(1, "clip", data=ogg())])
        yield server


def first_update(server, host=None, **headers):
    """Over the websocket. The connection is always to the map; `host` is only what the request calls it."""
    address = urlsplit(server.url)
    with (
        socket.create_connection((address.hostname, address.port)) as plain,
        connect(
            f"ws://{host or address.netloc}/api/live", sock=plain, additional_headers=headers, open_timeout=PATIENCE_S
        ) as live,
    ):
        return json.loads(live.recv())


def test_by_default_it_listens_on_loopback_and_asks_for_no_login(guarded):
    assert (urlsplit(guarded.url).hostname, guarded.network_urls, guarded.password) == ("127.0.0.1", [], None)
    assert {call(guarded, path).status for path in READS} == {200}
    assert first_update(guarded)["contacts"][0]["label"] == "C1"
    assert call(guarded, "api/contacts", headers={"Host": "localhost:8080"}).status == 200


@pytest.mark.parametrize("host", ["rebound.example", "rebound.example:8080", "127.0.0.1.example", "localhost.example"])
def test_a_rebound_name_is_refused_everywhere(guarded, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert {call(guarded, path, headers=headers).status for path in READS} == {403}
    assert call(guarded, "api/contacts/f1-1/decisions", DISMISSAL, headers=headers).status == 403
    with pytest.raises(InvalidStatus, match="403"):
        first_update(guarded, host, Origin=f"http://{host}")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_is_refused_everywhere(guarded, headers):
    assert {call(guarded, path, headers=headers).status for path in READS} == {403}
    assert call(guarded, "api/contacts/f1-1/decisions", DISMISSAL, headers=headers).status == 403
    with pytest.raises(InvalidStatus, match="403"):
        first_update(guarded, **headers)


def test_a_link_from_elsewhere_opens_the_map_and_downloads_nothing(guarded):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert [call(guarded, path, headers=headers).status for path in ("", "api/export/incident.csv")] == [200, 403]


def test_oversized_bodies_and_stray_paths_are_refused(guarded):
    assert call(guarded, "api/log", b"", headers={"Content-Length": "1000001"}).status == 413
    assert call(guarded, "static/%2e%2e/app.py").status == 404
    assert call(guarded, "api/recordings/%2e%2e/frames/0").status == 400


@pytest.mark.system
def test_a_real_page_of_another_origin_gets_nothing(guarded, page):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    tries = """async ([url, body]) => {
      const outcome = (thing, success) => new Promise((done) => {
        thing[success] = () => done("reached");
        thing.onerror = () => done("refused");
      });
      const post = {method: "POST", mode: "no-cors", body: new Blob([body])};
      await fetch(`${url}api/contacts/f1-1/decisions`, post).catch(() => {});
      return Promise.all([
        outcome(Object.assign(new Image(), {src: `${url}api/contacts/f1-1/crop`}), "onload"),
        outcome(new Audio(`${url}api/contacts/f1-1/clip`), "onloadedmetadata"),
        outcome(new WebSocket(`${url.replace("http", "ws")}api/live`), "onmessage"),
        fetch(`${url}api/contacts`).then(() => "reached", () => "refused"),
      ]);
    }"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert page.evaluate(tries, [guarded.url, json.dumps(DISMISSAL)]) == ["refused"] * 4
    assert guarded.search.store.decisions() == []


def test_on_a_network_everything_needs_the_password(networked):
    for wrong in ({}, {"Authorization": "Bearer aaaa-aaaa-aaaa-aaaa"}, {"Cookie": "barnowl_login=IkV2ZSI.a.b"}):
        assert b"Password" in call(networked, "", headers=wrong).body
        assert {call(networked, path, headers=wrong).status for path in READS[1:]} == {401}
        assert call(networked, "api/contacts/f1-1/decisions", DISMISSAL, headers=wrong).status == 401
        with pytest.raises(InvalidStatus, match="403"):
            first_update(networked, **wrong)
    right = {"Authorization": f"Bearer {networked.password}"}
    assert {call(networked, path, headers=right).status for path in READS} == {200}
    assert first_update(networked, **right)["hello"]["incident"] == "North wood"


@pytest.mark.system
def test_a_tablet_logs_in_over_https(networked, page):
    page.goto(networked.network_urls[0])
    for password in ("wrong", networked.password.replace("-", " ").capitalize()):
        page.get_by_label("Your name").fill("Åsa")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Open the map").click()
        expect(page.locator("#wrong") if password == "wrong" else page.locator("#detail-title")).to_be_visible()
    page.keyboard.press("c")
    expect(page.locator("#detail-history")).to_contain_text("Confirmed C1 Åsa")
    (cookie,) = page.context.cookies()
    assert (cookie["secure"], cookie["httpOnly"]) == (True, True)


def test_the_password_outlasts_a_restart_and_stays_out_of_the_incident(tmp_path):
    passwords = []
    for _ in range(2):
        with running_map(tmp_path, listen="127.0.0.1") as server:
            passwords.append(server.password)
    assert passwords[0] == passwords[1]
    assert not any(passwords[0].encode() in path.read_bytes() for path in (tmp_path / "North wood").iterdir())
    (tmp_path / "credentials/map-password.txt").write_text("owl")
    with pytest.raises(InputError, match="too short"), running_map(tmp_path, listen="127.0.0.1"):
        pass
