"""Generates scenarios, and refuses those that cannot be flown. `core/catalog.py` loads one by name."""
