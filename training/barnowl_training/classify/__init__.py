"""Training and scoring the four classifiers of aircraft and vessel sounds, on one path."""
