"""Whether a drone that is ready lifts off now, and for what."""

from reflex_supervisor.supervisor.clearing import clearing_hop
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.passages import parked_in_the_way
from reflex_supervisor.supervisor.plans import Stop
from reflex_supervisor.supervisor.rules import recharging
from reflex_supervisor.supervisor.turns import JAM_S

WALLED_IN_RETRY_S = 5.0


def first_route(fleet: Fleet, index: int) -> list[Stop]:
    """Nothing while it must wait: for its turn, for a way, or for a zone from which a battery can fly its lap."""
    plan, turns = fleet.plans.rows[index], fleet.turns
    if plan.task > 0:  # turns go by fixed routes, and the dispatcher keeps jobs from crowding
        return recharging.lap_or_hop(fleet, index)
    called_up, plan.called_up = plan.called_up, 0
    plan.awaits_turn = not (called_up or turns.is_up(index))
    if plan.awaits_turn:
        return []
    in_the_way = parked_in_the_way(fleet, index) if turns.are_taken(index) else []
    plan.walled_in = bool(in_the_way)
    if not in_the_way:
        plan.clearings_tried = 0
        return recharging.lap_or_hop(fleet, index)
    plan.launch_at_s = fleet.now_s + WALLED_IN_RETRY_S
    if turns.is_quiet(index) or plan.idle_s > JAM_S:  # nothing will change unless one of them moves
        movable = [other for other in in_the_way if not fleet.plans.finished[other]]
        fleet.plans.called_up[movable] = fleet.plans.parked[movable]
    if turns.is_alone(index) and fleet.now_s >= plan.clear_at_s:
        _clear_the_way(fleet, index)
    return []


def _clear_the_way(fleet: Fleet, index: int) -> None:
    plan = fleet.plans.rows[index]
    plan.clearings_tried += 1
    plan.clear_at_s = fleet.now_s + plan.clearings_tried  # ever more seldom, since some puzzles have no answer
    if hop := clearing_hop(fleet, index, int(plan.clearings_tried)):
        mover, place = hop
        fleet.lift_off(mover, [fleet.landing_at(mover, place)])
        fleet.plans.clears_the_way[mover] = plan.awaits_turn = 1
