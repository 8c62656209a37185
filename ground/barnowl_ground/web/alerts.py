"""What the operator must not miss, as banners."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from barnowl.geodesy import distance_and_bearing
from barnowl.wire import Airspace, Status, Traffic
from barnowl_ground.link.live import Heard, Live
from barnowl_ground.web.aircraft_views import duration, is_silent, sensors_of

LOW_BATTERY_PERCENT = 25.0
WATCH_SILENT_S = 5.0
TRAFFIC_ALARM_M = 2000.0
TRAFFIC_WARNING_M = 8000.0
CRUISING_AMSL_M = 6000.0
"""Traffic is judged by sea-level height, since the ground's own level is not known here."""
FEET_PER_M = 3.28084

_WITHOUT_SENSOR = {
    "Camera": "It is not searching by heat",
    "Microphone": "It cannot hear calls",
    "Position": "Its contacts have no position",
}


@dataclass(frozen=True, slots=True)
class Alert:
    level: Literal["alarm", "warning", "notice"]
    key: str
    """The same for as long as the cause lasts, so that it sounds once and stays silenced."""
    text: str


def current_alerts(live: Live, cot_fault: str | None = None) -> list[Alert]:
    """The gravest first."""
    statuses = dict(sorted(live.statuses().items()))
    alerts = [Alert("alarm", _without_figures(fault), fault) for fault in live.faults()]
    flying = [name for name, heard in statuses.items() if heard.message.airborne is not False]
    for watch in live.airspace().values():
        alerts += _airspace_alerts(watch, flying)
    alerts += _traffic_alerts(live)
    for heard in statuses.values():
        status = heard.message
        alerts += _silence_alerts(heard) if is_silent(heard) else [*_look_alerts(status), *_health_alerts(status)]
    if cot_fault:
        alerts.append(Alert("warning", "cot", cot_fault))
    if refused := live.refused():
        counts = ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in sorted(refused.items()))
        # An aircraft of a later release is not heard at all, and its contacts stay on board.
        level: Literal["warning", "notice"] = "warning" if "newer_version" in refused else "notice"
        alerts.append(Alert(level, f"refused {sorted(refused)}", f"Messages refused: {counts}."))
    unique = {alert.key: alert for alert in alerts}
    return sorted(unique.values(), key=lambda alert: ("alarm", "warning", "notice").index(alert.level))


def nearby_traffic(live: Live) -> list[tuple[Traffic, Status]]:
    """Each other aircraft once, with the nearest of ours that reports it."""
    statuses = [heard.message for heard in live.statuses().values() if not is_silent(heard)]
    reports = [(traffic, status) for status in statuses for traffic in status.traffic]
    reports.sort(key=lambda report: -_range_and_bearing(*report)[0])
    return list({traffic.icao: (traffic, status) for traffic, status in reports}.values())


def traffic_label(traffic: Traffic) -> str:
    name = traffic.callsign.strip() or f"{traffic.icao:06X}"
    return name if traffic.altitude_amsl_m is None else f"{name}, {traffic.altitude_amsl_m * FEET_PER_M:.0f} ft"


def _range_and_bearing(traffic: Traffic, status: Status) -> tuple[float, float]:
    """With no position of our own, the traffic is taken to be close."""
    here = (status.where.lat, status.where.lon) if status.where else status.home
    return distance_and_bearing(here, (traffic.lat, traffic.lon)) if here else (0.0, 0.0)


def _traffic_alerts(live: Live) -> Iterator[Alert]:
    for traffic, status in nearby_traffic(live):
        range_m, bearing_deg = _range_and_bearing(traffic, status)
        if range_m <= TRAFFIC_WARNING_M and (traffic.altitude_amsl_m or 0) < CRUISING_AMSL_M:
            where = (
                f"{range_m / 1000:.1f} km at {round(bearing_deg) % 360:03d}\N{DEGREE SIGN} from" if range_m else "near"
            )
            text = f"Air traffic {where} {status.aircraft}: {traffic_label(traffic)}. Tell the pilot."
            yield Alert("alarm" if range_m <= TRAFFIC_ALARM_M else "warning", f"traffic {traffic.icao}", text)


def _airspace_alerts(heard: Heard[Airspace], flying: list[str]) -> Iterator[Alert]:
    name, sound = heard.message.aircraft, heard.message.heard
    if heard.age_s > WATCH_SILENT_S:
        text = f"The airspace watch ({name}) has been silent for {duration(heard.age_s)}. Rely on the lookout."
        yield Alert("warning", f"watch {name}", text)
    elif sound == "drone" and flying:
        # Ours sounds like any other.
        yield Alert("notice", "heard drone", f"Drone heard: probably {' or '.join(flying)}.")
    elif sound == "drone":
        yield Alert("warning", "heard drone", "Drone heard, and none of ours is up. Look for it.")
    elif sound != "background":
        yield Alert("alarm", f"heard {sound}", f"{sound.capitalize()} heard. Tell the pilot to give way.")


def _silence_alerts(heard: Heard[Status]) -> Iterator[Alert]:
    status, name, lapse = heard.message, heard.message.aircraft, duration(heard.age_s)
    if status.look_closer and status.look_closer.active:
        text = f"{name} went silent {lapse} ago while looking closer. It may be hovering low: the pilot must take over."
        yield Alert("alarm", f"{name} silent", text)
    elif status.airborne:
        text = f"{name} has been silent for {lapse}. Anything that it finds arrives when the link returns."
        yield Alert("warning", f"{name} silent", text)


def _look_alerts(status: Status) -> Iterator[Alert]:
    name, look = status.aircraft, status.look_closer
    if look and look.needs_pilot:
        text = f"{name} is hovering off its line and nothing is steering it: the pilot must take over."
        yield Alert("alarm", f"{name} hovering", text)
    elif look and look.active:
        yield Alert("notice", f"{name} looking", f"{name} has left its line to look closer: {look.state}.")


def _health_alerts(status: Status) -> Iterator[Alert]:
    name = status.aircraft
    for part, sensor in sensors_of(status).items():
        # Flying with no microphone is a choice, and on the ground the card says enough.
        fitted = part != "Microphone" or sensor.state != "missing"
        if sensor.state != "ok" and fitted and status.airborne is not False:
            fault = "missing" if sensor.state == "missing" else "stopped"
            text = f"{name}: {part.lower()} {fault}. {_WITHOUT_SENSOR[part]}."
            yield Alert("warning" if part == "Microphone" else "alarm", f"{name} {part}", text)
    if status.airborne and status.battery_percent is not None and status.battery_percent <= LOW_BATTERY_PERCENT:
        yield Alert("warning", f"{name} battery", f"{name}: battery at {status.battery_percent:.0f} %.")
    for warning in status.host.warnings if status.host else ():
        yield Alert("warning", f"{name} {_without_figures(warning)}", f"{name}: {warning}")


def _without_figures(text: str) -> str:
    return "".join(character for character in text if not character.isdigit())
