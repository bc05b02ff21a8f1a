import pytest
from job_days import day, job
from support import info_for

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.hindsight import hindsight_bound
from reflex_supervisor.core.scenario import Scenario


def bound(content, day_s=1800):
    scenario = Scenario.model_validate(content)
    return hindsight_bound(info_for(scenario), scenario.jobs, day_s)


def test_it_is_all_that_can_be_on_time_when_there_is_room():
    assert bound(day([job("a", "A", value=3), job("b", "B", value=4), job("c", "A", "C", due_s=20)])) == pytest.approx(
        7
    )


def test_time_limits_it():
    jobs = [job(f"j{at}", {"to": "A", "wait_s": 100}, value=at) for at in range(1, 11)]
    assert 10 + 9 <= bound(day(jobs), 290) < 10 + 9 + 8


def test_chargers_limit_it():
    jobs = [job(f"j{at}", {"to": "A", "wait_s": 100}) for at in range(50)]
    assert bound(day(jobs, 2, {"chargers": []})) == pytest.approx(10, abs=0.3)


def test_the_planner_lies_between_the_baseline_and_the_bound():
    planner, baseline = (
        Simulation("jobs", seed=0, model="none", rules=rules).run() for rules in ("standard", "first-come")
    )
    summary, info = planner.summary(), planner.info
    best = hindsight_bound(info, info.scenario.jobs, 1800)
    assert 0 < 1.1 * baseline.summary()["score"] < summary["score"] < best <= summary["jobs"]["offered"] + 1e-6
    assert not summary["recoveries"]
