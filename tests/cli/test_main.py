import tomllib
from pathlib import Path


def test_the_version_is_the_packages(barnowl):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert barnowl("--version").stdout.strip() == project["version"]
