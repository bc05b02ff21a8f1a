import json

import pytest

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.answers import read_answers
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.experiments.experiment import load_experiment
from reflex_supervisor.replay.replay import replay

CHANGES = """
maneuver: Keep {horizontal_m} m from {others}.
forecasts:
  urgency: {type: score, instructions: "How urgent?", criteria: [Not, Somewhat, Very]}
  copy: {type: noul, instructions: "Named as a method is?", criteria: {true: It is, false: It is not}}
  disruption: {instructions: "How bad is it?"}
  persistent_blockage: {when: never}
  collision_risk: {when: never}
actions:
  HOLD: "{usual}; a last resort"
"""


def test_a_files_questions_are_asked_checked_recorded_and_replayed_without_it(tmp_path):
    def model(state, question):
        return "2" if question.instructions == "How urgent?" else question.options[0]

    (path := tmp_path / "q.yaml").write_text(CHANGES)
    sim = Simulation(minutes=0.5, model=model, questions=str(path), out=tmp_path / "run").run()
    path.unlink()
    asked = [json.loads(decision.request)["questions"] for decision in sim.decisions]
    assert {name for questions in asked for name in questions} == {
        *("maneuver", "disruption", "traffic_conflict", "urgency", "copy")
    }
    assert asked[0]["maneuver"]["instructions"] == "Keep 15 m from {others}."
    assert asked[0]["maneuver"]["criteria"]["HOLD"] == "Stop and hover, for at most 30 s, using battery; a last resort"
    assert (asked[0]["disruption"]["instructions"], len(asked[0]["disruption"]["criteria"])) == ("How bad is it?", 5)
    run = load_run(tmp_path / "run")
    assert run.decisions["other_answers"][0] == {"urgency": 2, "copy": 0}
    assert (sim.summary()["failed_calls"], replay(run.run).difference) == (0, None)
    with pytest.raises(ValueError, match=r"answers\.urgency\.score"):
        read_answers(sim.decisions[0].reply.replace('"score":2.0', '"score":2.5'), ["CONTINUE"], (("urgency", 3),))


def test_the_file_lies_beside_the_experiment_or_settings_that_name_it(tmp_path):
    (tmp_path / "terse.yaml").write_bytes("\ufeffmaneuver: Choose.\r\n".encode())
    (tmp_path / "settings.yaml").write_text("questions: terse.yaml")
    (tmp_path / "trial.yaml").write_text(
        "arms: {usual: {}, terse: {questions: terse.yaml}, own: {questions.maneuver: Go}}"
    )
    arms = load_experiment(str(tmp_path / "trial.yaml")).arms
    assert [arm.questions and arm.questions.maneuver for arm in arms.values()] == [None, "Choose.", "Go"]
    assert load_settings(tmp_path / "settings.yaml").questions.maneuver == "Choose."


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("forecasts:\n  new: {instructions: Well?}", "line 2: forecasts.new: a new question needs `type`"),
        ("forecasts:\n  disruption: {criteria: [Low, High]}", "a score of 5 levels"),
        ("forecasts:\n  traffic_conflict: {criteria: {true: Yes}}", "give both"),
        (f"forecasts:\n  x: {{type: score, instructions: X, criteria: {list('abcdefghijk')}}}", "2 to 10 levels"),
        ("forecasts:\n  maneuver: {type: noul}", "taken by the choice of action"),
        ("actions:\n  HALD: Wait", "line 2: actions.HALD: there is no such action; did you mean 'HOLD'"),
        ("manoeuvre: Choose", "maneuver"),
        ("version: 2", "version 1"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, complaint):
    (path := tmp_path / "q.yaml").write_text(text)
    with pytest.raises(InputError, match=f"q.yaml.*{complaint}"):
        load_settings(None, {"questions": str(path)})
