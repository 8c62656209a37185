"""`barnowl ground` and `barnowl import`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_json, say
from barnowl_cli.recordings import for_each_file

if TYPE_CHECKING:
    from barnowl.settings import Settings
    from barnowl_ground.recordings import Imported
    from barnowl_ground.station import Station
    from barnowl_ground.web.server import MapServer


def ground(
    incident: Path = Path("incident"),
    *,
    listen: str | None = None,
    radio: str | None = None,
    external: str | None = None,
    basemap: list[Path] | None = None,
    terrain: Path | None = None,
    upload: str | None = None,
    port: int | None = None,
    no_browser: bool = False,
    config: Config = None,
    json: Json = False,
) -> None:
    """Run the broker and the map, until Ctrl-C.

    Example: barnowl ground north-wood --listen 0.0.0.0

    Parameters
    ----------
    incident
        The incident's folder. It is made if it is new, and carried on if it is not.
    listen
        The address at which paired aircraft and other browsers connect; 0.0.0.0 is every network. Without it, only
        this machine can.
    radio
        The MAVLink endpoint of the telemetry radio, such as udpin:127.0.0.1:14551.
    external
        A broker that several stations share, in place of the built-in one.
    basemap
        Raster MBTiles, PMTiles, a GeoTIFF or an elevation model. It may be repeated.
    terrain
        An elevation model (GeoTIFF or SRTM), for plans and marks. With no base map, it is shown as hill shade.
    upload
        The autopilot to which the map may upload a plan: a serial device, tcp:HOST:PORT or udpin:HOST:PORT.
    port
        The map's port on this machine.
    no_browser
        Do not open the map in a browser.
    """
    from barnowl.settings import load_settings
    from barnowl_ground.station import Station

    settings = load_settings(config)
    if terrain:
        settings = settings.model_copy(
            update={"geolocation": settings.geolocation.model_copy(update={"terrain": terrain})}
        )
    own_broker = not (external or settings.ground.broker.external)
    settings = _with_options(
        settings,
        {"listen": listen, "port": port, "basemaps": basemap, "upload": upload},
        {"listen": listen if own_broker else None, "radio": radio, "external": external},
    )
    with Station(incident, settings) as station, map_server(station) as server:
        _announce(station, server, as_json=json)
        server.wait(open_browser=not no_browser)


def import_recording(recording: Path, incident: Path = Path("incident"), *, json: Json = False) -> None:
    """Add an aircraft's recording to an incident: what the link missed, and the video. The map may be running.

    Example: barnowl import recordings/20270102T030405Z-1a2b3c4d north-wood

    Parameters
    ----------
    recording
        One flight's folder, copied from the aircraft, or a folder of them.
    incident
        The incident's folder.
    """
    from barnowl.recording import Recording
    from barnowl_ground import recordings
    from barnowl_ground.store import IncidentStore

    def import_flight(folder: Path) -> None:
        source, is_new = Recording(folder), not incident.exists()
        with IncidentStore(incident) as store:
            if is_new:
                notify(f"{incident} did not exist, so this starts a new incident.")
            done = recordings.import_recording(store, source, _copying)
        _tell_imported(done, incident, as_json=json)

    for_each_file(recordings.flight_folders(recording), import_flight)


def _copying(path: Path) -> None:
    if (size_mb := path.stat().st_size / 1e6) >= 1:
        notify(f"Copying {path.name} ({size_mb:.0f} MB)")


def _tell_imported(done: Imported, incident: Path, *, as_json: bool) -> None:
    if as_json:
        print_json(asdict(done))
        return
    say(f"Flight {done.flight} of {done.aircraft} is in {incident}.")
    say(f"Contacts: {done.contacts}, of which new: {done.new_contacts}. Frames of video: {done.frames}.")
    if done.damaged:
        notify(f"Damaged lines that were skipped: {done.damaged}.")


def map_server(station: Station) -> MapServer:
    """The map, joined to the payload's geolocation and to its detector's measured recall."""
    from barnowl.terrain import Terrain
    from barnowl_ground.web.search import Payload
    from barnowl_ground.web.server import MapServer
    from barnowl_onboard.geolocation.recorded import place_pixel
    from barnowl_onboard.reporting.recall import recall_curve

    settings = station.settings
    terrain = Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None
    payload = Payload(partial(place_pixel, terrain=terrain), partial(recall_curve, settings.models.thermal))
    return MapServer(station, payload)


def serve_map(station: Station, *, open_browser: bool, on_ready: Callable[[str], None]) -> None:
    """Returns at Ctrl-C. `on_ready` is given the address, with the password if there is one."""
    with map_server(station) as server:
        on_ready(server.url + (f" with the password {server.password}" if server.password else ""))
        server.wait(open_browser=open_browser)


def _with_options(settings: Settings, ground: dict[str, object], broker: dict[str, object]) -> Settings:
    from barnowl.settings.broker import BrokerSettings
    from barnowl.settings.ground import GroundSettings
    from barnowl.settings.section import validate

    def given(options: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in options.items() if value is not None}

    new_broker = validate(dict(settings.ground.broker) | given(broker), BrokerSettings, "the options")
    new_ground = validate(dict(settings.ground) | given(ground) | {"broker": new_broker}, GroundSettings, "the options")
    return settings.model_copy(update={"ground": new_ground})


def _announce(station: Station, server: MapServer, *, as_json: bool) -> None:
    folder, broker = station.store.folder.resolve(), station.settings.ground.broker
    if as_json:
        where = {"url": server.url, "network_urls": server.network_urls, "password": server.password}
        print_json({"incident": folder, **where, "broker_network_port": station.network_port})
        return
    say(f"Incident:  {folder} ({len(station.store.contacts())} contacts so far)")
    say(f"Map:       {server.url}")
    if server.password:
        say(f"Tablets:   {' or '.join(server.network_urls)} (accept the certificate warning)")
        say(f"Password:  {server.password}")
    routes = [
        f"{words} {place}"
        for words, place in [("on port", station.network_port), ("through", broker.external), ("by", broker.radio)]
        if place
    ]
    say(f"Aircraft:  {', '.join(routes) or 'on this machine only; for a real one, add --listen 0.0.0.0'}")
    say("Ctrl-C ends it. Everything is saved as it arrives.")
