"""Frees drones that are stuck. One goes around what is in its way; if it cannot, it claims the right of way.

Whoever stands on a claimed path moves to a siding, and waits there until its own path is clear of earlier claims.
The drone whose lap is oldest ranks first, so none starves. One on its way to a siding ranks just above the drone that
it makes way for, so that it can be let out of a dead end.
"""

import itertools
import math

import numpy as np

from reflex_supervisor.core.scenario import Point
from reflex_supervisor.core.table import Floats, Mask
from reflex_supervisor.core.vocabulary import NOBODY, Action, Mode
from reflex_supervisor.routes.wayfinding import gap_between
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.lines import advance_line
from reflex_supervisor.supervisor.plans import Role, Stop, as_rows
from reflex_supervisor.supervisor.rules.rulebook import Rulings, where
from reflex_supervisor.supervisor.rules.zones import is_holding, place_to_land
from reflex_supervisor.supervisor.surroundings import Surroundings, Way, is_movable
from reflex_supervisor.supervisor.turns import JAM_S

STUCK_S = 1.5  # most waits are over sooner
RETRY_S, LONGEST_RETRY_S = 2.0, 6.0
SEARCHES_BEFORE_LANDING = 8
DRONES_PER_SEARCH = 50  # in one tick
CLAIMED_STOPS = 2  # so that a drone also gets out of a dead end
CLAIM_LAPSES_S = 40.0  # without progress
HURRIED_RESERVES, LOW_BATTERY_LEAD_S = 3, 1e4  # with less to spare, a drone ranks before all that have more
KEPT_LINE_LEAD_S = 5e3  # and one on a kept line before the rest
LINE_PATIENCE_S, WALL_PATIENCE_S = 60.0, 5.0  # before it leaves out the stretch that a drone, or the site, bars
BORROWED_LEAD_S = 1e-5


def deadlock(fleet: Fleet) -> Rulings:
    plans = fleet.plans
    if fleet.is_reviewing:
        review_claims(fleet)
        for index in where((plans.idle_s > JAM_S) & (plans.lost_s > JAM_S / 2) & (plans.awaits_turn == 0)):
            fleet.turns.note_jam(index, fleet.now_s)
    due = [index for index in where(plans.stuck_s > STUCK_S) if plans.search_at_s[index] <= fleet.now_s]
    for index in (
        sorted(due, key=lambda index: _rank(fleet, index))[: 1 + len(plans) // DRONES_PER_SEARCH] if due else ()
    ):
        plans.search_at_s[index] = fleet.now_s + min(LONGEST_RETRY_S, RETRY_S + plans.idle_s[index] / 10)
        yield from _free(fleet, index)


def _claims(fleet: Fleet) -> Floats:
    """Each drone's rank if it claims the right of way, else infinity. Lower goes first."""
    plans = fleet.plans
    return np.minimum(np.where(plans.claimed_stops > 0, plans.claim_rank, math.inf), plans.siding_rank)


def _is_hurried(fleet: Fleet, index: int) -> bool:
    return bool(fleet.plans.spare[index] < HURRIED_RESERVES * fleet.thresholds.reserve)


def _rank(fleet: Fleet, index: int) -> float:
    plan = fleet.plans.rows[index]
    hurried = _is_hurried(fleet, index)
    own = plan.lap_began_s + index / 100 - LOW_BATTERY_LEAD_S * hurried - KEPT_LINE_LEAD_S * plan.on_line
    return float(min(plan.claim_rank if plan.claimed_stops else own, plan.siding_rank))


def _claim(fleet: Fleet, index: int, rank: float, stops: int = CLAIMED_STOPS) -> None:
    plan = fleet.plans.rows[index]
    if not plan.claimed_stops or rank < plan.claim_rank:
        plan.claim_rank, plan.claimed_s, plan.claimed_stops = rank, fleet.now_s, stops


def _path(fleet: Fleet, index: int) -> Floats:
    """To its next stop. From a siding, as it will go on; from the ground, only straight up."""
    plan = fleet.plans.rows[index]
    stops = [] if plan.mode == Mode.TAKEOFF else fleet.stops_ahead(index)[int(plan.at_siding) :]
    last = next((number for number, stop in enumerate(stops) if stop.role >= Role.SIDING), len(stops))
    last += any(stop.kept and not stops[last].kept for stop in stops[last + 1 : last + 2])  # and the line that it joins
    beyond = [(plan.beyond_x, plan.beyond_y)] if plan.has_beyond else []
    return np.array([fleet.position(index), *(stop[:2] for stop in stops[: last + 1]), *beyond])


def _siding(fleet: Fleet, index: int) -> Stop | None:
    return next((stop for stop in fleet.stops_ahead(index) if stop.role == Role.SIDING), None)


def review_claims(fleet: Fleet) -> None:
    """End the claims that get nowhere, and send on whoever need wait no longer."""
    plans = fleet.plans
    if not (plans.claimed_stops.any() or plans.waits_for.max() > NOBODY):
        return
    movable, waiting = is_movable(fleet), plans.waits_for != NOBODY
    plans.claimed_s[plans.at_siding == 1] = fleet.now_s
    lapsed = np.minimum(plans.idle_s, fleet.now_s - plans.claimed_s) > CLAIM_LAPSES_S
    lapsed |= plans.failed_searches > 1
    plans.claimed_stops[
        lapsed | ~((movable & (plans.step < plans.steps) & ~is_holding(fleet)) | (plans.mode == Mode.TAKEOFF))
    ] = 0
    for index in sorted(where(waiting), key=lambda index: _rank(fleet, index)):
        ahead, siding = fleet.remaining(index), _siding(fleet, index)
        if siding and math.dist(fleet.position(index), siding[:2]) < 2 + fleet.airspace.site.error / 2:
            plans.at_siding[index], plans.siding_rank[index] = fleet.stops_ahead(index)[0] == siding, math.inf
        leader = _whom_to_wait_for(fleet, index, ahead) if siding and movable[index] else NOBODY
        if leader != NOBODY:
            plans.waits_for[index] = leader
        elif plans.mode.item(index) == Mode.LANDING:
            fleet.stop_making_way(index)
        else:
            fleet.set_route(index, ahead)
            if ahead:
                _claim(fleet, index, _rank(fleet, index))
            elif movable[index]:
                fleet.set_mode(index, Mode.HOLD)


def _whom_to_wait_for(fleet: Fleet, index: int, ahead: list[Stop]) -> int:
    plan, claims, here = fleet.plans.rows[index], _claims(fleet), fleet.position(index)
    leader = int(plan.waits_for)
    if math.isfinite(plan.siding_rank) and fleet.plans.waits_for[leader] == index:  # it is being let out
        return leader if fleet.now_s - plan.claimed_s < 2 * CLAIM_LAPSES_S else NOBODY
    own = plan.claim_rank if plan.claimed_stops else math.inf
    earlier = claims < _rank(fleet, index)
    earlier[leader], earlier[index] = claims[leader] < own, False
    stops = fleet.stops_ahead(index)  # its way on from the siding was found when it was sent there
    onward = stops[[stop.role for stop in stops].index(Role.SIDING) + 1 :]
    vias = itertools.takewhile(lambda stop: stop.role < Role.WAYPOINT, onward)
    path = np.array([here, *(stop[:2] for stop in (*vias, *_to_next_stop(ahead)))])
    for other in sorted(where(earlier), key=lambda other: (other != leader, claims[other])):
        if gap_between(path, _path(fleet, other)) < fleet.airspace.flying_gap_m + 2:
            return other
    return NOBODY


def _to_next_stop(ahead: list[Stop]) -> list[Stop]:
    joins_a_line = len(ahead) > 1 and ahead[1].kept and not ahead[0].kept
    return ahead[: 1 + joins_a_line]


def _leave_out_a_stretch(fleet: Fleet, index: int, ahead: list[Stop]) -> bool:
    """Of a kept line, once the drone has waited long enough for it."""
    plan, line = fleet.plans.rows[index], _to_next_stop(ahead)[-1]
    plan.held_on_line_s += plan.search_at_s - fleet.now_s
    if plan.held_on_line_s < (WALL_PATIENCE_S if plan.blocker == NOBODY else LINE_PATIENCE_S):
        return False
    left_m, row = math.dist(line.start[:2], line[:2]), as_rows([line])[0]
    advance_line(min(1.0, (stretch_m := 2 * fleet.airspace.flying_gap_m) / max(left_m, 1e-9)), plan, row)
    rest = Stop._make(row.tolist())._replace(kept=left_m > stretch_m, slopes=line.slopes and left_m > stretch_m)
    plan.held_on_line_s /= 2
    fleet.set_route(index, [rest, *ahead[ahead.index(line) + 1 :]])
    return True


def _free(fleet: Fleet, index: int) -> Rulings:
    plans, ahead, siding = fleet.plans, fleet.remaining(index), _siding(fleet, index)
    goes_round = (plans.on_line == 1) & (not plans.on_line[index] and not _is_hurried(fleet, index))
    around = _surroundings(fleet, index, (_claims(fleet) < _rank(fleet, index)) | goes_round)
    if plans.mode.item(index) == Mode.TAKEOFF or not (ahead or siding):
        yield from _push(fleet, index, around, np.array([fleet.target(index)]))
        return
    if not siding and _to_next_stop(ahead)[-1].kept:
        if _leave_out_a_stretch(fleet, index, ahead):
            yield index, Ruling(Action.CONTINUE, "LINE_LEFT")
            return
        ahead = fleet.router.joined(fleet.position(index), ahead, index)
        if ahead[0].kept:  # it stays on its line, and the others make way
            yield from _push(fleet, index, around, _path(fleet, index))
            return
    stop = siding or ahead[0]
    way, passes = _way_to(around, stop, ahead), _is_passed(stop)
    if way is None:
        plans.failed_searches[index] += 1
        if plans.failed_searches[index] > 1 and plans.blocker[index] != NOBODY:
            plans.called_up[int(plans.blocker[index])] = plans.grounded[int(plans.blocker[index])]
        if siding and plans.failed_searches[index] > 1:
            yield from _make_way(fleet, index, int(plans.waits_for[index]))
        elif passes and plans.failed_searches[index] > SEARCHES_BEFORE_LANDING and plans.idle_s[index] > JAM_S:
            yield index, Ruling(Action.LAND_AT_SITE, "NO_WAY", site=place_to_land(fleet, index))
        return
    if plans.idle_s[index] > RETRY_S + STUCK_S and (inside := fleet.router.ways.step_inside(around.start)):
        way = way._replace(points=[inside, *way.points])
    _follow(fleet, index, way, [siding, *ahead] if siding else ahead)
    yield index, Ruling(Action.CONTINUE, "DEADLOCK")
    yield from _push(fleet, index, around, _path(fleet, index))


def go_around(fleet: Fleet, index: int) -> bool:
    """As a model's choice, which moves no other drone. False if there is no way."""
    plans, ahead, siding = fleet.plans, fleet.remaining(index), _siding(fleet, index)
    if not (ahead or siding):
        return False
    if not siding and _to_next_stop(ahead)[-1].kept:
        plans.search_at_s[index] = fleet.now_s + fleet.info.settings.decisions.period_s
        return _leave_out_a_stretch(fleet, index, ahead)
    way = _way_to(_surroundings(fleet, index, plans.airborne == 1), siding or ahead[0], ahead)
    if way:
        _follow(fleet, index, way, [siding, *ahead] if siding else ahead)
    plans.failed_searches[index] += way is None
    return way is not None


def yield_to(fleet: Fleet, index: int, leader: int) -> bool:
    """As a model's choice, which never lands a drone. False if there is no room aside."""
    _claim(fleet, leader, _rank(fleet, leader))
    next(_make_way(fleet, index, leader), None)
    return bool(fleet.plans.waits_for[index] == leader)


def _way_to(around: Surroundings, stop: Stop, ahead: list[Stop]) -> Way | None:
    stays = any(later.wait_s or later.lands for later in ahead[:2] if math.dist(later[:2], stop[:2]) < 1)
    return around.way_through(stop[:2]) if _is_passed(stop) and not stays else around.way_to(stop[:2])


def _is_passed(stop: Stop) -> bool:
    return Role.WAYPOINT <= stop.role < Role.ZONE


def _surroundings(fleet: Fleet, index: int, staying: Mask) -> Surroundings:
    around = Surroundings.now(fleet, index)
    around.fix(staying)
    return around


def _follow(fleet: Fleet, index: int, way: Way, ahead: list[Stop]) -> None:
    plan = fleet.plans.rows[index]
    stops = [ahead[0].moved(point, Role.SIDESTEP) for point in way.points[:-1]]
    stops += [ahead[0].moved(way.points[-1], Role.RUN_UP)] if way.beyond else []
    making_way = plan.waits_for, plan.siding_rank
    fleet.set_route(index, [*stops, *ahead], leads_there=True)
    (plan.waits_for, plan.siding_rank), plan.failed_searches = making_way, 0
    if way.beyond:
        plan.has_beyond, (plan.beyond_x, plan.beyond_y) = 1, way.beyond


def _push(fleet: Fleet, index: int, around: Surroundings, path: Floats) -> Rulings:
    for other in around.in_the_way(path):
        if fleet.plans.waits_for[index] == NOBODY:
            _claim(fleet, index, _rank(fleet, index))
        siding = _siding(fleet, other)
        if not siding or gap_between(np.array([siding[:2]]), path) < fleet.airspace.flying_gap_m + 1:
            yield from _make_way(fleet, other, index)


def _make_way(fleet: Fleet, index: int, leader: int) -> Rulings:
    plans, ahead, rank = fleet.plans, fleet.remaining(index), _rank(fleet, leader) - BORROWED_LEAD_S
    if plans.finished[index] and ahead and plans.mode.item(index) == Mode.HOLD:  # it could hold there no longer
        yield index, Ruling(Action.LAND_AT_SITE, "MAKE_WAY", site=ahead[-1][:2])
        return
    sidings = (_siding(fleet, other) for other in where(plans.waits_for != NOBODY) if other != index)
    taken, path = [siding[:2] for siding in sidings if siding], _path(fleet, leader)
    others = [_path(fleet, other) for other in where(_claims(fleet) < _rank(fleet, index)) if other != index]
    way = _way_off(_surroundings(fleet, index, np.arange(len(plans)) == leader), path, others, taken)
    if way is None and ahead and plans.failed_searches[index] and ahead[0].role != Role.ZONE:  # nowhere left but down
        fleet.turns.note_jam(index, fleet.now_s)
        yield index, Ruling(Action.LAND_AT_SITE, "MAKE_WAY", site=place_to_land(fleet, index))
        return
    if way is None and ahead:  # it is boxed in, and wants to be gone anyway
        fleet.set_route(index, ahead)
        _claim(fleet, index, rank, stops=1)
        yield index, Ruling(Action.CONTINUE, "MAKE_WAY")
        plans.search_at_s[index], plans.stuck_s[index] = (
            min(plans.search_at_s[index], fleet.now_s + RETRY_S / 2),
            STUCK_S,
        )
        return
    if way is None:  # it must come out as far as the leader can get by
        home = fleet.router.connect(fleet.position(leader), [Stop(*fleet.pad(leader), 0)], leader)
        way_home = np.array([fleet.position(leader), *(stop[:2] for stop in home)])
        way = _way_off(Surroundings.now(fleet, index), path, [way_home], taken)
    if way:
        plans.waits_for[index], plans.siding_rank[index], plans.claimed_s[index] = leader, rank, fleet.now_s
        level = ahead[0] if ahead and not ahead[0].kept else Stop(0, 0, plans.level.item(index), follows=False)
        siding = level.moved(way.points[-1], Role.SIDING)._replace(speed=math.inf)
        _follow(fleet, index, way, [siding, *ahead])
        yield index, Ruling(Action.CONTINUE, "MAKE_WAY")


def _way_off(around: Surroundings, path: Floats, others: list[Floats], taken: list[Point]) -> Way | None:
    """Off one path, and if it can be done off the others too."""
    return (around.way_off([path, *others], taken) if others else None) or around.way_off([path], taken)
