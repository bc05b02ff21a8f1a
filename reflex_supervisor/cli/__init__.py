"""The reflex-supervisor command."""
