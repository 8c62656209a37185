"""An incident in the formats that other tools and people take. Nothing here writes to the incident."""

from collections.abc import Callable, Sequence

from barnowl.errors import InputError
from barnowl_ground.basemaps import Basemap
from barnowl_ground.coverage import Coverage
from barnowl_ground.exports.geojson import to_geojson
from barnowl_ground.exports.gpx import to_gpx
from barnowl_ground.exports.handover import Handover
from barnowl_ground.exports.kml import to_kml, to_kmz
from barnowl_ground.exports.report import to_report
from barnowl_ground.exports.spreadsheet import to_csv
from barnowl_ground.store import IncidentStore

_WRITERS: dict[str, tuple[str, Callable[[Handover], bytes]]] = {
    ".geojson": ("application/geo+json", to_geojson),
    ".json": ("application/json", to_geojson),
    ".gpx": ("application/gpx+xml", to_gpx),
    ".kml": ("application/vnd.google-earth.kml+xml", to_kml),
    ".kmz": ("application/vnd.google-earth.kmz", to_kmz),
    ".csv": ("text/csv", to_csv),
    ".html": ("text/html", to_report),
}
FORMATS = {suffix: media_type for suffix, (media_type, _) in _WRITERS.items()}


def render(
    store: IncidentStore, suffix: str, coverage: Coverage | None = None, basemaps: Sequence[Basemap] = ()
) -> bytes:
    """`coverage`, if it is up to date with the store, saves working it out again. The report draws the `basemaps`."""
    if suffix not in _WRITERS:
        raise InputError(f"there is no format {suffix!r}; use {', '.join(FORMATS)}")
    return _WRITERS[suffix][1](Handover(store, coverage, basemaps))
