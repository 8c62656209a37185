"""The payload: everything that runs on the aircraft."""
