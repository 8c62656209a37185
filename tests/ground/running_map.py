"""A real station with its map, an aircraft's link to it, and a browser that may reach nothing else."""

import json
import shutil
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from barnowl.settings import Settings
from barnowl_cli.ground import map_server
from barnowl_ground.station import Station

NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))
PATIENCE_S = 60
LAPTOP = {"width": 1366, "height": 768}
# No name resolves, so even Chromium's own traffic stays on this machine.
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

_NOTE_TONES = """{
  const start = OscillatorNode.prototype.start;
  window.tonesHz = [];
  OscillatorNode.prototype.start = function (when) { tonesHz.push(this.frequency.value); start.call(this, when); };
}"""


def station_settings(folder, **ground):
    broker = {"local_port": 0, "credentials": folder / "credentials"}
    return Settings(ground={"port": 0, "network_port": 0, "broker": broker} | ground)


@contextmanager
def running_map(folder, **ground):
    with (
        Station(folder / "North wood", station_settings(folder, **ground)) as station,
        map_server(station) as server,
    ):
        yield server


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def call(server, path, body=None, *, method=None, headers=None):
    """One request to the map, or to its address. A dictionary goes as JSON."""
    headers = ({"Content-Type": "application/json"} if isinstance(body, dict) else {}) | (headers or {})
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    request = urllib.request.Request(getattr(server, "url", server) + path, data, headers, method=method)
    try:
        response = NO_PROXY.open(request, timeout=PATIENCE_S)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Reply(response.status, response.headers, response.read())


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.05)
    return result


@contextmanager
def repeating(send, messages):
    """As an aircraft repeats its status: whatever the list holds is sent again and again."""
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.2):
            for message in tuple(messages):
                send(message)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield messages
    finally:
        stop.set()
        thread.join()


@contextmanager
def chromium():
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@contextmanager
def guarded_page(browser, **options):
    """Fails on a script error, a breach of the page's own policy, or any request that would leave loopback."""
    faults = []

    def check(url):
        if urlsplit(url).scheme not in {"blob", "data"} and urlsplit(url).hostname != "127.0.0.1":
            faults.append(f"left loopback: {url}")

    defaults = {"viewport": LAPTOP, "permissions": ["clipboard-read", "clipboard-write"], "ignore_https_errors": True}
    with browser.new_context(**defaults | options) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        context.on("request", lambda request: check(request.url))
        context.add_init_script(_NOTE_TONES)
        page = context.new_page()
        page.on("websocket", lambda socket: check(socket.url))
        page.on("pageerror", lambda error: faults.append(str(error.stack or error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []
