"""`barnowl bench`."""

from barnowl.errors import InputError
from barnowl_cli.options import Config, Json

FRAME_MS = 40


def bench(*, seconds: float = 60.0, config: Config = None, json: Json = False) -> None:
    """Time each stage of the payload on one thread, over a simulated flight with ten people a minute.

    Example: barnowl bench

    Args:
        seconds: The length of that flight.
    """
    from barnowl.settings import load_settings
    from barnowl_cli.output import notify, print_rows
    from barnowl_sim.bench import time_stages

    if not 6 <= seconds <= 600:
        raise InputError(f"--seconds {seconds:g}: give a number from 6 to 600")
    notify(f"Timing {seconds:g} s of simulated flight")
    cpu_ms, contacts = time_stages(load_settings(config), seconds)
    rows = [{"stage": stage, "cpu_ms": round(spent_ms, 3)} for stage, spent_ms in cpu_ms.items()]
    print_rows(rows, as_json=json, title="Per 256x192 frame")
    notify(f"{contacts} contacts. At 25 frames a second this takes {cpu_ms['pipeline'] / FRAME_MS:.0%} of one core.")
