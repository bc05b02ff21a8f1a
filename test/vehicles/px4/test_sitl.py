"""Starting and stopping instances, with the test autopilot as `px4`."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time

import pytest
from vehicles.px4.rig import MOVING, Operator, field, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.link import open_px4
from reflex_supervisor.vehicles.px4.sitl import instance_addresses


@pytest.fixture
def settings(test_autopilot_build, port):
    def build(**overrides):
        px4 = {"px4.path": str(test_autopilot_build), "px4.port": port}
        bounds = {"telemetry_delay_s": 2, "command_delay_s": 2}
        return load_settings(None, {"link": "sih", "speed": 4, "bounds": bounds, **px4, **overrides})

    return build


def running_in(folder):
    """The ids of the processes whose command line names the folder."""
    listing = subprocess.run(["ps", "-ww", "-eo", "pid,args"], capture_output=True, text=True, check=True).stdout
    return [int(line.split()[0]) for line in listing.splitlines() if f"-w {folder}" in line]


def test_twelve_instances_get_px4s_ports_and_their_own_ids():
    addresses = instance_addresses(field(12), Px4Settings())
    assert [address.system_id for address in addresses] == list(range(1, 13))
    assert [int(address.url.rpartition(":")[2]) for address in addresses] == [*range(14540, 14549), *[14549] * 3]


def test_instances_that_share_a_port_are_commanded_one_by_one_and_end_with_the_link(settings, tmp_path):
    fleet = open_px4(field(3), settings(**{"px4.first_instance": 9}), tmp_path)
    try:
        link = Operator(fleet)
        assert list(link.state.x) == pytest.approx([0, 40, 80], abs=0.1)
        assert fleet.info.limits[0].speed == 15
        link.take_off(5, indexes=(1,))
        assert list(link.state.airborne) == [0, 1, 0]
        assert len(running_in(tmp_path)) == 3
    finally:
        fleet.close()
    fleet.close()
    assert running_in(tmp_path) == []
    assert "test autopilot" in (tmp_path / "px4/instance_10/px4.log").read_text()


def test_a_rerun_gets_the_same_ports_at_once_and_a_bystander_survives(settings, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for run in ("first", "second"):
            open_px4(field(), settings(), tmp_path / run).close()
        assert bystander.poll() is None


def test_an_instance_that_exits_is_named_with_its_log(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("FAILING_INSTANCE", "1")
    with pytest.raises(RunError, match=r"(?s)PX4 instance 1 \(D2\) has exited.*gz_bridge failed to start"):
        open_px4(field(3), settings(), tmp_path)
    assert running_in(tmp_path) == []


def test_a_parameter_that_does_not_read_back_fails_the_start(settings, tmp_path):
    with pytest.raises(RunError, match=r"instance 0 \(D1\) did not take COM_DL_LOSS_T = 7.5: it reads 7"):
        open_px4(field(), settings(**{"px4.parameters": {"COM_DL_LOSS_T": 7.5}}), tmp_path)


def test_a_vehicle_that_is_not_our_instance_is_never_armed(settings, port, tmp_path):
    silent_build = tmp_path / "build"
    (silent_build / "etc/init.d-posix").mkdir(parents=True)
    (silent_build / "etc/init.d-posix/rcS").touch()
    (silent_build / "bin").mkdir()
    (silent_build / "bin/px4").write_text("#!/bin/sh\nexec sleep 100\n")
    (silent_build / "bin/px4").chmod(0o755)
    stranger = UdpAutopilot(on_pad((0, 0)), 1, port, speed=4)
    stranger.start()
    try:
        with pytest.raises(RunError, match="is not the vehicle that answers on its port"):
            open_px4(field(), settings(**{"px4.path": str(silent_build)}), tmp_path)
    finally:
        stranger.stop()
    assert not [command for _, command, _ in stranger.autopilot.commands if command in MOVING]


@pytest.mark.parametrize("simulated", [True, False])
def test_attaching_takes_a_simulator_as_it_is_and_refuses_hardware(settings, port, simulated):
    own = UdpAutopilot(
        on_pad((0, 0), values={"EKF2_RNG_CTRL": 0} if simulated else {"CAL_ACC0_ID": 2490378}), 1, port, speed=4
    )
    own.start()
    try:
        if simulated:
            fleet = open_px4(field(), settings(**{"px4.attach": True}), None)
            fleet.close()
            limits = fleet.info.limits[0]
            assert (limits.speed, limits.climb, limits.descent) == (5, 3, 1.5)
            assert 15**2 / (2 * limits.acceleration) + 15 * limits.lag_s >= 46.5
        else:
            with pytest.raises(RunError, match="is not a simulator"):
                open_px4(field(), settings(**{"px4.attach": True}), None)
    finally:
        own.stop()
    assert own.parameter_writes == []


def test_twelve_vehicles_are_seen_and_the_eleventh_alone_is_commanded(settings, port):
    running = [UdpAutopilot(on_pad((40 * n, 0)), n + 1, port + min(n, 9)) for n in range(12)]
    with contextlib.ExitStack() as stack:
        for autopilot in running:
            autopilot.start()
            stack.callback(autopilot.stop)
        fleet = open_px4(field(12), settings(speed=1, **{"px4.attach": True}), None)
        stack.callback(fleet.close)
        link = Operator(fleet)
        assert list(link.state.x) == pytest.approx(range(0, 480, 40), abs=0.1)
        link.order(Verb.TAKEOFF, z=10, index=10)
        link.until(lambda: link.state.airborne[10])
    assert [n + 1 for n, own in enumerate(running) if own.autopilot.armed] == [11]


def test_a_simulator_slower_than_mavsdks_heartbeat_timeout_raises_no_alarm(settings, port):
    own = UdpAutopilot(on_pad((0, 0)), 1, port, speed=4)
    own.start()
    with contextlib.ExitStack() as stack:
        stack.callback(own.stop)
        fleet = open_px4(field(), settings(speed=0.2, **{"px4.attach": True}), None)
        stack.callback(fleet.close)
        own.speed = 0.2
        link = Operator(fleet)
        link.run(1.1)
        link.order(Verb.TAKEOFF, z=10)
        link.until(lambda: own.autopilot.armed, seconds=2)
    assert not [event for event in link.events if "alarm" in event.detail]


def test_instances_outlive_a_lost_bridge_but_not_their_owner(settings, tmp_path):
    owner = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    fleet = open_px4(field(), settings(), tmp_path, owner_pid=owner.pid)
    try:
        link = Operator(fleet)
        link.take_off(5)
        saved = pickle.dumps(fleet.checkpoint())
        fleet._network.close()  # all that a killed bridge does
        fleet = open_px4(field(), settings(), tmp_path, resume=pickle.loads(saved))
        resumed = Operator(fleet)
        assert resumed.now_s >= link.now_s
        resumed.order(Verb.GOTO, 5, 0)
        resumed.until(lambda: resumed.stopped_at(5, 0))
        owner.kill()
        while running_in(tmp_path):
            time.sleep(0.05)
    finally:
        owner.kill()
        owner.communicate()
        fleet.close()


def test_a_frozen_simulator_raises_an_alarm_and_a_dead_one_ends_the_run(settings, tmp_path):
    fleet = open_px4(field(), settings(), tmp_path)
    try:
        link, (pid,) = Operator(fleet), running_in(tmp_path)
        os.kill(pid, signal.SIGSTOP)
        link.until(lambda: "CLOCK_FROZEN" in [event.detail.get("alarm") for event in link.events])
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(RunError, match="has exited"):
            link.run(60)
    finally:
        fleet.close()


def test_px4_is_found_as_a_command_a_link_or_a_build_folder(test_autopilot_build, tmp_path, monkeypatch):
    executable = test_autopilot_build / "bin/px4"
    (tmp_path / "px4").symlink_to(executable)
    monkeypatch.delenv("REFLEX_PX4", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    for path in ("px4", str(executable), str(test_autopilot_build)):
        assert find_px4(Px4Settings(path=path)).startup_files == test_autopilot_build / "etc"
    with pytest.raises(InputError, match="no PX4 at 'elsewhere'"):
        find_px4(Px4Settings(path="elsewhere"))


@pytest.mark.parametrize(
    ("overrides", "complaint"),
    [
        ({"speed": "max"}, "give PX4 a number"),
        ({"link": "mavlink"}, "real time"),
        ({"link": "mavlink", "speed": 1}, "needs a fleet file"),
        ({"px4.fleet": "fleet.yaml"}, "pass --link mavlink"),
        ({"px4.shadow": True}, "vehicles that others fly"),
        ({"px4.first_instance": 243}, "ids for 1 of these drones"),
    ],
)
def test_settings_that_do_not_fit_the_link_are_refused(settings, overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        open_px4(field(2), settings(**overrides), None)


def test_the_grpc_mavsdk_gets_one_line_that_names_the_fix(tmp_path):
    (tmp_path / "mavsdk.py").write_text("class System: pass\n")
    program = "import reflex_supervisor.vehicles.px4.connection"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].endswith("run: pip install 'mavsdk>=4.1,<5'")
