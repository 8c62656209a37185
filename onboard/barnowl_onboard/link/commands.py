"""Deciding whether a command is the operator's, and is meant for now."""

import hmac
from collections import deque

from barnowl import wire
from barnowl.pairing import signature_of

COMMAND_LIFE_S = 10.0
MAX_STATUSES = 20_000


class RefusedCommandError(Exception):
    """The text says why, for the operator."""


class CommandGuard:
    """A command quotes a status, and lives as long as that status is young on this aircraft's monotonic clock."""

    def __init__(self, key: bytes | None) -> None:
        self._key = key
        self._statuses: deque[tuple[float, str, float]] = deque(maxlen=MAX_STATUSES)
        self._nonces: set[str] = set()
        self._newest_quoted_s = float("-inf")

    def note(self, status: wire.Status, now_s: float) -> None:
        self._statuses.append((now_s, status.flight, status.utc_s))
        while now_s - self._statuses[0][0] > COMMAND_LIFE_S:
            self._statuses.popleft()

    def admit(self, command: wire.Command, now_s: float) -> bool:
        """False for a repeat: each command comes by both routes, and several times by radio."""
        if self._key is None:
            raise RefusedCommandError("this aircraft is not paired; run barnowl pair")
        if not hmac.compare_digest(command.signature.encode(), signature_of(command, self._key).encode()):
            raise RefusedCommandError("its signature is wrong; run barnowl pair again")
        if command.nonce in self._nonces:
            return False
        quoted = (command.flight, command.status_utc_s)
        quoted_s = next((at_s for at_s, flight, utc_s in self._statuses if (flight, utc_s) == quoted), None)
        if quoted_s is None or now_s - quoted_s > COMMAND_LIFE_S:
            raise RefusedCommandError("it had expired")
        if quoted_s < self._newest_quoted_s and command.action != "resume":
            raise RefusedCommandError("a later one had overtaken it")
        self._newest_quoted_s = max(quoted_s, self._newest_quoted_s)
        # Never pruned: only the key's holder can add one, and a clock that stands still cannot then revive it.
        self._nonces.add(command.nonce)
        return True
