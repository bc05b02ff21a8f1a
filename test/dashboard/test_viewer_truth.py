"""A recording's page shows harm when it happened, and every rule that acted."""

import pytest
from dashboard.conftest import button
from served import served
from support import info_for, run_kinematic

from reflex_supervisor.analysis.text import clock
from reflex_supervisor.core.records import Event
from reflex_supervisor.core.topics import EVENTS
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


@pytest.fixture(scope="module")
def viewed(tmp_path_factory):
    board, folder = Board(), tmp_path_factory.mktemp("viewed") / "run"
    run_kinematic(info_for("stress", rules="report", backstop="off", minutes=3), folder)
    load_recording(open_run(folder), board)
    with served(board) as address:
        yield address, list(open_run(folder).stream(EVENTS, Event))


def seconds(text):
    minutes, rest = text.split(":")
    return 60 * int(minutes) + float(rest)


def test_collisions_are_listed_at_their_times_and_rules_between_answers_are_found(page, viewed):
    address, events = viewed
    page.goto(address)
    expect(page.locator("#drones button").first).to_contain_text("Starting up")
    collisions = [round(event.time_s, 1) for event in events if event.kind == "collision"]
    page.get_by_label("Outcome").select_option("COLLISION")
    expect(page.locator("#encounter-rows time")).to_have_count(len(collisions))
    assert [seconds(text) for text in page.locator("#encounter-rows time").all_inner_texts()] == collisions != []

    acts = [event for event in events if event.detail.get("rule") == "RESERVE_LAND"]
    page.get_by_label("Rule or action").fill("reserve land")
    expect(page.locator("#log-rows tr:has-text('RESERVE_LAND')")).to_have_count(len(acts))
    page.locator("#log-rows tr").first.click()
    expect(page.locator("#clock")).to_contain_text(clock(int(acts[-1].time_s)))
    expect(page.locator("#drone-name")).to_have_text(acts[-1].drones[0])


def test_a_stop_reads_as_a_stop_and_the_moment_survives_a_reload_but_a_later_pin_does_not(page, viewed):
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(viewed[0])
    expect(page.locator("#duration")).to_have_text("3:00")
    time = page.get_by_label("Time", exact=True)
    assert time.bounding_box()["width"] > 300
    time.fill("60")
    page.get_by_label("Verdict").select_option("OVERRIDDEN")
    page.locator("#log-rows tr:has(td:nth-child(7):text-is('Hold'))").first.click()
    expect(page.locator("#chain-when")).to_contain_text("Pinned")
    expect(page.locator("#chain")).to_contain_text("Granted stop")
    time.fill("5")
    expect(page.locator("#unpin")).to_be_hidden()
    page.reload()
    expect(page.locator("#clock")).to_have_text("0:05.0")
    time.press("End")
    expect(page.locator("#clock")).not_to_have_text("0:05.0")
    button(page, "Play").click()
    expect(page.locator("#clock")).to_contain_text("0:00")
