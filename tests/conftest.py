"""Fixtures for every test, and the rule for tests that need more than the plain install."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SYSTEM_PROGRAMS = ("chromium", "mosquitto", "ogrinfo")
SYSTEM_MODULES = ("pyaudio", "MAVProxy", "mavsdk_grpc")


def missing_by_marker():
    return {
        "data": [] if Path(os.environ.get("BARNOWL_DATA", ""), "thermal").is_dir() else ["BARNOWL_DATA"],
        "train": [] if find_spec("tensorflow") else ["the train extra"],
        "system": [name for name in SYSTEM_PROGRAMS if not shutil.which(name)]
        + [name for name in SYSTEM_MODULES if not find_spec(name)],
    }


def pytest_collection_modifyitems(items):
    missing = missing_by_marker()
    for item in items:
        lacks = [thing for marker in item.iter_markers() for thing in missing.get(marker.name, [])]
        if lacks and os.environ.get("BARNOWL_TEST_ALL"):
            raise pytest.UsageError(f"{item.nodeid} needs {', '.join(lacks)}")
        if lacks:
            item.add_marker(pytest.mark.skip(reason=f"needs {', '.join(lacks)}"))


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings. Mark a test that uses it with `data`."""
    return Path(os.environ["BARNOWL_DATA"]).resolve()


@pytest.fixture
def barnowl(tmp_path):
    """Runs the real command in a scratch folder, and returns the finished process."""

    def run(*arguments, check=True):
        command = [sys.executable, "-m", "barnowl_cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    return run
