"""`barnowl ground` and `barnowl import`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_json, say

if TYPE_CHECKING:
    from barnowl.settings import Settings
    from barnowl_ground.station import Station
    from barnowl_ground.web.server import MapServer


def ground(
    incident: Path = Path("incident"),
    *,
    listen: str | None = None,
    radio: str | None = None,
    external: str | None = None,
    basemap: list[Path] | None = None,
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
    port
        The map's port on this machine.
    no_browser
        Do not open the map in a browser.
    """
    from barnowl.settings import load_settings
    from barnowl.terrain import Terrain
    from barnowl_ground.cot import CotSender
    from barnowl_ground.station import Station
    from barnowl_ground.web.server import MapServer
    from barnowl_onboard.geolocation.recorded import place_pixel

    settings = load_settings(config)
    own_broker = not (external or settings.ground.broker.external)
    settings = _with_options(
        settings,
        {"listen": listen, "port": port, "basemaps": basemap},
        {"listen": listen if own_broker else None, "radio": radio, "external": external},
    )
    terrain = Terrain(settings.geolocation.terrain) if settings.geolocation.terrain else None
    with (
        Station(incident, settings) as station,
        MapServer(station, partial(place_pixel, terrain=terrain)) as server,
        CotSender(station.store, settings.ground.cot, station.live.statuses),
    ):
        _announce(station, server, as_json=json)
        server.wait(open_browser=not no_browser)


def import_recording(recording: Path, incident: Path = Path("incident"), *, json: Json = False) -> None:
    """Add an aircraft's recording to an incident: what the link missed, and the video. The map may be running.

    Example: barnowl import recordings/20270102T030405Z-1a2b3c4d north-wood

    Parameters
    ----------
    recording
        One flight's folder, copied from the aircraft.
    incident
        The incident's folder.
    """
    from barnowl.recording import Recording
    from barnowl_ground import recordings
    from barnowl_ground.store import IncidentStore

    source = Recording(recording)
    is_new = not incident.exists()
    with IncidentStore(incident) as store:
        if is_new:
            notify(f"{incident} did not exist, so this starts a new incident.")
        done = recordings.import_recording(
            store, source, lambda path: notify(f"Copying {path.name} ({path.stat().st_size / 1e6:.1f} MB)")
        )
    if json:
        print_json(asdict(done))
        return
    say(f"Flight {done.flight} of {done.aircraft} is in {incident}.")
    say(f"Contacts: {done.contacts}, of which new: {done.new_contacts}. Frames of video: {done.frames}.")
    if done.damaged:
        notify(f"Damaged lines that were skipped: {done.damaged}.")


def _with_options(settings: "Settings", ground: dict[str, object], broker: dict[str, object]) -> "Settings":
    from barnowl.settings.broker import BrokerSettings
    from barnowl.settings.ground import GroundSettings
    from barnowl.settings.section import validate

    def given(options: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in options.items() if value is not None}

    new_broker = validate(dict(settings.ground.broker) | given(broker), BrokerSettings, "the options")
    new_ground = validate(dict(settings.ground) | given(ground) | {"broker": new_broker}, GroundSettings, "the options")
    return settings.model_copy(update={"ground": new_ground})


def _announce(station: "Station", server: "MapServer", *, as_json: bool) -> None:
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
