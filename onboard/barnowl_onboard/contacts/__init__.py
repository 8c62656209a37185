"""Gathering sightings and sounds into one contact for each person."""
