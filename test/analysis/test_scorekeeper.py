import json
import pickle
import random

import pytest
from staged import command, decision, event, frames, in_order, score, staged_info, straight

from reflex_supervisor.analysis.counting.encounters import EncounterOutcome
from reflex_supervisor.analysis.scorekeeper import Scorekeeper
from reflex_supervisor.analysis.text import progress_line, summary_text
from reflex_supervisor.core.records import EventKind
from reflex_supervisor.core.topics import TRUTH
from reflex_supervisor.core.vocabulary import Action, Cause, Mode, Verdict

INFO = staged_info()


def sidestep(t):
    """Head on with `straight(0, 100, vx=10)` until 12 s. The encounter opens at 7.5 s and closes at 24 s."""
    return {"x": 300 - 10 * t, "y": 100, "z": 45 if t < 12 else 55, "vx": -10}


PASS = frames(INFO, [straight(0, 100, vx=10), sidestep], 30)


def outcomes(summary):
    return {name: count for name, count in summary["encounters"].items() if count}


def overridden(t, executed=Action.HOLD, choice=Action.CONTINUE):
    return decision(t, "A", executed, Verdict.OVERRIDDEN, choice=choice, rule="NOUL_YIELD")


LADDER = [
    ("MODEL", decision(10, "B", Action.CHANGE_LEVEL)),
    ("RULE", overridden(11)),
    ("BACKSTOP", command(INFO, 9, [Cause.NONE, Cause.TRAFFIC])),
    ("SEPARATION_LOSS", event(14, EventKind.SEPARATION_LOSS, "B", "A")),
    ("COLLISION", event(13, EventKind.COLLISION, "A", "B")),
]


@pytest.mark.parametrize("rungs", range(1, len(LADDER) + 1))
def test_an_encounter_gets_the_first_outcome_that_applies(rungs):
    summary = score(INFO, PASS + [message for _, message in LADDER[:rungs]])
    assert outcomes(summary) == {LADDER[rungs - 1][0]: 1}


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        (decision(10, "A"), "UNAIDED"),
        (decision(7.4, "A", Action.HOLD), "UNAIDED"),
        (decision(7.5, "A", Action.HOLD), "MODEL"),
        (decision(23.9, "A", Action.HOLD), "MODEL"),
        (decision(24.1, "A", Action.HOLD), "UNAIDED"),
        (decision(10, "A", None, Verdict.DISCARDED, choice=Action.HOLD), "UNAIDED"),
        (decision(10, "A", Action.CONTINUE, Verdict.FALLBACK, choice=None), "UNAIDED"),
        (decision(10, "A", Action.HOLD, Verdict.FALLBACK, choice=None), "RULE"),
        (overridden(10, Action.CONTINUE, choice=Action.HOLD), "RULE"),
        (event(10, EventKind.RULE, "B", rule="STANDOFF", executed="HOLD"), "RULE"),
        (event(10, EventKind.RULE, "B", rule="ANY", executed="CONTINUE"), "UNAIDED"),
        (command(INFO, 10, [Cause.FENCE, Cause.ENERGY]), "UNAIDED"),
        (command(INFO, 10, [Cause.GIVING_ROOM, Cause.NONE]), "BACKSTOP"),
    ],
)
def test_only_what_acts_during_an_encounter_earns_credit(message, outcome):
    assert outcomes(score(INFO, [*PASS, message])) == {outcome: 1}


@pytest.mark.parametrize(
    ("other", "opens"),
    [
        (straight(149, 0, vx=-15), True),
        (straight(151, 0, vx=-15), False),
        (straight(114, 0, vx=-10), True),
        (straight(116, 0, vx=-10), False),
        (straight(100, 14.9, vx=-15), True),
        (straight(100, 15.1, vx=-15), False),
        (straight(100, 0, 52.9, vx=-15), True),
        (straight(100, 0, 53.1, vx=-15), False),
        (straight(0, 0, 25, vz=4), True),
        (straight(100, 0, 25, vx=-10, vz=4), False),  # it has climbed past by then
        (straight(100, 0, vx=15), False),
        (straight(100, 0, vx=-15, airborne=0), False),
    ],
)
def test_an_encounter_opens_on_a_predicted_loss(other, opens):
    assert sum(score(INFO, frames(INFO, [straight(0, 0), other], 0))["encounters"].values()) == opens


def test_a_pair_that_was_down_meets_anew():
    def hops(t):
        return {"x": 50, "y": 0, "z": 45, "vx": -10, "airborne": not 1 < t < 2}

    assert outcomes(score(INFO, frames(INFO, [straight(0, 0), hops], 5))) == {"UNAIDED": 2}


def test_a_crowd_counts_every_pair_once():
    info = staged_info([f"D{number}" for number in range(30)])
    assert outcomes(score(info, frames(info, [straight(0, 0)] * 30, 3))) == {"UNAIDED": 30 * 29 // 2}


def test_truth_outranks_a_noisy_state():
    apart = frames(INFO, [straight(0, 0), straight(40, 0)], 3, TRUTH)
    summary = score(INFO, frames(INFO, [straight(0, 0), straight(10, 0)], 3) + apart)
    assert (outcomes(summary), summary["nearest_m"]) == ({}, 40)


@pytest.mark.parametrize("seed", range(5))
def test_interleaving_and_asking_change_nothing(seed):
    edges = [decision(7.5, "A", Action.HOLD, traffic_conflict=0.7), command(INFO, 24.1, [Cause.TRAFFIC] * 2)]
    messages, chance = [*PASS, *edges, overridden(7.4)], random.Random(seed)
    lag = {topic: chance.uniform(0, 1.9) for _, topic, _ in messages}
    scorekeeper = Scorekeeper(INFO)
    for topic, message in in_order([(t + lag[topic], topic, message) for t, topic, message in messages]):
        scorekeeper.observe(topic, message)
        if chance.random() < 0.1:
            scorekeeper.summary()
    assert scorekeeper.summary() == score(INFO, messages)
    assert outcomes(scorekeeper.summary()) == {"MODEL": 1}


def test_another_runs_messages_are_ignored():
    other = staged_info(("X", "Y"))
    foreign = [*frames(other, [straight(0, 0)] * 2, 40), event(3, EventKind.MISSION, "X"), decision(3, "Y")]
    assert score(INFO, PASS + foreign) == score(INFO, PASS)


def test_memory_stays_flat():
    sizes, scorekeeper = [], Scorekeeper(INFO)
    asked = [decision(t, "A", traffic_conflict=0.2, disruption=1.0) for t in range(1, 300)]
    for count, message in enumerate(in_order(frames(INFO, [straight(0, 0), straight(30, 0)], 300) + asked)):
        scorekeeper.observe(*message)
        if count in (330, 3190):
            sizes.append(len(pickle.dumps(scorekeeper)))
    assert sizes[1] < 1.05 * sizes[0]


def creeping(t):
    return {"x": 3 * t, "y": 0, "z": 45, "vx": 3, "mode": Mode.HOLD if t % 2 < 1 else Mode.MISSION}


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ((creeping, straight(25, 0, mode=Mode.TAKEOFF)), "creep"),
        ((lambda t: creeping(t) if t < 3.5 else straight(0, 0, vx=9)(t), straight(65, 0, mode=Mode.TAKEOFF)), "other"),
        ((creeping, straight(95, 0, vx=-10)), "other"),
        ((straight(0, 0, vx=15, battery=40), straight(108, 0, mode=Mode.HOLD)), "priority_into_holding"),
        ((straight(0, 0, vx=15, battery=90), straight(108, 0, mode=Mode.HOLD)), "other"),
    ],
)
def test_collision_causes(paths, cause):
    summary = score(INFO, [*frames(INFO, paths, 7), event(7, EventKind.COLLISION, "A", "B")])
    assert summary["collision_causes"][cause] == summary["collisions"] == 1
    assert summary["collision_times_s"] == [7]


def test_counts_and_time():
    info = staged_info(("A", "B", "C"))
    paths = [
        straight(0, 0, battery=31),
        straight(30, 0, 53, mode=Mode.HOLD),
        straight(200, 0, 0, airborne=0, battery=2),
    ]
    messages = frames(info, paths, 9.9) + [event(n / 2, EventKind.MISSION, "AB"[n % 2]) for n in range(8)]
    messages += [command(info, tick / 10, [0, Cause.TRAFFIC, Cause.TRAFFIC]) for tick in range(50)]
    messages += [decision(n / 20 + 1, "A", latency_s=n / 100) for n in range(1, 101)]
    messages += [decision(8, "B", Action.HOLD, Verdict.FALLBACK, rule="JEV_FAILURE", reply=None, error="late")]
    messages += [event(5, EventKind.MISSION, "C"), event(6, EventKind.ALARM, alarm="disk_full")]
    summary = json.loads(json.dumps(score(info, messages), allow_nan=False))
    assert (summary["missions"], summary["starved"], summary["lowest_battery"]) == (9, ["C"], 31)
    assert summary["decisions"] == {"ACCEPTED": 100, "OVERRIDDEN": 0, "REJECTED": 0, "FALLBACK": 1}
    assert (summary["rule_counts"], summary["alarms"]) == ({"JEV_FAILURE": 1}, {"disk_full": 1})
    assert summary["latency_s"] == {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1}
    assert (summary["nearest_m"], summary["separation_margin"]) == (31.05, 2)
    spent = summary["drone_seconds"]
    assert (spent["by_mode"]["HOLD"], spent["limited_by_backstop"]["TRAFFIC"], spent["held_by_backstop"]) == (10, 10, 5)
    assert "scripted (stand-in)" in summary_text(summary)
    assert progress_line(summary).startswith("0:10  9 missions, 0 collisions")


def test_an_empty_run_has_a_summary():
    assert "0:00 flown" in summary_text(Scorekeeper(INFO).summary())


def test_calibration_is_scored_against_the_truth_at_the_time_of_asking():
    info = staged_info(corridors={"A": {"leg": 1, "obstruction": {"kind": "persistent"}}})
    messages = frames(info, [straight(0, 100, vx=10, reading_count=3), sidestep], 30)
    messages += [
        decision(8.5, "A", traffic_conflict=0.8, collision_risk=1.0, persistent_blockage=0.9, disruption=1.0),
        decision(12.3, "B", traffic_conflict=0.8, collision_risk=4.0, persistent_blockage=0.9, disruption=4.0),
        decision(14, "B", traffic_conflict=0.1),
        event(20, EventKind.MISSION, "A"),
        event(20, EventKind.LANDING, "B"),
        decision(25, "A", disruption=4.0),  # its lap never ends
    ]
    scores = score(info, messages)["calibration"]
    assert {name: (scored["count"], scored["brier"]) for name, scored in scores.items()} == {
        "traffic_conflict": (3, 0.03),
        "collision_risk": (2, pytest.approx(0.25**2 / 2, abs=1e-4)),
        "persistent_blockage": (1, 0.01),
        "disruption": (2, pytest.approx(0.25**2 / 2, abs=1e-4)),
    }
    assert scores["traffic_conflict"]["reliability"] == [
        {"forecast": 0.1, "observed": 0, "count": 1},
        {"forecast": 0.8, "observed": 1, "count": 2},
    ]


@pytest.mark.parametrize(("answered", "name"), [("jev-1.13.0", "jev"), (None, "jev"), ("scripted", "scripted")])
def test_whatever_answers_at_jevs_address_is_called_by_its_own_name(answered, name):
    assert score(staged_info(model="jev"), [decision(1, "A", model=answered)])["model"] == name


@pytest.mark.parametrize("frame_count", [100, len(PASS)])
def test_a_listener_hears_each_encounter_once(frame_count):
    heard = []
    scorekeeper = Scorekeeper(INFO, on_encounter=heard.append)
    for message in in_order([*PASS[:frame_count], overridden(9)]):
        scorekeeper.observe(*message)
    scorekeeper.summary()
    scorekeeper.finish()
    cut_short, summary = frame_count < len(PASS), scorekeeper.summary()
    assert heard == [(0, 1, 7.5, EncounterOutcome.RULE, (), cut_short)]
    assert outcomes(summary) == {"RULE": 1}
    assert (summary["resolved_by"]["RULE"], summary["open_encounters"]) == (not cut_short, cut_short)


def test_an_encounter_dates_its_harm_by_when_that_happened():
    heard = []
    scorekeeper = Scorekeeper(INFO, on_encounter=heard.append)
    harm = [event(12, EventKind.SEPARATION_LOSS, "B", "A"), event(12.6, EventKind.COLLISION, "A", "B")]
    for message in in_order([*PASS[:140], *harm]):
        scorekeeper.observe(*message)
    scorekeeper.finish()
    (encounter,) = heard
    assert (encounter.opened_s, encounter.time_s, encounter.is_open) == (7.5, 12.6, False)
    assert encounter.harms == ((12, EncounterOutcome.SEPARATION_LOSS), (12.6, EncounterOutcome.COLLISION))
    assert scorekeeper.summary()["open_encounters"] == 0
