"""From the payload to the ground: the outbox, and the MQTT and radio routes that drain it."""
