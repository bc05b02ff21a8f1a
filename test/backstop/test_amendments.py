import math
from dataclasses import replace

import pytest
from dispatched import TWO_DRONES, AmendableSortie
from recorded import edited_copy
from support import HARM, scenario_of

from reflex_supervisor.backstop.amendments import Clerk
from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.amendments import revise
from reflex_supervisor.core.records import Amendment, Mission, Order, OrderKind
from reflex_supervisor.core.topics import AMENDMENTS, COMMAND, INTENT, STATE
from reflex_supervisor.core.vocabulary import Cause, Mode, Standing, Verb
from reflex_supervisor.recording.reader import open_run
from reflex_supervisor.recording.writer import RunWriter
from reflex_supervisor.replay.replay import replay
from reflex_supervisor.supervisor.supervisor import Supervisor

WEST = {"D1": Mission(((-80.0, 0.0), (-80.0, 70.0)))}


def ready(scenario=None, **options):
    return AmendableSortie(scenario, **options).fly(0.5)


def test_an_uploaded_mission_is_flown_once_and_counted_even_where_the_scenario_loops():
    sortie = ready(scenario_of(*TWO_DRONES, loop=True))
    assert sortie.amend(missions=WEST)["accepted"]
    sortie.order("start", "D1")
    sortie.until(lambda: sortie.of_kind("mission"))
    assert math.dist((sortie.drone().x, sortie.drone().y), (-80, 70)) < 4
    sortie.until(lambda: sortie.commands.standing[0] == Standing.STANDBY)
    assert math.hypot(sortie.drone().x, sortie.drone().y) < 2
    assert len(sortie.of_kind("mission", "landing")) == 2


def test_an_amendment_adds_no_landing_zone_and_moves_no_waypoint_of_the_same_name():
    scenario = scenario_of(*TWO_DRONES)
    site = scenario.map.model_copy(update={"waypoints": scenario.map.waypoints | {"D1-1": (5, 500)}})
    info = ready(scenario.model_copy(update={"map": site})).info
    revised = revise(info, Amendment(1, WEST)).scenario
    assert revised.landing_zones() == info.scenario.landing_zones()
    assert revised.route_of(revised.drones[0]) == [(-80, 0), (-80, 70)]


def test_a_wide_fence_does_not_open_the_scenarios_own():
    info = ready(scenario_of(*TWO_DRONES, site={"fence": {"inclusions": [{"centre": (0, 0), "radius": 100}]}})).info
    assert [shape.radius for shape in revise(info, Amendment(1, {}, 900.0)).scenario.map.fence.inclusions] == [100, 900]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"missions": {"D9": WEST["D1"]}}, "no drone 'D9'"),
        ({"missions": {"D1": Mission(((math.nan, 0),))}}, "finite"),
        ({"missions": {"D1": Mission(())}}, "at least 1"),
        ({"missions": {"D1": Mission(((1, 1),), (500,))}}, "ceiling"),
        ({"fence_radius_m": -5.0}, "greater than 0"),
        ({"fence_radius_m": math.nan}, "finite"),
        ({"fence_radius_m": 21.0}, "would cut off D1"),
    ],
)
def test_the_backstop_refuses_a_bad_amendment_whoever_sends_it(changes, problem):
    sortie = ready()
    answer = sortie.amend(**changes)
    assert not answer["accepted"]
    assert problem in answer["message"]
    assert sortie.commands.header.revision == 0


def test_a_mission_changes_only_on_the_ground():
    sortie = ready()
    sortie.order("start", "D1")
    assert "land it before" in sortie.amend(missions=WEST)["message"]
    assert sortie.amend(missions={"D2": Mission(((90.0, 0.0),))})["accepted"]


def test_a_launch_for_one_revision_is_refused_under_another_even_in_the_same_tick():
    sortie = ready()
    answer = sortie.submit(sortie.amending(missions=WEST), Order("go", OrderKind.START, "D1", revision=0))
    assert not answer.detail["accepted"]
    assert sortie.commands.standing[0] == Standing.STANDBY


def test_a_repeated_amendment_is_adopted_once_and_a_rival_for_its_number_is_refused():
    sortie = ready()
    order, rival = sortie.amending(missions=WEST), sortie.amending(fence_radius_m=500.0)
    assert sortie.submit(order).detail["accepted"]
    sortie.clerk = Clerk(sortie.revisions)
    assert sortie.submit(order).detail["accepted"]
    assert not sortie.submit(rival).detail["accepted"]
    assert sortie.revisions.newest == replace(order.amendment, order=order.id, time_s=0.5)


@pytest.mark.parametrize("backstop", ["authority", "off"])
def test_a_fence_may_not_cut_off_a_flying_drone_or_the_air_ahead_of_it(backstop):
    sortie = ready(scenario_of(((0, 0), [(0, 400)]), site={"land_at_waypoints": False}), backstop=backstop)
    sortie.order("start")
    sortie.until(lambda: sortie.drone().y > 150)
    assert "cut off D1," in sortie.amend(fence_radius_m=100.0)["message"]
    assert "cut off the target of D1" in sortie.amend(fence_radius_m=sortie.drone().y + 15)["message"]


def test_a_fence_may_not_cut_off_a_landing():
    sortie = ready(
        scenario_of(((0, 0), [(0, 100)], {"end": "land", "lands_at": "S"}), site={"landing_sites": {"S": (0, 400)}})
    )
    sortie.order("start")
    sortie.until(lambda: sortie.intents.mode[0] == Mode.DIVERT)
    assert "cut off the landing of D1" in sortie.amend(fence_radius_m=300.0)["message"]


def test_the_backstop_itself_keeps_a_drone_inside_a_new_fence():
    sortie = ready(scenario_of(((0, 0), [(0, 400)]), site={"land_at_waypoints": False}))
    sortie.order("start")
    sortie.until(lambda: sortie.drone().y > 20)
    assert sortie.amend(fence_radius_m=200.0)["accepted"]
    reached, causes = [], set()
    sortie.fly(25, lambda: (reached.append(sortie.drone().y), causes.add(sortie.commands.cause[0])))
    assert 180 < max(reached) < 200
    assert Cause.FENCE in causes


def test_a_planned_landing_outside_a_new_fence_is_moved_inside():
    sortie = ready(scenario_of(((0, 0), [(0, 150)])))
    sortie.order("start")
    sortie.until(lambda: sortie.drone().y > 20)
    fleet = sortie.supervisor.fleet
    fleet.set_route(0, [*fleet.remaining(0), fleet.landing_at(0, (0, 600))])
    assert sortie.amend(fence_radius_m=300.0)["accepted"]
    assert fleet.remaining(0)[-1][:2] == (0, 150)


def test_takeoff_hovers_over_the_pad_even_across_a_restart_until_resumed():
    sortie = ready()
    sortie.order("takeoff", "D1")
    sortie.fly(0.1)
    sortie.backstop = Backstop(sortie.info, 2)
    sortie.fly(25)
    assert (sortie.drone().x, sortie.drone().y, sortie.commands.standing[0]) == (0, 0, Standing.HOLD)
    assert sortie.drone().z >= 25
    sortie.order("resume", "D1")
    assert sortie.until(lambda: sortie.of_kind("mission"), 60).of_kind(*HARM) == []


def test_disarm_calls_off_a_launch_and_is_refused_in_the_air():
    sortie = ready()
    sortie.order("start")
    assert sortie.order("disarm", "D2")["accepted"]
    sortie.fly(5)
    assert not sortie.order("disarm", "D1")["accepted"]
    assert list(sortie.fly(2).state.airborne) == [1, 0]
    assert sortie.commands.verb[1] == Verb.STAY


def test_amendments_replay_exactly_across_restarts_and_a_lost_one_is_a_gap(tmp_path):
    sortie = AmendableSortie()
    writer = RunWriter(tmp_path / "run", sortie.info)
    for topic, frame in ((STATE, sortie.state), (INTENT, sortie.intents), (COMMAND, sortie.commands)):
        writer.write(topic, frame)
    sortie.listen(writer.write)
    sortie.fly(0.5).amend(missions=WEST)
    sortie.order("start")
    assert sortie.fly(12).amend(fence_radius_m=250.0)["accepted"]
    sortie.fly(2)
    sortie.backstop, sortie.supervisor = Backstop(sortie.info, 2), Supervisor(sortie.info, 2)
    for part in (sortie.backstop, sortie.supervisor):
        part.amend(sortie.revisions.info)
    sortie.until(lambda: sortie.drone().x < -70)
    writer.close({})
    assert replay(open_run(tmp_path / "run")).identical
    lost = edited_copy(tmp_path / "run", tmp_path / "lost", lambda topic, item: None if topic is AMENDMENTS else item)
    assert replay(open_run(lost)).gaps[0].missing == "fleet/amendment 1"
