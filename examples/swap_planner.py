"""Swaps two drones head-on, knowing nothing of collisions. Run it beside `up examples/swap.yaml --start`."""

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point, Pose, PoseStamped
from std_msgs.msg import Header

WEST, EAST = (20.0, 50.0, 35.0), (140.0, 50.0, 35.0)

rclpy.init()
node = rclpy.create_node("swap_planner")
publishers, arrived_at = {}, {}


def hear(status):
    values = {item.key: item.value for item in status.values}
    arrived_at[status.name] = tuple(float(values[axis]) for axis in "xyz") if values["state"] == "arrived" else None
    print(status.name, status.message, flush=True)


def send(goals):
    for drone, (x, y, z) in goals.items():
        pose = Pose(position=Point(x=x, y=y, z=z))
        publishers[drone].publish(PoseStamped(header=Header(frame_id="map"), pose=pose))


for drone in ("D1", "D2"):
    publishers[drone] = node.create_publisher(PoseStamped, f"{drone}/goal_pose", 10)
    node.create_subscription(DiagnosticStatus, f"{drone}/goal_status", hear, 10)

for goals in ({"D1": WEST, "D2": EAST}, {"D1": EAST, "D2": WEST}):
    timer = node.create_timer(0.5, lambda goals=goals: send(goals))  # a repeated goal changes nothing
    while arrived_at != goals:
        rclpy.spin_once(node)
    timer.cancel()
print("Both have arrived.")
