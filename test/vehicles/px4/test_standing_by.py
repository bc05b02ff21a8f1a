"""A restarted link keeps the vehicles' data links alive while it gets ready, for as long as their batteries allow."""

import time

import pytest
from live_graph import until
from vehicles.px4.rig import by_radio, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.link_settings import FleetVehicle
from reflex_supervisor.vehicles.px4.standing_by import affordable_wait_s, standing_by


@pytest.fixture
def run_and_autopilot(port):
    link, _ = by_radio()
    link.take_off()
    run = link.fleet.checkpoint()
    run.addresses = [FleetVehicle(name="D1", url=f"udpin://127.0.0.1:{port}", system_id=1)]
    running = UdpAutopilot(on_pad((0, 0)), 1, port, speed=4)
    running.start()
    yield run, running.autopilot
    running.stop()


def test_heartbeats_flow_until_the_battery_is_needed_for_the_failsafe(run_and_autopilot):
    run, autopilot = run_and_autopilot
    assert affordable_wait_s(run) == pytest.approx((100 - 10) / 0.05 / 1.25 - 58, abs=15)
    run.stepped_wall_s = time.monotonic() - affordable_wait_s(run) + 2.5
    with standing_by(run):
        until(lambda: autopilot.heard_s > 100, 10)
        until(lambda: autopilot.time_s - autopilot.heard_s > 6, 20)
    assert not autopilot.armed


@pytest.mark.parametrize("battery", [12, -1], ids=["low", "unknown"])
def test_a_drone_without_battery_to_spare_is_left_to_its_failsafe(run_and_autopilot, battery):
    run, _ = run_and_autopilot
    run.motion.battery[:] = battery
    assert affordable_wait_s(run) < 0
