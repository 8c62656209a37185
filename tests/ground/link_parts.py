"""Real stations, brokers and bare MQTT clients for tests of the link, all on loopback."""

import getpass
import socket
import subprocess
import time
from contextlib import contextmanager

from barnowl.mqtt import trust_only
from barnowl.pairing import Pairing, read_pairing
from barnowl.settings import Settings
from barnowl.settings.link import LinkSettings
from barnowl_ground.link.credentials import Credentials
from barnowl_ground.station import Station

LOOPBACK = "127.0.0.1"
PATIENCE_S = 60


def eventually(condition, meanwhile=lambda: None):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        meanwhile()
        time.sleep(0.03)
    return result


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@contextmanager
def dead_port():
    """One that refuses connections, and that nobody else can take."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


def station(folder, incident="incident", **broker):
    broker = {"local_port": 0, "port": 0, "credentials": folder / "credentials"} | broker
    return Station(folder / incident, Settings.model_validate({"ground": {"broker": broker}}))


def pair(folder, aircraft, port):
    credentials = Credentials(folder / "credentials")
    pairing = Pairing(
        version=1,
        aircraft=aircraft,
        brokers=[f"{LOOPBACK}:{port}"],
        secrets=credentials.pair(aircraft),
        certificate=credentials.read().certificate,
    )
    path = folder / f"{aircraft}.pairing.toml"
    path.write_text(pairing.to_toml())
    return LinkSettings(pairing=path)


def contacts_in(running):
    return sorted((record.contact for record in running.store.contacts()), key=lambda contact: contact.number)


@contextmanager
def mosquitto(folder, port):
    with (folder / "mosquitto.conf").open("a") as config:
        config.write(f"user {getpass.getuser()}\n")
    with subprocess.Popen(["mosquitto", "-c", "mosquitto.conf"], cwd=folder) as process:
        try:
            eventually(lambda: _accepts(port))
            yield
        finally:
            process.kill()


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def text(value):
    return len(value.encode()).to_bytes(2) + value.encode()


def packet(first_byte, body=b""):
    length, left = b"", len(body)
    while left or not length:
        left, digit = divmod(left, 128)
        length += bytes([digit | 128 * bool(left)])
    return bytes([first_byte]) + length + body


class BareClient:
    """Says exactly what a test tells it to, and nothing else."""

    def __init__(self, port, login=None, password="", *, certificate=None, client_id="bare", will=None, keepalive_s=60):
        self.socket = socket.create_connection((LOOPBACK, port), timeout=PATIENCE_S)
        if certificate:
            self.socket = trust_only(certificate).wrap_socket(self.socket)
        self._stream = self.socket.makefile("rb")
        flags = 2 | 4 * bool(will) | 0xC0 * bool(login)
        fields = [client_id, *([will, "last words"] if will else []), *([login, password] if login else [])]
        header = text("MQTT") + bytes([4, flags]) + keepalive_s.to_bytes(2)
        self.socket.sendall(packet(0x10, header + b"".join(map(text, fields))))
        self.accepted = self.read() == (0x20, b"\0\0")

    @classmethod
    def paired(cls, link, aircraft, port, **options):
        pairing = read_pairing(link.pairing, aircraft)
        return cls(port, aircraft, pairing.secrets.password, certificate=pairing.certificate, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stream.close()
        self.socket.close()

    def publish(self, topic, payload, *, retain=False):
        self.socket.sendall(packet(0x30 | retain, text(topic) + payload))

    def subscribe(self, topic_filter):
        self.socket.sendall(packet(0x82, b"\0\1" + text(topic_filter) + b"\0"))
        return self.read() == (0x90, b"\0\1\0")

    def read(self):
        """The next packet's first byte and body, or None once the broker has hung up."""
        try:
            first = self._stream.read(1)
        except ConnectionError:
            return None
        length, shift = 0, 0
        while first:
            (digit,) = self._stream.read(1)
            length, shift = length | (digit & 127) << shift, shift + 7
            if digit < 128:
                return first[0], self._stream.read(length)
        return None

    def read_payload(self):
        _, body = self.read()
        return body[2 + int.from_bytes(body[:2]) :]
