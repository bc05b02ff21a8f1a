import pytest
from dispatched import AmendableSortie, Office
from job_days import day

from reflex_supervisor.core.scenario import Scenario

DROP = {"name": "drop", "waypoints": [{"x": 100, "y": 150, "wait_s": 2}], "value": 5, "due_in_s": 120}


@pytest.fixture
def office(tmp_path):
    office = Office(tmp_path, sortie=AmendableSortie(Scenario.model_validate(day([])), model="none"))
    office.sortie.order("start")
    return office


def test_an_agents_job_is_flown_only_once_the_pilot_has_approved_it(office):
    held = office.call("post_job", **DROP)
    assert "TAKES OFF" in held["effect"][0]
    assert not office.sortie.fly(5).airborne.any()
    assert office.do("post_job", **DROP)["message"] == "drop is posted as job 1"
    office.sortie.fly(5)
    assert office.call("list_jobs")["jobs"][0]["state"] == "under_way"
    assert office.call("post_job", **DROP)["status"] == "refused"
    office.sortie.fly(30)
    assert office.call("list_jobs")["value"] == 5


def test_a_job_beyond_the_range_is_denied(office):
    assert office.call("post_job", **DROP | {"waypoints": [{"x": 100, "y": 2500}]})["status"] == "denied"
    assert not office.sent


def test_a_fleet_that_takes_no_jobs_asks_no_pilot(tmp_path):
    answer = Office(tmp_path).call("post_job", **DROP)
    assert (answer["status"], answer["message"][:19]) == ("refused", "no drone takes jobs")


def test_jobs_outlive_an_amendment(office):
    office.do("post_job", **DROP)
    assert office.sortie.fly(8).amend(fence_radius_m=900)["accepted"]
    assert len(office.sortie.fly(30).of_kind("job_done")) == 1
