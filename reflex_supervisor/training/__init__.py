"""Trains the `learned` model in the kinematic simulator."""
