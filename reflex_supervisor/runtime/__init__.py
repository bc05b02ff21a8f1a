"""The shells that drive the logic without ROS, and the process graph."""
