"""Finds the hop by which one parked drone leaves a walled-in one more of a way, as in a sliding puzzle."""

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import Mode, Standing
from reflex_supervisor.routes.wayfinding import gaps_to
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.goals.tasks import GOAL_TASK
from reflex_supervisor.supervisor.passages import lap_has_a_way, lap_line, reach_m, steady_spots
from reflex_supervisor.supervisor.surroundings import Surroundings

MOST_WEIGHED = 16  # parked drones
MOVERS_TRIED, PLACES_TRIED = 3, 12
WITHIN_M = 300.0


def clearing_hop(fleet: Fleet, index: int, attempt: int) -> tuple[int, Point] | None:
    """Who should move, and where to. Each attempt weighs the drones in another order, and so blames others."""
    spots, parked, line = steady_spots(fleet), fleet.plans.parked == 1, lap_line(fleet, index)
    gaps_m = np.where(parked & (np.arange(len(spots)) != index), gaps_to(spots, line), np.inf)
    near = [int(other) for other in np.argsort(gaps_m)[:MOST_WEIGHED] if gaps_m[other] < 2 * reach_m(fleet)]
    rng = np.random.default_rng([index, attempt])
    may_hop = _may_hop(fleet) & np.isin(np.arange(len(spots)), near)
    staying, culprits = parked & ~may_hop, []
    staying[index] = False
    if not lap_has_a_way(fleet, index, spots, staying):
        return None
    for other in rng.permutation(np.flatnonzero(may_hop)).tolist():
        staying[other] = True
        if not lap_has_a_way(fleet, index, spots, staying):
            staying[other] = False
            culprits.append(other)
    for mover in culprits[:MOVERS_TRIED]:
        moved, others = spots.copy(), parked & (np.arange(len(spots)) != mover)
        around = Surroundings.among_parked(fleet, mover, fleet.position(mover), spots, others)
        for place in _places(fleet, mover, spots[others], line, rng):
            moved[mover] = place
            affords = fleet.spare_after(mover, [fleet.landing_at(mover, place)]) >= fleet.thresholds.reserve
            if affords and around.way_to(place):
                if lap_has_a_way(fleet, index, moved, staying | (np.arange(len(spots)) == mover), roomy=True):
                    return mover, place
    return None


def _may_hop(fleet: Fleet) -> Mask:
    """A hop would use up an approval's only takeoff, and nobody has asked for one of a real or a planner's drone."""
    plans = fleet.plans
    cleared = (plans.standing == Standing.FLY.value) & (plans.one_takeoff == 0) & (plans.mode != Mode.LANDED.value)
    is_planned = (plans.task == GOAL_TASK) | [drone.external for drone in fleet.scenario.drones]
    is_at_work = (plans.task > 0) | (plans.ready_battery == 0)  # on a job, or down as a step of its mission
    may_hop: Mask = cleared & fleet.at_our_disposal() & ~is_planned & ~is_at_work
    may_hop &= not fleet.info.settings.link_kind.is_real
    return may_hop


def _places(fleet: Fleet, mover: int, taken: Floats, line: Floats, rng: np.random.Generator) -> list[Point]:
    """Zones first; then, spread about, ground that leaves room to stop between it and the next parked drone."""
    ways, here, gap_m = fleet.router.ways, np.array([fleet.position(mover)]), reach_m(fleet)
    ground = np.vstack([ways.edge_near(here, WITHIN_M), here + rng.uniform(-WITHIN_M, WITHIN_M, (40, 2)) / 3])
    places = np.vstack([np.reshape(fleet.free_zones(mover, PLACES_TRIED // 3), (-1, 2)), ground])
    is_zone = np.arange(len(places)) < len(places) - len(ground)
    room_m = np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1, initial=np.inf)
    distance_m = np.linalg.norm(places - here, axis=1)
    usable = (is_zone | (ways.are_inside(places) & (room_m > gap_m))) & (distance_m > 2)
    found: list[Point] = []
    for number in np.lexsort((distance_m * rng.uniform(1, 3, len(places)), room_m < 2 * gap_m, ~is_zone)):
        x, y = places[number].tolist()
        if usable[number] and all(np.hypot(x - at_x, y - at_y) > gap_m / 2 for at_x, at_y in found):
            found.append((x, y))
            if len(found) == PLACES_TRIED:
                break
    return found
