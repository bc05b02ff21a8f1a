"""Writing and reading runs."""
