"""Raises an alarm, with the reason, for a drone that makes no progress although nobody asked it to wait."""

import math

from reflex_supervisor.core.compiled import kernel
from reflex_supervisor.core.geometry import length
from reflex_supervisor.core.records import Event, alarm
from reflex_supervisor.core.table import Rows
from reflex_supervisor.core.vocabulary import NOBODY, Cause, Mode, Standing
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.plans import Role

NO_PROGRESS_S = 60.0
PROGRESS_M = 2.0

_REASONS = {
    Cause.TRAFFIC: "{} is in its way",
    Cause.GROUND_TAKEN: "{} holds the ground that it needs, and it cannot get over or around",
    Cause.TERRAIN: "the terrain or an obstacle is in its way",
    Cause.NO_LANDING: "a no-landing area is in its way, and too wide to cross",
    Cause.FENCE: "the fence is in its way",
    Cause.UNAFFORDABLE: "its battery would not cover a landing farther on",
    Cause.OUT_OF_REACH: "it could not reach its next target before a lost link would land it",
    Cause.OBSTRUCTED: "its corridor is blocked",
    Cause.CONTACT: "a contact is in its way",
    Cause.UNCERTAIN: "it knows its position too poorly",
    Cause.NONCONFORMING: "it does not follow its commands",
    Cause.STALE_STATE: "it does not confirm its commands",
}


def report_stalls(fleet: Fleet, elapsed_s: float) -> list[Event]:
    drones, stalled = fleet.scenario.drones, _newly_stalled(elapsed_s, fleet.state.rows, fleet.plans.rows, fleet.routes)
    messages = {drones[index].name: f"has made no progress for a minute: {_reason(fleet, index)}" for index in stalled}
    return [alarm(fleet.now_s, "NO_PROGRESS", f"{name} {message}", name) for name, message in messages.items()]


def _reason(fleet: Fleet, index: int) -> str:
    plan, names = fleet.plans.rows[index], fleet.scenario.names
    if plan.waits_for != NOBODY:
        return f"it is making way for {names[int(plan.waits_for)]}"
    if plan.awaits_turn:
        return "it waits for its turn, since there is no room for all to fly at once"
    if plan.walled_in:
        return "parked drones leave no way to fly its mission"
    if plan.grounded:
        return "no free zone is near enough to its mission for a battery to fly it"
    if math.isfinite(plan.blocked_within_m):
        return _REASONS[Cause.OBSTRUCTED]
    if plan.standing_off:
        return "it stands off from a drone that hovers in its way"
    other = names[int(plan.blocker)] if plan.blocker != NOBODY else "another drone"
    return _REASONS.get(Cause(int(plan.last_cause)), "it is granted its way, but does not get there").format(other)


@kernel
def _newly_stalled(elapsed_s: float, fleet: Rows, plans: Rows, routes: Rows) -> list[int]:
    """Progress is a new stop to make for, or coming nearer to it than ever before."""
    stalled = []
    for index in range(len(fleet)):
        drone, plan = fleet[index], plans[index]
        x, y, z, to_go_m = drone.x, drone.y, drone.z, 0.0
        for stop in routes[index, int(plan.step) : int(plan.steps)]:
            x, y, z, to_go_m = (
                stop.x,
                stop.y,
                stop.z + stop.follows * stop.ground,
                to_go_m + length(stop.x - x, stop.y - y),
            )
            if stop.role > Role.SIDING:
                to_go_m += abs(z - drone.z) * (stop.settles != 0)
                break
        ours = plan.standing == Standing.FLY or plan.standing == Standing.RETURN_HOME
        flying = plan.fresh and plan.step < plan.steps and plan.mode != Mode.HOLD
        busy = ours and (flying or plan.mode == Mode.TAKEOFF or plan.grounded)
        to_go_m -= drone.z * (plan.mode == Mode.TAKEOFF)
        new_stop = plan.stops_reached != plan.measured_stop or (flying and (x, y) != (plan.measured_x, plan.measured_y))
        if not busy or new_stop or to_go_m < plan.nearest_m - PROGRESS_M:
            plan.measured_stop, plan.measured_x, plan.measured_y = plan.stops_reached, x, y
            plan.nearest_m, plan.idle_s = to_go_m, 0
        else:
            plan.idle_s += elapsed_s
            if plan.idle_s - elapsed_s < NO_PROGRESS_S <= plan.idle_s:
                stalled.append(index)
    return stalled
