"""`barnowl check`: the checklist, run once with nothing recorded, stored or reported."""

import time
from contextlib import ExitStack

from barnowl.errors import InputError
from barnowl.settings import Settings
from barnowl_onboard.flight.checklist import Finding, check_disk, check_lens, check_link, check_power, check_speed
from barnowl_onboard.flight.host import read_vitals
from barnowl_onboard.flight.rig import Rig
from barnowl_onboard.flight.senses import Senses
from barnowl_onboard.link.uplink import Uplink

_LOOK_EVERY_S = 0.5
# Enough sound to judge its level by.
_SHORTEST_S = 2.0


def run_checks(settings: Settings, wait_s: float) -> list[Finding]:
    """Returns as soon as every device has passed, and otherwise after `wait_s`."""
    speed = check_speed(settings)
    with ExitStack() as parts:
        uplink: Uplink | None = None
        try:
            uplink = parts.enter_context(Uplink(settings.link, settings.aircraft, None))
        except InputError as error:
            link = Finding.fault("link", str(error))
        except OSError as error:
            link = Finding("link", False, f"{error.filename}: {error.strerror}", "correct pairing under [link]")
        rig = parts.enter_context(Rig(settings))
        senses, started_at_s = Senses(rig), time.monotonic()
        while True:
            look_at_s = time.monotonic() + _LOOK_EVERY_S
            while (now_s := time.monotonic()) < look_at_s:
                for sample in rig.take():
                    senses.observe(sample)
            if uplink:
                link = check_link(uplink, answered=None)
            findings = [*senses.findings(now_s), link]
            if now_s - started_at_s >= (_SHORTEST_S if all(finding.passed for finding in findings) else wait_s):
                return [check_lens(settings), *findings, check_disk(settings), check_power(read_vitals()), speed]
