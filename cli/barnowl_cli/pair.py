"""`barnowl pair`."""

import ipaddress
import re
import socket
from pathlib import Path

from barnowl.errors import InputError
from barnowl.pairing import PAIRING_VERSION, Pairing
from barnowl.settings import load_settings
from barnowl.settings.broker import BrokerSettings
from barnowl.settings.link import Address, is_loopback, parse_address
from barnowl.settings.section import read_toml
from barnowl.wire import NAME_PATTERN
from barnowl_cli.options import Config, Json
from barnowl_cli.output import print_json, say


def pair(
    name: str,
    /,
    *,
    out: Path | None = None,
    address: tuple[str, ...] = (),
    replace: bool = False,
    mosquitto: Path | None = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Write the one file that lets an aircraft reach this ground station, in every incident from now on.

    Example: barnowl pair owl --address 192.168.4.2

    Parameters
    ----------
    name
        The aircraft's name: up to 32 letters, digits, hyphens and underscores.
    out
        The file to write. The default is NAME.pairing.toml.
    address
        Where the aircraft finds the broker, as HOST or HOST:PORT. Repeat it for each network. The default is this
        machine's present addresses.
    replace
        Give the aircraft new secrets, so that its earlier file stops working. For one that is lost or sold.
    mosquitto
        Also write this folder, with the configuration, certificate and all logins for an external Mosquitto.
    """
    from barnowl_ground.link.credentials import Credentials, write_private
    from barnowl_ground.link.mosquitto import write_mosquitto_files

    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r}: a name is up to 32 letters, digits, hyphens and underscores, such as owl-2")
    broker = load_settings(config).ground.broker
    addresses = _given_addresses(address, broker) if address else _present_addresses(broker)
    if not all(one.port for one in addresses):
        raise InputError(
            "ground.broker.port = 0: an aircraft cannot find a port that changes; give --address HOST:PORT"
        )
    path = _destination(out, name)
    credentials = Credentials(broker.credentials)
    own = credentials.pair(name, replace=replace)
    pairing = Pairing(
        version=PAIRING_VERSION,
        aircraft=name,
        brokers=tuple(map(str, addresses)),
        certificate=credentials.read().certificate,
        secrets=own,
    )
    write_private(path, pairing.to_toml())
    if mosquitto:
        bind = addresses[0].host if all(is_loopback(one.host) for one in addresses) else ""
        write_mosquitto_files(mosquitto, credentials, addresses[0].port, bind)
    if as_json:
        print_json({"aircraft": name, "file": path, "brokers": pairing.brokers, "credentials": credentials.folder})
        return
    say(f"Wrote {path}. {name} will look for the broker at {', '.join(pairing.brokers)}.")
    say("Keep it private. Copy it beside the aircraft's settings file, and set there:")
    say(f'\n  aircraft = "{name}"\n\n  [link]\n  pairing = "{path.name}"\n')
    if mosquitto:
        say(f"In {mosquitto}, start or restart: mosquitto -c mosquitto.conf")
    elif broker.external:
        say("The external broker goes by its old logins until you run this with --mosquitto, and restart it.")
    elif not broker.listen:
        say("To hear it, start the station with: barnowl ground --listen 0.0.0.0")


def _destination(out: Path | None, name: str) -> Path:
    """Checked before any secret changes. Only this aircraft's earlier pairing is ever overwritten."""
    path = out or Path()
    if path.is_dir():
        path /= f"{name}.pairing.toml"
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder; make it, or choose another --out")
    if path.exists():
        try:
            earlier = read_toml(path, Pairing).aircraft
        except InputError:
            earlier = None
        if earlier != name:
            raise InputError(f"{path}: this exists and is not a pairing of {name}; remove it, or choose another --out")
    return path


def _given_addresses(texts: tuple[str, ...], broker: BrokerSettings) -> list[Address]:
    addresses = []
    for text in texts:
        try:
            addresses.append(parse_address(text, broker.port))
        except ValueError as error:
            raise InputError(f"--address {text}: {error}") from error
    return addresses


def _present_addresses(broker: BrokerSettings) -> list[Address]:
    import ifaddr

    if broker.external:
        return [parse_address(broker.external)]
    if broker.listen not in (None, "0.0.0.0", "::"):
        return [Address(str(broker.listen), broker.port, tls=True)]
    own = [ipaddress.IPv4Address(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    hosts = [str(ip) for ip in own if not (ip.is_loopback or ip.is_link_local)]
    # The .local name follows the laptop to a network that gives it another address.
    hosts.append(f"{socket.gethostname().partition('.')[0]}.local")
    return [Address(host, broker.port, tls=True) for host in hosts]
