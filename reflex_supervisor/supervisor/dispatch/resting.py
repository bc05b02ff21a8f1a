"""What a drone does when it gets no job, under either dispatcher."""

from collections.abc import Callable

import numpy as np

from reflex_supervisor.core.vocabulary import Mode
from reflex_supervisor.supervisor.dispatch.desk import Errand
from reflex_supervisor.supervisor.dispatch.market import Market
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.progress import CHARGED

TOPPED_UP = 80.0  # with less, an idle drone charges


def with_rests(
    fleet: Fleet,
    market: Market,
    choices: dict[int, Errand],
    charger_for: Callable[[int], int | None] = lambda row: None,
) -> dict[int, Errand]:
    """Adds a charge, a landing, or a move towards a job that is out of reach, for each idle drone without a choice."""
    beyond = np.isfinite(market.done_s) & (market.slack_s >= 0) & (market.spare < 0).all(axis=0)
    for row in np.flatnonzero(market.hands.free_s == 0).tolist():
        index = int(market.hands.drones[row])
        if index in choices:
            continue
        wanted = market.demand.jobs[beyond[row]][:1].tolist()
        if choice := _rest(fleet, index, wanted[0] if wanted else None):
            is_new = choice.kind == "charge" and not (fleet.chargers and index in fleet.chargers.booked)
            choices[index] = Errand("charge", charger_for(row)) if is_new else choice
            beyond[:, beyond[row].argmax() if wanted else []] = False
    return choices


def _rest(fleet: Fleet, index: int, out_of_reach: int | None) -> Errand | None:
    battery, chargers = fleet.state.battery[index], fleet.chargers
    if out_of_reach is not None and battery >= CHARGED and not fleet.plans.airborne[index]:
        return Errand("move", out_of_reach + 1)
    is_booked = chargers and index in chargers.booked and not fleet.plans.airborne[index]
    if battery < (TOPPED_UP if out_of_reach is None else CHARGED):
        needs_a_landing = fleet.state.mode.item(index) == Mode.IDLE
        return Errand("charge") if needs_a_landing or not is_booked else None
    return Errand("park") if fleet.plans.mode.item(index) in (Mode.HOLD, Mode.MISSION) else None
