"""What a run needs once its parts are separate processes. Nothing here imports ROS."""
