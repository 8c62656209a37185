import pytest

from tests.ground.running_map import chromium, guarded_page, repeating, running_map


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with guarded_page(browser) as page:
        yield page


@pytest.fixture
def server(tmp_path):
    with running_map(tmp_path) as server:
        yield server


@pytest.fixture
def store(server):
    return server.search.store


@pytest.fixture
def on_air(server):
    """A list whose messages the station keeps hearing."""
    with repeating(lambda message: server.search.station.live.hear(message, "mqtt"), []) as messages:
        yield messages
