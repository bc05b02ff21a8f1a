"""Learns an airframe from its flights, so that the kinematic mode flies as it does."""
