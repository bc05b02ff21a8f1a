import math

import pytest

from reflex_supervisor.runtime.live.clock import FollowerClock, Pacer


@pytest.mark.parametrize("speed", [0.2, 1, 5])
def test_states_at_any_speed_never_look_like_silence(speed):
    clock = FollowerClock(speed)
    for tick in range(50):
        wall_s = tick * 0.1 / speed + 0.03 * (tick % 2)
        assert wall_s < clock.due_s
        clock.hear(tick / 10, wall_s)
        assert clock.now_s == tick / 10


@pytest.mark.parametrize(("speed", "counted_s"), [(0.2, 0.6), (1, 3), (5, 3), (math.inf, 3)])
def test_a_frozen_clock_is_caught_by_the_steady_one(speed, counted_s):
    clock = FollowerClock(speed)
    clock.hear(10, 100)
    while clock.due_s < 103.01:
        clock.count_on(clock.due_s + 0.001)
    assert clock.now_s == pytest.approx(10 + counted_s)


def test_time_waits_for_a_vehicle_node_that_is_behind():
    clock = FollowerClock(1)
    clock.hear(10, 0)
    clock.count_on(2.05)
    clock.hear(11, 2.1)
    assert clock.now_s == pytest.approx(12)
    clock.hear(12.5, 2.2)
    assert clock.now_s == 12.5


def ticks_within(pacer, seconds, kept_up):
    return sum(pacer.take(kept_up, step / 1000) for step in range(round(seconds * 1000) + 2))


@pytest.mark.parametrize(
    ("speed", "kept_up", "ticks"), [(1, True, 20), (5, True, 100), (5, False, 20), (0.5, False, 10)]
)
def test_the_simulator_hurries_only_while_the_others_keep_up(speed, kept_up, ticks):
    assert ticks_within(Pacer(speed, 0), 2, kept_up) == ticks


@pytest.mark.parametrize("speed", [0.2, 1, 5, math.inf])
@pytest.mark.parametrize("silent_s", [0.31, 1.57, 4.04])
def test_the_simulator_makes_up_the_time_that_followers_counted(speed, silent_s):
    clock = FollowerClock(speed)
    clock.hear(0, 0)
    if silent_s >= clock.due_s:
        clock.count_on(silent_s)
    assert Pacer(speed, 0).take(False, silent_s) / 10 >= clock.now_s - 1e-9
