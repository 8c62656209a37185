"""`barnowl export`."""

from pathlib import Path

from barnowl.errors import InputError
from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_figures, print_json, say


def export(
    incident: Path,
    out: Path,
    *,
    training_set: bool = False,
    basemap: list[Path] | None = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Write an incident as GeoJSON, GPX, KML, CSV, a printable report or a training set.

    Example: barnowl export incident report.html

    Parameters
    ----------
    incident
        The incident's folder. It is only read, and the ground station may be running.
    out
        The file to write: .geojson or .json (CalTopo), .gpx, .kml, .kmz, .csv, or .html for the report.
    training_set
        Make OUT a COCO folder of the frames of confirmed and dismissed contacts.
    basemap
        A base map for the report (MBTiles, PMTiles, GeoTIFF or a DEM), in place of those in the settings.
    """
    from barnowl.files import write_whole
    from barnowl.settings import load_settings
    from barnowl_ground.basemaps import open_basemap
    from barnowl_ground.exports import FORMATS, render
    from barnowl_ground.exports.features import unplaced_notice
    from barnowl_ground.exports.training_set import write_training_set
    from barnowl_ground.store import IncidentStore

    suffix, settings = out.suffix.lower(), load_settings(config)
    if not training_set and suffix not in FORMATS:
        raise InputError(f"{out}: no such format; end the name with {', '.join(FORMATS)}, or add --training-set")
    with IncidentStore(incident, create=False) as store:
        if training_set:
            print_figures({"folder": out, **write_training_set(store, out)}, as_json=json)
            return
        basemaps = [open_basemap(path) for path in basemap or settings.ground.basemaps] if suffix == ".html" else []
        write_whole(out, render(store, suffix, basemaps=basemaps))
        contacts = store.contacts()
    if suffix not in {".csv", ".html"} and (notice := unplaced_notice(contacts)):
        notify(notice)
    if json:
        print_json({"file": out, "contacts": len(contacts)})
    else:
        say(f"Wrote {out}, with {len(contacts)} contact{'' if len(contacts) == 1 else 's'}.")
