"""`barnowl pair`, and the file that it writes."""

import json
import sys

import pytest

from barnowl.errors import InputError
from barnowl.pairing import read_pairing
from barnowl.settings import load_settings
from barnowl.settings.link import LinkSettings, parse_address
from barnowl_cli.pair import pair
from barnowl_onboard.link.uplink import Uplink
from tests.ground.incident_parts import contact
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, contacts_in, free_port, station


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ground.toml").write_text('[ground.broker]\ncredentials = "credentials"\n')
    return tmp_path / "ground.toml"


def test_one_file_serves_every_incident_and_finds_the_address_that_answers(tmp_path, barnowl, config):
    port = free_port()
    addresses = ["--address", f"{LOOPBACK}:{free_port()}", "--address", f"{LOOPBACK}:{port}"]
    printed = barnowl("pair", "tawny", *addresses, "--config", config).stdout
    (tmp_path / "aircraft.toml").write_text("\n".join(line for line in printed.splitlines() if line.startswith("  ")))
    settings = load_settings(tmp_path / "aircraft.toml")
    for incident in ("monday", "friday"):
        with (
            station(tmp_path, incident, listen=LOOPBACK, port=port) as ground,
            Uplink(settings.link, settings.aircraft, None) as uplink,
        ):
            uplink.send(contact(1, aircraft="tawny"))
            assert uplink.wait_until_delivered(PATIENCE_S)
            assert contacts_in(ground) == [contact(1, aircraft="tawny")]


def test_secrets_are_private_and_change_only_when_replaced(tmp_path, config, capsys):
    pairings = []
    for options in ({}, {"address": ["localhost"]}, {"replace": True, "mosquitto": tmp_path / "mosquitto"}):
        pair("owl", config=config, as_json=True, **options)
        pairings.append(read_pairing(tmp_path / "owl.pairing.toml", "owl"))
    first, moved, replaced = pairings
    assert (moved.secrets, moved.brokers) == (first.secrets, ("mqtts://localhost:8883",))
    assert not set(replaced.secrets) & set(first.secrets)
    assert first.brokers[-1].endswith(".local:8883")
    assert "PRIVATE" not in (tmp_path / "owl.pairing.toml").read_text()
    printed = capsys.readouterr().out
    assert json.loads(printed.splitlines()[0])["aircraft"] == "owl"
    assert first.secrets.password not in printed + repr(first)
    private = [tmp_path / "owl.pairing.toml", *tmp_path.glob("credentials/*"), *tmp_path.glob("mosquitto/*")]
    assert sys.platform == "win32" or {path.stat().st_mode & 0o777 for path in private} == {0o600}


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("../owl", {}, "a name is"),
        ("owl\n", {}, "a name is"),
        ("owl", {"address": ["mqtt://192.168.4.2"]}, "not encrypted"),
        ("owl", {"out": "ground.toml"}, "not a pairing of owl"),
        ("owl", {"address": ["192.168.4.2:0"]}, "write a broker's address"),
        ("owl", {"out": "nowhere/owl.toml"}, "no such folder"),
    ],
)
def test_a_mistake_changes_nothing(tmp_path, config, name, options, cause):
    with pytest.raises(InputError, match=cause):
        pair(name, config=config, **options | ({"out": tmp_path / options["out"]} if "out" in options else {}))
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize(
    ("aircraft", "old", "new", "cause"),
    [
        ("tawny", "", "", 'set aircraft = "owl"'),
        ("owl", "version = 1", "version = 2\nlater = true", "upgrade Barnowl"),
        ("owl", "[secrets]", "", "copy it again"),
        ("owl", "MII", "M", "certificate is damaged"),
    ],
)
def test_a_wrong_pairing_is_refused_before_take_off(tmp_path, config, aircraft, old, new, cause):
    pair("owl", address=[LOOPBACK], config=config)
    path = tmp_path / "owl.pairing.toml"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        Uplink(LinkSettings(pairing=path), aircraft, None)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" 192.168.4.2 ", "mqtts://192.168.4.2:8883"),
        ("Laptop.local:9000", "mqtts://laptop.local:9000"),
        ("MQTT://localhost/", "mqtt://localhost:1883"),
        ("[::1]:9000", "mqtts://[::1]:9000"),
        *[(typed, None) for typed in ["", "a b", "192,168,4,2", "http://a", "a:port", "a:70000", "me:pw@a", "a..b"]],
    ],
)
def test_addresses_as_people_type_them(typed, meant):
    if meant:
        assert str(parse_address(typed)) == meant
    else:
        with pytest.raises(ValueError, match="write a broker's address"):
            parse_address(typed)
