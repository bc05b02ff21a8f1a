"""The battery rule for a site with chargers, where not every landing zone will do."""

from reflex_supervisor.core.vocabulary import Action, Mode, Standing
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.rules.rulebook import Rulings, where

LONGEST_GAP_S = 15.0  # between two checks, since others may take the places to wait
SPENDING_FACTOR = 3.0  # flying away from a charger costs the way there and back, perhaps in wind


def charger_reserve(fleet: Fleet) -> Rulings:
    """Turn back while a charger is still within reach, a wait on the ground included."""
    chargers, plans, reserve = fleet.chargers, fleet.plans, fleet.thresholds.reserve
    if chargers is None or fleet.now_s < chargers.check_at_s.min():
        return
    for index in where(chargers.check_at_s <= fleet.now_s):
        chargers.check_at_s[index] = fleet.now_s + 1
        is_working = plans.mode.item(index) in (Mode.MISSION, Mode.HOLD) and plans.standing.item(index) == Standing.FLY
        if not is_working or not plans.fresh[index] or plans.finished[index] or _ends_for_good(fleet, index):
            continue
        own, has_one = fleet.airspace.performance.rows[index], chargers.is_first(index)
        spare = chargers.berth(index, [], taken=not has_one).spare - reserve * (0.5 if has_one else 0.75)
        if spare < 0:
            yield index, Ruling(Action.LAND_AT_SITE, "CHARGER_RESERVE", site=chargers.berth(index, []).site)
        lasts_s = spare / (SPENDING_FACTOR * (own.hover_drain + own.distance_drain * own.speed))
        chargers.check_at_s[index] = fleet.now_s + min(max(0.3, lasts_s), LONGEST_GAP_S)


def _ends_for_good(fleet: Fleet, index: int) -> bool:
    """This flight ends the drone's only mission, so it needs no charger afterwards."""
    task, plans = fleet.task(index), fleet.plans
    is_last = task is not None and not task.loops and task.end != "hover"
    return bool(is_last and plans.lap_end[index] >= 0 and plans.spare[index] >= fleet.thresholds.reserve)
