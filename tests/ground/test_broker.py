"""The built-in broker's logins and access rules, and each of amqtt's traps."""

import os
import random
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from barnowl import wire
from barnowl.settings.broker import BrokerSettings
from barnowl_ground.link import gate
from barnowl_ground.link.broker import EmbeddedBroker
from barnowl_ground.link.credentials import STATION_LOGIN, Credentials
from barnowl_onboard.link.uplink import Uplink
from tests.ground.link_parts import LOOPBACK, PATIENCE_S, BareClient, eventually, packet, pair, text


@pytest.fixture
def refused():
    return Counter()


@pytest.fixture
def broker(tmp_path, refused, caplog):
    settings = BrokerSettings(listen=LOOPBACK, port=0, local_port=0, credentials=tmp_path / "credentials")
    with EmbeddedBroker(settings, lambda reason: refused.update([reason])) as broker:
        yield broker
    assert [record.getMessage() for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture
def link(tmp_path, broker):
    return pair(tmp_path, "owl", broker.network_port)


@pytest.fixture
def owl(broker, link):
    return lambda **options: BareClient.paired(link, "owl", broker.network_port, **options)


@pytest.fixture
def listener(broker):
    with BareClient(broker.local_port, client_id="listener") as client:
        assert client.subscribe("barnowl/#")
        yield client


def next_heard(listener, owl):
    """b"marker" if nothing was waiting before it."""
    with owl() as client:
        client.publish("barnowl/owl/up/status", b"marker")
        return listener.read_payload()


def test_the_network_port_needs_tls_and_the_aircrafts_own_password(tmp_path, broker, owl, refused):
    credentials = Credentials(tmp_path / "credentials")
    certificate, others = credentials.read().certificate, credentials.pair("tawny").password
    for login, password in [(None, ""), ("owl", ""), ("owl", others), ("nobody", others), (STATION_LOGIN, others)]:
        with BareClient(broker.network_port, login, password, certificate=certificate) as client:
            assert not client.accepted
    with BareClient(broker.network_port, "tawny", others) as unencrypted:
        assert not unencrypted.accepted
    with owl() as client:
        assert client.accepted
    assert refused == {"login": 5}


@pytest.mark.parametrize(
    "sent",
    [
        packet(0x30, text("barnowl/tawny/up/contact") + b"forged"),
        packet(0x30, text("barnowl/owl/down/acknowledgement") + b"forged"),
        packet(0x31, text("barnowl/owl/up/status") + b"retained"),
        *(packet(0x82, b"\0\1" + text(name) + b"\0") for name in ["#", "barnowl/+/down/+", "barnowl/owl2/down/+"]),
        packet(0xC0, packet(0x30, text("barnowl/tawny/up/contact") + b"inside a ping")),
    ],
    ids=["another's", "downward", "retained", "all", "every aircraft's", "a like name's", "nested"],
)
def test_an_aircraft_that_oversteps_is_dropped_and_nothing_gets_through(owl, listener, refused, sent):
    with owl() as client:
        client.socket.sendall(sent)
        assert client.read() is None
    assert next_heard(listener, owl) == b"marker"
    assert refused == {"forbidden": 1}


def test_a_local_program_cannot_acknowledge_in_the_stations_place(broker, owl, listener):
    with BareClient(broker.local_port, STATION_LOGIN, "guess") as client:
        client.publish("barnowl/owl/down/acknowledgement", b"forged")
        assert client.read() is None
    assert next_heard(listener, owl) == b"marker"


def test_a_will_is_refused(owl, listener):
    with owl(will="barnowl/tawny/up/contact") as client:
        assert not client.accepted
    assert next_heard(listener, owl) == b"marker"


def test_neither_a_failed_login_nor_a_reused_id_deafens_a_client(tmp_path, broker, owl, listener):
    certificate = Credentials(tmp_path / "credentials").read().certificate
    with (
        BareClient(broker.network_port, "owl", "wrong", certificate=certificate, client_id="listener"),
        BareClient(broker.local_port, client_id="listener") as twin,
    ):
        assert twin.subscribe("barnowl/#")
        assert next_heard(listener, owl) == twin.read_payload() == b"marker"


def test_the_last_messages_before_a_disconnection_arrive(broker, listener):
    sent = [packet(0x30, text("barnowl/owl/up/event") + bytes([number])) for number in range(50)]
    with BareClient(broker.local_port) as client:
        client.socket.sendall(b"".join(sent) + packet(0xE0))
    assert [listener.read_payload() for _ in sent] == [bytes([number]) for number in range(50)]


def test_a_silent_client_is_dropped(owl):
    with owl(keepalive_s=1) as client:
        assert client.accepted
        assert client.read() is None


def test_a_subscriber_that_stops_reading_is_dropped(broker, listener, monkeypatch):
    monkeypatch.setattr(gate, "MAX_UNSENT_BYTES", 1_000_000)
    with BareClient(broker.local_port) as client:
        payload = bytes(wire.MAX_MESSAGE_BYTES // 2)
        eventually(lambda: len(broker._local_gates) == 1, lambda: client.publish("barnowl/owl/up/preview", payload))
        assert client.subscribe("barnowl/owl/down/+")


def test_junk_stops_nothing_and_leaves_nothing_behind(broker, owl, listener):
    draw = random.Random(1)
    for attempt in range(120):
        junk = packet(draw.choice([0x10, 0x30, 0x32, 0x82, 0xA2, draw.randrange(256)]), draw.randbytes(attempt % 12))
        with suppress(OSError):
            if attempt % 2:
                with BareClient(broker.local_port) as client:
                    client.socket.sendall(junk)
            else:
                with socket.create_connection((LOOPBACK, broker.local_port)) as stream:
                    stream.sendall(junk if attempt else b"POST / HTTP/1.1\r\n\r\n")
    assert next_heard(listener, owl) == b"marker"
    eventually(lambda: len(broker._amqtt.sessions) == len(broker._local_gates) == 1)


def test_a_withdrawn_pairing_is_cut_off_and_the_payload_says_what_to_do(tmp_path, link):
    with Uplink(link, "owl", None) as uplink:
        assert uplink.wait_until_connected(PATIENCE_S)
        Credentials(tmp_path / "credentials").pair("owl", replace=True)
        eventually(lambda: "refused the login" in "".join(uplink.warnings))


def test_an_aircraft_gives_its_password_to_no_other_teams_broker(tmp_path, broker, refused):
    with Uplink(pair(tmp_path / "other team", "owl", broker.network_port), "owl", None) as uplink:
        assert "not the broker that was paired" in eventually(lambda: uplink.warnings)[0]
    assert refused == {}


@pytest.mark.system
@pytest.mark.parametrize("offset_days", [-20_000, 4_000])
def test_a_pairing_works_whatever_the_aircrafts_clock_says(link, offset_days):
    program = f"""
import time
from barnowl.settings.link import LinkSettings
from barnowl_onboard.link.uplink import Uplink
with Uplink(LinkSettings(pairing={str(link.pairing)!r}), "owl", None) as uplink:
    print(uplink.wait_until_connected({PATIENCE_S}), time.time())
"""
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    faked = {"LD_PRELOAD": str(library), "FAKETIME": f"{offset_days:+d}d", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    connected, utc_s = subprocess.check_output([sys.executable, "-c", program], env=os.environ | faked).split()
    assert connected == b"True"
    assert (float(utc_s) - link.pairing.stat().st_mtime) / 86400 == pytest.approx(offset_days, abs=1)
