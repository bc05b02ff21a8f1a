"""Counts, encounters, statistics and reports."""
