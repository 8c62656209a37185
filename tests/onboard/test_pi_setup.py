"""The files that set up a Pi. Only the script's editing of boot files runs here, on copies."""

import re
import subprocess
from pathlib import Path

import pytest

from barnowl.settings import Settings, load_settings

PI = Path(__file__).parents[2] / "firmware_config/pi"


def test_the_settings_file_loads_and_its_commented_values_are_the_defaults(tmp_path):
    shipped = load_settings(PI / "barnowl.toml")
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", (PI / "barnowl.toml").read_text()))
    uncommented = load_settings(tmp_path / "all.toml")
    assert uncommented.lens.focal_mm == 4
    for table in ("mount", "camera", "autopilot", "look_closer"):
        assert getattr(uncommented, table).model_dump() == getattr(Settings(), table).model_dump()
    assert uncommented.recorder == shipped.recorder


@pytest.mark.system
@pytest.mark.parametrize(
    ("model", "lines"),
    [
        ("Raspberry Pi 4 Model B", "enable_uart=1\ndtoverlay=disable-bt"),
        ("Raspberry Pi 5 Model B", "dtparam=uart0=on\nusb_max_current_enable=1"),
    ],
)
def test_the_uart_is_freed_once_however_often_the_script_runs(tmp_path, model, lines):
    (tmp_path / "config.txt").write_text("[cm4]\notg_mode=1")
    (tmp_path / "cmdline.txt").write_text("console=serial0,115200 console=tty1 rootwait\n")
    twice = 'source "$1"; configure_uart "$2" "$3"; configure_uart "$2" "$3"'
    subprocess.run(["bash", "-c", twice, "test", PI / "setup.sh", model, tmp_path], check=True)
    assert (
        tmp_path / "config.txt"
    ).read_text() == f"[cm4]\notg_mode=1\n# barnowl begin\n[all]\n{lines}\n# barnowl end\n"
    assert (tmp_path / "cmdline.txt").read_text() == "console=tty1 rootwait\n"
