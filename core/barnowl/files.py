"""Writing a file so that Ctrl-C or a full disk leaves the old one or the new one, never a part."""

import secrets
from pathlib import Path

from barnowl.errors import InputError


def write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from error
