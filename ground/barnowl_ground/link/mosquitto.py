"""The files with which Mosquitto 2 admits the same logins, to the same topics, as the built-in broker."""

import base64
import hashlib
import secrets
from pathlib import Path

from barnowl import wire
from barnowl_ground.link.credentials import STATION_LOGIN, Credentials, write_private

# The passwords are 256 random bits, so stretching them adds nothing. This is Mosquitto's own default.
_HASH_ROUNDS = 101

_ACCESS = f"""\
pattern write {wire.topic("%u", "up", "+")}
pattern read {wire.topic("%u", "down", "+")}

user {STATION_LOGIN}
topic read {wire.topic("+", "up", "+")}
topic write {wire.topic("+", "down", "+")}
"""

_CONFIG = """\
# Written by barnowl pair. In this folder, as its owner and not as root, run: mosquitto -c mosquitto.conf
listener {listener}
certfile broker.pem
keyfile broker.pem
allow_anonymous false
password_file passwords
acl_file access
persistence false
retain_available false
set_tcp_nodelay true
max_packet_size {max_packet_bytes}
"""


def write_mosquitto_files(folder: Path, credentials: Credentials, port: int, bind: str = "") -> None:
    """With no `bind`, Mosquitto listens on every network."""
    passwords = credentials.read().passwords
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(folder / "broker.pem", credentials.key_path.read_text(encoding="utf-8"))
    write_private(folder / "passwords", "".join(f"{login}:{_hashed(text)}\n" for login, text in passwords.items()))
    write_private(folder / "access", _ACCESS)
    config = _CONFIG.format(listener=f"{port} {bind}".strip(), max_packet_bytes=2 * wire.MAX_MESSAGE_BYTES)
    write_private(folder / "mosquitto.conf", config)


def _hashed(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return f"$7${_HASH_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
