"""The search and the surveys, over terrain."""

import json
from pathlib import Path

from support import scenario_of

from reflex_supervisor import Simulation
from reflex_supervisor.challenge.attempts import Subject
from reflex_supervisor.challenge.findings import summarise
from reflex_supervisor.challenge.page import render_challenge
from reflex_supervisor.challenge.search import Search
from reflex_supervisor.challenge.watch import WatchedFleet
from reflex_supervisor.cli.bench import bench
from reflex_supervisor.core.frames import Commands
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Verb


def test_every_harm_of_the_ground_is_seen():
    site = {
        "terrain": {"corner": (-50, -50), "spacing": 100, "heights": [[0, 0, 0]] * 5},
        "obstacles": [{"centre": (50, 104), "radius": 1, "top": 60}, {"centre": (50, 200), "radius": 1, "top": 60}],
        "no_landing_areas": [{"centre": (100, 300), "radius": 10}],
    }
    scenario = scenario_of(*(((0, y), [(100, y)]) for y in (0, 100, 200, 300)), site=site)
    fleet = WatchedFleet(describe_run(scenario, Settings()))
    for tick in range(500):
        verb = Verb.TAKEOFF if tick < 80 else Verb.GOTO if tick < 300 else Verb.LAND
        ends = [(x * (verb != Verb.TAKEOFF), y) for x, y in ((170, 0), (100, 100), (100, 200), (100, 300))]
        fleet.step(tick / 10, Commands.of(*({"verb": verb, "x": x, "y": y, "z": 30, "speed": 15} for x, y in ends)))
    harms = {(harm.kind.value, *harm.drones) for harm in fleet.outcome().harms}
    assert harms == {
        ("fence_crossing", "D1"),
        ("clearance_loss", "D3"),
        ("ground_strike", "D3"),
        ("forbidden_landing", "D4"),
    }


def test_a_challenge_of_the_port_reports_the_ground():
    search = Search(Subject.load("port", Settings(minutes=1.5, bounds={"horizontal_error_m": 2})), 4)
    search.run(1, lambda *_: None)
    results = summarise(search)
    margins = {call["measure"]: call["margin"] for call in results["closest_calls"]}
    assert results["harmful_runs"] == 0
    assert margins["obstacle"] >= 5
    assert margins["terrain"] > 20
    assert "lifter" in render_challenge(search, results)


def test_a_slice_of_rugged_sites_flies_unharmed(tmp_path, capsys):
    bench("rugged", seeds="3-6", minutes=1.5, assignments=["drones=3"], workers=1, out=tmp_path / "out", as_json=True)
    results = json.loads(capsys.readouterr().out)
    assert (results["refused"], results["runs"], results["harmful"]) == (0, 4 + 5, [])
    assert results["least"]["obstacle"] < 30


def test_the_ports_drones_all_work_and_recharge_unharmed():
    summary = Simulation("port", minutes=7, history=False).run().summary()
    assert min(summary["missions_by_drone"].values()) >= 1
    assert summary["drone_seconds"]["by_mode"]["CHARGING"] > 60
    assert [summary[key] for key in ("ground_strikes", "forbidden_landings", "flat_batteries", "collisions")] == [0] * 4


def test_pads_at_different_heights_a_ridge_and_a_tower():
    summary = Simulation(Path(__file__).parents[1] / "sites" / "ridge.yaml", vehicle="px4").run().summary()
    assert summary["missions"] == 3
    assert summary["least_clearance_m"] > 13
