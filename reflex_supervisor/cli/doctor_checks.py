"""What is installed, what is missing, and the command that fixes it. Nothing here changes or contacts anything."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

from reflex_supervisor import __version__
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.resources import shared_folder

Status = Literal["ok", "missing", "broken"]  # only what is optional can be merely missing

_PACKAGE = "reflex_supervisor"
_EXTRAS = {
    "px4": "--link sih, gazebo and mavlink",
    "nli": "--model nli",
    "dask": "bench --cluster",
    "mcp": "mcp",
}
_ROS_WHEEL = "ros-rclpy"
_SOURCE_ROS = "source /opt/ros/jazzy/setup.bash"
_PX4_RELEASES = "from https://github.com/PX4/PX4-Autopilot/releases"
_GAZEBO_HARMONIC = 8
_PATIENCE_S = 30


class Diagnosis(NamedTuple):
    name: str
    needed_for: str
    status: Status
    detail: str
    fix: str = ""


def examine(px4_path: str | None = None) -> list[Diagnosis]:
    if not _version(_PACKAGE):
        return [Diagnosis(_PACKAGE, "everything", "broken", "not installed", _pip("install", "."))]
    libraries = _libraries("libraries", "everything", _requirements(""), if_absent="broken")
    findings = [_package(), libraries, *_ros()]
    for extra, use in _EXTRAS.items():
        if needs := _requirements(extra):  # an editable install knows only the extras of its day
            findings.append(_libraries(f"{extra} extra", use, needs))
    if libraries.status == "ok":  # these checks use the libraries
        findings += [_px4(px4_path, for_gazebo=False), _px4(px4_path, for_gazebo=True), _gazebo(), *_keys()]
    return findings


def _package() -> Diagnosis:
    try:
        shared_folder("config")
    except RunError as error:
        return Diagnosis(_PACKAGE, "everything", "broken", str(error), _pip("install", "--force-reinstall", "."))
    return Diagnosis(_PACKAGE, "everything", "ok", f"{__version__} on Python {platform.python_version()}")


def _requirements(extra: str) -> list[Requirement]:
    """As setup.py declares them; those of every installation for no extra."""
    declared = map(Requirement, metadata.requires(_PACKAGE) or [])
    return [need for need in declared if (need.marker.evaluate({"extra": extra}) if need.marker else not extra)]


def _libraries(name: str, use: str, needs: list[Requirement], if_absent: Status = "missing") -> Diagnosis:
    found = {need: _version(need.name) for need in needs}
    unmet = [need for need, version in found.items() if not version or not need.specifier.contains(version, True)]
    if not unmet:
        versions = ", ".join(f"{need.name} {version}" for need, version in found.items())
        return Diagnosis(name, use, "ok", versions if len(found) < 4 else f"all {len(found)} are installed")
    detail = ", ".join(
        f"{need.name} {found[need]} does not fit {need.specifier}" if found[need] else f"no {need.name}"
        for need in unmet
    )
    status = "broken" if any(found[need] for need in unmet) else if_absent
    return Diagnosis(name, use, status, detail, _pip_install(unmet))


def _ros() -> Iterator[Diagnosis]:
    wheels = [Path(str(wheel.locate_file(""))).resolve() for wheel in metadata.distributions(name=_ROS_WHEEL)]
    prefixes = (
        Path(prefix).resolve() for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if prefix
    )
    marker = "share/ament_index/resource_index/packages/rclpy"
    sourced = [
        prefix for prefix in prefixes if wheels and (prefix / marker).exists() and prefix not in wheels[0].parents
    ]
    if sourced:
        detail = f"the ROS wheels are mixed with the ROS sourced from {sourced[0]}; their libraries clash"
        fix = "use a shell with no ROS sourced, or a new environment without the ros extra"
        yield Diagnosis("rclpy", "up", "broken", detail, fix)
    else:
        yield _importable("rclpy", "rclpy.node", "up", f"{_SOURCE_ROS}, or: {_pip_install(_requirements('ros'))}")
    fix = f"install ROS 2, then, without the ros extra: {_SOURCE_ROS}"
    yield _importable("launch_ros", "launch_ros.actions", "ros2 launch", fix)


def _importable(name: str, module: str, use: str, fix: str) -> Diagnosis:
    """In a process of its own, which a mismatched native library may crash."""
    succeeded, output = _run(sys.executable, "-P", "-c", f"import {module}")
    if succeeded:
        return Diagnosis(name, use, "ok", _version(name) or "found")
    if f"No module named '{name}'" in output:
        return Diagnosis(name, use, "missing", "not installed", fix)
    return Diagnosis(name, use, "broken", _last_line(output), f"use the Python that ROS was built for, and: {fix}")


def _px4(path: str | None, *, for_gazebo: bool) -> Diagnosis:
    from reflex_supervisor.core.input_files import validate
    from reflex_supervisor.core.link_settings import Px4Settings
    from reflex_supervisor.vehicles.px4.installation import find_px4

    name, link, package = ("PX4's x500", "gazebo", "px4-gazebo") if for_gazebo else ("PX4", "sih", "px4")
    try:
        installation = find_px4(validate(Px4Settings, {"path": path} if path else {}, "--px4"), for_gazebo=for_gazebo)
        found = installation.gazebo_models() if for_gazebo else installation.executable
    except InputError as error:
        fix = f"sudo apt install ./{package}_*.deb ({_PX4_RELEASES}), or give --px4 a build folder"
        return Diagnosis(name, f"--link {link}", "missing", str(error).partition(";")[0], fix)
    return Diagnosis(name, f"--link {link}", "ok", str(found))


def _gazebo() -> Diagnosis:
    name, use, fix = "Gazebo", "--link gazebo", "sudo apt install gz-harmonic (from packages.osrfoundation.org)"
    if not shutil.which("gz"):
        return Diagnosis(name, use, "missing", "no `gz` on PATH", fix)
    succeeded, output = _run("gz", "sim", "--versions")
    version = re.match(r"(\d+)\.\S+", output) if succeeded else None
    if version is None:
        return Diagnosis(name, use, "broken", f"`gz sim` does not run: {_last_line(output)}", fix)
    if int(version[1]) < _GAZEBO_HARMONIC:
        return Diagnosis(name, use, "broken", f"gz sim {version[0]} is older than Harmonic ({_GAZEBO_HARMONIC})", fix)
    return Diagnosis(name, use, "ok", f"gz sim {version[0]}")


def _keys() -> Iterator[Diagnosis]:
    from reflex_supervisor.models import endpoint

    uses = {
        endpoint.JEV_KEY_VARIABLE: "--model jev",
        endpoint.OWN_KEY_VARIABLE: "--model URL, if it asks",
        endpoint.OPENROUTER_KEY_VARIABLE: "--adviser openrouter",
        endpoint.ADVISER_KEY_VARIABLE: "--adviser URL, if it asks",
    }
    for variable, use in uses.items():
        if os.environ.get(variable, "").strip():
            yield Diagnosis(variable, use, "ok", "set")
        else:
            yield Diagnosis(variable, use, "missing", "not set", f"export {variable}=<your key>")


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _run(*command: str) -> tuple[bool, str]:
    try:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_PATIENCE_S
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return result.returncode == 0, (result.stdout + result.stderr).strip() or f"exit status {result.returncode}"


def _last_line(output: str) -> str:
    return output.splitlines()[-1][:200]


def _pip_install(needs: list[Requirement]) -> str:
    return _pip("install", *(str(need).partition(";")[0] for need in needs))


def _pip(*arguments: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", *arguments])
