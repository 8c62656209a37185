"""Who is reporting, and what the time is in UTC."""

import secrets
from dataclasses import dataclass


def new_flight_id() -> str:
    return secrets.token_hex(4)


@dataclass
class FlightIdentity:
    aircraft: str
    flight: str
    utc_at_zero_s: float
    """UTC at the flight clock's origin. The autopilot's time replaces the host's, which can be days out."""
    simulated: bool = False

    def utc_s(self, at_s: float) -> float:
        return round(self.utc_at_zero_s + at_s, 3)
