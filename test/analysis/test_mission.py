import io
import json

from recorded import flown
from support import info_for, run_kinematic

from reflex_supervisor.analysis.report.mission import write_mission
from reflex_supervisor.recording.reader import open_run


def test_a_mission_holds_what_was_seen_chosen_advised_and_achieved(tmp_path):
    settings = {"adviser": "scripted", "advice": {"threshold": 1, "lifetime_s": 3}, "decisions": {"deadline_s": 0.7}}
    folder, file = flown(tmp_path, seed=7, minutes=0.99, **settings), io.StringIO()
    write_mission(open_run(folder), file)
    mission, summary = json.loads(file.getvalue()), json.loads((folder / "summary.json").read_text())
    assert (mission["seed"], mission["thresholds"]["confidence"], mission["outcomes"]) == (7, 1, summary)
    assert [moment["time_s"] for moment in mission["fleet"]] == [*range(60), 59.4]

    advice = {call["id"]: call for call in mission["advice"]}
    advised = [decision for decision in mission["decisions"] if decision["advice_used"] is not None]
    assert len(advised) == summary["advice"]["used"] > 0
    for decision in advised:
        assert decision["observation"]["advice"]["clearance_m"] == advice[decision["advice_used"]]["clearance_m"]
    revisions = [call["revision"] for call in advice.values() if call["drone"] == "D1" and not call["error"]]
    assert revisions == list(range(1, len(revisions) + 1))

    providers = [failure["provider"] for failure in mission["failures"]]
    assert providers.count("model") == summary["failed_calls"] > 0
    assert providers.count("adviser") == summary["advice"]["failed"] > 0


def test_contacts_are_numbered_as_the_model_saw_them(tmp_path):
    run_kinematic(info_for("contacts", drones=1, minutes=0.5), tmp_path)
    write_mission(open_run(tmp_path), file := io.StringIO())
    mission = json.loads(file.getvalue())
    sensed = {(contact["contact"], contact["kind"]) for moment in mission["fleet"] for contact in moment["contacts"]}
    nearest = mission["decisions"][-1]["observation"]["contacts"][0]
    assert (nearest["contact"], nearest["kind"]) in sensed
