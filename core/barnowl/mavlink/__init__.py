"""MAVLink, for the payload and the ground station: framing, ports, logs and missions."""
