"""The folder that holds a team's broker certificate and each aircraft's secrets, apart from any incident."""

import hmac
import json
import os
import secrets
import ssl
from datetime import UTC, datetime
from pathlib import Path

from barnowl.errors import InputError
from barnowl.pairing import Secret, Secrets
from barnowl.settings.section import validate
from barnowl.settings.versioned import Versioned
from barnowl.wire import Name

CREDENTIALS_VERSION = 1
STATION_LOGIN = "ground.station"
"""No aircraft can have this name, for its dot."""


class Logins(Versioned):
    readable_version = CREDENTIALS_VERSION
    certificate: str
    station_password: Secret
    aircraft: dict[Name, Secrets]

    @property
    def passwords(self) -> dict[str, str]:
        return {STATION_LOGIN: self.station_password} | {name: own.password for name, own in self.aircraft.items()}


class Credentials:
    """Made at first use. Read afresh each time, so that a running station honours a new or withdrawn pairing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()
        self.key_path = self.folder / "broker.pem"
        self._logins_path = self.folder / "logins.json"

    @property
    def exist(self) -> bool:
        return self._logins_path.exists()

    def read(self) -> Logins:
        if not self.exist:
            self._create()
        try:
            return validate(json.loads(self._logins_path.read_bytes()), Logins, str(self._logins_path))
        except ValueError as error:
            raise InputError(f"{self._logins_path}: damaged; restore it, or delete it and pair again") from error

    def admits(self, login: str, password: str) -> bool:
        expected = self.read().passwords.get(login)
        return expected is not None and hmac.compare_digest(expected.encode(), password.encode())

    def pair(self, aircraft: str, *, replace: bool = False) -> Secrets:
        """An aircraft keeps the secrets that it has, unless `replace` withdraws them."""
        logins = self.read()
        if replace or aircraft not in logins.aircraft:
            logins.aircraft[aircraft] = Secrets(**{name: secrets.token_hex(32) for name in Secrets.model_fields})
            write_private(self._logins_path, logins.model_dump_json(indent=2))
        return logins.aircraft[aircraft]

    def server_context(self) -> ssl.SSLContext:
        self.read()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.key_path)
        except OSError as error:
            raise InputError(
                f"{self.key_path}: missing or damaged; restore it, or delete its folder and pair again"
            ) from error
        return context

    def _create(self) -> None:
        certificate, private_key = _new_certificate()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(self.key_path, certificate + private_key)
        password = secrets.token_hex(32)
        logins = Logins(version=CREDENTIALS_VERSION, certificate=certificate, station_password=password, aircraft={})
        write_private(self._logins_path, logins.model_dump_json(indent=2))


def write_private(path: Path, text: str) -> None:
    """Whole or not at all, and readable by its owner alone."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from error
    finally:
        partial.unlink(missing_ok=True)


def _new_certificate() -> tuple[str, str]:
    """Valid from 1970 without end, because a Pi has no battery for its clock. Pairing is what limits the trust."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"Barnowl {secrets.token_hex(4)}")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private_key = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), private_key.decode()
