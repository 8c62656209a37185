"""Messages for tests of the store and the map, placed in metres from one launch point."""

import cv2
import numpy as np

from barnowl import wire
from barnowl.geodesy import LocalFrame

LAUNCH = LocalFrame(38.889467, -77.035239)
START_UTC_S = 1_798_900_000.0
HEALTHY = wire.SensorHealth(state="ok", age_s=0.0)


def contact(number, east_m=0.0, north_m=0.0, **changes):
    lat, lon = LAUNCH.to_degrees(east_m, north_m)
    fields = {
        "aircraft": "owl",
        "flight": "f1",
        "number": number,
        "lat": lat,
        "lon": lon,
        "radius_m": 5.0,
        "confidence": 0.7,
        "evidence": "heat",
        "first_seen_utc_s": START_UTC_S,
        "last_seen_utc_s": START_UTC_S + 2,
        "sightings": 9,
    }
    return wire.Contact(**fields | changes)


def jpeg(width_px=48, height_px=48):
    pixels = np.full((height_px, width_px), 60, np.uint8)
    cv2.ellipse(pixels, (width_px // 2, height_px // 2), (7, 3), 30, 0, 360, 230, -1)
    return cv2.imencode(".jpg", cv2.GaussianBlur(pixels, (3, 3), 0))[1].tobytes()


def media(number, role="crop", **changes):
    fields = {"aircraft": "owl", "flight": "f1", "number": number, "role": role, "utc_s": START_UTC_S, "data": jpeg()}
    return wire.Media(**fields | changes)


def point(east_m, north_m, at_s=0.0, heading_deg=0.0):
    lat, lon = LAUNCH.to_degrees(east_m, north_m)
    corners = [(-14, 11), (14, 11), (14, -11), (-14, -11)]
    return wire.TrackPoint(
        utc_s=START_UTC_S + at_s,
        lat=lat,
        lon=lon,
        height_agl_m=30.0,
        heading_deg=heading_deg,
        footprint=[LAUNCH.to_degrees(east_m + east, north_m + north) for east, north in corners],
        ground_pixel_m=0.11,
    )


def track(number, east_m=0.0, **changes):
    """Ten seconds northward at 5 m/s, going on from the track numbered before it."""
    points = [point(east_m, 5.0 * second, second) for second in range(10 * number, 10 * number + 10)]
    return wire.Track(**{"aircraft": "owl", "flight": "f1", "number": number, "points": points} | changes)


def takeoff(**changes):
    fields = {"aircraft": "owl", "flight": "f1", "number": 0, "utc_s": START_UTC_S - 30, "event": "takeoff"}
    return wire.Event(**fields | {"lat": LAUNCH.lat_deg, "lon": LAUNCH.lon_deg} | changes)


def status(east_m=0.0, north_m=0.0, **changes):
    fields = {
        "aircraft": "owl",
        "flight": "f1",
        "utc_s": START_UTC_S + 60,
        "where": point(east_m, north_m, 60),
        "home": (LAUNCH.lat_deg, LAUNCH.lon_deg),
        "airborne": True,
        "mode": "AUTO",
        "battery_percent": 81,
        "frame_rate_hz": 25,
        "camera": HEALTHY,
        "microphone": HEALTHY,
        "pose": HEALTHY,
    }
    return wire.Status(**fields | changes)
