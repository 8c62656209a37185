"""Messages for tests of the store and the map, placed in metres from one launch point."""

import io

import cv2
import numpy as np
import soundfile

from barnowl import wire
from barnowl.geodesy import LocalFrame
from barnowl.recording import RecordingWriter
from barnowl.records import Attitude, Frame, Position, VehicleStatus
from barnowl.settings import Settings

LAUNCH = LocalFrame(38.889467, -77.035239)
START_UTC_S = 1_798_900_000.0
RECALL = ((0.125, 0.86), (0.25, 0.5), (0.5, 0.0))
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


def ogg():
    """Three seconds of hiss, with a 3 kHz whistle in the middle one."""
    seconds = np.arange(48_000) / 16_000
    whistle = 0.3 * np.sin(2 * np.pi * 3000 * seconds) * (seconds // 1 == 1)
    file = io.BytesIO()
    soundfile.write(file, whistle + np.random.default_rng(0).normal(0, 0.05, len(seconds)), 16_000, format="OGG")
    return file.getvalue()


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
    return wire.Track(
        **{"aircraft": "owl", "flight": "f1", "number": number, "points": points, "recall": RECALL} | changes
    )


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


def recording(folder, messages=(), flight="f1", seconds=20):
    """Northward from launch at 5 m/s and 30 m, at five frames a second, each pixel 9 cm across."""
    with RecordingWriter(folder, Settings(lens={"focal_px": 1000 / 3}), flight, utc_at_zero_s=START_UTC_S) as writer:
        writer.add(VehicleStatus(0, START_UTC_S, True, "AUTO", 80, (LAUNCH.lat_deg, LAUNCH.lon_deg)))
        for number in range(5 * seconds):
            at_s = number / 5
            writer.add(Position(at_s, *LAUNCH.to_degrees(0, 5 * at_s), 30.0))
            writer.add(Attitude(at_s, 0, 0, 0))
            writer.add(Frame(at_s, np.full((192, 256), 40 + number % 100, np.uint8)))
        for message in [*(track(number, flight=flight) for number in range(seconds // 10)), *messages]:
            writer.add_message(message)
    return folder
