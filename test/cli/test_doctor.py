import json
from importlib import metadata

import pytest
from typer.testing import CliRunner

from reflex_supervisor.cli import doctor_checks as doctor
from reflex_supervisor.cli.app import app


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """No programs or keys, and small stand-ins for ROS ahead of any real one."""
    for variable in ("REFLEX_PX4", "PX4_GZ_MODELS", "AMENT_PREFIX_PATH", "TYPESAFE_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    write(tmp_path / "rclpy/__init__.py")
    write(tmp_path / "rclpy/node.py")
    write(tmp_path / "launch_ros.py", "raise ModuleNotFoundError(\"No module named 'launch_ros'\")")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def pretend(monkeypatch, versions):
    real = metadata.version

    def version(name):
        if versions.get(name, "") is None:
            raise metadata.PackageNotFoundError(name)
        return versions.get(name) or real(name)

    monkeypatch.setattr(metadata, "version", version)


def findings():
    return {finding.name: finding for finding in doctor.examine()}


def test_what_is_optional_is_missing_with_a_fix_and_no_key_is_shown(monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "made-up-key")
    text, as_json = (CliRunner().invoke(app, ["doctor", *option]) for option in ([], ["--json"]))
    checks = {check["name"]: check for check in json.loads(as_json.stdout)["checks"]}
    assert (text.exit_code, as_json.exit_code) == (0, 0)
    assert "made-up" not in text.output + as_json.output
    assert {checks[name]["status"] for name in ("libraries", "rclpy", "TYPESAFE_API_KEY")} == {"ok"}
    for name in ("launch_ros", "PX4", "PX4's x500", "Gazebo"):
        assert checks[name]["status"] == "missing"
        assert "install" in checks[name]["fix"]


@pytest.mark.parametrize(("version", "status"), [("3.10.2", "broken"), (None, "missing"), ("4.1.0", "ok")])
def test_mavsdk_must_be_of_the_right_major_version(monkeypatch, version, status):
    pretend(monkeypatch, {"mavsdk": version})
    finding = findings()["px4 extra"]
    assert finding.status == status
    assert ("pip install 'mavsdk<5,>=4.1'" in finding.fix) == (status != "ok")


def test_a_missing_library_fails_the_command(monkeypatch):
    pretend(monkeypatch, {"numba": None, "pydantic": "1.10.4"})
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 1
    assert "no numba, pydantic 1.10.4 does not fit" in result.stdout


@pytest.mark.parametrize(("wheels", "status"), [("venv", "broken"), ("jazzy", "ok"), (None, "ok")])
def test_wheels_must_not_be_mixed_with_a_sourced_ros(tmp_path, monkeypatch, wheels, status):
    write(tmp_path / "jazzy/share/ament_index/resource_index/packages/rclpy")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "jazzy"))
    monkeypatch.setattr(doctor, "_ROS_WHEEL", "made-up-wheel")
    if wheels:
        write(tmp_path / wheels / "lib/made_up_wheel-1.dist-info/METADATA", "Name: made-up-wheel")
        monkeypatch.syspath_prepend(tmp_path / wheels / "lib")
    assert findings()["rclpy"].status == status


def test_a_ros_built_for_another_python_is_broken(tmp_path):
    write(tmp_path / "rclpy/node.py", "import rclpy._rclpy_pybind11")
    finding = findings()["rclpy"]
    assert finding.status == "broken"
    assert "_rclpy_pybind11" in finding.detail


@pytest.mark.parametrize(
    ("script", "status"), [("echo 8.10.0", "ok"), ("echo 7.9.0", "broken"), ("exit 255", "broken")]
)
def test_px4_is_found_and_gazebo_must_be_harmonic(tmp_path, script, status):
    write(tmp_path / "bin/gz", f"#!/bin/sh\n{script}\n")
    for name in ("bin/px4", "etc/init.d-posix/rcS", "share/gz/models/x500/model.sdf"):
        write(tmp_path / name)
    found = findings()
    assert [found[name].status for name in ("PX4", "PX4's x500", "Gazebo")] == ["ok", "ok", status]
