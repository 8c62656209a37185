"""The simulated world, and what a camera and a microphone above it receive."""
