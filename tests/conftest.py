"""Fixtures for every test, and the rule for tests that need more than the plain install."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# The workers fill the cores, where a library's own threads would only spin.
for threads in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TF_NUM_INTRAOP_THREADS"):
    os.environ.setdefault(threads, "1")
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


def pytest_xdist_auto_num_workers():
    """One to spare, as the tests of ports, brokers and browsers mostly wait."""
    return os.process_cpu_count() + 1


def pytest_collection_modifyitems(items):
    # The longest files go first, so that no worker is left with one at the end.
    items.sort(key=lambda item: (item.path.parent.name != "training", item.path.parent.name != "cli"))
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


@pytest.fixture(scope="module")
def networks_remembering():
    """For a file whose tests show the real networks the same inputs again and again: each is worked out once."""
    from barnowl_onboard.inference import Network
    from barnowl_onboard.winograd import WinogradNetwork

    with pytest.MonkeyPatch.context() as patch:
        for runtime in (Network, WinogradNetwork):
            remember_outputs(patch, runtime)
        yield


def remember_outputs(patch, runtime):
    load, run, outputs = runtime.__init__, runtime.run_quantised, {}

    def load_and_name(network, path, *shape):
        load(network, path, *shape)
        network.path = path

    def run_once(network, values):
        key = network.path, values.shape, hash(values.tobytes())
        if key not in outputs:
            outputs[key] = run(network, values)
        return outputs[key]

    patch.setattr(runtime, "__init__", load_and_name)
    patch.setattr(runtime, "run_quantised", run_once)


@pytest.fixture
def refusal(tmp_path, monkeypatch, capfd):
    """The one line with which the command refuses its arguments. It runs in this process, which saves its start-up."""
    from barnowl_cli.main import main

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["barnowl", *map(str, arguments)])
        with pytest.raises(SystemExit, match=r"^barnowl: ") as stopped:
            main()
        assert capfd.readouterr() == ("", "")
        (line,) = stopped.value.code.splitlines()
        return line

    return run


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
