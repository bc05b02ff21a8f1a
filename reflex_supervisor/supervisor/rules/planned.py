"""The battery rule for drones that a planner flies."""

from reflex_supervisor.core.vocabulary import Action, Mode
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.tasks import GOAL_TASK, least_spare
from reflex_supervisor.supervisor.rules.recharging import recharge_site
from reflex_supervisor.supervisor.rules.rulebook import Rulings, where


def goal_reserve(fleet: Fleet) -> Rulings:
    """A goal, or the hover after one, ends earlier than a mission: it has claimed no zone, and may be in a crowd."""
    plans = fleet.plans
    for index in where(plans.spare < least_spare(fleet)):
        is_planned = plans.task[index] == GOAL_TASK or fleet.scenario.drones[index].external
        if is_planned and plans.mode.item(index) in (Mode.MISSION, Mode.HOLD):
            yield index, Ruling(Action.LAND_AT_SITE, "RESERVE_LAND", site=recharge_site(fleet, index, []))
