"""A plan's steps, photos and gaps, in a browser."""

import pytest
from dashboard.test_written_pages import assert_fits_a_phone_and_draws
from plan_files import import_texts, item, plan_text, survey
from served import served
from support import info_for, run_kinematic

from reflex_supervisor.cli.report import report
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect


def test_the_dashboard_tells_the_step_and_the_report_what_was_not_flown(page, tmp_path):
    scenario = import_texts(tmp_path, plan_text([item(22, altitude=40), *survey(3, 150)], hoverSpeed=8)).scenario
    summary, board = run_kinematic(info_for(scenario, minutes=0.9), tmp_path / "run"), Board()
    load_recording(open_run(tmp_path / "run"), board)
    with served(board) as address:
        page.goto(address)
        expect(page.locator("#drones button").first).to_be_visible()
        page.locator("#scrub").press("End")
        expect(page.locator("#drones button").first).to_contain_text("Step 5 of 7, 8 m/s, camera")
        report(tmp_path / "run", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#off-plan tr").last).to_contain_text("not reached")
    expect(page.get_by_text(f"Photos: {summary['photos']}.")).to_be_visible()
    assert summary["photos"] > 8
    assert_fits_a_phone_and_draws(page, plots=3)
