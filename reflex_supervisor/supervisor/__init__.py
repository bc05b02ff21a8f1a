"""Missions, what the model is told and offered, and the rules that arbitrate its answers."""
