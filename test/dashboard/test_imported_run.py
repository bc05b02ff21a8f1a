"""Imported logs in the viewer and in a report."""

import pytest
from logged import EASTWARD, NORTHWARD, TIME_S, px4_topics, write_ulog
from served import served

from reflex_supervisor.cli.report import report
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.logs.importer import LogChoices, import_logs
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def test_the_pages_show_the_logs_and_claim_nothing_of_ours(page, tmp_path):
    logs = [
        write_ulog(tmp_path / f"{name}.ulg", px4_topics(TIME_S, places, boot_s=-9))
        for name, places in (("<b>east", EASTWARD), ("north", NORTHWARD))
    ]
    import_logs(logs, tmp_path / "run", None, LogChoices())
    load_recording(open_run(tmp_path / "run"), board := Board())
    with served(board) as address:
        page.goto(address)
        expect(page.locator("#badges")).to_have_text("IMPORTED LOGS")
        expect(page.locator("#drones button").first).to_contain_text("<b>east")
        page.locator("#encounter-rows time").click()
        expect(page.locator("#drones button").first).to_contain_text("Flying")
        expect(page.locator("#counters dd").first).to_have_text("–")  # noqa: RUF001
        expect(page.get_by_text("Imported logs hold no decisions.")).to_be_visible()
        page.goto("about:blank")
    report(tmp_path / "run")
    page.goto((tmp_path / "run" / "report.html").as_uri())
    expect(page.locator(".count").first).to_contain_text("Unknown")
    expect(page.locator("section", has_text="Where this comes from")).to_contain_text("<b>east: ")
