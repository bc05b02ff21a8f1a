"""The rules that leave every choice to the model, and asking only when there is one."""

import json

import pytest
from support import HARM, Sortie, scenario_of

from reflex_supervisor import Simulation, load_run
from reflex_supervisor.core.records import Warrant
from reflex_supervisor.models.request_checks import admit
from reflex_supervisor.replay.replay import replay

NEEDED = {"rules": "minimal", "decisions": {"ask": "needed"}}


def choosing(*wishes):
    def model(state, question):
        return next((wish for wish in wishes if wish in question.options), question.options[0])

    return model


def head_on():
    return scenario_of(((100, 500), [(600, 500)]), ((700, 500), [(200, 500)]))


def test_no_rule_chooses_and_a_fleet_without_a_model_only_stays_safe():
    minimal, standard = (
        Simulation("generated", model="none", rules=rules).run(300) for rules in ("minimal", "standard")
    )
    assert not [event for event in minimal.events if event.kind in ("rule", *HARM)]
    assert minimal.summary()["score"] < 0.5 * standard.summary()["score"]


def test_a_model_that_always_continues_flies_as_none_does():
    flights = (Simulation("generated", drones=4, rules="minimal", model=model) for model in ("none", choosing()))
    unaided, continuing = (flight.run(120).tracks for flight in flights)
    assert (unaided == continuing).all()


@pytest.mark.parametrize(("model", "ask"), [("random", "always"), ("hostile", "needed")])
def test_whatever_is_chosen_is_safe_within_jevs_limits_and_replays(model, ask, tmp_path):
    sim = Simulation("generated", model=model, rules="minimal", decisions={"ask": ask}, minutes=2, out=tmp_path).run()
    assert not [event for event in sim.events if event.kind in ("rule", *HARM)]
    assert "OVERRIDDEN" not in {decision.verdict for decision in sim.decisions}
    for decision in sim.decisions[::10]:
        admit(decision.request.encode(), "jev")
    assert replay(load_run(tmp_path).run).difference is None


def test_a_chosen_level_is_kept_and_resolves_the_conflict_that_its_offer_said_it_would():
    def give_way(state, question):
        clear = (
            [name for name, offer in question.criteria.items() if name == "CLIMB" and not offer["conflict_lasts_s"]]
            if question.type == "choice"
            else []
        )
        return clear[0] if clear and state.get("conflict", {}).get("must_yield_for_s") else question.options[0]

    yielding, stubborn = (Simulation(head_on(), model=model, **NEEDED).run(45) for model in (give_way, choosing()))
    assert [decision.executed for decision in yielding.decisions].count("CLIMB") == 1
    assert sorted(yielding.position[:, 2].round()) == [45, 55]
    assert (yielding.summary()["drone_seconds"]["held_by_backstop"], stubborn.summary()["missions"]) == (0, 0)


@pytest.mark.parametrize("wish", ["GO_AROUND", "MAKE_WAY"])
def test_a_model_frees_drones_that_meet_on_the_only_level(wish):
    def model(state, question):
        return wish if wish in question.options and state["drone"] == 1 else question.options[0]

    site = scenario_of(((100, 500), [(500, 500)]), ((600, 500), [(200, 500)]), site={"floor": 45, "ceiling": 46})
    assert Simulation(site, model=model, **NEEDED).run(100).summary()["missions"] == 2


def test_it_recharges_where_it_chose_and_lifts_off_when_it_says():
    site = scenario_of(((100, 100), [(300, 100), (300, 300)]), loop=True, site={"landing_sites": {"S": (330, 300)}})
    sim = Sortie(site, link=choosing("TAKE_OFF", "CHARGE_AT_1"), **NEEDED)
    sim.until(lambda: sim.of_kind("landing"))
    chosen = next(decision for decision in sim.decisions if decision.executed == "CHARGE_AT_1")
    offer = json.loads(chosen.request)["questions"]["maneuver"]["criteria"]["CHARGE_AT_1"]
    assert (offer["finishes_mission"], offer["distance_m"], len(sim.of_kind("mission"))) == (True, 0, 1)
    assert sim.position[0, :2] == pytest.approx((300, 300), abs=1)
    assert sim.until(lambda: sim.airborne[0]).battery[0] < 95


def test_a_zone_that_two_choose_at_once_goes_to_one():
    site = scenario_of(((100, 100), [(100, 300), (300, 300)]), ((500, 100), [(500, 300), (300, 300)]), loop=True)
    sim = Simulation(site, model=choosing("CHARGE_AT_1"), rules="minimal", decisions={"together": True}).run(40)
    first, second = [decision for decision in sim.decisions if decision.choice == "CHARGE_AT_1"][:2]
    assert (first.verdict, second.verdict, second.rule) == ("ACCEPTED", "REJECTED", "NOT_POSSIBLE")


def test_an_order_outranks_the_model():
    sim = Simulation("generated", drones=3, model=choosing("TAKE_OFF", "CHARGE_AT_1", "CLIMB"), rules="minimal").run(20)
    sim.order("hold")
    held = sim.run(8).position
    assert sim.run(10).position == pytest.approx(held, abs=0.1)


@pytest.mark.parametrize("rules", ["standard", "minimal"])
def test_asking_only_when_needed_saves_most_calls(rules):
    always, needed = (
        Simulation("generated", rules=rules, decisions={"ask": ask}, history=False).run(150).summary()
        for ask in ("always", "needed")
    )
    assert 0 < needed["cost"]["input_tokens"] < always["cost"]["input_tokens"] / 4
    assert needed["missions"] >= always["missions"] - 2


def test_only_a_model_in_charge_is_told_more():
    requests = {
        rules: [json.loads(d.request) for d in Simulation("stress", rules=rules).run(30).decisions]
        for rules in ("report", "minimal")
    }
    for rules, asked in requests.items():
        states = [request["state"] for request in asked]
        assert {"drone" in state for state in states} == {rules == "minimal"}
        assert {"degrees_right_of_course" in other for state in states for other in state["traffic"]} == {
            rules == "minimal"
        }


def test_an_approvals_only_takeoff_is_not_spent_on_a_mission_that_the_battery_cannot_fly():
    sim = Sortie(scenario_of(((100, 100), [(700, 100)], {"battery": 30})), start=False, model="none", rules="minimal")
    sim.order("start", "D1", Warrant("agent", approved=True, heard_s=0))
    assert not sim.fly(10).tracks[..., 2].any()


def jobs_site(**site):
    stops = {"A": (300, 100), "B": (300, 300), "C": (100, 300)}
    jobs = [{"name": name, "mission": [name], "value": 1000 * number} for number, name in enumerate(stops, 1)]
    drones = [{"name": "D1", "pad": (100, 100)}, {"name": "D2", "pad": (150, 100), "battery": 40}]
    return {"name": "few", "map": {"size": (400, 400), "waypoints": stops, **site}, "drones": drones, "jobs": jobs}


def test_no_job_is_taken_but_by_the_models_choice():
    assert not Simulation(jobs_site(), model="none", rules="minimal").run(30).airborne.any()
    sim = Simulation(jobs_site(), model=choosing("TAKE_JOB_3"), **NEEDED).run(90)
    assert (sim.summary()["jobs"]["done"], sim.summary()["score"], sim.airborne.any()) == (1, 3000, False)


@pytest.mark.parametrize("model", ["scripted", "learned"])
@pytest.mark.parametrize("site", [{}, {"landing_sites": {"S": (200, 200)}, "chargers": ["S"]}])
def test_a_few_jobs_on_a_site_unlike_any_in_training_all_get_done(model, site):
    summary = Simulation(jobs_site(**site), model=model, minutes=10, **NEEDED).run().summary()
    assert (summary["score"], summary["alarms"]) == (6000, {})


@pytest.mark.parametrize(("scenario", "model"), [("jobs", "learned"), ("jobs", "random"), ("port", "random")])
def test_jobs_and_chargers_replay_and_fork_with_a_model_in_charge(scenario, model, tmp_path):
    sim = Simulation(scenario, model=model, minutes=3, out=tmp_path, **NEEDED).run(100)
    twin = sim.fork().run()
    assert (sim.run().tracks == twin.tracks).all()
    assert not [event for event in sim.events if event.kind in ("rule", "ground_strike", *HARM)]
    for decision in sim.decisions[::5]:
        admit(decision.request.encode(), "jev")
    assert replay(load_run(tmp_path).run).difference is None
