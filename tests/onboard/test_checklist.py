"""What the checks find, and what the pilot is told of it."""

import numpy as np
import pytest

from barnowl.records import AudioBlock
from barnowl.settings import Settings
from barnowl_onboard.flight.announcer import Announcer
from barnowl_onboard.flight.checklist import Finding, check_disk, check_power
from barnowl_onboard.flight.host import Vitals
from barnowl_onboard.flight.rig import Rig
from barnowl_onboard.flight.senses import Senses


@pytest.mark.parametrize(("rms", "fix"), [(0.03, ""), (0.6, "lower its gain"), (3e-5, "raise its gain")])
def test_the_microphones_level_and_clipping(rms, fix):
    senses, random = Senses(Rig(Settings())), np.random.default_rng(0)
    for number in range(40):
        senses.observe(AudioBlock(number / 20, random.normal(0, rms, 800).clip(-1, 1).astype(np.float32)))
    now, later = ({one.item: one for one in senses.findings(at_s)}["microphone"] for at_s in (2, 5))
    assert (now.passed, now.blind) == (not fix, False)
    assert fix in now.fix
    assert (later.passed, later.blind) == (False, True)


def test_a_disk_needs_room_for_half_an_hour_and_a_folder_that_can_be_written(tmp_path):
    def finding(**recorder):
        return check_disk(Settings(link={"outbox": tmp_path / "outbox"}, recorder={"folder": tmp_path} | recorder))

    (tmp_path / "file").touch()
    assert finding(min_free_gb=1e9).fix == f"move old flights out of {tmp_path}"
    assert finding(min_free_gb=1e9, enabled=False).passed
    assert "cannot be written" in finding(folder=tmp_path / "file/flights").detail


@pytest.mark.parametrize(
    ("vitals", "fix"),
    [(Vitals(55, False, False), ""), (Vitals(55, True, True), "regulator"), (Vitals(84, True, False), "heat sink")],
)
def test_power_and_heat(vitals, fix):
    assert (check_power(vitals).passed, fix in check_power(vitals).fix) == (not fix, True)


def told(seconds, failing, airborne_from_s=1000):
    """`failing` gives, for each item, the seconds in which it fails. Senses fail by going blind."""
    announcer, lines = Announcer(), []
    for at_s in range(seconds):
        findings = [
            Finding(item, at_s not in span, "", blind=item in ("camera", "GPS")) for item, span in failing.items()
        ]
        lines += [(at_s, line) for line in announcer.step(at_s, findings, at_s >= airborne_from_s)]
    return lines


def test_a_normal_boot_says_only_ready_and_repeats_it_for_a_late_station():
    assert told(40, {"camera": range(5), "autopilot": range(2)}) == [(7, "Barnowl ready"), (37, "Barnowl ready")]


def test_what_is_still_wrong_after_start_up_is_named():
    assert told(30, {"camera": range(99), "GPS": range(20), "link": range(99)}) == [
        (15, "Barnowl blind: camera, GPS"),
        (15, "Barnowl not ready: link"),
        (22, "Barnowl blind: camera"),
        (22, "Barnowl not ready: link"),
    ]


def test_in_flight_the_pilot_hears_of_blindness_once_and_nothing_of_wifi_or_a_blink():
    failing = {"camera": [20, *range(30, 90)], "link": range(12, 200), "microphone": range(15, 200)}
    assert told(200, failing, airborne_from_s=10) == [
        (2, "Barnowl ready"),
        (12, "Barnowl searching"),
        (32, "Barnowl blind: camera"),
        (92, "Barnowl searching"),
    ]
