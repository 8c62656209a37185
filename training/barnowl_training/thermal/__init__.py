"""Training and scoring the thermal person detector."""
