import signal
import socket
import subprocess
import sys

from barnowl_ground.store import IncidentStore
from tests.ground.incident_parts import contact
from tests.ground.running_map import call

SETTINGS = "[ground]\nport = 0\nnetwork_port = 0\n[ground.broker]\nport = 0\nlocal_port = 0\ncredentials = 'keys'\n"


def test_it_says_where_everything_is_and_ends_whole_at_ctrl_c(tmp_path):
    (tmp_path / "ground.toml").write_text(SETTINGS)
    with IncidentStore(tmp_path / "wood") as store:
        store.commit([contact(1)])
    arguments = ["ground", "wood", "--listen", "127.0.0.1", "--no-browser", "--config", "ground.toml"]
    with subprocess.Popen(
        [sys.executable, "-m", "barnowl_cli", *arguments],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),  # A background job ignores it.
    ) as process:
        try:
            told = dict(process.stdout.readline().split(maxsplit=1) for _ in range(6))
            login = {"Authorization": f"Bearer {told['Password:'].strip()}"}
            assert len(call(told["Map:"].strip(), "api/contacts", headers=login).json["contacts"]) == 1
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert told["Tablets:"].startswith("https://127.0.0.1:")
    assert [path.name for path in (tmp_path / "wood").iterdir()] == ["incident.sqlite"]


def test_a_taken_port_is_named(tmp_path, barnowl):
    (tmp_path / "ground.toml").write_text(SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = barnowl("ground", "--port", port, "--no-browser", "--config", "ground.toml", check=False)
    assert result.returncode == 1
    assert f"cannot listen on 127.0.0.1:{port}" in result.stderr
