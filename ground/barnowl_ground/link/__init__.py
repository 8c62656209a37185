"""From the aircraft to the incident store: broker, receiver, telemetry radio and credentials."""
