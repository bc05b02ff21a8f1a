"""The page's SITL and REAL forms in a browser, flying the test autopilot, and PX4 where it is installed."""

import contextlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from dashboard.conftest import browser, button, page  # noqa: F401
from live_graph import LiveGraph, official_client, until

pytest.importorskip("mavsdk")
pytest.importorskip("mcp", reason="the MCP SDK is not installed")

from pymavlink.dialects.v20 import common as mavlink
from vehicles.px4.rig import field, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot, pack

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.vocabulary import Cause, Mode, Verb
from reflex_supervisor.vehicles.px4.installation import find_px4

TOKEN = "a-token-made-for-this-test"
INSTANCE = 40  # PX4 locks each instance's number for the whole machine
HOLD, LAND = 3, 6  # among PX4's automatic modes


def low_field():
    """A low floor, so that a takeoff in real time is short."""
    content = field().model_dump(exclude_unset=True) | {"cruise_altitude": 10}
    content["map"] |= {"floor": 10, "waypoints": {"W0": [0, 400]}}
    return field().model_validate(content)


def switch_mode(port, mode):
    """As another ground station would."""
    command = {"target_system": INSTANCE + 1, "target_component": 1, "command": mavlink.MAV_CMD_DO_SET_MODE}
    message = pack(
        mavlink.MAVLink(None, 200, 190), "COMMAND_LONG", command | {"param1": 1, "param2": 4, "param3": mode}
    )
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as station:
        station.sendto(message, ("127.0.0.1", port))


@pytest.fixture(params=["SITL", "REAL", "SITL on PX4"])
def link(request, tmp_path, port, test_autopilot_build):
    """The form's name, the arguments of `up`, and the port on which the vehicle listens."""
    with contextlib.ExitStack() as held:
        if request.param == "REAL":
            vehicles = [{"name": "D1", "system_id": INSTANCE + 1, "url": f"udpin://127.0.0.1:{port}"}]
            (tmp_path / "fleet.yaml").write_text(yaml.dump({"energy": {"hover_drain": 0.05}, "vehicles": vehicles}))
            radio = UdpAutopilot(on_pad((0, 0)), INSTANCE + 1, port, listen_port=port + 40 + INSTANCE)
            radio.start()
            held.callback(radio.stop)
            arguments = ["--link", "mavlink", "--fleet", tmp_path / "fleet.yaml"]
        else:
            px4 = test_autopilot_build if request.param == "SITL" else installed_px4()
            arguments = [
                "--link",
                "sih",
                "--px4",
                px4,
                "--set",
                f"px4.port={port}",
                "--set",
                f"px4.first_instance={INSTANCE}",
            ]
            arguments += ["--speed", "3"] * (request.param == "SITL")
        yield request.param.split()[0], arguments, port + 40 + INSTANCE


def installed_px4():
    try:
        return find_px4(Px4Settings()).executable
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")


def test_an_approval_a_hold_a_takeover_and_the_autopilots_return(tmp_path, link, page):  # noqa: F811
    from playwright.sync_api import expect

    form, arguments, vehicle_port = link
    environment = {"REFLEX_GATE_DIR": str(tmp_path / "gate"), "REFLEX_OPERATOR_TOKEN": TOKEN}
    (tmp_path / "site.yaml").write_text(low_field().to_yaml())
    nodes = ["--port", "0", "--nodes", "vehicle,supervisor,backstop,recorder,dashboard"]
    with (
        LiveGraph(tmp_path, tmp_path / "site.yaml", *arguments, *nodes, environment=environment) as graph,
        official_client(graph.namespace, environment) as call,
        ThreadPoolExecutor() as agent,
    ):

        def press(name, asks=form == "REAL"):
            button(page, name).click()
            if asks:
                button(page, name, "#confirm").click()

        page.goto(graph.address)
        drone = page.locator("#drones button")
        expect(page.locator(".badge.link")).to_contain_text(form)
        expect(drone).to_contain_text("Standing by")
        expect(button(page, "Pause")).to_be_hidden()
        expect(button(page, "Reset…")).to_be_visible(visible=form == "SITL")
        if form == "REAL":
            button(page, "Start").click()
            expect(page.locator("#confirm")).to_contain_text("Real vehicles will arm")
            button(page, "Cancel", "#confirm").click()

        launch = agent.submit(call, "arm", drone="D1", wait_s=50)
        expect(page.locator("#approvals")).to_contain_text("real vehicles" if form == "REAL" else "it stays down")
        assert graph.commands.verb[0] == Verb.STAY
        button(page, "Approve", "#approvals").click()
        assert launch.result()["status"] == "done"
        until(lambda: graph.state.vy[0] > 2)

        press("Operator hold", asks=False)
        expect(drone).to_contain_text("Operator hold")
        until(lambda: abs(graph.state.vy[0]) < 0.3)

        switch_mode(vehicle_port, LAND)
        expect(drone).to_contain_text("Pilot or failsafe has control")
        switch_mode(vehicle_port, HOLD)
        press("Land", asks=False)
        expect(page.locator("#toast")).to_contain_text("readmit it first")
        until(lambda: abs(graph.state.vz[0]) < 0.3)
        graph.fly_on(1.2)  # for a heartbeat to tell of the mode
        press("Readmit")
        until(lambda: graph.commands.cause[0] == Cause.OPERATOR)
        press("Resume AI")
        until(lambda: graph.state.vy[0] > 2)

        press("Autopilot return", asks=True)
        expect(drone).to_contain_text("Flying home: operator autopilot return")
        until(lambda: graph.state.mode[0] == Mode.RETURN_HOME and graph.state.vz[0] > 0.5)
        press("Operator hold", asks=False)
        expect(page.locator("#toast")).to_contain_text("only a pilot can interrupt")
        page.close()
        graph.process.terminate()  # real vehicles need a second request, which leaving the graph makes
        time.sleep(0.6)
    page.errors[:] = [error for error in page.errors if "409" not in error]
