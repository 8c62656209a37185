"""Naming aircraft and vessels by their sound, and the airspace watch."""
