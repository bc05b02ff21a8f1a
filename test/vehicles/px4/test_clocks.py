import pytest

from reflex_supervisor.vehicles.px4.clocks import FROZEN_S, ClockOffset, SimulatedClock

SAMPLE_S = 0.05


def follow(clock, speed, seconds, rates, start_s=0.0):
    """Feed samples from instances that achieve these shares of the speed. Returns the wall time."""
    for sample in range(round(start_s / SAMPLE_S), round((start_s + seconds) / SAMPLE_S) + 1):
        wall_s = sample * SAMPLE_S / speed
        for vehicle, rate in rates.items():
            clock.hear(vehicle, 7 * vehicle + sample * SAMPLE_S * rate, wall_s)
        clock.now_s(wall_s)
    return wall_s


@pytest.mark.parametrize("speed", [0.2, 1, 5])
def test_it_follows_simulated_time_at_any_speed_and_shows_a_real_gap(speed):
    clock = SimulatedClock(speed)
    wall_s = follow(clock, speed, 10, {0: 1})
    assert (clock.now_s(wall_s), clock.frozen_s(wall_s)) == pytest.approx((10, 0))
    wall_s = follow(clock, speed, 0, {0: 1}, start_s=12)
    assert clock.now_s(wall_s) == pytest.approx(12)


def test_a_simulator_that_lags_slows_the_clock():
    clock = SimulatedClock(1)
    assert clock.now_s(follow(clock, 1, 10, {0: 0.7, 1: 0.7})) == pytest.approx(7, abs=0.06)


def test_a_laggard_takes_over_at_once_when_the_leader_falls_silent():
    clock = SimulatedClock(1)
    follow(clock, 1, 100, {0: 1, 1: 0.9})
    assert clock.now_s(follow(clock, 1, 2, {1: 0.9}, start_s=100)) == pytest.approx(101.7, abs=0.15)


def test_a_frozen_simulator_trips_the_watchdog_and_time_then_stands_with_it():
    clock = SimulatedClock(1)
    follow(clock, 1, 10, {0: 1})
    assert clock.frozen_s(10 + FROZEN_S - 0.1) == 0
    assert clock.frozen_s(10 + FROZEN_S + 0.1) > 0
    stood_s = clock.now_s(60)
    assert 12 < stood_s == clock.now_s(600) < 14
    for sample in range(1, 21):
        clock.hear(0, 10 + sample * SAMPLE_S, 600 + sample * SAMPLE_S)
    assert clock.now_s(601) == pytest.approx(stood_s + 1, abs=0.25)
    assert clock.frozen_s(601) == 0


@pytest.mark.parametrize(("up_s", "down_s"), [(0, 0), (0.3, 0.3), (0.9, 0), (0, 0.5), (1, 0.5)])
def test_within_the_declared_delays_no_sample_seems_newer_than_it_is(up_s, down_s):
    offset = ClockOffset(telemetry_delay_s=0.5, command_delay_s=1)
    offset.add(sent_s=100, boot_s=20 + up_s, received_s=100 + up_s + down_s)
    assert 80 - 0.5 - 1e-9 <= offset.offset_s <= 80 + 1e-9


def test_one_reply_that_was_held_up_does_not_flatter_later_samples():
    offset = ClockOffset(telemetry_delay_s=0.5, command_delay_s=1)
    offset.add(100, 20, 100)
    offset.add(101, 21, 104)
    assert offset.offset_s == 80
