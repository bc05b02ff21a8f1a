"""A run as standard ROS 2 messages, for other tools. The viewer node and the bags share it, and it needs no ROS."""
