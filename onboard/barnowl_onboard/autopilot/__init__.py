"""The autopilot, live or from a log: telemetry in, and alerts and the closer look out."""
