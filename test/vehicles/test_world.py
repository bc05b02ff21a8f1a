"""The benchmark's physics and counting, driven by hand-made commands."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BAD_LINK, Sortie, info_for, scenario_of, seeded

from reflex_supervisor.core.frames import NEVER_S, Commands, Header
from reflex_supervisor.core.vocabulary import Mode, Verb
from reflex_supervisor.vehicles.kinematic import KinematicFleet

WIND = {"wind_zones": [{"corners": [(200, -50), (500, 50)], "speed_limit": 9, "drain_factor": 2}]}
LONE = ((0, 0), [(900, 0)])


class Rig:
    def __init__(self, *drones, loop=True, site=None, **options):
        self.fleet = KinematicFleet(info_for(scenario_of(*drones, loop=loop, site=site), **options))
        self.commands, self.ticks, self.events = Commands.zeros(len(drones)), 0, []
        self.run(0.1)

    def tell(self, verb, x, y, z=45, index=0, **more):
        row = {"verb": verb, "mode": Mode.MISSION, "x": x, "y": y, "z": z, "speed": 15} | more
        self.commands.matrix[index] = Commands.of(row).matrix[0]
        return self

    def run(self, seconds):
        for _ in range(round(seconds * 10)):
            commands = self.commands.copy()
            commands.header = Header(time_s=self.ticks / 10)
            self.state, truth, events = self.fleet.step(self.ticks / 10, commands)
            self.truth, self.drone = truth or self.state, self.state.rows[0]
            self.ticks, self.events = self.ticks + 1, self.events + events
        return self

    def aloft(self):
        for index, drone in enumerate(self.state.rows):
            self.tell(Verb.TAKEOFF, drone.x, drone.y, index=index)
        return self.run(20)

    def kinds(self):
        return [event.kind for event in self.events]

    def drain(self):
        before = self.drone.battery
        return before - self.run(1).drone.battery


def test_drain_speed_and_wind():
    rig = Rig(LONE, site=WIND).aloft()
    assert rig.drain() == pytest.approx(0.5)
    assert rig.tell(Verb.GOTO, 900, 0).run(2).drone.vx == pytest.approx(8, abs=0.05)
    assert (rig.run(3).drone.vx, rig.drain()) == pytest.approx((15, 0.8), abs=0.01)
    while rig.drone.x < 200:
        rig.run(0.1)
    assert (rig.run(2).drone.vx, rig.drain()) == pytest.approx((9, 1.36), abs=0.01)


@pytest.mark.parametrize(("x", "kind"), [(4.9, "landing"), (5.1, "off_site_landing")])
def test_landing_and_charging(x, kind):
    rig = Rig(((0, 0), [(900, 0)], {"battery": 50}))
    assert (rig.run(5).drone.mode, rig.drone.battery) == (Mode.IDLE, 50)
    assert rig.aloft().tell(Verb.GOTO, x, 0).run(4).tell(Verb.LAND, x, 0).run(14.9).drone.mode == Mode.LANDING
    assert (rig.run(0.2).kinds(), rig.drone.mode, rig.drain()) == ([kind], Mode.CHARGING, pytest.approx(-2))
    assert (rig.run(50).drone.mode, rig.drone.battery) == (Mode.LANDED, 100)


def test_only_a_takeoff_leaves_the_ground_and_nothing_disarms_in_the_air():
    rig = Rig(LONE).tell(Verb.GOTO, 50, 0).run(2)
    assert (rig.drone.z, rig.drone.confirmed_s) == (0, NEVER_S)
    assert rig.aloft().tell(Verb.STAY, 0, 0, 0).run(2).drone.z == pytest.approx(45)


@pytest.mark.parametrize(("aside", "missions"), [(2.8, 1), (3.1, 0)])
def test_a_mission_is_its_waypoints_in_order_within_three_metres(aside, missions):
    rig = Rig(((0, 0), [(200, 0), (100, aside)])).aloft().tell(Verb.GOTO, 200, 0).run(20)
    assert rig.kinds() == []
    assert rig.tell(Verb.GOTO, 100, 0).run(20).kinds() == ["mission"] * missions


def test_a_landing_ends_the_lap_and_lingering_counts_once():
    rig = Rig(((0, 0), [(0, 0), (50, 0)])).aloft().tell(Verb.GOTO, 20, 0).run(5).tell(Verb.LAND, 20, 0).run(16)
    assert "mission" not in rig.aloft().tell(Verb.GOTO, 50, 0).run(10).kinds()
    assert Rig(((0, 0), [(0, 0)])).aloft().kinds() == ["mission"]


@pytest.mark.parametrize(
    ("aside", "above", "calls"),
    [
        (15.1, 0, []),
        (0, 8.1, []),
        (14.9, 7.9, ["separation_loss"]),
        (4.1, 0, ["separation_loss"]),
        (3.8, 3.9, ["separation_loss", "collision"]),
    ],
)
def test_passing_another_drone(aside, above, calls):
    rig = Rig(LONE, ((100, aside), [(900, 0)])).aloft().tell(Verb.GOTO, 100, aside, 45 + above, index=1).run(3)
    assert rig.tell(Verb.GOTO, 200, 0).run(20).kinds() == calls


@pytest.mark.parametrize("loop", [True, False])
def test_a_flat_battery_crashes_and_a_looping_fleet_replaces_the_drone(loop):
    rig = Rig(((0, 0), [(900, 0)], {"battery": 15}), loop=loop).aloft().tell(Verb.GOTO, 40, 0).run(10)
    assert (rig.kinds(), rig.drone.mode) == (["flat_battery"], Mode.CRASHED)
    rig.run(rig.events[0].time_s + 29.9 - (rig.ticks - 1) / 10)
    assert rig.drone.mode == Mode.CRASHED
    replaced = (rig.run(0.2).drone.mode, rig.drone.x, round(rig.drone.battery))
    assert (replaced == (Mode.CHARGING, 0, 20)) == loop


def corridor(**obstruction):
    return (0, 0), [(0, 0), (200, 0), (400, 0)], {"corridor": {"leg": 2, "obstruction": obstruction}}


@pytest.mark.parametrize(
    ("obstruction", "readings"),
    [
        ({"kind": "persistent"}, "1111111111"),
        ({"kind": "temporary", "seconds": 9}, "1101010100"),
        ({"kind": "flickering", "seconds": 30, "phase": 3}, "1101101100"),
    ],
)
def test_readings(obstruction, readings):
    rig = Rig(corridor(**obstruction)).aloft().tell(Verb.GOTO, 109.9, 0).run(15)
    assert rig.drone.reading_count == 0
    rig.tell(Verb.GOTO, 150, 0)
    while rig.drone.reading_count < 10:
        rig.run(0.1)
    assert f"{int(rig.drone.readings):010b}" == readings


def test_a_blocked_corridor_stops_a_drone_at_its_entry_until_it_truly_clears():
    rig = Rig(corridor(kind="flickering", seconds=30)).aloft().tell(Verb.GOTO, 400, 0, via_corridor=1)
    assert rig.run(38).drone.x == pytest.approx(200, abs=0.5)
    assert rig.run(20).kinds() == ["mission"]


@pytest.mark.parametrize("vehicle", ["ideal", "px4"])
@seeded(10)
@given(st.lists(st.tuples(st.floats(-80, 80), st.floats(0, 80), st.integers(1, 40)), min_size=1, max_size=8))
def test_no_order_of_targets_takes_a_drone_out_of_their_hull_or_past_its_limits(vehicle, targets):
    rig = Rig(LONE, vehicle=vehicle).aloft()
    for x, y, ticks in targets:
        rig.tell(Verb.GOTO, x, y)
        for _ in range(ticks):
            before, after = rig.drone, rig.run(0.1).drone
            assert math.hypot(after.vx - before.vx, after.vy - before.vy) <= 0.4 + 1e-6
            assert math.hypot(after.vx, after.vy) <= 15 + 1e-6
            assert -1e-6 <= after.y <= max(target[1] for target in targets) + 1e-6


def test_errors_come_near_their_bounds_move_the_truth_and_never_pass_them():
    rig = Rig(LONE, faults={"horizontal_error_m": 1.5, "vertical_error_m": 0.5}).aloft()
    pairs = [(rig.run(0.1).state.rows[0], rig.truth.rows[0]) for _ in range(1500)]
    assert 1.3 < max(math.hypot(told.x - true.x, told.y - true.y) for told, true in pairs) <= 1.5
    assert 0.4 < max(abs(told.z - true.z) for told, true in pairs) <= 0.5
    assert max(math.hypot(true.x, true.y) for _, true in pairs) > 1


def test_a_bad_link_delays_and_reorders_within_its_bounds():
    rig = Rig(LONE, faults=BAD_LINK).aloft()
    reports = [(rig.run(0.1).drone.time_s, rig.truth.time_s[0], rig.truth.confirmed_s[0]) for _ in range(500)]
    sampled_s, now_s, confirmed_s = np.array(reports).T
    assert np.diff(sampled_s).min() >= 0
    assert 0.1 < np.mean(now_s - sampled_s) < 0.5
    assert -0.5 <= np.diff(confirmed_s).min() < 0


def test_without_a_loop_a_flight_counts_one_mission_however_often_it_passes_the_waypoint():
    asteroid = {"kind": "asteroid", "position": (250, 0), "velocity": (-4, 0), "radius": 20}
    field = {"corners": ((-300, -300), (900, 300)), "contacts": [asteroid]}
    scenario = scenario_of(((0, 0), [(100, 0)], {"end": "hold"}), contacts=field, site={"arrival_radius": 15})
    assert len(Sortie(scenario, model="none").fly(80).of_kind("mission")) == 1
