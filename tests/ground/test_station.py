"""A real uplink and a real station, through the built-in broker and through Mosquitto."""

import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from barnowl import wire
from barnowl.errors import InputError
from barnowl.settings.link import LinkSettings
from barnowl_ground.link.credentials import Credentials
from barnowl_ground.link.mosquitto import write_mosquitto_files
from barnowl_ground.store import IncidentStore
from barnowl_onboard.link.uplink import Uplink
from tests.ground.incident_parts import contact, media, status, takeoff, track
from tests.ground.link_parts import (
    LOOPBACK,
    PATIENCE_S,
    BareClient,
    contacts_in,
    dead_port,
    eventually,
    free_port,
    mosquitto,
    pair,
    station,
)


def test_every_kind_of_message_arrives(tmp_path):
    with station(tmp_path) as ground, Uplink(ground.local_link, "owl", tmp_path / "outbox") as uplink:
        for message in (contact(1), contact(1, revision=1), media(1), takeoff(), *map(track, range(300))):
            uplink.send(message)
        assert uplink.wait_until_delivered(PATIENCE_S)
        assert contacts_in(ground) == [contact(1, revision=1)]
        assert (ground.store.media("f1-1", "crop"), ground.store.events()) == (media(1), [takeoff()])
        assert len(ground.store.tracks()) == 300
        for message, latest in [
            (status(), ground.live.statuses),
            (wire.Preview(aircraft="owl", data=b"jpeg"), ground.live.previews),
            (wire.Airspace(aircraft="owl", heard="helicopter", score=1), ground.live.airspace),
        ]:
            assert eventually(latest, lambda message=message: uplink.send(message))["owl"].message == message
        assert (ground.live.refused(), ground.live.faults(), uplink.warnings) == ({}, [], ())


def test_contacts_wait_on_disk_for_a_station_and_the_payload_says_why(tmp_path):
    with dead_port() as port, Uplink(LinkSettings(broker=f"mqtt://{LOOPBACK}:{port}"), "owl", tmp_path / "o") as uplink:
        uplink.send(contact(1))
        assert "no broker answers" in eventually(lambda: uplink.warnings)[0]
        assert not uplink.wait_until_delivered(0.01)
    with station(tmp_path) as ground, Uplink(ground.local_link, "owl", tmp_path / "o") as uplink:
        assert uplink.wait_until_delivered(PATIENCE_S)
        assert contacts_in(ground) == [contact(1)]


def test_a_replacement_station_gets_the_whole_flight(tmp_path):
    port = free_port()
    with Uplink(LinkSettings(broker=f"mqtt://{LOOPBACK}:{port}"), "owl", tmp_path / "outbox") as uplink:
        for number, incident in enumerate(["first", "spare"]):
            with station(tmp_path, incident, local_port=port) as ground:
                uplink.send(contact(number))
                expected = list(map(contact, range(number + 1)))
                eventually(lambda: contacts_in(ground) == expected)  # noqa: B023
                assert uplink.wait_until_delivered(PATIENCE_S)


def test_nothing_is_acknowledged_until_it_is_committed(tmp_path, monkeypatch):
    commit, failing = IncidentStore.commit, [contact(1)]

    def commit_or_fail(store, messages):
        if any(message in failing for message in messages):
            raise sqlite3.OperationalError("database or disk is full")
        commit(store, messages)

    monkeypatch.setattr(IncidentStore, "commit", commit_or_fail)
    with station(tmp_path) as ground, Uplink(ground.local_link, "owl", None) as uplink:
        uplink.send(contact(1))
        uplink.send(contact(2))
        eventually(lambda: uplink.waiting == 1)
        assert "disk is full" in eventually(ground.live.faults)[0]
        assert (contacts_in(ground), uplink.waiting) == ([contact(2)], 1)
        failing.clear()
        assert uplink.wait_until_delivered(PATIENCE_S)
        assert (contacts_in(ground), ground.live.faults()) == ([contact(1), contact(2)], [])


def test_bad_messages_are_counted_and_stop_nothing(tmp_path):
    with station(tmp_path) as ground, BareClient(int(ground.local_link.broker.rpartition(":")[2])) as client:
        for payload in [
            b"\xff not json",
            b'{"version": 2}',
            b" " * (wire.MAX_MESSAGE_BYTES + 1),
            b" " * 3 * wire.MAX_MESSAGE_BYTES,
            wire.encode(contact(7, aircraft="tawny")),
            wire.encode(status()),
            wire.encode(contact(1)),
            wire.encode(contact(1)),
        ]:
            client.publish("barnowl/owl/up/contact", payload)
        assert eventually(lambda: contacts_in(ground)) == [contact(1)]
        assert ground.live.refused() == {"malformed": 1, "newer_version": 1, "oversized": 2, "wrong_topic": 2}


@pytest.mark.parametrize("paired", [False, True])
def test_a_command_reaches_the_payload_only_while_it_is_heard(tmp_path, paired):
    commands = []
    with station(tmp_path, listen=LOOPBACK if paired else None) as ground:
        link = pair(tmp_path, "owl", ground.network_port) if paired else ground.local_link
        with pytest.raises(InputError, match="not being heard"):
            ground.send_command("owl", "resume")
        with Uplink(link, "owl", None, commands.append) as uplink:
            eventually(ground.live.statuses, lambda: uplink.send(status()))
            with pytest.raises(InputError, match="earlier flight"):
                ground.send_command("owl", "look_closer", 3, flight="f0")
            ground.send_command("owl", "look_closer", 3, flight="f1")
            assert [(one.action, one.contact_number) for one in eventually(lambda: commands)] == [("look_closer", 3)]


def test_a_paired_payload_on_the_stations_own_machine_is_commanded_with_nothing_on_a_network(tmp_path):
    commands, port = [], free_port()
    link = LinkSettings(pairing=pair(tmp_path, "owl", 1).pairing, broker=f"mqtt://{LOOPBACK}:{port}")
    with station(tmp_path, local_port=port) as ground, Uplink(link, "owl", None, commands.append) as uplink:
        eventually(ground.live.statuses, lambda: uplink.send(status()))
        ground.send_command("owl", "resume")
        assert eventually(lambda: commands)[0].action == "resume"


def test_an_unpaired_payload_refuses_a_command_and_says_so(tmp_path):
    commands = []
    with (
        station(tmp_path) as ground,
        Uplink(LinkSettings(broker=ground.local_link.broker), "owl", None, commands.append) as uplink,
    ):
        eventually(ground.live.statuses, lambda: uplink.send(status()))
        ground.send_command("owl", "look_closer", 1)
        assert "not paired" in eventually(lambda: uplink.warnings)[0]
        assert commands == []


def test_by_default_nothing_listens_on_a_network_and_no_secret_is_made(tmp_path):
    with station(tmp_path) as ground:
        assert ground.network_port is None
        assert ground.local_link.broker.startswith("mqtt://127.0.0.1:")
        assert "command_key" not in ground.local_link.model_dump_json()
    assert not (tmp_path / "credentials").exists()


def test_mistakes_in_the_set_up_name_their_fix(tmp_path):
    with dead_port() as port:
        for broker, fix in [
            ({"external": f"{LOOPBACK}:{port}"}, "run barnowl pair"),
            ({"radio": f"udpout:{LOOPBACK}:{port}"}, "run barnowl pair"),
            ({"local_port": port}, "set local_port"),
            ({"listen": LOOPBACK, "port": port}, "set port"),
        ]:
            with pytest.raises(InputError, match=fix), station(tmp_path, **broker):
                pass


@pytest.mark.system
def test_stations_that_share_a_mosquitto_each_get_everything_even_one_that_joins_late(tmp_path):
    port = free_port()
    links = {name: pair(tmp_path, name, port) for name in ("owl", "tawny")}
    write_mosquitto_files(tmp_path / "mosquitto", Credentials(tmp_path / "credentials"), port, LOOPBACK)
    commands = []
    with (
        mosquitto(tmp_path / "mosquitto", port),
        Uplink(links["owl"], "owl", tmp_path / "outbox", commands.append) as uplink,
    ):
        assert uplink.wait_until_connected(PATIENCE_S)
        uplink.send(contact(1))
        assert not uplink.wait_until_delivered(0.3)
        with station(tmp_path, "first", external=f"{LOOPBACK}:{port}") as first:
            assert uplink.wait_until_delivered(PATIENCE_S)
            with BareClient.paired(links["tawny"], "tawny", port) as other:
                other.publish("barnowl/owl/up/contact", wire.encode(contact(66)))
                other.publish("barnowl/tawny/up/status", wire.encode(status(aircraft="tawny")))
                eventually(lambda: "tawny" in first.live.statuses())
            with station(tmp_path, "second", external=f"{LOOPBACK}:{port}") as second:
                eventually(lambda: contacts_in(second), lambda: uplink.send(status()))
                uplink.send(contact(2))
                eventually(lambda: contacts_in(first) == contacts_in(second) == [contact(1), contact(2)])
                second.send_command("owl", "resume")
                assert eventually(lambda: commands)[0].action == "resume"
        with BareClient(port, certificate=Credentials(tmp_path / "credentials").read().certificate) as stranger:
            assert not stranger.accepted


@pytest.mark.system
@pytest.mark.parametrize("broker", [[], ["--built-in"]], ids=["mosquitto", "built-in"])
def test_a_few_rounds_of_kills_cuts_and_clock_steps_lose_and_double_nothing(broker):
    script = Path(__file__).parents[2] / "benchmarks/link_faults.py"
    result = subprocess.run(
        [sys.executable, script, "--rounds", "6", *broker], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    figures = json.loads(result.stdout)
    assert (figures["lost"], figures["doubled"], len(figures["faults"])) == (0, 0, 6)
    assert figures["contacts"] > 6
