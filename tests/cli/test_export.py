"""`barnowl export`, as a user runs it."""

import json

import gpxpy
import pytest

from barnowl.errors import InputError
from barnowl_cli.export import export
from tests.ground.handed_over import small_incident


def test_it_exports_while_the_station_has_the_incident_open(barnowl, tmp_path):
    with small_incident(tmp_path / "north-wood"):
        result = barnowl("export", "north-wood", "out/FINDS.GPX", "--json")
    assert json.loads(result.stdout)["contacts"] == 4
    assert "no position" in result.stderr
    assert len(gpxpy.parse((tmp_path / "out/FINDS.GPX").read_bytes()).waypoints) == 4


def test_it_writes_a_training_set(tmp_path, capsys):
    small_incident(tmp_path / "north-wood").close()
    export(tmp_path / "north-wood", tmp_path / "set", training_set=True, json=True)
    assert json.loads(capsys.readouterr().out)["people"] == 1


@pytest.mark.parametrize(("name", "cause"), [("a.pdf", "no such format"), ("a.gpx", "not an incident")])
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        export(tmp_path / "misspelt", tmp_path / name)
    assert not list(tmp_path.iterdir())
