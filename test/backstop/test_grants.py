"""The grant logic, on both sides of every limit. scripts/mutate_grants.py checks that these tests bite."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

from reflex_supervisor.backstop import grants, volumes
from reflex_supervisor.backstop.volumes import DOWN, EAST, EMPTY, FACES, FAR_M, NORTH, SOUTH, UP, WEST, Paddings
from reflex_supervisor.core.airspace import Performance
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.vocabulary import NOBODY, Verb

GAP, VERTICAL_GAP = 15 + 1 + 2, 8 + 0.25 + 0.5  # between drone 0 and any other
SCRATCH = np.zeros((2, FACES))
PERFORMANCE = Performance.of({"acceleration": 4, "vertical_lag_s": 0.5}).rows[0]


def command(verb, x, y, z):
    return Commands.of({"verb": verb, "x": x, "y": y, "z": z}).rows[0]


def place(row):
    return Verb(int(row.verb)), round(row.x, 3), round(row.y, 3), round(row.z, 3)


def volume(*points):
    reach = np.full(FACES, EMPTY)
    for x, y, z in points:
        volumes.cover(reach, float(x), float(y), float(z), float(z))
    return reach


def box(reach):
    """West, east, south, north, bottom, top."""
    return tuple(np.round([-reach[WEST], reach[EAST], -reach[SOUTH], reach[NORTH], -reach[DOWN], reach[UP]], 3))


class Air:
    """Drone 0 at the origin among hovering others."""

    def __init__(self, *others, z=45, verb=Verb.GOTO):
        self.reach = np.array([volume((0, 0, z)), *(volume(other) for other in others)])
        own = {"margin": 1, "vertical_margin": 0.25, "minimum": 99, "vertical_minimum": 99}
        other = {"margin": 2, "vertical_margin": 0.5, "minimum": 15, "vertical_minimum": 8}
        self.paddings = Paddings.of(own, *[other] * len(others)).rows
        self.target = command(verb, 0, 0, z)

    def ask(self, verb, x, y, z):
        wish = command(verb, x, y, z)
        self.blocker = grants.grant(
            0, wish, self.target, self.reach, self.paddings, np.arange(1, len(self.reach)), SCRATCH
        )
        return place(wish)


def test_clear_air_is_granted_and_reserved_in_full():
    air = Air((-100, 0, 45))
    assert air.ask(Verb.GOTO, 30, 40, 55) == (Verb.GOTO, 30, 40, 55)
    assert (air.blocker, box(air.reach[0])) == (NOBODY, (0, 30, 0, 40, 45, 55))


@pytest.mark.parametrize(("east", "north"), [(1, 0), (0, 1), (-1, 0), (0, -1), (0.5**0.5, 0.5**0.5)])
def test_a_grant_ends_a_gap_before_traffic(east, north):
    air = Air((50 * east, 50 * north, 45))
    granted = air.ask(Verb.GOTO, 80 * east, 80 * north, 45)
    assert granted[1:3] == pytest.approx(((50 - GAP) * east, (50 - GAP) * north), abs=1e-3)
    assert air.blocker == 1
    assert air.reach[0] == pytest.approx(volume((0, 0, 45), granted[1:]), abs=1e-3)
    assert volumes.widest_face(air.reach[0], air.paddings[0], air.reach[1], air.paddings[1], FACES)[1] > 0


def test_a_grant_starts_from_the_old_target():
    air = Air((60, 70, 45))
    air.target, air.reach[0] = command(Verb.GOTO, 10, 20, 45), volume((9, 19, 45), (10, 20, 45))
    stop = 50 - GAP / math.sqrt(2)
    assert air.ask(Verb.GOTO, 110, 120, 45)[1:3] == pytest.approx((10 + stop, 20 + stop), abs=1e-3)


@pytest.mark.parametrize(("wanted", "blocker"), [(50 - GAP, NOBODY), (50 - GAP + 0.01, 1)])
def test_the_limit_ahead(wanted, blocker):
    air = Air((50, 0, 45))
    assert air.ask(Verb.GOTO, wanted, 0, 45)[1] == 50 - GAP
    assert air.blocker == blocker


@pytest.mark.parametrize(("aside", "passes"), [(GAP + 0.01, True), (GAP - 0.2, False)])
def test_the_limit_abeam(aside, passes):
    assert (Air((50, aside, 45)).ask(Verb.GOTO, 100, 0, 45)[1] == 100) == passes


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("apart", "passes"), [(VERTICAL_GAP, True), (VERTICAL_GAP - 0.01, False)])
def test_the_limit_above_and_below(sign, apart, passes):
    assert (Air((50, 0, 45 + sign * apart)).ask(Verb.GOTO, 100, 0, 45)[1] == 100) == passes


def test_the_nearest_obstacle_decides_whatever_the_order():
    air = Air((90, 0, 45), (50, 0, 45), (70, 0, 45), (50, 0, 45))
    assert (air.ask(Verb.GOTO, 100, 0, 45)[1], air.blocker) == (50 - GAP, 2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("short", "granted"), [(0, 10), (0.01, 0)])
def test_a_level_change_is_all_or_nothing(sign, short, granted):
    air = Air((0, 0, 45 + sign * (10 + VERTICAL_GAP - short)))
    assert air.ask(Verb.GOTO, 5, 0, 45 + sign * 10) == (Verb.GOTO, 5, 0, 45 + sign * granted)
    assert air.blocker == (NOBODY if granted else 1)
    assert box(air.reach[0]) == (0, 5, 0, 0, *sorted((45, 45 + sign * granted)))


def test_a_level_change_needs_the_whole_volume_clear_not_just_its_end():
    assert Air((0, 0, 55)).ask(Verb.GOTO, 100, 0, 65) == (Verb.GOTO, 100, 0, 45)


def test_a_blocked_drone_can_still_climb_and_names_what_is_ahead():
    air = Air((30, 0, 45))
    assert (air.ask(Verb.GOTO, 60, 0, 55), air.blocker) == ((Verb.GOTO, 30 - GAP, 0, 55), 1)
    boxed_in = Air((0, 0, 55), (30, 0, 45))
    assert (boxed_in.ask(Verb.GOTO, 60, 0, 55), boxed_in.blocker) == ((Verb.GOTO, 30 - GAP, 0, 45), 2)


@pytest.mark.parametrize("verb", [Verb.LAND, Verb.AUTOPILOT_RETURN])
def test_a_landing_reserves_its_column_or_is_refused_whole(verb):
    clear, blocked = Air((-GAP, 0, 5)), Air((-GAP + 0.2, 0, 5))
    assert clear.ask(verb, 1, 2, 44) == (verb, 1, 2, 44)
    assert box(clear.reach[0]) == (0, 1, 0, 2, -FAR_M, 45)
    assert blocked.ask(verb, 1, 2, 44) == (Verb.GOTO, 0, 0, 45)
    assert (blocked.blocker, box(blocked.reach[0])) == (1, (0, 0, 0, 0, 45, 45))


@pytest.mark.parametrize(("other", "granted"), [((0, 0, 90), True), ((55, -35, 5), False), ((0, 0, 65), False)])
def test_the_autopilots_return_needs_its_whole_path_clear(other, granted):
    air = Air(other)
    air.target, air.reach[0] = command(Verb.GOTO, 3, 7, 45), volume((3, 7, 45))
    expected = (Verb.AUTOPILOT_RETURN, 50, -30, 60) if granted else (Verb.GOTO, 3, 7, 45)
    assert air.ask(Verb.AUTOPILOT_RETURN, 50, -30, 60) == expected
    assert box(air.reach[0]) == ((3, 50, -30, 7, -FAR_M, 60) if granted else (3, 3, 7, 7, 45, 45))


def test_a_wish_granted_in_full_is_passed_on_to_the_last_bit():
    air, wish = Air(), command(Verb.GOTO, 0.1, 0.1, 45)
    air.target, air.reach[0] = command(Verb.GOTO, 70, 70, 45), volume((70, 70, 45))
    grants.grant(0, wish, air.target, air.reach, air.paddings, np.arange(0), SCRATCH)
    assert (wish.x, wish.y) == (0.1, 0.1), "or the same wish would be a new target on every tick"


@pytest.mark.parametrize(
    ("other", "granted"),
    [((0, 0, 25 + VERTICAL_GAP), True), ((0, 0, 33), False), ((GAP, 0, 5), True), ((GAP - 0.2, 0, 5), False)],
)
def test_a_takeoff_needs_its_column_clear_even_of_a_drone_that_is_already_near(other, granted):
    expected = (Verb.TAKEOFF, 0, 0, 25) if granted else (Verb.STAY, 0, 0, 0)
    assert Air(other, z=0, verb=Verb.STAY).ask(Verb.TAKEOFF, 0, 0, 25) == expected


@pytest.mark.parametrize("x", [GAP - 0.2, 12])
def test_a_drone_already_too_close_may_only_open_the_gap(x):
    assert Air((x, 0, 45)).ask(Verb.GOTO, 5, 0, 45) == (Verb.GOTO, 0, 0, 45)
    assert Air((x, 0, 45)).ask(Verb.GOTO, 5, 30, 45) == (Verb.GOTO, 0, 0, 45)
    assert Air((x, 0, 45)).ask(Verb.GOTO, -40, 0, 45) == (Verb.GOTO, -40, 0, 45)
    assert Air((0, 0, 52)).ask(Verb.GOTO, 0, 0, 55)[3] == 45
    assert Air((0, 0, 52)).ask(Verb.GOTO, 0, 0, 35)[3] == 35


def test_a_face_with_slack_to_spare_is_used_up_to_its_limit():
    assert Air((GAP + 0.5, 0, 45)).ask(Verb.GOTO, 5, 0, 45)[1] == 0.5


def test_an_empty_volume_blocks_nothing():
    air = Air((10, 0, 45))
    air.reach[1] = EMPTY
    assert air.ask(Verb.GOTO, 50, 0, 45)[1] == 50


def test_an_outline_forgets_what_it_held():
    reach = volume((100, 100, 100))
    volumes.outline(reach, 1.0, 2.0, 3.0, 4.0)
    assert box(reach) == (1, 1, 2, 2, 3, 4)


def test_the_widest_face_may_be_sought_among_the_compass_points_alone():
    air = Air((0, 30, 75))
    arguments = (air.reach[0], air.paddings[0], air.reach[1], air.paddings[1])
    assert volumes.widest_face(*arguments, FACES) == (UP, pytest.approx(30 - VERTICAL_GAP))
    assert volumes.widest_face(*arguments, volumes.COMPASS) == (NORTH, pytest.approx(30 - GAP))


@pytest.mark.parametrize(
    "changed", [(Verb.LAND, 1, 2, 45), (Verb.GOTO, 9, 2, 45), (Verb.GOTO, 1, 9, 45), (Verb.GOTO, 1, 2, 55)]
)
def test_a_replaced_target_stays_live(changed):
    target, replaced = command(Verb.GOTO, 1, 2, 45), grants.Replaced.zeros(3)
    assert grants.replace(target, command(Verb.GOTO, 1, 2, 45), replaced.rows, 1, 7.0) == 1
    assert not replaced.matrix.any()
    assert grants.replace(target, command(*changed), replaced.rows, 1, 7.0) == 2
    assert (place(target), replaced.matrix[1].tolist()) == (changed, [1, 2, 45, 45, 7])


def test_a_replaced_landing_keeps_its_column():
    replaced = grants.Replaced.zeros(1)
    grants.replace(command(Verb.LAND, 1, 2, 45), command(Verb.STAY, 1, 2, 0), replaced.rows, 0, 7.0)
    assert replaced.matrix[0].tolist() == [1, 2, -FAR_M, 45, 7]


def released(reach, confirmed_s=0.0, replaced=(), target=(Verb.GOTO, 10, 20, 45), **motion):
    drone = FleetState.of({"x": 10, "y": 20, "z": 45, "confirmed_s": confirmed_s} | motion).rows[0]
    ghost = dict(zip(grants.Replaced.columns, (99, 99, 99, 99, 99), strict=True))
    table = grants.Replaced.of(*(dict(zip(grants.Replaced.columns, row, strict=True)) for row in replaced), ghost)
    live = grants.release(reach, drone, PERFORMANCE, command(*target), table.rows, len(replaced), SCRATCH)
    return box(reach), table.matrix[:live].tolist()


def everywhere():
    return np.full(FACES, 2 * FAR_M)


def test_a_volume_shrinks_to_the_position_the_braking_point_and_the_target():
    assert released(everywhere())[0] == (10, 10, 20, 20, 45, 45)
    assert released(everywhere(), vx=-8, vz=4)[0] == (2, 10, 20, 20, 45, 47)
    assert released(everywhere(), vx=8, target=(Verb.GOTO, 15, 50, 35))[0] == (10, 18, 20, 50, 35, 45)
    assert released(everywhere(), target=(Verb.LAND, 10, 20, 45))[0] == (10, 10, 20, 20, -FAR_M, 45)
    assert released(everywhere(), target=(Verb.AUTOPILOT_RETURN, 15, 20, 55))[0] == (10, 15, 20, 20, -FAR_M, 55)


def test_telemetry_never_grows_a_volume():
    assert released(volume((10, 20, 45), (12, 20, 45)), vx=12, vz=-3)[0] == (10, 12, 20, 20, 45, 45)


@pytest.mark.parametrize(
    ("confirmed_s", "extent", "live"),
    [(4.99, (-5, 40, 20, 30, 35, 55), 2), (5, (10, 40, 20, 30, 45, 55), 1), (6, (10, 10, 20, 20, 45, 45), 0)],
)
def test_a_replaced_target_is_released_once_a_late_enough_command_is_confirmed(confirmed_s, extent, live):
    replaced = [[-5, 20, 35, 45, 5], [40, 30, 45, 55, 6]]
    assert released(everywhere(), confirmed_s, replaced) == (extent, replaced[2 - live :])


places = st.tuples(st.floats(-60, 60), st.floats(-60, 60), st.sampled_from([25, 35, 45, 55]))


@seeded(40)
@given(st.lists(st.tuples(st.integers(0, 2), places), max_size=12))
def test_no_sequence_of_grants_brings_two_volumes_within_the_minima(wishes):
    homes = [(-30, 0, 45), (30, 0, 45), (0, 0, 35)]
    reach, targets = np.array([volume(home) for home in homes]), [command(Verb.GOTO, *home) for home in homes]
    paddings, held = Paddings.of(*[{"minimum": 15, "vertical_minimum": 8}] * 3).rows, [[home] for home in homes]
    for index, point in wishes:
        wish = command(Verb.GOTO, *point)
        grants.grant(index, wish, targets[index], reach, paddings, np.delete(np.arange(3), index), SCRATCH)
        targets[index] = wish
        held[index].append((wish.x, wish.y, wish.z))
    # Judged by other code than the outlines: true hulls and true distances.
    for a, b in ((0, 1), (0, 2), (1, 2)):
        first, second = np.array(held[a]), np.array(held[b])
        apart = shapely.MultiPoint(first[:, :2]).convex_hull.distance(shapely.MultiPoint(second[:, :2]).convex_hull)
        above = max(first[:, 2].min() - second[:, 2].max(), second[:, 2].min() - first[:, 2].max())
        assert apart >= 15 - 1e-6 or above >= 8
