"""The page in Chromium."""

import json
import re
import signal
import subprocess
import sys
import time

import pytest
from dashboard.conftest import button
from served import TOKEN, SteppedFleet, served
from staged import decision, event, frames, record, staged_info, straight
from support import info_for, run_kinematic

from reflex_supervisor.core.frames import Commands, Header
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.topics import COMMAND
from reflex_supervisor.core.vocabulary import Cause, Standing
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

STALE = re.compile("stale")


def exported(page):
    with page.expect_download() as download:
        button(page, "Export JSON").click()
    return json.loads(download.value.path().read_text())


def picture(page):
    return page.locator("#map").evaluate("canvas => canvas.toDataURL()")


def test_view_scrubs_jumps_filters_and_exports(page, crashing_run):
    summary = json.loads((crashing_run / "summary.json").read_text())
    command = [sys.executable, "-m", "reflex_supervisor", "view", crashing_run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
        try:
            page.goto(view.stdout.readline().split()[1])
            expect(page.locator("#encounter-count")).to_have_text(str(sum(summary["encounters"].values())))
            expect(page.locator("#badges")).to_contain_text("KINEMATICModel: scripted (stand-in)System 2: offBackstop")
            expect(button(page, "Operator hold")).to_have_count(0)
            at_the_start = picture(page)

            page.get_by_label("Time", exact=True).fill("60")
            expect(page.locator("#clock")).to_have_text("1:00.0")
            expect(page.locator("#counters")).to_contain_text(f"Separation losses{summary['separation_losses']}")
            assert picture(page) != at_the_start

            page.get_by_label("Verdict").select_option("OVERRIDDEN")
            expect(page.locator("#log-rows tr")).to_have_count(summary["decisions"]["OVERRIDDEN"])
            page.locator("#log-rows tr").first.click()
            expect(page.locator("#chain")).to_contain_text(re.compile("saw.*offered.*Overridden.*Granted"))

            last = page.locator("#encounter-rows time").last.inner_text()
            button(page, "Previous encounter").click()
            expect(page.locator("#clock")).to_have_text(last)
            button(page, "Play").click()
            expect(page.locator("#clock")).not_to_have_text(last)

            assert exported(page)["summary"] == summary
            page.close()
        finally:
            view.send_signal(signal.SIGINT)
    assert view.returncode == 0


def test_advice_and_contacts_are_shown_where_a_decision_met_them(page, tmp_path):
    board, info = Board(), info_for("contacts", drones=2, minutes=0.7, adviser="scripted", advice={"threshold": 1})
    counts = run_kinematic(info, tmp_path / "run")["advice"]
    load_recording(open_run(tmp_path / "run"), board)
    with served(board) as address:
        page.goto(address)
        expect(page.locator("#badges")).to_contain_text("System 2: scripted (stand-in)")
        expect(page.locator("#duration")).to_have_text("0:42")
        page.get_by_label("Time", exact=True).fill("42")
        expect(page.locator("#charts")).to_contain_text(f"{counts['requested']} asked, {counts['used']} used")
        page.locator("#log-rows tr:has(.advised)").first.click()
        expect(page.locator("#chain")).to_contain_text(re.compile("asteroid.*System 2 advice.*Not shown to the model"))
        assert page.request.get(f"{address}/api/frame").json()["FleetState"]["contacts"]["radius"]
        page.close()


def test_system_two_is_switched_on_with_a_reset(page):
    fleet = SteppedFleet()
    with served(fleet.board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        button(page, "Reset…").click()
        expect(page.get_by_role("heading", name="System 2 latency")).to_be_hidden()
        page.get_by_label("System 2 advice").check()
        page.get_by_label("Below confidence").fill("0.35")
        button(page, "Reset", "#reset").click()
        expect(page.locator("#reset")).to_be_hidden()
        page.close()
    [(_, _, changes)] = fleet.calls
    assert (changes["adviser"], changes["advice"]) == ("scripted", {"threshold": 0.35})


def test_names_stay_text_and_a_wait_is_spelled_out(page, tmp_path):
    names = ("<img src=x onerror=alert(1)>", "__proto__", "C & <b>co</b>")
    info = staged_info(names)
    commands = Commands.of({"cause": Cause.TRAFFIC, "blocker": 2}, {}, {})
    commands.standing[:], commands.header = Standing.FLY, Header(info.run_id, 1, 0, 1.0)
    messages = [
        *frames(info, [straight(0, 50), straight(90, 50, time_s=0), straight(20, 50)], 2),
        (1.0, COMMAND, commands),
        decision(1, names[0], choice="<b>x</b>", probabilities={"<b>x</b>": 1.0}, error="<b>y</b>", request="<b>z</b>"),
        event(1, EventKind.ALARM, names[2], alarm="<b>a</b>", message="<img src=x>"),
    ]
    board = Board()
    load_recording(open_run(record(tmp_path / "run", info, messages)), board)
    with served(board) as address:
        page.goto(address)
        expect(page.locator("#duration")).to_have_text("0:02")
        page.get_by_label("Time", exact=True).fill("2")
        expect(page.locator("#waits")).to_have_text(f"{names[0]} waits for {names[2]}")
        expect(page.locator("#drones")).to_contain_text("No telemetry for 2 s")
        expect(page.locator("#chain")).to_contain_text("<b>x</b> (not offered)")
        expect(page.locator("#news")).to_contain_text("<img src=x>")
        page.locator("#open-bytes").click()
        expect(page.locator("#bytes-request")).to_have_text("<b>z</b>")
        assert page.locator("img").count() == 1  # the logo
        assert not {"co", "x", "y", "z", "a"} & set(page.locator("b").all_inner_texts())
        page.close()


def test_real_vehicles_have_no_simulator_controls_and_launch_only_when_confirmed(page):
    fleet = SteppedFleet(link="mavlink")
    with served(fleet.board) as address:
        page.goto(address)
        expect(page.locator("#notice")).to_contain_text("View only")
        expect(button(page, "Operator hold")).to_be_disabled()

        page.goto(f"{address}/?token={TOKEN}")
        expect(page.locator(".badge.link")).to_have_text("REAL")
        assert TOKEN not in page.url
        for name in ("Pause", "Reset…"):
            expect(button(page, name)).to_be_hidden()
        button(page, "Start").click()
        button(page, "Cancel", "#confirm").click()
        button(page, "Operator hold").click()
        expect(page.locator("#toast")).to_contain_text("Hold")
        assert fleet.calls == [("hold", None)]
        button(page, "Start").click()
        button(page, "Start", "#confirm").click()
        expect(page.locator("#toast")).to_contain_text("3 of 3")
        page.close()


def test_stale_data_looks_stale_and_a_lost_connection_recovers(page):
    fleet = SteppedFleet()
    with served(fleet.board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        expect(page.locator("#status")).to_contain_text("Live")
        fleet.board.heard_s = time.monotonic() - 5
        expect(page.locator("#notice")).to_contain_text("No fleet state for")
        expect(page.locator("body")).to_have_class(STALE)
        fleet.fly(1)
        expect(page.locator("body")).not_to_have_class(STALE)
    expect(page.locator("#notice")).to_contain_text("Connection lost")
    expect(page.locator("#toolbar button:visible:enabled")).to_have_count(0)
    expect(page.locator("body")).to_have_class(STALE)
    with served(SteppedFleet(drones=5).board, port=int(address.rpartition(":")[2])):
        expect(page.locator("#drones button")).to_have_count(5)
        expect(page.locator("body")).not_to_have_class(STALE)
        page.close()
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_another_site_in_the_same_browser_changes_nothing(page):
    fleet = SteppedFleet()
    with served(fleet.board) as address:
        elsewhere = address.replace("127.0.0.1", "localhost") + "/elsewhere"
        page.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body="<form method=post></form>"))
        page.goto(elsewhere)
        with page.expect_response(re.compile("/api/")) as answer:
            action = f"{address}/api/fleet/start?token={TOKEN}"
            page.locator("form").evaluate("(form, action) => Object.assign(form, {action}).submit()", action)
        assert answer.value.status == 403
        page.close()
    assert fleet.calls == []
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_an_operator_flies_the_live_graph(page, tmp_path, monkeypatch):
    pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    from live_graph import LiveGraph, until

    monkeypatch.chdir(tmp_path)  # the run after a Reset goes under runs/
    nodes = "vehicle,supervisor,backstop,recorder,dashboard"
    with LiveGraph(tmp_path, "clear", "--drones", "2", "--speed", "5", "--port", "0", "--nodes", nodes) as graph:
        page.goto(graph.address)
        first, second = (page.locator("#drones button").nth(index) for index in range(2))
        expect(second).to_contain_text("Standing by")
        button(page, "Start").click()
        expect(second).to_contain_text("On its mission")
        page.get_by_label("Speed", exact=True).select_option("1")
        until(lambda: graph.client.bus.pace.speed == 1)

        second.click()
        button(page, "Hold", "#inspector").click()
        expect(second).to_contain_text("Operator hold")
        until(lambda: graph.commands.standing.tolist() == [Standing.FLY, Standing.HOLD])
        button(page, "Resume AI", "#inspector").click()
        expect(second).not_to_contain_text("Operator hold")
        expect(page.locator("#chain")).to_contain_text("Granted")

        button(page, "Pause").click()
        expect(page.locator("#status")).to_contain_text("Paused")
        assert exported(page)["decisions"]

        button(page, "Reset…").click()
        page.get_by_label("Scenario").select_option("low_battery")
        expect(button(page, "Reset", "#reset")).to_be_enabled()
        page.get_by_label("Fleet size").fill("3")
        page.get_by_label("Backstop").select_option("off")
        page.get_by_label("Loop").uncheck()
        button(page, "Reset", "#reset").click()
        expect(page.locator("#scenario")).to_have_text("low_battery")
        expect(page.locator("#badges")).to_contain_text("Backstop: off")
        button(page, "Start").click()
        expect(first).to_contain_text("Taking off")
        assert exported(page)["run"]["scenario"]["loop"] is False
        summary = graph.finish()
        expect(page.locator("#notice")).to_contain_text(f"reflex-supervisor view {tmp_path / 'runs'}")
        for name in ("Export JSON", "Reset…", "Land", "Freeze agents"):
            expect(button(page, name)).to_be_disabled()
        page.close()
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]
    assert (summary["scenario"], summary["drones"]) == ("low_battery", 3)
    assert open_run(graph.run).complete
    assert re.search(f"(?s)Missions.*Recorded in {graph.run}", graph.log), (
        "a Reset prints the summary of the run that it ends"
    )
    assert [open_run(folder).info.scenario.name for folder in (tmp_path / "runs").iterdir()] == ["low_battery"]
