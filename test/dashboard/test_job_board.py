import re

import pytest
from dashboard.conftest import button
from job_days import day, job
from served import TOKEN, SteppedFleet, served

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.report.page import render_report
from reflex_supervisor.analysis.report.story import Story, study_run
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.dashboard.board import Board
from reflex_supervisor.dashboard.playback import load_recording
from reflex_supervisor.recording.reader import open_run

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

MARKUP = "<img src=x onerror=alert(1)>"


def test_the_operator_posts_a_job_and_sees_it_done(page):
    fleet = SteppedFleet(scenario=Scenario.model_validate(day([])), drones=1, model="none")
    with served(fleet.board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        button(page, "Post a job…", "#jobs").click()
        for label, text in ("Name", MARKUP), ("Stops", "A > Bb"), ("Value", "7.5"), ("Due in", "100"):
            page.locator("#job").get_by_label(label).fill(text)
        button(page, "Post", "#job").click()
        expect(page.locator("#job-problem")).to_contain_text("did you mean 'B'")
        page.errors.clear()  # the refusal's status
        page.locator("#job").get_by_label("Stops").fill("A > 200 220")
        button(page, "Post", "#job").click()
        expect(page.locator("#job")).to_be_hidden()
        fleet.fly(1)
        expect(page.locator("#job-rows td")).to_have_text([MARKUP, "7.5", "0:01", "\N{EN DASH}", "Waiting"])
        fleet.fly(9)
        fleet.order("start")
        fleet.fly(5)
        expect(page.locator("#job-rows td").nth(3)).to_have_text(re.compile("1:5[01]"))  # 100 s from Start
        expect(page.locator("#job-rows")).to_contain_text("D1 is on it")
        fleet.fly(40)
        expect(page.locator("#job-totals")).to_have_text("1 on time, 0 late, 0 open; value 7.5 of 7.5")
        page.close()


def test_a_recorded_day_has_its_board_and_its_report(page, tmp_path):
    site = {"landing_sites": {"C1": (200, 50)}, "chargers": ["C1"]}
    site["blockages"] = [{"centre": (500, 500), "radius": 30, "during": [[0, 50]]}]
    jobs = [job(MARKUP, "A", value=4, due_s=60), job("hopeless", "C", due_s=5), job("tomorrow", "B", at_s=9999)]
    simulation = Simulation(day(jobs, site=site), model="none", minutes=2, out=tmp_path / "run").run(70)
    simulation.post_job("posted", ["B"], value=2)
    flown, run, board = simulation.run().summary(), open_run(tmp_path / "run"), Board()
    load_recording(run, board)
    with served(board) as address:
        page.goto(f"{address}/?token={TOKEN}")
        expect(page.locator("#job-totals")).to_contain_text("0 on time, 0 late, 2 open")
        expect(page.locator("#open-job")).to_be_hidden()
        page.locator("#scrub").fill("119")
        expect(page.locator("#job-totals")).to_contain_text("2 on time, 1 late, 0 open")
        page.goto("about:blank")
    story = Story(run.info)
    summary = study_run(run, story)
    assert (summary["jobs"], summary["score"]) == (flown["jobs"], 6)
    page.set_content(render_report(summary, story))
    expect(page.locator("#jobs")).to_contain_text("2 jobs done on time earned 6 of the 7 on offer")
    expect(page.locator("#days tr").nth(1)).to_contain_text("D1216")
    expect(page.locator("#days details")).to_contain_text(MARKUP)
