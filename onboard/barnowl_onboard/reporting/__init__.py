"""Turning what the payload knows into messages for the ground."""
