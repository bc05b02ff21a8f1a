"""ROS 2 shells around the logic."""
