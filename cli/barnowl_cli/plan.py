"""`barnowl plan`."""

import difflib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from barnowl.errors import InputError
from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_figures, print_json, print_rows, say

if TYPE_CHECKING:
    from barnowl.areas import Area
    from barnowl.settings import Settings
    from barnowl_ground.planning import Plan


def plan(
    area: Path,
    *,
    out: Path,
    height_m: float = 30.0,
    focal_mm: float | None = None,
    image_px: tuple[int, int] = (256, 192),
    pod: float = 0.9,
    spacing_m: float | None = None,
    cover_factor: float | None = None,
    speed_m_s: float = 5.0,
    battery_min: float = 12.0,
    aircraft: int = 1,
    ceiling_m: float = 120.0,
    launch: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    terrain: Path | None = None,
    segment: list[str] | None = None,
    cross_holes: bool = False,
    upload: str | None = None,
    flight: int | None = None,
    config: Config = None,
    json: Json = False,
) -> None:
    """Plan a search mission over an area.

    Example: barnowl plan field.kml --out search.plan --focal-mm 4 --launch 51.5111,6.0628

    Parameters
    ----------
    area
        A GeoJSON, KML, KMZ or GPX file, or a CSV of corners.
    out
        The mission, as .plan or .waypoints. Further flights go beside it (search-2.plan), and so does a preview.
    height_m
        Above the ground.
    focal_mm
        The lens, in place of the one in the settings. With neither, 4 mm is assumed.
    image_px
        The camera's width and height.
    pod
        The least probability of detection wanted, in the open.
    spacing_m
        Between lines, in place of the spacing that --pod gives.
    cover_factor
        The share of people who can be seen from above. It scales the expected probability of detection, and is
        by default the map's.
    speed_m_s
        Over the ground.
    battery_min
        Minutes from take-off to landing, with your reserve already taken off.
    aircraft
        How many share the search.
    ceiling_m
        The greatest height allowed above the ground.
    launch
        The take-off point, as latitude,longitude or USNG. It is needed with terrain.
    terrain
        An elevation model (GeoTIFF or SRTM), in place of the one in the settings.
    segment
        Plan only the area of this name. It may be repeated.
    cross_holes
        Allow flight over the holes in the areas.
    upload
        Send a flight to the autopilot, and read it back: a serial device, tcp:HOST:PORT or udpin:HOST:PORT.
    flight
        Which flight to upload, if there are several.
    """
    from barnowl.areas import read_areas
    from barnowl.settings import load_settings
    from barnowl.settings.optics import LensSettings
    from barnowl.settings.section import validate
    from barnowl.terrain import Terrain
    from barnowl_ground.coordinates import parse_position
    from barnowl_ground.detection import DEFAULT_COVER_FACTOR
    from barnowl_ground.planning import MISSION_SUFFIXES, PlanRequest, camera_for, plan_search
    from barnowl_onboard.reporting.recall import recall_curve

    if out.suffix.lower() not in MISSION_SUFFIXES:
        raise InputError(f"{out}: no such mission format; end the name with {' or '.join(MISSION_SUFFIXES)}")
    settings = load_settings(config)
    lens = settings.lens if focal_mm is None else validate({"focal_mm": focal_mm}, LensSettings, "--focal-mm")
    terrain = terrain or settings.geolocation.terrain
    request = PlanRequest(
        recall=recall_curve(settings.models.thermal),
        camera=camera_for(lens, image_px),
        mount=settings.mount,
        height_m=height_m,
        speed_m_s=speed_m_s,
        pod=pod,
        cover_factor=DEFAULT_COVER_FACTOR if cover_factor is None else cover_factor,
        battery_min=battery_min,
        aircraft=aircraft,
        ceiling_m=ceiling_m,
        launch=None if launch is None else parse_position(launch),
        terrain=Terrain(terrain) if terrain else None,
        spacing_m=spacing_m,
    )
    areas = read_areas(area, near=request.launch, on_note=notify)
    made = plan_search(_chosen(area, areas, segment), request, holes_of=[] if cross_holes else areas)
    _report(made, *_write(made, out), as_json=json)
    if upload:
        _upload(made, flight, upload, settings)


def _chosen(path: Path, areas: list[Area], names: list[str] | None) -> list[Area]:
    known = [area.name for area in areas]
    wanted = {name.casefold(): name for name in names or known}
    for missing in wanted.keys() - {name.casefold() for name in known}:
        nearest = difflib.get_close_matches(wanted[missing], known, n=1, cutoff=0)[0]
        raise InputError(f"{path}: no area is called {wanted[missing]!r}; did you mean {nearest!r}?")
    return [area for area in areas if area.name.casefold() in wanted]


def _write(made: Plan, out: Path) -> tuple[list[Path], Path]:
    from barnowl.files import write_whole
    from barnowl_ground.planning import mission_text
    from barnowl_ground.planning.preview import preview_png

    *files, surplus = [out, *(out.with_stem(f"{out.stem}-{number + 2}") for number in range(len(made.flights)))]
    preview, picture = out.with_name(f"{out.stem}-preview.png"), preview_png(made)
    for file, flight in zip(files, made.flights, strict=True):
        write_whole(file, mission_text(flight, out.suffix.lower()).encode())
    write_whole(preview, picture)
    if surplus.exists():
        notify(f"{surplus} and any after it are NOT part of this plan.")
    return files, preview


def _report(made: Plan, files: list[Path], preview: Path, *, as_json: bool) -> None:
    if as_json:
        print_json({**made.figures, "files": files, "preview": preview, "notes": made.notes})
    else:
        print_figures(made.figures, as_json=False)
        rows = [
            {"flight": number, "aircraft": flight.aircraft, "minutes": round(flight.minutes, 1), "file": file}
            for number, (file, flight) in enumerate(zip(files, made.flights, strict=True), 1)
        ]
        print_rows(rows, as_json=False)
        say(f"Preview: {preview}")
    if files[1:]:
        notify(f"The search takes {len(files)} flights. {files[0]} is only the first.")
    for note in made.notes:
        notify(note)


def _upload(made: Plan, number: int | None, address: str, settings: Settings) -> None:
    from barnowl_ground.planning import upload_flight

    count = len(made.flights)
    number = 1 if number is None and count == 1 else number
    if number is None or not 1 <= number <= count:
        raise InputError(f"nothing was uploaded; say which flight with --flight, from 1 to {count}")
    notify(f"Uploading flight {number} to {address}...")
    items = upload_flight(made.flights[number - 1], address, settings.autopilot)
    notify(f"Uploaded {items} items, and read them back the same.")
