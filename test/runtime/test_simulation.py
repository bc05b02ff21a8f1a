import re
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import BAD_LINK, info_for, scenario_of

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.records import OrderKind, encode
from reflex_supervisor.core.topics import STATE
from reflex_supervisor.core.vocabulary import Action, Verdict
from reflex_supervisor.models.links import open_model
from reflex_supervisor.runtime.loop import fly
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.rules.standard import STANDARD
from reflex_supervisor.vehicles.kinematic import KinematicFleet

ROOT = Path(__file__).parents[2]
OUTAGES = [{"node": "backstop", "at_s": 18, "seconds": 6}, {"node": "supervisor", "at_s": 30, "seconds": 2}]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)


def flown(sim):
    return sim.tracks.tobytes(), list(map(encode, sim.decisions)), list(map(encode, sim.events)), sim.summary()


def never_hold(situation, proposal):
    return Ruling(Action.CONTINUE, "NEVER_HOLD") if proposal.action is Action.HOLD else None


RESTLESS = replace(STANDARD, on_answer=[never_hold, *STANDARD.on_answer])


class Counting:
    calls = 0

    def __call__(self, state, question):
        self.calls += 1
        return question.options[self.calls % 7 == 0]


def test_the_readmes_example_flies_a_function_and_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,), made = examples("README.md"), {}
    exec(example, made)
    assert len(example.splitlines()) < 20
    assert len(made["plt"].gca().lines) == 10
    made["plt"].close()
    assert (tmp_path / "tracks.png").read_bytes().startswith(b"\x89PNG")
    decisions = made["sim"].decisions
    assert {decision.model for decision in decisions} == {"python.give_way"}
    assert any(d.executed is Action.CHANGE_LEVEL and d.verdict is Verdict.ACCEPTED for d in decisions)


def test_the_manuals_examples_run(capsys):
    for example in examples("docs/python.md") + examples("docs/design.md"):
        exec(example, {})
    assert "NEVER_HOLD" in capsys.readouterr().out


def test_steps_and_runs_of_any_length_give_the_flight_of_the_plain_loop():
    info, heights = info_for("stress", drones=3, minutes=0.5), []
    fly(info, KinematicFleet(info), open_model(info), [lambda t, m: heights.append(m.z) if t is STATE else None])
    sim = Simulation("stress", drones=3, minutes=0.5).step().run(0).run(7.3)
    assert sim.time_s == 7.4
    assert sim.run(until=lambda: sim.time_s >= 12).time_s == 12
    assert sim.run().is_over
    assert np.array_equal(sim.step().tracks[:, :, 2], heights)


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("stress", {"model": "random", "faults": BAD_LINK | {"outages": OUTAGES}}),
        ("contacts", {"drones": 2, "adviser": "scripted"}),
        ("awkward", {"drones": 4, "model": Counting(), "rules": RESTLESS}),
        ("stress", {"drones": 4, "model": "hostile", "rules": "report", "backstop": "reactive"}),
    ],
)
def test_a_fork_goes_on_as_the_original_would_and_neither_disturbs_the_other(scenario, options):
    sim = Simulation(scenario, **options)
    early = sim.fork()
    twin, stray = sim.run(21).fork(), sim.fork()
    stray.order("land")
    stray.run(10)
    expected = flown(sim.run(30))
    assert flown(twin.run(12).fork().run(18)) == expected
    assert flown(early.run(51)) == expected
    assert not np.array_equal(stray.tracks, sim.tracks[: len(stray.tracks)])


def test_a_model_that_cannot_be_copied_is_refused_and_the_flight_goes_on():
    model = Counting()
    model.lock = threading.Lock()
    sim = Simulation(drones=1, model=model)
    with pytest.raises(RunError, match="cannot fork with the model"):
        sim.fork()
    assert sim.run(1).time_s == 1


def test_a_recording_holds_the_flight_and_nothing_of_a_fork(tmp_path):
    with Simulation(drones=2, model=Counting(), rules=RESTLESS, out=str(tmp_path)) as sim:
        sim.run(15).fork().run(5).close()
        sim.run(3)
    run = load_run(tmp_path)
    assert run.complete
    assert np.array_equal(run.position, sim.tracks)
    assert (run.info.settings.rules, list(run.decisions["id"])) == ("python", [d.id for d in sim.decisions])
    with pytest.raises(InputError, match="already holds a run"):
        Simulation(out=tmp_path)


def test_a_file_and_a_scenario_object_are_checked_and_fitted_alike(tmp_path):
    scenario = scenario_of(((0, 0), [(200, 0)]), ((0, 100), [(200, 100)]))
    (tmp_path / "stress").write_text(scenario.model_dump_json())
    for source in scenario, scenario.model_dump(), tmp_path / "stress":
        assert Simulation(source, drones=1, model="none").run().summary()["missions_by_drone"] == {"D1": 1}
    with pytest.raises(InputError, match="pad"):
        Simulation(scenario_of(((0, 0), [(200, 0)]), ((0, 1), [(200, 100)])))


def test_orders_are_acknowledged_and_obeyed():
    sim = Simulation(drones=2, start=False).run(5)
    assert not sim.airborne.any()
    assert sim.order(OrderKind.START, sim.names[1])["accepted"]
    assert sim.run(8).airborne.tolist() == [False, True]
    assert not sim.order("disarm", sim.names[1])["accepted"]


def test_answers_given_between_steps_are_ruled_on_and_silence_is_a_failed_call():
    sim = Simulation(drones=1, model="manual")
    (name,) = sim.run(until=lambda: sim.requests).requests
    for wrong, fix in ({"action": "HOVER"}, "CONTINUE"), ({"action": "HOLD", "disruptoin": "1"}, "disruption"):
        with pytest.raises(InputError, match=fix):
            sim.answer(name, **wrong)
    twin = sim.fork()
    sim.answer(name, "HOLD", persistent_blockage={"true": 3, "false": 1})
    answered, unanswered = sim.step().decisions[0], twin.run(1.1).decisions[0]
    assert (answered.executed, answered.persistent_blockage, answered.disruption) == (Action.HOLD, 0.75, 0)
    assert (unanswered.verdict, unanswered.error) == (Verdict.FALLBACK, "late: no answer within 1 s")


@pytest.mark.parametrize(
    ("model", "message"),
    [(lambda s, q: 1 / 0, "division"), (lambda s, q: "HOLD", "score"), (lambda s, q: None, "None")],
)
def test_a_functions_mistake_is_raised_and_leaves_a_whole_tick(model, message):
    sim = Simulation(drones=1, model=model)
    with pytest.raises((ZeroDivisionError, ValueError), match=message):
        sim.run(60)
    assert sim.commands.header.time_s == sim.time_s
    assert sim.step().decisions[0].verdict is Verdict.FALLBACK


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Simulation("stres"), "stress"),
        (lambda: Simulation({"name": "x"}), "map"),
        (lambda: Simulation(sead=1), "seed"),
        (lambda: Simulation(model=3), "model"),
        (lambda: Simulation(rules="standrad"), "standard"),
        (lambda: Simulation(link="sih"), "use `up`"),
        (lambda: Simulation(drones=1).run(-1), "0 or more"),
        (lambda: Simulation(drones=1).order("hodl"), "hold"),
        (lambda: Simulation(drones=1).order("hold", ""), "no drone"),
        (lambda: Simulation(drones=1).requests, "manual"),
    ],
)
def test_a_mistake_names_its_fix(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_a_rulebook_can_be_a_plug_in(tmp_path, monkeypatch):
    (tmp_path / "books-1.dist-info").mkdir()
    (tmp_path / "books-1.dist-info/METADATA").write_text("Name: books\nVersion: 1\n")
    points = "[reflex_supervisor.rulebooks]\nrestless = books:RESTLESS\nwrong = books:never_hold\n"
    (tmp_path / "books-1.dist-info/entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "books", sys.modules[__name__])
    named, given = (Simulation(model="random", drones=3, rules=rules).run(40) for rules in ("restless", RESTLESS))
    assert named.summary()["rule_counts"]["NEVER_HOLD"]
    assert flown(named)[:3] == flown(given)[:3]
    with pytest.raises(RunError, match="is no Rulebook"):
        Simulation(rules="wrong")


def test_a_function_never_passes_for_the_model_that_a_runs_description_names():
    summary = Simulation(info_for("stress", drones=1, model="none"), model=Counting(), rules=RESTLESS).run(20).summary()
    assert (summary["model"], summary["rules"]) == ("python.Counting", "python")
    assert summary["decisions"]["ACCEPTED"]


def test_a_copy_of_the_standard_rulebook_flies_as_it_does():
    named, given = (Simulation(drones=4, rules=rules).run(150) for rules in ("standard", replace(STANDARD)))
    assert flown(named)[:3] == flown(given)[:3]


def test_a_rulebook_without_rules_still_never_executes_a_missing_answer():
    bare = replace(STANDARD, on_answer=[], every_tick=[], steering=[], standoff=None)
    sim = Simulation(model="manual", rules=bare).run(60)
    assert set(sim.summary()["rule_counts"]) == {"JEV_FAILURE"}
    assert sim.summary()["collisions"] == sim.summary()["separation_losses"] == 0
