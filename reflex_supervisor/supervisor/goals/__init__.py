"""Goals from outside planners. `desk` is the way in."""
