"""`barnowl fly`, `check` and `calibrate`."""

import logging
import os
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from barnowl.errors import InputError
from barnowl.settings import load_settings
from barnowl.wire import Contact, Upward
from barnowl_cli.options import Config, Json
from barnowl_cli.output import notify, print_json, say, with_progress


def fly(*, config: Config = None, as_json: Json = False) -> None:
    """Run the payload on the aircraft until it is stopped. It waits for any device or link that is missing.

    Example: barnowl fly --config /etc/barnowl/barnowl.toml
    """
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    settings = load_settings(config)
    _prepare_for_devices()
    from barnowl_onboard.flight import payload

    log = logging.getLogger("barnowl_onboard")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)

    def show(message: Upward) -> None:
        if not isinstance(message, Contact):
            return
        if as_json:
            print_json({"id": message.id, **message.model_dump()})
        elif message.revision == 0:
            place = message.unplaced_reason or f"{message.lat:.6f}, {message.lon:.6f}"
            say(f"Contact {message.id}, by {message.evidence}: {place}")

    contacts = payload.fly(settings, stop, on_message=show)
    notify(f"Stopped. Contacts: {len(contacts)}.")


def check(
    *,
    config: Config = None,
    wait_s: Annotated[float, Parameter(validator=validators.Number(gte=1, lte=600))] = 10.0,
    as_json: Json = False,
) -> None:
    """Check the payload before a flight: a pass or a fail, with its fix, for each item. Stop the service first.

    Example: barnowl check --config /etc/barnowl/barnowl.toml

    Parameters
    ----------
    wait_s
        How long to wait for the devices.
    """
    settings = load_settings(config)
    _prepare_for_devices()
    from barnowl_onboard.flight.preflight import run_checks

    notify(f"Checking, for up to {wait_s:.0f} s...")
    findings = run_checks(settings, wait_s)
    for finding in findings:
        if as_json:
            print_json(asdict(finding))
            continue
        say(f"{'pass' if finding.passed else 'FAIL'}  {finding.item:<11} {finding.detail}")
        if finding.fix:
            say(f"{'fix:':>17} {finding.fix}")
    if failed := [finding.item for finding in findings if not finding.passed]:
        raise InputError(f"not ready: {', '.join(failed)}")
    notify("Ready.")


def calibrate(recording: Path, /, *, as_json: Json = False) -> None:
    """Measure focal length, mount angles and latency from a flight over one warm, still target on level ground.

    Cross the target north, south, east and west at 30 m, nose first, at 2 m/s and again at 5 m/s.

    Example: barnowl calibrate flights/20270102-201500-5f3a9c1e

    Parameters
    ----------
    recording
        The flight's folder.
    """
    from barnowl.recording import Recording
    from barnowl_onboard.flight import calibration

    flight = Recording(recording)
    try:
        found = calibration.calibrate(with_progress(flight.samples(), "Finding the target"), flight.settings)
    except InputError as error:
        raise InputError(f"{recording}: {error}") from error
    if as_json:
        print_json({**asdict(found), "simulated": flight.simulated})
        return
    source = "simulated sightings" if flight.simulated else "sightings"
    say(f"# From {found.sightings} {source}, which fit within {found.error_px} px. Put these in the settings file.")
    say(f"[lens]\nfocal_px = {found.focal_px}  # +-{found.focal_sigma_px}; remove focal_mm\n\n[mount]")
    if flight.settings.mount.kind == "fixed":
        for name in ("pitch_deg", "roll_deg", "yaw_deg"):
            say(f"{name} = {getattr(found, name)}  # +-{found.angle_sigma_deg} or better")
    say(f"mirrored = {str(found.mirrored).lower()}\n")
    say(f"[camera]\nlatency_s = {found.latency_s}  # +-{found.latency_sigma_s}")


def _prepare_for_devices() -> None:
    import cv2

    # Python gets a descriptor of its own, since standard error is shut each time that PortAudio starts.
    sys.stderr = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    # OpenCV would warn at each attempt to open a camera that is not there, and take the other threads' cores.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    cv2.setNumThreads(1)
