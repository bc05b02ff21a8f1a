"""Whatever dies or goes quiet, every drone stops in air reserved for it, and lands in time."""

import numpy as np
import pytest
from support import BAD_LINK, HARM, Sortie, scenario_of

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.vocabulary import Cause, Mode, Verb
from reflex_supervisor.supervisor.supervisor import Supervisor

LONG_LEG = scenario_of(((0, 0), [(900, 0)]), energy={"hover_drain": 0.1})


def speeds(sortie):
    return np.hypot(sortie.truth.vx, sortie.truth.vy)


@pytest.mark.parametrize("faults", [{}, BAD_LINK], ids=["perfect", "faulty"])
@pytest.mark.parametrize("part", ["supervisor", "backstop"])
@pytest.mark.parametrize("after_s", [25, 50, 140])
def test_without_a_part_the_fleet_stops_and_lands(part, faults, after_s):
    sortie = Sortie("stress", model="none", faults=faults).fly(after_s)
    setattr(sortie, part, None)
    sortie.until(lambda: not sortie.truth.airborne.any(), within_s=90).fly(60)
    assert not sortie.truth.airborne.any()
    assert not sortie.of_kind(*HARM)


@pytest.mark.parametrize("part", ["supervisor", "backstop"])
@pytest.mark.parametrize("gap_s", [0, 3, 12])
def test_the_run_goes_on_after_a_restart(part, gap_s):
    sortie = Sortie("stress", model="none", faults=BAD_LINK).fly(33)
    setattr(sortie, part, None)
    sortie.fly(gap_s)
    setattr(sortie, part, {"supervisor": Supervisor, "backstop": Backstop}[part](sortie.info, generation=2))
    before = len(sortie.of_kind("mission"))
    assert len(sortie.fly(200).of_kind("mission")) >= before + 10
    assert not sortie.of_kind(*HARM)


def test_intents_go_stale_after_a_second_and_the_landing_begins_after_thirty():
    sortie = Sortie(LONG_LEG, model="none").fly(20)
    sortie.supervisor = None
    assert sortie.fly(0.9).commands.cause[0] == Cause.NONE
    assert sortie.fly(0.2).commands.cause[0] == Cause.STALE_INTENT
    assert sortie.fly(28.8).commands.verb[0] == Verb.GOTO
    assert speeds(sortie)[0] == pytest.approx(0, abs=0.01)
    assert sortie.fly(0.5).commands.verb[0] == Verb.LAND
    assert sortie.alarms() == ["NO_INTENTS"]


def test_a_restarted_backstop_grants_nothing_until_the_drones_are_seen_stopped():
    sortie = Sortie(LONG_LEG, model="none").fly(20)
    sortie.backstop = Backstop(sortie.info, generation=2)
    sortie.tick()
    sortie.until(lambda: sortie.commands.verb.any())
    assert speeds(sortie)[0] < 0.5
    assert speeds(sortie.fly(6))[0] > 14


def test_a_second_backstop_and_another_runs_commands_move_nothing():
    sortie, twin = Sortie(LONG_LEG, model="none").fly(20), Sortie(LONG_LEG, model="none").fly(20)
    for change in ({"generation": 9}, {"run_id": 1}, {"time_s": 5.0}, {"seq": 3}):
        foreign = sortie.commands.copy()
        foreign.header = sortie.commands.header._replace(seq=10_000)._replace(**change)
        foreign.y[:] = 500
        sortie.undelivered.append(foreign)
        sortie.fly(1), twin.fly(1)
    assert np.array_equal(sortie.state.matrix, twin.state.matrix)
    assert sortie.alarms() == ["FOREIGN_COMMANDS"] * 2


def test_a_backstop_that_slept_must_rebuild_before_it_is_obeyed():
    sortie = Sortie(LONG_LEG, model="none").fly(20)
    sleeper, sortie.backstop = sortie.backstop, None
    sortie.fly(2).backstop = sleeper
    assert sortie.fly(0.1).commands.cause[0] == Cause.REBUILDING
    assert speeds(sortie.fly(10))[0] > 14


def incident(kind, at_s=30, **more):
    return {"incidents": [{"kind": kind, "drone": "D1", "at_s": at_s, **more}]}


@pytest.mark.parametrize("seconds", [10, 80])
def test_a_silent_drone_keeps_its_volume_and_the_air_beneath(seconds):
    sortie = Sortie("stress", faults=incident("blackout", seconds=seconds)).fly(36)
    assert sortie.commands.cause[0] == Cause.STALE_STATE
    assert sortie.backstop.outlines().bottom[0] == 0
    sortie.fly(250)
    assert sortie.alarms() == ["SILENT"]
    assert not sortie.of_kind(*HARM)
    assert any(event.drones == ("D1",) for event in sortie.of_kind("mission"))


@pytest.mark.parametrize("kind", ["gps_jump", "ignore_commands"])
def test_a_drone_outside_its_volume_raises_an_alarm_and_later_flies_on(kind):
    sortie = Sortie(LONG_LEG, model="none", faults=incident(kind, size=60)).fly(29)
    assert not sortie.alarms()
    sortie.fly(1.5).order("hold")
    assert set(sortie.fly(9).alarms()) == {"NONCONFORMING"}
    sortie.order("resume")
    sortie.until(lambda: sortie.of_kind("mission"))


def test_others_give_room_to_a_drone_that_ignores_commands():
    hovering = ((450, 3), [(450, 3)], {"end": "hold"})
    scenario = scenario_of(
        ((0, 0), [(900, 0)]), hovering, site={"floor": 45, "ceiling": 45}, energy={"hover_drain": 0.1}
    )
    sortie, causes = Sortie(scenario, model="none", faults=incident("ignore_commands", 22, seconds=30)), set()
    sortie.fly(60, lambda: causes.add(sortie.commands.cause[1]))
    assert Cause.GIVING_ROOM in causes
    assert not sortie.of_kind(*HARM)


@pytest.mark.parametrize(("aside_m", "landing"), [(55, "landing"), (65, "off_site_landing")])
def test_the_contingency_prefers_an_approved_zone_nearby(aside_m, landing):
    scenario = scenario_of(
        ((0, 0), [(300, 0)], {"end": "hold"}), site={"landing_sites": {"S": (300, aside_m)}, "land_at_waypoints": False}
    )
    sortie = Sortie(scenario, model="none").fly(40)
    sortie.order("land")
    assert sortie.fly(30).events[-1].kind == landing


def test_a_battery_that_sags_is_landed_at_once():
    sortie = Sortie(scenario_of(((0, 0), [(900, 0)])), model="none", faults=incident("battery_sag", size=66)).fly(31)
    assert sortie.of_kind("recovery")[0].detail == {"cause": "ENERGY"}
    sortie.until(lambda: not sortie.drone().airborne)
    assert sortie.drone().mode == Mode.CHARGING


def test_a_command_that_outlives_the_declared_delay_is_reported():
    faults, bounds = {"command_delay_s": 1.5}, {"command_delay_s": 0.2}
    assert "LATE_COMMAND" in Sortie(LONG_LEG, model="none", faults=faults, bounds=bounds).fly(20).alarms()


def test_a_drone_that_falls_silent_in_its_takeoff_is_told_to_land():
    sortie = Sortie(LONG_LEG, model="none", faults=incident("blackout", at_s=3, seconds=60)).fly(40)
    assert sortie.commands.verb[0] == Verb.LAND


def test_a_backstop_that_keeps_crashing_loses_the_fleet_until_it_is_down():
    sortie = Sortie("stress", model="none").fly(40)

    def is_down_despite_the_crashes():
        if sortie.ticks % 13 == 0:
            sortie.backstop = Backstop(sortie.info, generation=sortie.ticks)
        elif sortie.ticks % 13 == 3:
            sortie.backstop = None
        return not sortie.truth.airborne.any()

    sortie.until(is_down_despite_the_crashes, within_s=70)
    assert not sortie.of_kind(*HARM)
