"""Decides whether an agent may issue a command. It is not a safety system."""
