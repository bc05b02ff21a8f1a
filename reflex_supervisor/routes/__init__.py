"""Finds ways across a site: inside its fence, over or around what stands on it, and among drones that stand still."""
