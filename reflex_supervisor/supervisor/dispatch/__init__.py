"""Who flies which job, and who charges where."""
