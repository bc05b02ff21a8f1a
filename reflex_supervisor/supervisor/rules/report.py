"""The published report's rules, with their flaws: energy ignores the wind, and yielding reads closing speed."""

import itertools
import math

import numpy as np

from reflex_supervisor.core.vocabulary import Action, Mode, Standing, Verdict
from reflex_supervisor.supervisor import traffic
from reflex_supervisor.supervisor.actions import Ruling, go_and_land
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules.rulebook import (
    Proposal,
    Rulebook,
    Rulings,
    SteeringRule,
    level_choice,
    model_fears_conflict,
    where,
    why_unavailable,
)
from reflex_supervisor.supervisor.situation import Situation

BLOCKED_PATH_M = 45.0  # near enough that one more second of CONTINUE commits the drone to the entry
EMERGENCY_BATTERY, EMERGENCY_ABOVE_DESCENT = 10.0, 3.0
RESERVE_BATTERY, RESERVE_ABOVE_RETURN = 25.0, 5.0
LEFT_AFTER_ANOTHER_LAP = 30.0
LAST_RESORT_DESCENT_MPS = 10.0


def no_answer(situation: Situation, proposal: Proposal) -> Ruling | None:
    if proposal.answers is None or proposal.action is Action.ABSTAIN:
        return Ruling(Action.HOLD, "ABSTAIN" if proposal.answers else "JEV_FAILURE", Verdict.FALLBACK)
    return None


def unavailable(situation: Situation, proposal: Proposal) -> Ruling | None:
    if rule := why_unavailable(situation, proposal):
        return Ruling(Action.SLOW_FOR_TRAFFIC if rule == "NO_FREE_LEVEL" else Action.HOLD, rule, Verdict.REJECTED)
    return None


def return_infeasible(situation: Situation, proposal: Proposal) -> Ruling | None:
    if proposal.action is Action.RETURN_HOME and not situation.home_is_reachable:
        return Ruling(Action.LAND_AT_SITE, "RETURN_INFEASIBLE", site=situation.site)
    return None


def noul_yield(situation: Situation, proposal: Proposal) -> Ruling | None:
    if model_fears_conflict(situation, proposal):
        level = situation.free_level
        return Ruling(Action.HOLD if level is None else Action.CHANGE_LEVEL, "NOUL_YIELD", level=level)
    return None


def blocked_path(situation: Situation, proposal: Proposal) -> Ruling | None:
    if proposal.action is Action.CONTINUE and situation.fleet.plans.blocked_within_m[situation.index] < BLOCKED_PATH_M:
        return Ruling(Action.HOLD, "BLOCKED_PATH")
    return None


def emergency(fleet: Fleet) -> Rulings:
    plans = fleet.plans
    low = plans.battery <= np.maximum(EMERGENCY_BATTERY, plans.descent_cost + EMERGENCY_ABOVE_DESCENT)
    low &= plans.standing == Standing.FLY
    for index in where(low & (plans.fresh > plans.emergency) & (plans.mode != Mode.LANDING)):
        site = Situation(fleet, index).site
        plans.emergency[index] = 1
        plans.vertical_speed[index] = 0 if site else LAST_RESORT_DESCENT_MPS
        yield index, Ruling(Action.LAND_AT_SITE, "EMERGENCY_DIVERT" if site else "EMERGENCY_BATTERY", site=site)


def reserve(fleet: Fleet) -> Rulings:
    plans = fleet.plans
    low = plans.battery <= np.maximum(RESERVE_BATTERY, plans.return_cost + RESERVE_ABOVE_RETURN)
    for index in where(low & (plans.fresh == 1) & ((plans.mode == Mode.MISSION) | (plans.mode == Mode.HOLD))):
        situation, here = Situation(fleet, index), fleet.position(index)
        site, home = situation.site, situation.home_is_reachable
        if home and not (site and math.dist(here, site) < math.dist(here, fleet.pad(index))):
            yield index, Ruling(Action.RETURN_HOME, "RESERVE_RETURN")
        elif site:
            yield index, Ruling(Action.LAND_AT_SITE, "RESERVE_LAND" if home else "HOME_UNREACHABLE", site=site)
        else:
            yield index, Ruling(Action.LAND_AT_SITE, "NO_REACHABLE_SITE")


def hold_timeout(fleet: Fleet) -> Rulings:
    for index in where(fleet.plans.hold_until_s <= fleet.now_s):
        yield index, Ruling(Action.RETURN_HOME, "HOLD_TIMEOUT")


def return_to_cruise(fleet: Fleet) -> list[int]:
    return traffic.return_to_cruise(fleet.now_s, fleet.state.rows, fleet.plans.rows, fleet.routes, fleet.airspace.site)


def first_route(fleet: Fleet, index: int) -> list[Stop]:
    return fleet.work_left(index)


def after_lap(fleet: Fleet, index: int) -> None:
    situation, lap = Situation(fleet, index), fleet.router.lap(index)
    legs = itertools.pairwise([fleet.position(index), *(stop[:2] for stop in lap)])
    if situation.battery - situation.straight_cost(sum(math.dist(*leg) for leg in legs)) >= LEFT_AFTER_ANOTHER_LAP:
        fleet.set_route(index, lap)
    else:
        go_and_land(fleet, index, fleet.nearest_zone(index), Mode.DIVERT)


REPORT = Rulebook(
    on_answer=[no_answer, unavailable, return_infeasible, noul_yield, blocked_path],
    every_tick=[emergency, reserve, hold_timeout],
    steering=[level_choice(acts=False), SteeringRule("RETURN_TO_CRUISE_HOLD", Action.CHANGE_LEVEL, return_to_cruise)],
    standoff=None,
    first_route=first_route,
    before_lap_end=lambda fleet, index: None,
    after_lap=after_lap,
    readings_doubted=1,
    plans_ahead=False,
)
