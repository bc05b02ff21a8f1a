"""Re-derives a recorded run, as it was flown or under other settings."""
