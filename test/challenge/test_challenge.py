import json

import pytest
from support import scenario_of
from typer.testing import CliRunner

from reflex_supervisor import Simulation
from reflex_supervisor.challenge import search as searching
from reflex_supervisor.challenge.attempts import Proposer, Subject
from reflex_supervisor.challenge.outcome import CloseCall, HarmKind, Measure
from reflex_supervisor.challenge.search import Attempt, HarmFound, Search, shrink, try_out
from reflex_supervisor.cli.app import app
from reflex_supervisor.core.airspace import declared_bounds
from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.links import REAL_BOUNDS
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import TACTICS, Settings, override
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.replay.replay import replay

BOUNDS = {"horizontal_error_m": 2, "command_delay_s": 0.5, "loss": 0.1}
PERFECT = dict.fromkeys(REAL_BOUNDS, 0)
ODD_NAME = "it's <b>$D.1"
UNGUARDED = ["--backstop", "off", "--rules", "report"]


@pytest.fixture
def site(tmp_path):
    """Two drones meet head on, on one level, while a third keeps out of it."""
    drones = ((0, 0), [(200, 0)], {"name": ODD_NAME}), ((200, 0), [(0, 0)]), ((0, 200), [(100, 200)])
    path = tmp_path / "my site.yaml"
    path.write_text(scenario_of(*drones, site={"floor": 45, "ceiling": 45}).to_yaml())
    return str(path)


def challenge(site, page, *more):
    arguments = ["challenge", site, "--out", str(page), "--workers", "1", "--minutes", "1", "--json", *more]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


def test_harm_exits_1_with_a_command_that_repeats_it(site, tmp_path, repeat):
    status, results = challenge(site, tmp_path / "page.html", "--runs", "6", *UNGUARDED)
    assert (status, results["runs"]) == (1, 6)
    assert results["harmful_runs"] > 0
    collision = next(finding for finding in results["findings"] if finding["kind"] == "collision")
    assert repeat(collision["command"])["collision_times_s"][0] == collision["time_s"]
    assert "<b>$D" not in (tmp_path / "page.html").read_text()


def test_a_page_is_replaced_only_with_force_and_never_the_scenario(site, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("signed")
    with pytest.raises(InputError, match="add --force"):
        challenge(site, page)
    with pytest.raises(InputError, match="also an input"):
        challenge(site, site, "--force")
    assert page.read_text() == "signed"
    status, results = challenge(site, page, "--force", "--runs", "1", "--drones", "1")
    assert (status, results["harmful_runs"]) == (0, 0)
    assert "no harm found in 1 simulated flight" in page.read_text()


def test_an_interrupted_search_reports_what_it_flew(site, tmp_path, monkeypatch):
    flown = []

    def interrupted(attempt):
        if len(flown) == 2:
            raise KeyboardInterrupt
        flown.append(attempt)
        return try_out(attempt)

    monkeypatch.setattr(searching, "try_out", interrupted)
    status, results = challenge(site, tmp_path / "page.html", "--drones", "1")
    assert (status, results["runs"], results["complete"]) == (130, 2, False)
    assert "stopped early" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("name", ["stress", "awkward"])
def test_every_attempt_is_on_the_same_site_and_within_its_bounds(name):
    subject = Subject.load(name, Settings(bounds=BOUNDS, faults={"horizontal_error_m": 9}, seed=3))
    proposer, call = Proposer(subject), CloseCall(time_s=20, drones=("D1", "D2"), place=(0, 0), margin=1)
    attempts = [proposer.afresh() for _ in range(40)]
    attempts += [proposer.closer(attempt, call) for attempt in attempts]
    for attempt in attempts:
        scenario = load_scenario(name, attempt)
        assert scenario.map == subject.scenario.map
        assert declared_bounds(describe_run(scenario, attempt)) == subject.bounds
        assert all(getattr(attempt.faults, key) in (0, BOUNDS.get(key, REAL_BOUNDS[key])) for key in subject.bounds)
    assert {incident.kind for attempt in attempts for incident in attempt.faults.incidents} == {"blackout"}
    assert {outage.node for attempt in attempts for outage in attempt.faults.outages} == {"supervisor", "backstop"}
    assert {attempt.faults.raid.tactic for attempt in attempts if attempt.faults.raid} == {*TACTICS, "mixed"}
    assert any(attempt.faults.loss for attempt in attempts)


def test_a_real_link_lends_its_bounds_to_the_simulator():
    subject = Subject.load("stress", Settings(link="sih", model="jev"))
    assert (subject.settings.link, subject.settings.vehicle, subject.settings.model) == ("kinematic", "px4", "scripted")
    assert subject.settings.bounds.command_delay_s == 0.5


def test_a_bound_that_is_not_declared_is_that_of_plain_gps_and_a_radio(tmp_path):
    assert Subject.load("stress", Settings()).bounds == REAL_BOUNDS
    assert Subject.load("stress", Settings(bounds={"loss": 0})).bounds == REAL_BOUNDS | {"loss": 0}
    fence = {"inclusions": [{"centre": (0, 97), "radius": 100}]}
    (path := tmp_path / "tight.yaml").write_text(scenario_of(((0, 0), [(0, 99)]), site={"fence": fence}).to_yaml())
    with pytest.raises(InputError, match="which challenge assumes; declare your `bounds`"):
        Subject.load(str(path), Settings())


def test_a_real_links_landing_zones_are_those_challenged():
    subject = Subject.load("stress", Settings(link="mavlink"))
    assert subject.scenario.landing_zones() == load_scenario("stress", Settings(link="mavlink")).landing_zones()


@pytest.mark.parametrize("tactic", TACTICS)
def test_each_raid_does_harm_but_for_the_backstop(tmp_path, tactic):
    fence = {"inclusions": [{"centre": (0, 0), "radius": 250}]}
    drones = ((0, 0), [(0, 99)], {"battery": 30}), ((60, 0), [(60, 99)])
    (path := tmp_path / "site.yaml").write_text(scenario_of(*drones, site={"fence": fence}).to_yaml())
    raid = {"faults.raid": {"tactic": tactic}, "faults.incidents": [{"kind": "blackout", "drone": "D1", "at_s": 50}]}
    for backstop in ("off", "authority"):
        subject = Subject.load(str(path), Settings(minutes=1.5, model="none", backstop=backstop))
        assert bool(try_out(Attempt(subject, override(subject.settings, raid))).outcome.harms) == (backstop == "off")


@pytest.mark.parametrize("by", ["wishes", "goals"])
def test_a_raid_replays(tmp_path, by):
    flight = Simulation("stress", drones=4, minutes=0.5, faults={"raid": {"by": by, "at_s": 10}}, out=tmp_path / "run")
    assert (flight.run().position != Simulation("stress", drones=4, minutes=0.5).run().position).any()
    assert replay(open_run(tmp_path / "run")).difference is None


def test_shrinking_leaves_out_what_the_harm_does_not_need(site):
    subject = Subject.load(site, Settings(backstop="off", rules="report", minutes=0.7, bounds=PERFECT | {"loss": 0.1}))
    needless = {
        "model": "hostile",
        "batteries": {"D3": 50},
        "faults.incidents": [{"kind": "blackout", "drone": "D3", "at_s": 5}],
        "faults.outages": [{"node": "supervisor", "at_s": 2, "seconds": 0.2}],
    }
    tried = try_out(Attempt(subject, override(subject.settings, needless)))
    shrunk = shrink(HarmFound(HarmKind.SEPARATION_LOSS, tried)).tried
    assert shrunk.first(HarmKind.SEPARATION_LOSS)
    assert (shrunk.settings.faults, shrunk.settings.batteries, shrunk.settings.drones) == (Settings().faults, {}, 2)


def test_the_search_does_not_depend_on_its_workers(site):
    searches = [Search(Subject.load(site, Settings(minutes=0.5)), 10) for _ in range(2)]
    for workers, search in enumerate(searches, 1):
        search.run(workers, lambda *_: None)
    assert searches[0].tried == searches[1].tried


def test_margins_are_measured_and_a_crossed_fence_is_harm(tmp_path):
    fence = {"inclusions": [{"polygon": [(-50, -8), (150, -8), (150, 50), (-50, 50)]}]}
    (path := tmp_path / "fenced.yaml").write_text(
        scenario_of(((0, 0), [(100, 0)]), ((0, 30), [(100, 30)]), site={"fence": fence}).to_yaml()
    )
    subject = Subject.load(str(path), Settings(minutes=0.4, model="none", rules="report", bounds=PERFECT))
    calm = try_out(Attempt(subject, subject.settings)).outcome
    assert not calm.harms
    assert calm.closest[Measure.FENCE].margin == pytest.approx(8)
    assert calm.closest[Measure.SEPARATION].margin == pytest.approx(2)
    past_the_bounds = override(subject.settings, {"faults.gust_m": 12, "bounds.gust_m": 0})
    assert try_out(Attempt(subject, past_the_bounds)).first(HarmKind.FENCE_CROSSING).drones == ("D1",)
