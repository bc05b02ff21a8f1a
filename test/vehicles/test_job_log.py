"""A job counts by where the drone has been, whatever the commands claim."""

import pytest
from job_days import day, job
from support import info_for

from reflex_supervisor.analysis.counting.job_tally import JobTally, score_of
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.records import Event, EventKind
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.timetable import DayClock
from reflex_supervisor.vehicles.job_log import JobLog

STEPS = "A", {"to": "B", "wait_s": 10, "height": 30}


def events_of(path, site=None, **terms):
    """The drone flies east at 10 m/s through each (x, z, seconds of waiting). Its commands say that all is done."""
    scenario = Scenario.model_validate(day([job("j", *STEPS, value=6, **terms), job("k", "C", value=2)], site=site))
    log, commands, places = (
        JobLog(scenario, Airspace(info_for(scenario)), DayClock()),
        Commands.of({"task": 1, "step": 2}),
        [],
    )
    for x, z, wait_s in path:
        places += [(at, z) for at in range(places[-1][0] if places else x, x)] + [(x, z)] * (1 + 10 * wait_s)
    states = (FleetState.of({"x": x, "y": 200, "z": z, "airborne": 1}) for x, z in places)
    return scenario, [event for tick, state in enumerate(states) for event in log.follow(tick / 10, state, commands)]


@pytest.mark.parametrize(
    ("path", "site", "terms", "counts"),
    [
        ([(50, 45, 0), (300, 30, 10)], None, {}, True),
        ([(50, 45, 60)], None, {}, False),
        ([(150, 45, 0), (300, 30, 10)], None, {}, False),
        ([(50, 45, 0), (300, 30, 5), (400, 30, 20)], None, {}, False),
        ([(50, 45, 0), (300, 45, 20)], None, {}, False),
        ([(50, 45, 0), (300, 30, 10)], None, {"at_s": 10}, False),
        (
            [(50, 45, 0), (300, 30, 10)],
            {"blockages": [{"centre": (100, 200), "radius": 9, "during": [[0, 9]]}]},
            {},
            False,
        ),
    ],
    ids=["flown", "only claimed", "a step left out", "a short wait", "too high", "before it is out", "blocked"],
)
def test_only_motion_gets_a_job_done(path, site, terms, counts):
    assert any(event.kind is EventKind.JOB_DONE for event in events_of(path, site, **terms)[1]) == counts


@pytest.mark.parametrize(("due_s", "score"), [(60, 2), (20, -4)])
def test_the_score_is_the_value_on_time_less_a_mean_job_for_a_landing_off_site(due_s, score):
    scenario, events = events_of([(50, 45, 0), (300, 30, 10)], due_s=due_s)
    tally = JobTally(scenario)
    for event in events * 2:  # a restarted node may repeat itself
        tally.count(event)
    assert tally.summary(40, missions=0, off_site_landings=1)["score"] == score
    assert sum(score_of(event, scenario) for event in [*events, Event(EventKind.OFF_SITE_LANDING, 40)]) == score


def test_without_jobs_the_score_is_in_missions():
    assert JobTally(info_for("stress").scenario).summary(60, missions=7, off_site_landings=2)["score"] == 5
