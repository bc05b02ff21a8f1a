"""What flies: the kinematic simulator and the PX4 link."""
