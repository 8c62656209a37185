"""The shipped parameter files, and the check of an autopilot's parameters, against real firmware's lists."""

from pathlib import Path

import pytest
from pymavlink.mavparm import MAVParmDict

from barnowl_onboard.autopilot import parameters
from barnowl_onboard.autopilot.parameters import judge_parameters
from barnowl_sim.vehicle import Copter
from barnowl_sim.vehicle.copter import PARAMETERS
from tests.onboard.copter_rig import HOME, Rig

FILES = Path(__file__).parents[2] / "firmware_config"
SHIPPED = {"4.5": "arducopter-4.5-4.6.param", "4.6": "arducopter-4.5-4.6.param", "4.7": "arducopter-4.7.param"}


def load(path):
    values = MAVParmDict()
    assert values.load(str(path), use_excludes=False)
    return dict(values)


def px4_rows(path):
    return [line.split("\t") for line in path.read_text().splitlines() if line and not line.startswith("#")]


def defaults(data, version):
    return load(data / f"flight/params/copter-{version}-defaults.param")


def faults_of(values):
    """As the payload reads them over MAVLink."""
    copter = Copter(HOME)
    copter.parameters.clear()
    copter.parameters.update(values)
    rig = Rig(copter)
    rig.run_until(lambda: rig.link.parameter_faults() is not None)
    return rig.link.parameter_faults()


@pytest.mark.data
@pytest.mark.parametrize("version", SHIPPED)
def test_every_shipped_name_exists_and_the_file_turns_a_failing_aircraft_into_a_passing_one(data, version):
    real, shipped = defaults(data, version), load(FILES / SHIPPED[version])
    # A dump with no battery monitor hides the battery's limits. The 4.7 dump has them, and none was renamed.
    hidden = set() if real["BATT_MONITOR"] else {name for name in defaults(data, "4.7") if name.startswith("BATT_")}
    assert shipped.keys() - real.keys() - hidden == set()
    assert any(fault.serious and "battery" in fault.cause for fault in faults_of(real))
    assert faults_of(real | shipped) == []


@pytest.mark.data
def test_the_names_that_are_asked_for_and_simulated_are_real(data):
    old, new = defaults(data, "4.6"), defaults(data, "4.7")
    assert set(parameters._NAMES["ardupilot"]) - old.keys() - new.keys() == set()
    assert PARAMETERS.keys() - new.keys() == set()


def test_the_two_generations_say_the_same_in_their_own_units():
    old, new = load(FILES / SHIPPED["4.6"]), load(FILES / SHIPPED["4.7"])
    assert (
        (old.pop("WPNAV_SPEED") / 100, old.pop("RTL_ALT") / 100) == (new.pop("WP_SPD"), new.pop("RTL_ALT_M")) == (5, 40)
    )
    assert old == new


def test_the_px4_file_has_qgroundcontrols_form_and_passes_the_check():
    rows = px4_rows(FILES / "px4.params")
    for system, component, name, value, kind in rows:
        assert (system, component, kind) == ("1", "1", "9" if "." in value else "6")
        assert len(name) <= 16
    values = {name: float(value) for _, _, name, value, _ in rows}
    assert set(parameters._NAMES["px4"]) <= values.keys()
    assert judge_parameters("px4", values, obstacle_height_m=25) == []


@pytest.mark.parametrize(
    ("changes", "fix", "serious"),
    [
        ({"FS_THR_ENABLE": 0}, "set FS_THR_ENABLE to 1", True),
        ({"MAV3_OPTIONS": 6}, "subtract 2 from MAV3_OPTIONS", True),
        ({"MAV_GCS_SYSID": 1}, "make MAV_SYSID differ from MAV_GCS_SYSID", True),
        ({"RTL_ALT_M": 15}, "set RTL_ALT_M to 35 or more", True),
        ({"RTL_ALT": 1500}, "set RTL_ALT to 3500 or more", True),
        ({"FENCE_ENABLE": 0}, "set FENCE_ENABLE to 1", False),
        ({"TERRAIN_ENABLE": 0}, "set TERRAIN_ENABLE to 1", False),
    ],
)
def test_each_fault_comes_with_its_fix(changes, fix, serious):
    (fault,) = judge_parameters("ardupilot", PARAMETERS | {"MAV_SYSID": 1} | changes, obstacle_height_m=25)
    assert (fault.fix, fault.serious) == (fix, serious)


def test_px4s_integers_are_read_from_the_floats_bytes():
    rig = Rig()
    rig.pretend_px4(NAV_RCL_ACT=0, MAV_0_FORWARD=1, MAV_1_FORWARD=1, GF_MAX_HOR_DIST=900)
    rig.run(6)
    assert [fault.fix for fault in rig.link.parameter_faults()] == ["set NAV_RCL_ACT to 2"]
