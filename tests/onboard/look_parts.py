"""A simulated copter on a search leg, with look closer switched on."""

import random

import pytest

from barnowl_sim.vehicle import Copter, Sensors
from tests.onboard.copter_rig import HOME, HOME_AMSL_M, Rig

WHOLE_LOOK = ["ready", "leaving", "approaching", "descending", "looking", "climbing", "returning", "resuming", "ready"]
STEERING = WHOLE_LOOK[1:-1]
RANGEFINDER = Sensors(rangefinder_max_m=40)
NO_HEIGHT = Sensors(terrain=False)


def searching(sensors=RANGEFINDER, marker=None, px4=None, copter_options=None, tables=None, **look):
    """Flying north at 30 m, 6 s along its leg, with contact 1 a little way off to the east."""
    copter = Copter(HOME, HOME_AMSL_M, sensors=sensors, **(copter_options or {}))
    copter.start_flying([(0, 0, 30), (0, 300, 30), (20, 300, 30)])
    look = {"enabled": True, "obstacle_height_m": 15, "look_s": 3} | look
    rig = Rig(copter, marker, look_closer=look, **(tables or {}))
    if px4 is not None:
        rig.pretend_px4(**px4)
    rig.run(6)
    rig.contact(20, 20)
    return rig


def reach(rig, state):
    rig.run_until(lambda: rig.link.look_closer.state == state)
    return rig


def looking(state="leaving", **options):
    rig = searching(**options)
    rig.click()
    return reach(rig, state)


def lose(kind, share=1.0, seed=0):
    rng = random.Random(seed)
    return lambda message: None if kind in (None, message.get_type()) and rng.random() < share else message


def lowest_m(rig):
    return min(state.up_m for state in rig.path)


def assert_back_on_the_leg(rig):
    assert rig.copter.mode == "AUTO"
    assert not rig.link.look_closer.active
    assert abs(rig.copter.state.east_m) < 2
    assert rig.copter.state.up_m == pytest.approx(30, abs=1)
