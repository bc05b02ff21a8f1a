"""Turns ground stations' mission files into a scenario."""
