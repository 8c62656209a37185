"""Putting a flight on the autopilot."""

from barnowl.mavlink.codec import signing_key
from barnowl.mavlink.missions import upload_mission
from barnowl.settings.autopilot import AutopilotSettings
from barnowl_ground.planning.flights import Flight
from barnowl_ground.planning.mission_files import mission_items


def upload_flight(flight: Flight, address: str, autopilot: AutopilotSettings) -> int:
    """Replaces the mission and reads it back. Returns the number of its items."""
    items, passphrase = mission_items(flight), autopilot.signing_passphrase
    key = signing_key(passphrase.get_secret_value() if passphrase else None)
    upload_mission(address, items, key=key, system=autopilot.system_id)
    return len(items)
