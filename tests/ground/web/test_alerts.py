import pytest

from barnowl import wire
from barnowl_ground.link.live import Live
from barnowl_ground.store import IncidentStore
from barnowl_ground.web.alarm_log import AlarmLog
from barnowl_ground.web.alerts import Alert, current_alerts
from tests.ground.incident_parts import LAUNCH, status

STALE, MISSING = wire.SensorHealth(state="stale", age_s=2.1), wire.SensorHealth(state="missing")
LOOKING = wire.LookCloserStatus(state="descending", active=True)
ABANDONED = wire.LookCloserStatus(state="given up", active=True, needs_pilot=True)


def heard(sound):
    return wire.Airspace(aircraft="lookout", heard=sound, score=0.9)


def traffic(north_m, altitude_amsl_m=500.0):
    lat, lon = LAUNCH.to_degrees(0, north_m)
    return status(traffic=[wire.Traffic(icao=0xABC, lat=lat, lon=lon, altitude_amsl_m=altitude_amsl_m)])


@pytest.mark.parametrize(
    ("messages", "age_s", "expected"),
    [
        ([status(), heard("background")], 0, None),
        ([status(camera=STALE)], 0, ("alarm", "camera stopped")),
        ([status(camera=MISSING)], 0, ("alarm", "camera missing")),
        ([status(pose=STALE)], 0, ("alarm", "no position")),
        ([status(microphone=STALE)], 0, ("warning", "cannot hear")),
        ([status(microphone=MISSING)], 0, None),
        ([status(camera=STALE, airborne=False)], 0, None),
        ([status(battery_percent=20)], 0, ("warning", "battery at 20 %")),
        ([status()], 3, ("warning", "silent for 3 s")),
        ([status(airborne=False)], 600, None),
        ([status(look_closer=LOOKING)], 0, ("notice", "descending")),
        ([status(look_closer=LOOKING)], 3, ("alarm", "pilot must take over")),
        ([status(look_closer=ABANDONED)], 0, ("alarm", "pilot must take over")),
        ([heard("helicopter")], 0, ("alarm", "Helicopter heard")),
        ([heard("drone"), status(airborne=False)], 0, ("warning", "Drone heard")),
        ([heard("drone"), status()], 0, ("notice", "Drone heard: probably owl")),
        ([heard("background")], 6, ("warning", "Rely on the lookout")),
        ([traffic(1900)], 0, ("alarm", "1.9 km at 000° from owl: 000ABC, 1640 ft")),
        ([traffic(1900, None)], 0, ("alarm", "000ABC")),
        ([traffic(7000)], 0, ("warning", "7.0 km")),
        ([traffic(9000)], 0, None),
        ([traffic(100, 11_000)], 0, None),
    ],
)
def test_what_raises_a_banner(monkeypatch, messages, age_s, expected):
    live = Live()
    with monkeypatch.context() as clock:
        clock.setattr("time.monotonic", lambda: 0.0)
        for message in messages:
            live.hear(message, "mqtt")
        clock.setattr("time.monotonic", lambda: age_s)
        alerts = current_alerts(live)
    assert [alert.level for alert in alerts] == ([expected[0]] if expected else [])
    assert all(expected[1] in alert.text for alert in alerts)


def test_the_stations_own_troubles_show_gravest_first():
    live = Live()
    live.refuse("malformed")
    live.set_fault("store", "The disk is full")
    assert [(alert.level, alert.text) for alert in current_alerts(live, "ATAK is away")] == [
        ("alarm", "The disk is full"),
        ("warning", "ATAK is away"),
        ("notice", "Messages refused: 1 malformed."),
    ]


def test_an_alarm_that_flickers_is_logged_once(tmp_path):
    with IncidentStore(tmp_path) as store:
        log = AlarmLog(store)
        for now_s in (0, 50, 100, 200):
            log.note([Alert("alarm", "camera", f"at {now_s}"), Alert("warning", "battery", "low")], now_s)
        assert [entry.text for entry in store.log()] == ["at 0", "at 200"]
