import contextlib
import os
import random
import socket
import sys
from pathlib import Path

import pytest


def _is_free(port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


def _free_ports():
    """The first of enough free ports for a dozen instances, below those that the system hands out."""
    candidates = random.SystemRandom().sample(range(20_000, 32_000, 300), 40)
    return next(port for port in candidates if all(map(_is_free, range(port, port + 300))))


@pytest.fixture
def port():
    return _free_ports()


@pytest.fixture(scope="module")
def module_port():
    return _free_ports()


@pytest.fixture(scope="session")
def test_autopilot_build(tmp_path_factory):
    """A build folder whose `px4` is the test autopilot."""
    build = tmp_path_factory.mktemp("build")
    (build / "etc/init.d-posix").mkdir(parents=True)
    (build / "etc/init.d-posix/rcS").touch()
    (build / "bin").mkdir()
    tests = Path(__file__).parents[2]
    (build / "bin/px4").write_text(
        f'#!/bin/sh\nPYTHONPATH="{tests}" exec "{sys.executable}" -m vehicles.px4.udp_autopilot "$@"\n'
    )
    os.chmod(build / "bin/px4", 0o755)
    return build
