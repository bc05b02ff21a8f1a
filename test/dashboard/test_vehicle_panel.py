"""The preflight and health panel in Chromium, on the whole graph with test autopilots."""

import contextlib
import re

import pytest
import yaml
from live_graph import LiveGraph, until

pytest.importorskip("mavsdk")
pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")

from playwright.sync_api import Error, expect
from vehicles.px4.rig import REAL, field, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

NAME = "<b>D2</b>"


@contextlib.contextmanager
def opened(page, tmp_path, port, second):
    """The page of a run whose second vehicle is silent until the test lets it speak."""
    scenario = field(2)
    drones = (scenario.drones[0], scenario.drones[1].model_copy(update={"name": NAME}))
    (tmp_path / "site.yaml").write_text(scenario.model_copy(update={"drones": drones}).to_yaml())
    url = f"udpin://127.0.0.1:{port}"
    vehicles = [{"name": drone.name, "system_id": number, "url": url} for number, drone in enumerate(drones, 1)]
    (tmp_path / "fleet.yaml").write_text(yaml.dump({"energy": {"hover_drain": 0.05}, "vehicles": vehicles}))
    radios = [UdpAutopilot(autopilot, number, port) for number, autopilot in enumerate((on_pad((0, 0)), second), 1)]
    radios[1].muted = True
    with contextlib.ExitStack() as stack:
        for radio in radios:
            radio.start()
            stack.callback(radio.stop)
        arguments = ("--link", "mavlink", "--fleet", tmp_path / "fleet.yaml", "--port", str(port + 1))
        graph = LiveGraph(tmp_path, tmp_path / "site.yaml", *arguments)
        stack.callback(graph._end)
        address = until(lambda: re.search(r"http://\S+", graph.log))[0]
        until(lambda: _goes_to(page, address))
        yield graph, radios[1]
        page.close()
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def _goes_to(page, address):
    with contextlib.suppress(Error):
        return page.goto(address)


def test_it_shows_preflight_as_it_runs_and_then_each_vehicles_health(page, tmp_path, port):
    with opened(page, tmp_path, port, on_pad((40, 0))) as (_, radio):
        panel, second = page.locator("#vehicles"), page.locator("#vehicles tbody tr").nth(1)
        expect(panel).to_contain_text("Preflight is running")
        expect(second).to_contain_text(re.compile(f"{NAME}waiting.*it is not heard"))
        radio.muted = False
        expect(panel).to_contain_text("All 2 healthy")
        expect(second).to_contain_text(re.compile(r"readyPX4 1\.18\.03D1\.5 m1\.5 m100 %\d s[78]\.\d Hz"))
        radio.autopilot.accuracy_m = 50
        expect(second).to_contain_text("its horizontal error may be 150.0 m")
        expect(panel).to_contain_text("1 of 2 in trouble")


def test_a_refusal_stays_on_the_page_after_the_run_has_ended(page, tmp_path, port):
    with opened(page, tmp_path, port, on_pad((40, 0), values=REAL | {"COM_FLT_TIME_MAX": 600})) as (graph, radio):
        radio.muted = False
        assert graph.process.wait(120) == 1
        expect(page.locator("#vehicles")).to_contain_text("Preflight failed; nothing was armed")
        expect(page.locator("#vehicles tr.troubled")).to_contain_text("set COM_FLT_TIME_MAX to -1")
