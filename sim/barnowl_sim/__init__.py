"""Simulated searches: scenes, sensors and a vehicle to fly the real payload through."""
