import json

import pytest
from support import Sortie, scenario_of

from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor.actions import ACTIONS, Ruling, execute, offered_in_words
from reflex_supervisor.supervisor.briefing import describe
from reflex_supervisor.supervisor.situation import Situation

ALWAYS = {"CONTINUE", "HOLD", "RETURN_HOME", "ABSTAIN"}


def approaching(at_x=200, **contact):
    field = {"corners": ((0, -300), (900, 300)), "contacts": [{"kind": "asteroid", "radius": 20} | contact]}
    sortie = Sortie(scenario_of(((0, 0), [(800, 0)]), contacts=field), model="none", backstop="off")
    return sortie.until(lambda: sortie.drone().x > at_x)


def offers(sortie):
    return offered_in_words(Situation(sortie.supervisor.fleet, 0), ACTIONS)


@pytest.mark.parametrize(
    ("contact", "more"),
    [
        ({"position": (300, 150)}, set()),
        ({"position": (300, 150), "unscanned_radius": 45}, {"SCAN"}),
        ({"position": (300, 0)}, {"TURN_LEFT", "TURN_RIGHT", "SLOW_DOWN"}),
        ({"position": (270, 0), "radius": 50}, {"TURN_LEFT", "TURN_RIGHT", "SLOW_DOWN", "RETREAT"}),
    ],
)
def test_each_action_is_offered_only_when_it_applies(contact, more):
    assert set(offers(approaching(**contact))) == ALWAYS | more


def test_the_model_is_told_the_clearances_and_not_what_a_scan_would_show():
    sortie = approaching(position=(300, 150), unscanned_radius=45)
    assert "clearance 103 m" in offers(sortie)[Action.CONTINUE]
    told = describe(Situation(sortie.supervisor.fleet, 0), with_bearings=False)["contacts"]
    assert (told[0]["kind"], told[0]["radius_m"], told[0]["degrees_right_of_course"]) == ("UNKNOWN", 45, -56)
    assert "ASTEROID" not in json.dumps(told)


@pytest.mark.parametrize(
    ("action", "effect"),
    [
        ("TURN_LEFT", lambda drone: drone.vy > 5),
        ("TURN_RIGHT", lambda drone: drone.vy < -5),
        ("SLOW_DOWN", lambda drone: drone.vx == pytest.approx(5, abs=0.1)),
        ("RETREAT", lambda drone: drone.vx < 4),
    ],
)
def test_an_action_acts_and_wears_off(action, effect):
    sortie = approaching(position=(400, 200))
    execute(sortie.supervisor.fleet, 0, Ruling(Action(action)))
    assert effect(sortie.fly(3).drone())
    assert sortie.fly(10).drone().vx > 14


def test_speeding_up_is_offered_to_a_slowed_drone_and_ends_the_slowing():
    sortie = approaching(position=(300, 150))
    execute(sortie.supervisor.fleet, 0, Ruling(Action.SLOW_DOWN))
    assert Action.SPEED_UP in offers(sortie.fly(2))
    execute(sortie.supervisor.fleet, 0, Ruling(Action.SPEED_UP))
    assert sortie.fly(3).drone().vx > 14


def test_the_rules_scan_what_no_model_has():
    sortie = approaching(at_x=300, position=(300, 100), unscanned_radius=45)
    assert sortie.rules() == ["UNKNOWN_CONTACT"]
    assert sortie.state.contacts.radius[0] == 20
