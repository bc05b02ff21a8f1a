from importlib.util import find_spec

from vehicles.px4.conftest import port, test_autopilot_build  # noqa: F401

collect_ignore_glob = [] if find_spec("rclpy") else ["*"]


def pytest_report_collectionfinish():
    return "test/nodes is left out: rclpy is not installed" if collect_ignore_glob else []
