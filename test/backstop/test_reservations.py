"""Every reservation, on both sides of every limit. scripts/mutate_grants.py checks that these tests bite."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

from reflex_supervisor.backstop import reservations, volumes
from reflex_supervisor.backstop.ledger import MAX_LIVE_TARGETS, open_ledger
from reflex_supervisor.backstop.volumes import DOWN, EAST, EMPTY, FACES, FAR_M, NORTH, SOUTH, UP, WEST
from reflex_supervisor.core.airspace import Constants, Performance
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.ground_survey import ground_of
from reflex_supervisor.core.scenario import Site
from reflex_supervisor.core.vocabulary import NOBODY, ROUNDNESS, Cause, Verb

SITE = Constants.of(
    {"separation": 15, "vertical_separation": 8, "error": 0.75, "lifetime_s": 2, "link_loss_s": 12}
).rows[0]
OWN = Performance.of({"acceleration": 4, "vertical_lag_s": 0.5, "margin": 1, "vertical_margin": 0.25}).rows[0]
OTHER = Performance.of({"acceleration": 4, "margin": 2, "vertical_margin": 0.5}).rows[0]
GAP, VERTICAL_GAP = 15 + 1 + 2, 8 + 0.25 + 0.5  # between drone 0 and any other that flies
GROUND_GAP, PARKED_GROUND_GAP = ROUNDNESS * GAP, ROUNDNESS * (5 + 1 + 2)
NOW_S = 100.0
X, Y = 300, -200  # where drone 0 is; all places below count from there
GRANTED = (Cause.NONE, NOBODY)


def command(verb, x, y, z):
    return Commands.of({"verb": verb, "x": X + x, "y": Y + y, "z": z}).rows[0]


def report(x, y, z, **more):
    return FleetState.of({"x": X + x, "y": Y + y, "z": z, "time_s": NOW_S} | more).rows[0]


FLAT = ground_of(Site(size=(1, 1), waypoints={}), 0.0)[0]


class Sky:
    """Drone 0 among others, each at rest at a place; on the ground at height 0."""

    def __init__(self, *others, z=45, walls=(), ground=FLAT):
        places = [(0, 0, z), *others]
        targets = Commands.of(
            *({"verb": Verb.GOTO if z else Verb.STAY, "x": X + x, "y": Y + y, "z": z} for x, y, z in places)
        )
        walls = np.array(walls, float).reshape(-1, 4) + np.array([X, Y, X, Y])
        self.ledger = ledger = open_ledger(targets, walls, ground)
        self.site = SITE
        self.accounts, self.own = ledger.accounts, ledger.accounts[0]
        for index, place in enumerate(places):
            reservations.pad(index, 0.0, 0.0, ledger, OTHER if index else OWN, SITE)
            reservations.settle(index, place[2] == 0, ledger, SITE)
        for side, bound in ("west", -1e3), ("south", -1e3), ("east", 1e3), ("north", 1e3), ("due_s", math.inf):
            self.accounts[side] = bound

    def near(self, index=0):
        return np.delete(np.arange(len(self.ledger.reach)), index)

    def ask(self, x, y, z, verb=Verb.GOTO, *, index=0, journey_s=5.0, lands_by_s=math.inf, now_s=NOW_S):
        before = self.ledger.reach.copy(), self.accounts.copy(), self.ledger.targets.copy()
        wish = command(verb, x, y, z)
        answer = reservations.grant(now_s, index, wish, journey_s, lands_by_s, self.near(index), self.ledger, self.site)
        if answer != GRANTED:
            after = self.ledger.reach, self.accounts, self.ledger.targets
            assert [part.tobytes() for part in before] == [part.tobytes() for part in after], (
                "a refusal changes nothing"
            )
        return answer

    def land(self, blind=False):
        self.wish = command(Verb.LAND, 77, 88, 44)
        return reservations.grant_landing(NOW_S, 0, self.wish, blind, self.near(), self.ledger, SITE)

    def release(self, x, y, z, **more):
        reservations.release(0, report(x, y, z, **more), self.ledger, OWN, SITE)
        return self.box()

    def repeat(self, now_s):
        return reservations.repeat(now_s, 0, self.near(), self.ledger, SITE)

    def box(self, index=0):
        """West, east, south, north, bottom, top."""
        reach = self.ledger.reach[index]
        sides = -reach[WEST] - X, reach[EAST] - X, -reach[SOUTH] - Y, reach[NORTH] - Y, -reach[DOWN], reach[UP]
        return tuple(np.round(sides, 3))

    def target(self):
        target = self.ledger.targets[0]
        return target.verb, target.x - X, target.y - Y, target.z

    def live(self):
        rows = self.ledger.live[0, : int(self.own.live_targets)].tolist()
        return [(x - X, y - Y, *rest) for x, y, *rest in rows]


# The air.


def test_a_clear_move_is_reserved_whole_and_the_old_target_stays_live():
    sky = Sky((-100, 0, 45))
    assert sky.ask(30, 40, 55) == GRANTED
    assert (sky.box(), sky.target()) == ((0, 30, 0, 40, 45, 55), (Verb.GOTO, 30, 40, 55))
    assert sky.live() == [(0, 0, 45, 45, NOW_S + 2), (30, 40, 55, 55, math.inf)]


@pytest.mark.parametrize(("east", "north"), [(1, 0), (0, 1), (-1, 0), (0, -1), (0.5**0.5, 0.5**0.5)])
@pytest.mark.parametrize(("aside", "answer"), [(GAP + 0.01, GRANTED), (GAP - 0.2, (Cause.TRAFFIC, 1))])
def test_the_limit_abeam(east, north, aside, answer):
    assert Sky((50 * east - aside * north, 50 * north + aside * east, 45)).ask(100 * east, 100 * north, 45) == answer


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("apart", "answer"), [(VERTICAL_GAP, GRANTED), (VERTICAL_GAP - 0.01, (Cause.TRAFFIC, 1))])
def test_the_limit_above_and_below(sign, apart, answer):
    assert Sky((50, 0, 45 + sign * apart)).ask(100, 0, 45) == answer
    assert Sky((50, 0, 45 + sign * (10 + apart))).ask(100, 0, 45 + sign * 10) == answer


def test_a_level_change_needs_the_whole_volume_clear_not_just_its_end():
    sky = Sky((50, 0, 55))
    assert (sky.ask(100, 0, 45), sky.ask(100, 0, 65)) == (GRANTED, (Cause.TRAFFIC, 1))


@pytest.mark.parametrize(("z", "answer"), [(4.75, GRANTED), (4.74, (Cause.TRAFFIC, 1))])
def test_a_parked_drone_must_only_not_be_touched(z, answer):
    assert Sky((50, 0, 0), z=z).ask(100, 0, z) == answer


def test_a_drone_already_too_close_may_only_open_the_gap():
    assert Sky((12, 0, 45)).ask(1, 30, 45) == (Cause.TRAFFIC, 1)
    assert Sky((12, 0, 45)).ask(-40, 0, 45) == GRANTED
    assert Sky((0, 0, 52)).ask(0, 0, 46) == (Cause.TRAFFIC, 1)
    assert Sky((0, 0, 52)).ask(0, 0, 35) == GRANTED


@pytest.mark.parametrize(("x", "answer"), [(49, GRANTED), (49.01, (Cause.FENCE, 1))])
def test_a_wall_is_kept_at_the_drones_own_margin(x, answer):
    assert Sky(walls=[(50, -4, 50, 4)]).ask(x, 0, 45) == answer


def test_too_near_a_wall_a_drone_may_leave_it_but_not_lift_off():
    assert Sky(walls=[(0.5, -4, 0.5, 4)]).ask(-9, 0, 45) == GRANTED
    assert Sky(z=0, walls=[(0.5, -4, 0.5, 4)]).ask(0, 0, 25, Verb.TAKEOFF) == (Cause.FENCE, 1)


@pytest.mark.parametrize(("side", "x", "y"), [("west", -30, 0), ("east", 30, 0), ("south", 0, -30), ("north", 0, 30)])
def test_nothing_is_granted_where_nobody_looked(side, x, y):
    sky = Sky()
    sky.own[side] = X + x if x else Y + y
    assert sky.ask(1.01 * x, 1.01 * y, 45) == (Cause.OUT_OF_REACH, NOBODY)
    assert sky.ask(x, y, 45) == GRANTED


def test_the_last_live_targets_are_kept_for_a_landing_and_a_touchdown():
    sky = Sky()
    answers = [sky.ask(step / 10, 0, 45) for step in range(1, MAX_LIVE_TARGETS - 1)]
    assert answers == [GRANTED] * (MAX_LIVE_TARGETS - 3) + [(Cause.STALE_STATE, NOBODY)]
    sky.land()
    reservations.stay_down(NOW_S, 0, report(0, 0, 0), command(Verb.STAY, 0, 0, 0), sky.ledger, SITE)
    assert (sky.target()[0], len(sky.live())) == (Verb.STAY, MAX_LIVE_TARGETS)
    sky.ledger.targets[0].verb = Verb.LAND
    reservations.stay_down(NOW_S, 0, report(0, 0, 0), command(Verb.STAY, 0, 0, 0), sky.ledger, SITE)
    assert len(sky.live()) == MAX_LIVE_TARGETS


# The ground.


@pytest.mark.parametrize(("east", "north"), [(1, 0), (0, -1)])
@pytest.mark.parametrize(("z", "gap"), [(25, GROUND_GAP), (65, GROUND_GAP), (0, PARKED_GROUND_GAP)])
@pytest.mark.parametrize("side", [-1, 1])
def test_no_target_lies_on_anothers_ground_though_the_way_may_cross_it(east, north, z, gap, side):
    for off_m, answer in (gap + 0.001, GRANTED), (gap - 0.001, (Cause.GROUND_TAKEN, 1)):
        along = 50 + side * off_m
        assert Sky((50 * east, 50 * north, z)).ask(along * east, along * north, 45) == answer


@pytest.mark.parametrize("y", [0, 60])
def test_a_drone_holds_the_ground_beneath_every_live_target_but_not_between(y):
    sky = Sky((50, 0, 25))
    sky.ask(50, 60, 25, index=1)
    assert (sky.ask(50, y, 45), sky.ask(50, 30, 45)) == ((Cause.GROUND_TAKEN, 1), GRANTED)


def test_ground_that_is_held_already_need_not_be_asked_for():
    sky = Sky((6, 0, 0))
    assert (sky.ask(0, 0.1, 45), sky.ask(0.1, 0, 45)) == ((Cause.GROUND_TAKEN, 1),) * 2
    assert sky.ask(0, 0, 35) == GRANTED


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        ((GROUND_GAP + 0.01, 0, 65), GRANTED),
        ((GROUND_GAP - 0.01, 0, 65), (Cause.GROUND_TAKEN, 1)),
        ((GAP - 0.01, 0, 5), (Cause.TRAFFIC, 1)),
        ((5 + 1 + 0.75, 0, 0), GRANTED),
        ((5 + 1 + 0.74, 0, 0), (Cause.TRAFFIC, 1)),
    ],
)
def test_a_takeoff_needs_a_flying_drones_ground_and_air(other, answer):
    assert Sky(other, z=0).ask(0, 0, 25, Verb.TAKEOFF) == answer


def test_from_its_takeoff_on_a_drone_is_kept_at_the_full_gap():
    sky = Sky((50, 0, 45), z=0)
    sky.ask(0, 0, 25, Verb.TAKEOFF)
    assert (sky.box(), sky.own.parked) == ((0, 0, 0, 0, 0, 25), 0)
    assert sky.ask(GROUND_GAP - 0.01, 0, 45, index=1) == (Cause.GROUND_TAKEN, 0)
    assert sky.ask(-50, 0, 25 + VERTICAL_GAP - 0.01, index=1) == (Cause.TRAFFIC, 0)


@pytest.mark.parametrize(("other", "granted"), [((25, -15, 900), False), ((25, -15, 0), False), ((25, 40, 45), True)])
def test_the_autopilots_return_needs_the_whole_height_along_its_path_and_is_not_timed(other, granted):
    sky = Sky(other)
    assert sky.ask(50, -30, 60, Verb.AUTOPILOT_RETURN, journey_s=99.0) == (GRANTED if granted else (Cause.TRAFFIC, 1))
    assert sky.box() == ((0, 50, -30, 0, -FAR_M, FAR_M) if granted else (0, 0, 0, 0, 45, 45))


# The time.


def test_a_target_must_be_reached_before_a_lost_link_lands_the_drone():
    assert Sky().ask(30, 0, 45, journey_s=10.01) == (Cause.OUT_OF_REACH, NOBODY)
    assert Sky().ask(0, 30, 45, journey_s=10.0) == GRANTED
    assert Sky().ask(0, 0, 55, journey_s=99.0) == GRANTED


def test_a_target_must_be_reached_before_the_battery_calls_for_the_landing():
    sky = Sky()
    assert sky.ask(30, 0, 45, lands_by_s=NOW_S + 6.99) == (Cause.UNAFFORDABLE, NOBODY)
    assert (sky.ask(30, 0, 45, lands_by_s=NOW_S + 7), sky.own.due_s) == (GRANTED, NOW_S + 7)
    assert (sky.ask(31, 0, 45, lands_by_s=NOW_S + 50), sky.own.due_s) == (GRANTED, NOW_S + 7)


def test_a_move_restarts_the_journey_and_a_level_change_does_not():
    sky = Sky()
    sky.own.arrived = 1
    sky.ask(0, 0, 55)
    assert (sky.own.arrived, sky.own.arrives_s) == (1, 0)
    sky.ask(30, 0, 55, journey_s=8.0)
    sky.ask(20, 0, 55, journey_s=3.0)
    assert (sky.own.arrived, sky.own.journey_s, sky.own.arrives_s) == (0, 3, NOW_S + 10), "the later one may be lost"


@pytest.mark.parametrize(
    ("aside", "z", "due_s", "granted"),
    [(0, 65, 9, True), (0, 65, 8.99, False), (0, 25, 0, True), (GAP + 0.01, 65, 0, True), (GAP - 0.01, 65, 0, False)],
)
def test_whoever_passes_beneath_a_drone_must_be_gone_when_that_one_is_due_to_descend(aside, z, due_s, granted):
    sky = Sky((50, aside, z))
    sky.accounts[1].due_s = NOW_S + due_s
    assert sky.ask(100, 0, 45) == (GRANTED if granted else (Cause.GROUND_TAKEN, 1))


@pytest.mark.parametrize("y", [0, 60])
def test_that_holds_beneath_each_of_its_live_targets(y):
    sky = Sky((50, y, 65))
    sky.ask(50, 60 - y, 65, index=1)
    sky.accounts[1].due_s = NOW_S
    assert sky.ask(100, 0, 45) == (Cause.GROUND_TAKEN, 1)
    sky.accounts[1].unruly = 1
    assert sky.ask(100, 0, 45) == GRANTED, "the ground of a drone out of control bars no way out"


def test_a_drone_that_is_passing_beneath_may_still_change_level():
    sky = Sky((50, 0, 65))
    sky.ask(100, 0, 45)
    sky.accounts[1].due_s = NOW_S
    assert sky.ask(100, 0, 35) == GRANTED


@pytest.mark.parametrize(
    ("x", "z", "lands_by_s", "arrived", "granted"),
    [
        (50, 25, 9, 0, True),
        (50, 25, 8.99, 0, False),
        (50, 25, 8, 1, True),
        (50, 65, 8, 0, True),
        (50 + GAP + 0.01, 25, 8, 0, True),
        (50 + GAP - 0.01, 25, 8, 0, False),
    ],
)
def test_no_target_lies_above_a_passer_that_could_outlast_the_battery(x, z, lands_by_s, arrived, granted):
    sky = Sky((x, -40, z))
    sky.ask(x, 40, z, index=1, journey_s=7.0)
    sky.accounts[1].arrived = arrived
    assert sky.ask(50, 0, 45, lands_by_s=NOW_S + lands_by_s) == (GRANTED if granted else (Cause.UNAFFORDABLE, 1))


def test_a_repeat_may_start_the_move_so_it_is_timed_too():
    sky = Sky((50, 0, 65), walls=[(0, 50, 8, 50)])
    assert (sky.repeat(NOW_S + 50), sky.own.arrives_s) == (True, 0)
    sky.ask(100, 0, 45, journey_s=9.0)
    sky.ask(99, 0, 45)
    sky.accounts[1].due_s = NOW_S + 12
    assert (sky.repeat(NOW_S + 1), sky.own.arrives_s) == (True, NOW_S + 11)
    assert (sky.repeat(NOW_S + 5), sky.own.arrives_s) == (True, NOW_S + 12)
    assert (sky.repeat(NOW_S + 5.1), sky.own.arrives_s) == (False, NOW_S + 12)


# The way down.


def test_a_landing_is_at_the_present_target_and_keeps_its_column_until_it_is_dead():
    sky = Sky((0, 0, 65), (GAP + 0.01, 0, 5), walls=[(0.5, -4, 0.5, 4)])
    assert sky.land() == NOBODY
    assert (sky.target(), sky.box()) == ((Verb.LAND, 0, 0, 44), (0, 0, 0, 0, -FAR_M, 45))
    assert (sky.wish.x - X, sky.wish.y - Y, sky.live()[-1]) == (0, 0, (0, 0, -FAR_M, 44, math.inf))
    assert sky.release(0, 0, 30, confirmed_s=NOW_S + 2) == (0, 0, 0, 0, -FAR_M, 44)


@pytest.mark.parametrize(("own", "other", "blocker"), [(1, 1, NOBODY), (1, 0, 1), (0, 1, 1)])
def test_a_landing_waits_for_whoever_is_beneath_unless_both_are_at_their_own_targets(own, other, blocker):
    sky = Sky((GAP - 0.2, 0, 5))
    sky.own.arrived, sky.accounts[1].arrived = own, other
    assert sky.land() == blocker
    assert sky.box()[4] == (-FAR_M if blocker == NOBODY else 45)


@pytest.mark.parametrize("moved_to", [(-40, 0), (0, 40)])
def test_a_drone_that_may_be_at_either_of_two_targets_has_not_settled(moved_to):
    sky = Sky((GAP - 0.2, 0, 5))
    sky.ask(*moved_to, 45)
    sky.own.arrived = sky.accounts[1].arrived = 1
    assert sky.land() == 1


def test_a_drone_too_close_to_an_ordinary_landing_may_still_leave():
    sky = Sky((12, 0, 45))
    reservations.take_column(NOW_S, 0, command(Verb.LAND, 0, 0, 45), sky.ledger, SITE)
    assert sky.ask(60, 0, 45, index=1) == GRANTED


def test_a_blind_landing_takes_the_whole_height_and_nobody_moves_within_it():
    assert Sky((0, 0, 65)).land(blind=True) == 1
    sky = Sky((40, 0, 65))
    assert (sky.land(blind=True), sky.box()) == (NOBODY, (0, 0, 0, 0, -FAR_M, FAR_M))
    reservations.presume_anywhere(0, 30.0, sky.ledger)
    assert sky.ask(90, 0, 65, index=1) == (Cause.TRAFFIC, 0)


@pytest.mark.parametrize("stopped", range(3))
def test_a_drone_falls_back_to_the_live_target_at_which_it_stopped(stopped):
    sky, places = Sky(), [(0, 0), (0, 40), (40, 40)]
    for place in places[1:]:
        sky.ask(*place, 45)
    x, y = places[stopped]
    reservations.fall_back(NOW_S + 9, 0, report(x + 1, y - 1, 45), sky.ledger, SITE)
    assert (sky.target(), sky.live()[-1]) == ((Verb.GOTO, x, y, 45), (x, y, 45, 45, math.inf))
    assert sorted(live[:2] for live in sky.live()) == places
    assert stopped == 2 or (40, 40, 45, 45, NOW_S + 11) in sky.live()


def test_a_drone_midway_between_two_live_targets_keeps_its_present_one():
    sky = Sky()
    sky.ask(2, 0, 45)
    reservations.fall_back(NOW_S, 0, report(1, 0, 45), sky.ledger, SITE)
    assert sky.target() == (Verb.GOTO, 2, 0, 45)


def test_a_drone_that_is_down_keeps_the_ground_that_it_came_down_on():
    sky, wish = Sky(), command(Verb.STAY, 7, 8, 0)
    sky.ask(30, 40, 45)
    for _ in range(2):
        reservations.stay_down(NOW_S + 20, 0, report(1, 1, 0), wish, sky.ledger, SITE)
        assert (sky.target(), wish.x - X, wish.y - Y, len(sky.live())) == ((Verb.STAY, 0, 0, 0), 0, 0, 3)
        wish.x = wish.y = 0


# Giving back.


def roomy():
    sky = Sky()
    sky.ledger.reach[0], sky.own.arrives_s = 2 * FAR_M, math.inf
    return sky


def test_a_volume_shrinks_to_the_position_the_braking_point_and_the_target():
    assert roomy().release(5, 7, 47) == (0, 5, 0, 7, 45, 47)
    assert roomy().release(5, 7, 44, vx=8, vz=4) == (0, 13, 0, 7, 44, 46)
    assert roomy().release(5, -7, 46, vy=16, vz=-4) == (0, 5, -7, 25, 44, 46)


def test_telemetry_never_grows_a_volume():
    sky = Sky()
    sky.ask(2, 0, 45)
    assert sky.release(0, 0, 45, vx=12, vz=-3) == (0, 2, 0, 0, 45, 45)


@pytest.mark.parametrize(
    ("confirmed_s", "box", "live"),
    [(1.99, (0, 40, -9, 30, 35, 55), 3), (2, (10, 40, -9, 30, 35, 55), 2), (3, (10, 10, -9, -9, 35, 35), 1)],
)
def test_a_replaced_target_is_released_once_a_late_enough_command_is_confirmed(confirmed_s, box, live):
    sky = Sky()
    sky.ask(40, 30, 55)
    sky.ask(10, -9, 35, now_s=NOW_S + 1)
    before = sky.live()
    assert sky.release(10, -9, 35, confirmed_s=NOW_S + confirmed_s) == box
    assert (sky.live(), sky.own.arrived) == (before[-live:], live == 1)


@pytest.mark.parametrize(("east", "north"), [(1, 0), (0, -1)])
@pytest.mark.parametrize(
    ("off_m", "speed", "early_s", "arrived"),
    [(0.25, 0, 1, 1), (0.26, 0, 1, 0), (1, 0, 0, 1), (1.01, 0, 0, 0), (0, 1.5, 1, 0), (0.5, -2, 1, 0)],
)
def test_a_drone_has_arrived_once_that_is_certain_or_its_time_is_up(east, north, off_m, speed, early_s, arrived):
    sky = roomy()
    sky.own.arrives_s = NOW_S + early_s
    box = sky.release(off_m * east, off_m * north, 45, vx=speed * east, vy=speed * north)
    assert (sky.own.arrived, box == (0, 0, 0, 0, 45, 45)) == (arrived, arrived)


def test_once_it_has_arrived_only_its_height_follows_the_telemetry():
    for z, vz in (47, -10), (42, 10):
        sky = roomy()
        sky.own.arrived = 1
        assert (sky.release(1.5, 0, z, vz=vz), sky.own.arrived) == ((0, 0, 0, 0, 42, 47), 1)


def test_a_silent_drone_has_arrived_and_holds_the_air_beneath_once_its_time_is_up():
    sky = Sky()
    sky.ask(30, 0, 45)
    for after_s, arrived, bottom in (6.99, 0, 45), (7, 1, -FAR_M):
        reservations.outwait(NOW_S + after_s, 0, sky.ledger)
        assert (sky.own.arrived, sky.box()) == (arrived, (0, 30, 0, 0, bottom, 45))


# What is taken unasked.


@pytest.mark.parametrize("parked", [False, True])
def test_settling_forgets_all_but_the_present_target(parked):
    sky = Sky()
    sky.ask(30, 40, 55)
    sky.own.arrived = not parked
    reservations.settle(0, parked, sky.ledger, SITE)
    assert (sky.live(), sky.box()) == ([(30, 40, 55, 55, math.inf)], (30, 30, 40, 40, 55, 55))
    assert sky.own.parked == sky.own.arrived == parked


def test_a_drone_out_of_control_is_presumed_to_fly_on_or_to_obey_after_all():
    sky = roomy()
    sky.own.arrived = 1
    reservations.presume(0, report(20, -30, 50, vx=4, vz=2), 3.0, 5.0, sky.ledger, OWN)
    assert (sky.box(), sky.own.arrived) == ((0, 39, -35, 0, 45, 57), 0)
    reservations.presume(0, report(-20, 30, 40, vy=4), 3.0, 5.0, sky.ledger, OWN)
    assert sky.box() == (-25, 0, 0, 49, 40, 45)


def test_a_drone_with_unknown_targets_may_be_anywhere_and_a_wreck_nowhere():
    sky = Sky((50, 0, 45))
    reservations.presume_anywhere(0, 7.0, sky.ledger)
    assert sky.box() == (-7, 7, -7, 7, -FAR_M, FAR_M)
    reservations.forget(0, sky.ledger)
    assert (sky.ledger.reach[0] == EMPTY).all()
    assert sky.ask(-50, 0, 45, index=1) == GRANTED


@pytest.mark.parametrize(("z", "margin", "minima"), [(45, 1 + 3, (15, 8)), (0, 0.75 + 3, (5, 4))])
def test_error_beyond_the_bounds_widens_the_margins(z, margin, minima):
    ledger = Sky(z=z).ledger
    reservations.pad(0, 3.0, 2.0, ledger, OWN, SITE)
    padding = ledger.paddings[0]
    assert (padding.flying_margin, padding.margin, padding.vertical_margin) == (4, margin, 2.25)
    assert (padding.minimum, padding.vertical_minimum) == minima
    assert padding.vertical_excess == 2


# Outlines.


def test_a_volume_covers_each_height_by_itself():
    reach = np.full(FACES, EMPTY)
    for z in 30.0, 50.0, 40.0:
        volumes.cover(reach, 0.0, 0.0, z, z)
    assert reach[[DOWN, UP]].tolist() == [-30, 50]


def test_the_widest_face_may_be_sought_among_the_compass_points_alone():
    reach, paddings = Sky((0, 30, 75)).ledger[:2]
    arguments = reach[0], paddings[0], reach[1], paddings[1]
    assert volumes.widest_face(*arguments, FACES) == (UP, pytest.approx(30 - VERTICAL_GAP))
    assert volumes.widest_face(*arguments, volumes.COMPASS) == (NORTH, pytest.approx(30 - GAP))


def test_an_outline_forgets_what_it_held_and_its_limits_count_as_apart():
    reach, other = np.full((2, FACES), 100.0)
    volumes.outline(reach, 0.0, 0.0, 3.0, 4.0)
    assert reach[[EAST, NORTH, DOWN, UP]].tolist() == [0, 0, -3, 4]
    assert [volumes.is_in_column(reach, 10.0, 0.0, 3.5, radius) for radius in (10.0, 10.01)] == [False, True]
    assert not volumes.is_in_column(reach, 0.0, 0.0, 3.0, 10.0)
    paddings = Sky((0, 0, 45)).ledger.paddings
    volumes.outline(other, float(GAP), 0.0, 3.0, 4.0)
    assert volumes.is_apart(reach, paddings[0], other, paddings[1])


places = st.tuples(st.floats(-60, 60), st.floats(-60, 60), st.sampled_from([25, 35, 45, 55]))


@seeded(40)
@given(st.lists(st.tuples(st.integers(0, 2), places), max_size=20))
def test_no_sequence_of_grants_brings_two_volumes_or_two_targets_within_the_minima(wishes):
    homes = [(0, 0, 45), (40, 0, 45), (-30, 0, 35)]
    sky, held = Sky(*homes[1:]), [[home] for home in homes]
    for index, point in wishes:
        held[index] += [point] if sky.ask(*point, index=index) == GRANTED else []
    # Judged by other code than the outlines: true hulls and true distances.
    for a, b in (0, 1), (0, 2), (1, 2):
        first, second = np.array(held[a]), np.array(held[b])
        plans = shapely.MultiPoint(first[:, :2]), shapely.MultiPoint(second[:, :2])
        above = max(first[:, 2].min() - second[:, 2].max(), second[:, 2].min() - first[:, 2].max())
        assert plans[0].convex_hull.distance(plans[1].convex_hull) >= GAP - 1e-6 or above >= VERTICAL_GAP
        assert plans[0].distance(plans[1]) >= GAP


def sky_over(**keys):
    """With a floor of 25 m and a ceiling of 75 m. The ground is known only to this test's own site row."""
    ground, placing = ground_of(Site(size=(1, 1), waypoints={}, **keys), 1.0)
    has = {"has_relief": "terrain" in keys, "has_cover": "no_landing_areas" in keys, "floor": 25, "ceiling": 75}
    sky = Sky(ground=ground)
    sky.site = Constants.of(dict(zip(Constants.columns, SITE.tolist(), strict=True)) | placing | has).rows[0]
    return sky


RAMP = {"corner": (X - 100, Y - 100), "spacing": 200, "heights": [[-100, 100]] * 2}  # a metre up for each to the east
TERRAIN = (Cause.TERRAIN, NOBODY)


@pytest.mark.parametrize(
    ("place", "answer"),
    [
        ((19.4, 0, 45), GRANTED),  # the floor's tolerance is half a metre, and the margin one
        ((19.6, 0, 45), TERRAIN),
        ((19.6, 0, 70), TERRAIN),  # it must have climbed first
        ((0, 0, 25.6), GRANTED),
        ((0, 0, 25.4), TERRAIN),
        ((-34.9, 0, 45), GRANTED),  # the ceiling counts from the highest ground within 4 m, and has a metre's tolerance
        ((-35.1, 0, 45), TERRAIN),
    ],
)
def test_a_volume_stays_between_the_floor_and_the_ceiling_above_the_terrain(place, answer):
    assert sky_over(terrain=RAMP).ask(*place) == answer


def test_a_drone_below_the_floor_may_lift_off_and_climb_but_not_move():
    sky = sky_over(terrain=RAMP)
    sky.ledger.targets[0].z, sky.ledger.targets[0].verb = 0, Verb.STAY
    reservations.settle(0, True, sky.ledger, SITE)
    assert sky.ask(0, 0, -1, Verb.TAKEOFF) == GRANTED  # a parked drone's reported height wanders
    assert sky.ask(0, 0, 30, Verb.TAKEOFF) == GRANTED
    assert sky.ask(0, 1, 30) == TERRAIN


def test_no_target_is_granted_in_a_no_landing_area_but_one_is_beyond_it():
    sky = sky_over(no_landing_areas=[{"centre": (X + 30, Y), "radius": 10}])
    assert sky.ask(19.1, 0, 45) == (Cause.NO_LANDING, NOBODY)
    assert sky.ask(45, 0, 45) == GRANTED
