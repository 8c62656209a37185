"""Training and scoring the call and whistle detector."""
