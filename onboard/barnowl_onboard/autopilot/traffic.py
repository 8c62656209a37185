"""Other aircraft, from the autopilot's ADS-B receiver."""

import math

from barnowl import wire
from barnowl.geodesy import distance_and_bearing
from barnowl.mavlink.codec import Message, mav
from barnowl.records import Position

LASTS_S = 20.0
MAX_KEPT = 500
MAX_REPORTED = 20


class TrafficList:
    def __init__(self) -> None:
        self._heard: dict[int, tuple[float, wire.Traffic]] = {}

    def hear(self, message: Message, now_s: float) -> None:
        if not message.flags & mav.ADSB_FLAGS_VALID_COORDS or abs(message.lat) > 90e7 or abs(message.lon) > 180e7:
            return
        icao = message.ICAO_address & 0xFFFFFF
        self._heard.pop(icao, None)
        self._heard[icao] = (
            now_s - message.tslc,
            wire.Traffic(
                icao=icao,
                callsign=message.callsign.strip() if message.flags & mav.ADSB_FLAGS_VALID_CALLSIGN else "",
                lat=message.lat / 1e7,
                lon=message.lon / 1e7,
                altitude_amsl_m=message.altitude / 1000 if message.flags & mav.ADSB_FLAGS_VALID_ALTITUDE else None,
                heading_deg=message.heading / 100 if message.flags & mav.ADSB_FLAGS_VALID_HEADING else None,
            ),
        )
        if len(self._heard) > MAX_KEPT:
            del self._heard[next(iter(self._heard))]

    def nearest(self, position: Position | None, now_s: float) -> tuple[wire.Traffic, ...]:
        def away_m(other: wire.Traffic) -> float:
            if position is None:
                return math.inf
            return distance_and_bearing((position.lat_deg, position.lon_deg), (other.lat, other.lon))[0]

        current = [other for heard_s, other in self._heard.values() if now_s - heard_s < LASTS_S]
        return tuple(sorted(current, key=away_m)[:MAX_REPORTED])
