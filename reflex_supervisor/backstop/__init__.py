"""The only source of motion commands."""
