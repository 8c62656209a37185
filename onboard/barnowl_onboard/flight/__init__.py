"""The payload on the aircraft: sensor threads, recorder, health and checks around the pipeline."""
