"""The printable report, as a parser and a browser see it."""

import re
import shutil

import lxml.html
import pytest

from barnowl_ground.basemaps import open_basemap
from barnowl_ground.exports import render, report
from tests.core.elevation_models import write_ground
from tests.ground import incident_parts as parts
from tests.ground.handed_over import HOSTILE, small_incident


@pytest.fixture
def store(tmp_path):
    with small_incident(tmp_path / "north-wood") as store:
        yield store


def sections(page):
    """The text under each heading."""
    headings = lxml.html.fromstring(page).xpath("//h2")
    under = "following-sibling::*[not(self::h2)][count(preceding-sibling::h2) = $n]//text()"
    return {h.text: " ".join(" ".join(h.xpath(under, n=n)).split()) for n, h in enumerate(headings, 1)}


def test_it_holds_what_a_debrief_hands_in(store):
    page = render(store, ".html")
    text = sections(page)
    assert re.search(
        r"0\.8 ha (3[89]|40) % 1, of 0\.3\d ha .* Take 90% for open ground", text["Probability of detection by segment"]
    )
    assert "2027-01-02 14:26:10 2027-01-02 14:28:10 2.0 18S UJ 23483 06479" in text["Flights"]
    assert "18S UJ 23485 06579" in text["Confirmed (1)"]
    assert "100 m north of launch" in text["Confirmed (1)"]
    assert "heat and whistle" in text["Still unreviewed (2)"]
    assert "No position: no GPS fix" in text["Still unreviewed (2)"]
    assert "Dismissed: animal" in text["Dismissed (1)"]
    assert "Ana Confirmed C1" in text["Log"]
    assert not re.search("clear", " ".join(text.values()), re.IGNORECASE)


def test_names_and_notes_stay_text(store):
    page = render(store, ".html")
    assert not lxml.html.fromstring(page).xpath("//script")
    assert all(
        HOSTILE in sections(page)[name] for name in ("Probability of detection by segment", "Confirmed (1)", "Log")
    )


def test_contacts_beyond_the_cards_are_still_listed(store, monkeypatch):
    monkeypatch.setattr(report, "FULL_CARDS", 1)
    assert re.search("C2 18S UJ .* C4 no position", sections(render(store, ".html"))["Still unreviewed (2)"])


def test_a_damaged_picture_does_not_cost_the_report(store):
    store.commit([parts.media(2, "frame", data=b"\xff\xd8 cut short")])
    assert "C2 unreviewed" in sections(render(store, ".html"))["Still unreviewed (2)"]


@pytest.mark.system
def test_a_browser_shows_and_prints_it_with_no_request(store, tmp_path):
    from playwright.sync_api import sync_playwright

    hills = write_ground(tmp_path / "a.tif", parts.LAUNCH, lambda east, _: 90 + east / 5, cells=90, crs="EPSG:32618")
    plain, page_html = render(store, ".html"), render(store, ".html", basemaps=[open_basemap(hills)])
    assert page_html.count(b"<image") > plain.count(b"<image")
    asked = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**", lambda route: (asked.append(route.request.url), route.abort()))
        page.on("console", lambda message: asked.append(message.text))
        page.set_content(page_html.decode())
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [48] * 3
        assert page.evaluate("document.body.scrollWidth <= document.body.clientWidth")
        assert page.pdf().startswith(b"%PDF")
    assert asked == []
