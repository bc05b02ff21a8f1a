from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("rclpy") else ["*"]


def pytest_report_collectionfinish():
    return "test/nodes is left out: rclpy is not installed" if collect_ignore_glob else []
