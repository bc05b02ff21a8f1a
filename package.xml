<?xml version="1.0"?>
<package format="3">
  <name>reflex_supervisor</name>
  <version>0.1.0</version>
  <description>A decision model supervises a PX4 drone fleet; rules and a backstop keep it safe</description>
  <!-- The format requires an address; this one is reserved never to exist. -->
  <maintainer email="maintainers@example.invalid">The reflex_supervisor project</maintainer>
  <license>Apache-2.0</license>

  <!-- The Python libraries in setup.py come from pip: several have no rosdep key, or too old a version there. -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
