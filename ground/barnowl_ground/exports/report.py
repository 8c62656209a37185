"""The printable incident report: one HTML file, with no script, that loads nothing."""

import base64
import math
import time

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from barnowl.wire import Media
from barnowl_ground import coordinates
from barnowl_ground.coverage import GAP_BELOW_POD, LEGEND
from barnowl_ground.exports import wording
from barnowl_ground.exports.features import STATE_COLOURS
from barnowl_ground.exports.handover import Handover
from barnowl_ground.exports.pictures import picture_size
from barnowl_ground.exports.report_map import ReportMap
from barnowl_ground.recordings import flown_flight
from barnowl_ground.store import ContactRecord

FULL_CARDS = 60
"""The confirmed contacts, then the most urgent, get a card with the whole frame. The rest get a row with the crop."""
_GROUPS = {"Confirmed": ("confirmed",), "Still unreviewed": ("reopened", "new"), "Dismissed": ("dismissed",)}


def to_report(handover: Handover) -> bytes:
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters |= {"percent": wording.percent, "utc": _utc, "data_url": _data_url, "ceil": math.ceil}
    groups = {name: [r for r in handover.contacts if r.state in states] for name, states in _GROUPS.items()}
    carded = [*groups["Confirmed"], *groups["Still unreviewed"]][:FULL_CARDS]
    page = pages.get_template("report.html.jinja").render(
        incident=handover,
        now_utc_s=time.time(),
        map=ReportMap.of(handover),
        groups=groups,
        crops=handover.store.all_media("crop"),
        frames={record.id: _with_size(handover.store.media(record.id, "frame")) for record in carded},
        from_launch={record.id: _from_launch(handover, record) for record in carded},
        log=handover.store.log(),
        wording=wording,
        coordinates=coordinates,
        colours=STATE_COLOURS,
        legend=LEGEND,
        gap_below_pod=GAP_BELOW_POD,
    )
    return page.encode()


def _utc(utc_s: float) -> str:
    return wording.iso_time(utc_s).replace("T", " ").removesuffix("Z")


def _data_url(data: bytes, media_type: str = "image/jpeg") -> Markup:
    return Markup(f"data:{media_type};base64,{base64.b64encode(data).decode()}")


def _with_size(frame: Media | None) -> tuple[Media, int, int] | None:
    size = picture_size(frame) if frame else None
    return (frame, *size) if frame and size else None


def _from_launch(handover: Handover, record: ContactRecord) -> str:
    contact = record.contact
    for sortie in reversed(handover.sorties):
        takeoff = sortie.takeoff
        if takeoff and sortie.flight == flown_flight(contact) and takeoff.utc_s <= contact.first_seen_utc_s:
            if takeoff.lat is None or takeoff.lon is None or contact.lat is None or contact.lon is None:
                break
            return coordinates.from_launch((takeoff.lat, takeoff.lon), contact.lat, contact.lon)
    return ""
