"""Real MAVSDK over the transports that a fleet file can name, carried to a test autopilot by a cable of our own."""

import contextlib
import os
import select
import socket
import threading
import time
import tty

import pytest
from vehicles.px4.rig import on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.errors import RunError
from reflex_supervisor.core.link_settings import FleetVehicle, Px4Settings
from reflex_supervisor.vehicles.px4.clocks import SteadyClock
from reflex_supervisor.vehicles.px4.connection import Connection
from reflex_supervisor.vehicles.px4.network import Network

BOUNDS = {"telemetry_delay_s": 1, "command_delay_s": 1}


@contextlib.contextmanager
def cable(descriptor, port):
    """Between a stream and an autopilot that runs while it is plugged in."""
    unplugged = threading.Event()
    os.set_blocking(descriptor, False)

    def carry():
        while not unplugged.is_set():
            for ready in select.select([descriptor, udp], [], [], 0.05)[0]:
                with contextlib.suppress(OSError):
                    if ready is udp:
                        os.write(descriptor, udp.recv(4096))
                    else:
                        udp.sendto(os.read(descriptor, 4096), ("127.0.0.1", port + 1))

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", port))
        autopilot, thread = UdpAutopilot(on_pad((0, 0)), 3, port, 4, port + 1), threading.Thread(target=carry)
        autopilot.start()
        thread.start()
        try:
            yield
        finally:
            unplugged.set()
            thread.join()
            autopilot.stop()


def talk(network):
    """Until a request of ours has been answered."""
    answers, deadline_s = network.telemetry[0].counts["TIMESYNC"], time.monotonic() + 30
    while network.telemetry[0].counts["TIMESYNC"] <= answers:
        assert time.monotonic() < deadline_s
        network.maintain()
        time.sleep(0.02)


def network_at(url):
    return Network([FleetVehicle(name="D1", url=url, system_id=3)], SteadyClock(), BOUNDS, Px4Settings())


def test_a_serial_cable_may_be_plugged_in_again(tmp_path, port):
    device, network = tmp_path / "ttyUSB0", None
    with contextlib.ExitStack() as stack:
        for _ in range(2):
            ours, theirs = os.openpty()
            tty.setraw(theirs)
            device.symlink_to(os.ttyname(theirs))
            network = network or stack.enter_context(contextlib.closing(network_at(f"serial://{device}:57600")))
            with cable(ours, port):
                talk(network)
            device.unlink()
            os.close(ours)
            os.close(theirs)
        assert network.heard_at(f"serial://{device}:57600") == [3]


def test_a_tcp_connection_is_made_again(port):
    url = f"tcpout://127.0.0.1:{port}"
    with socket.create_server(("127.0.0.1", port)) as server, contextlib.closing(network_at(url)) as network:
        server.settimeout(30)
        for _ in range(2):
            with server.accept()[0] as stream, cable(stream.fileno(), port):
                talk(network)
        assert network.heard_at(url) == [3]


def test_a_port_in_use_or_a_missing_device_is_named(port, tmp_path):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", port))
        for url in (f"udpin://127.0.0.1:{port}", f"serial://{tmp_path}/none:57600"):
            with pytest.raises(RunError, match=f"cannot open {url}"):
                Connection(url, as_ground_station=True)
