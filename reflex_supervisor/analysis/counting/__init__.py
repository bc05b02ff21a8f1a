"""What the scorekeeper counts with."""
