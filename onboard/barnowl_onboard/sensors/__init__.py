"""The camera and the microphone: all that touches their hardware."""
