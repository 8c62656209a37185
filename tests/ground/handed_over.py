"""A small incident with something of every kind in it, and text that would break a careless format."""

import shapely

from barnowl.areas import Area
from barnowl_ground.store import IncidentStore
from tests.ground import incident_parts as parts

HOSTILE = '=cmd|"/c calc"!A1;+1 <script>alert(1)</script> ]]> &amp; {{ 7*7 }} Zoë'
CONFIRMED, UNREVIEWED, DISMISSED, UNPLACED = "f1-1", "f1-2", "f1-3", "f1-4"


def small_incident(folder):
    """One line flown north over the western half of a 54 m by 140 m segment that has a hole."""
    store = IncidentStore(folder)
    store.commit(
        [
            parts.takeoff(),
            *map(parts.track, range(3)),
            parts.contact(1, 0, 100),
            parts.contact(2, 5, 40, evidence="both", sound_label="whistle"),
            parts.contact(3, -5, 70),
            parts.contact(4, lat=None, lon=None, radius_m=None, unplaced_reason="no GPS fix"),
            parts.contact(5, 0, 101, merged_into=1),
            *(parts.media(number) for number in (1, 2, 3)),
            parts.media(1, "frame", data=parts.jpeg(256, 192), box_px=(120, 90, 16, 12)),
            parts.takeoff(number=1, event="landing", utc_s=parts.START_UTC_S + 90),
        ]
    )
    store.decide(CONFIRMED, "confirm", "Ana")
    store.decide(CONFIRMED, "assign", "Ana", HOSTILE)
    store.decide(CONFIRMED, "note", HOSTILE, HOSTILE + "\x0b\r\n@second line")
    store.decide(DISMISSED, "dismiss", "Ana", "animal")
    ground = shapely.box(-13.5, 0, 40.5, 140) - shapely.box(25, 60, 30, 65)
    store.add_segment(HOSTILE, Area.from_metres("", ground, parts.LAUNCH).geojson, "Ana")
    return store
