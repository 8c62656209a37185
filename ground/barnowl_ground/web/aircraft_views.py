"""An aircraft as the page and the JSON API show it."""

from typing import Any

from barnowl.wire import HostHealth, SensorHealth, Status
from barnowl_ground.link.live import Heard, Live

Json = dict[str, Any]

SILENT_AFTER_S = {"mqtt": 2.5, "radio": 10.0}
"""The radio carries a status only every few seconds."""
PREVIEW_LASTS_S = 3.0
HOT_CPU_C = 80.0
LOW_DISK_GB = 1.0


def is_silent(heard: Heard[Status]) -> bool:
    return heard.age_s > SILENT_AFTER_S[heard.route]


def sensors_of(status: Status) -> dict[str, SensorHealth]:
    return {"Camera": status.camera, "Microphone": status.microphone, "Position": status.pose}


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"


def aircraft_views(live: Live) -> list[Json]:
    watched = {name for name, heard in live.previews().items() if heard.age_s < PREVIEW_LASTS_S}
    return [_view(heard) | {"has_preview": name in watched} for name, heard in sorted(live.statuses().items())]


def _view(heard: Heard[Status]) -> Json:
    status, silent = heard.message, is_silent(heard)
    return {
        "name": status.aircraft,
        "flight": status.flight,
        "age_s": round(heard.age_s, 1),
        "old": silent,
        "route": heard.route,
        "utc_s": status.utc_s + heard.age_s,
        "where": status.where and status.where.model_dump(),
        "home": status.home,
        "airborne": status.airborne,
        "mode": status.mode,
        "battery_percent": status.battery_percent,
        "figures": _figures(status),
        "health": [{"name": name, "text": text, "good": good} for name, text, good in _health(status)],
        "can_look_closer": not silent and status.look_closer is not None and status.airborne is not False,
        "looking_closer": status.look_closer is not None and status.look_closer.active,
        "simulated": status.simulated,
    }


def _figures(status: Status) -> list[str]:
    figures = []
    if status.airborne is False:
        figures.append("On the ground")
    elif status.where:
        figures.append(f"{status.where.height_agl_m:z.0f} m up")
        figures.append(f"Heading {round(status.where.heading_deg) % 360:03d}\N{DEGREE SIGN}")
    if status.battery_percent is not None:
        figures.append(f"Battery {status.battery_percent:.0f} %")
    return [*figures, status.mode] if status.mode else figures


def _health(status: Status) -> list[tuple[str, str, bool]]:
    lines = []
    for name, sensor in sensors_of(status).items():
        if sensor.state == "missing":
            text = "missing"
        elif sensor.state == "stale":
            text = "stopped" if sensor.age_s is None else f"stopped {duration(sensor.age_s)}"
        elif name == "Camera" and status.frame_rate_hz:
            text = f"{status.frame_rate_hz:.0f} frames/s"
        else:
            text = "live"
        lines.append((name, ": ".join(filter(None, [text, sensor.detail])), sensor.state == "ok"))
    if status.host:
        lines += _host_health(status.host)
    if closer := status.look_closer:
        lines.append(("Look closer", ": ".join(filter(None, [closer.state, closer.detail])), True))
    return lines


def _host_health(host: HostHealth) -> list[tuple[str, str, bool]]:
    lines = []
    if host.cpu_temperature_c is not None or host.throttled:
        heat_c = host.cpu_temperature_c or 0
        text = ", ".join([f"{heat_c:.0f} \N{DEGREE SIGN}C"] * bool(heat_c) + ["throttled"] * bool(host.throttled))
        lines.append(("Computer", text, heat_c < HOT_CPU_C and not host.throttled))
    room_gb = host.disk_free_gb
    recording = ("on" if host.recording else "off") + (
        "" if room_gb is None else f", {room_gb:.{int(room_gb < 10)}f} GB free"
    )
    lines.append(("Recorder", recording, host.recording and (room_gb is None or room_gb >= LOW_DISK_GB)))
    counts = {"Frames dropped": host.dropped_frames, "Sound gaps": host.audio_overruns, "To send": host.outbox_waiting}
    return lines + [(name, str(count), True) for name, count in counts.items() if count]
