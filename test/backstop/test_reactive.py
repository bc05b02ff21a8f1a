import pytest
from support import Sortie, scenario_of

from reflex_supervisor.core.vocabulary import Cause

HEAD_ON = scenario_of(((0, 0), [(400, 0)]), ((420, 0), [(20, 0)]))


@pytest.mark.parametrize(("backstop", "collisions"), [("off", 1), ("reactive", 0), ("authority", 0)])
def test_head_on_with_no_model_and_no_level_choice(backstop, collisions):
    sortie = Sortie(HEAD_ON, model="none", rules="report", backstop=backstop).fly(45)
    assert len(sortie.of_kind("collision")) == collisions


def test_it_breaks_a_deadlock_by_changing_level():
    sortie = Sortie(HEAD_ON, model="none", rules="report", backstop="reactive").fly(70)
    assert len(sortie.of_kind("mission")) == 2


@pytest.mark.parametrize(("apart_m", "launches"), [(29, False), (31, True)])
def test_a_launch_waits_for_thirty_clear_metres(apart_m, launches):
    scenario = scenario_of(((0, 0), [(0, 0)], {"end": "hold"}), ((apart_m, 0), [(300, 0)]))
    sortie = Sortie(scenario, model="none", rules="report", backstop="reactive", start=False)
    sortie.order("start", "D1")
    sortie.fly(5).order("start", "D2")
    assert sortie.fly(1).drone(1).airborne == launches
    assert (sortie.commands.cause[1] == Cause.TRAFFIC) != launches
