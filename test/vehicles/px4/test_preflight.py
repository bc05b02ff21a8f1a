"""The mavlink link's start: the fleet file, the connections, and preflight."""

import contextlib
import time

import pytest
import yaml
from vehicles.px4.autopilot import HOLD, STOCK
from vehicles.px4.rig import MOVING, REAL, SAFE_FAILSAFES, Operator, field, on_pad
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4.fleet_file import load_fleet
from reflex_supervisor.vehicles.px4.link import open_px4
from reflex_supervisor.vehicles.px4.parameters import limits_of
from reflex_supervisor.vehicles.px4.preflight import Preflight, Sighting
from reflex_supervisor.vehicles.px4.telemetry import Gnss, Heartbeat

READY = Heartbeat(0, armed=False, mode=HOLD, failsafe=False, armable=True, is_px4_multicopter=True)
SAFE = STOCK | SAFE_FAILSAFES
SQUARE = {"polygon": [[-50, -50], [200, -50], [200, 200], [-50, 200]]}


def inspect(scenario=None, settings=(), **second):
    """Two sound vehicles, but for these changes to the second."""
    sightings = [Sighting((40 * n, 0, 0), READY, False, 100, Gnss(3, 0.5, 0.8), None, SAFE) for n in range(2)]
    sightings[1] = sightings[1]._replace(**second)
    limits = [limits_of(seen.parameters, seen.place[2]) for seen in sightings]
    info = describe_run(scenario or field(2), load_settings(None, {"link": "mavlink", **dict(settings)}), limits)
    return Preflight(info, sightings)


def site(**changes):
    return field(2, map=field(2).map.model_dump() | changes)


@pytest.mark.parametrize(
    "second",
    [
        {},
        {"place": (44, 3, 10)},
        {"battery": 50},
        {"gnss": Gnss(3, 3.0, 2.0)},
        {"parameters": SAFE | {"NAV_RCL_ACT": 2, "COM_RCL_EXCEPT": 2}},
        {"parameters": {name: value for name, value in SAFE.items() if name != "COM_DLL_EXCEPT"}},
    ],
)
def test_sound_vehicles_pass(second):
    assert inspect(site(fence={"inclusions": [SQUARE]}), **second).problems() == []


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ({"gnss": Gnss(2, 1, 1)}, "D2: it has no 3D satellite fix"),
        ({"gnss": Gnss(3, 3.1, 1)}, "raise bounds.horizontal_error_m"),
        ({"gnss": Gnss(3, 1, 2.1)}, "raise bounds.vertical_error_m"),
        ({"battery": 49}, "charge it to 50 %"),
        ({"battery": 4}, "its mission takes"),
        ({"battery": UNKNOWN}, "battery level is unknown"),
        ({"airborne": True}, "land and disarm it"),
        ({"heartbeat": READY._replace(is_px4_multicopter=False)}, "not a PX4 multicopter"),
        ({"arming_trouble": "PX4's arming checks fail (no compass)"}, "no compass"),
        ({"place": (60, 0, 0)}, "set its `pad` to [60.0, 0.0]"),
        ({"place": (40, 0, 22)}, "raise map.floor to at least 29 m"),
        ({"place": (40, 0, -30)}, "set origin.altitude to 458.0"),
        ({"parameters": SAFE | {"NAV_DLL_ACT": 2}}, "set NAV_DLL_ACT to 3"),
        ({"parameters": SAFE | {"NAV_RCL_ACT": 2}}, "set NAV_RCL_ACT to 1"),
        ({"parameters": SAFE | {"COM_LOW_BAT_ACT": 3}}, "set COM_LOW_BAT_ACT to 2"),
        ({"parameters": SAFE | {"GF_ACTION": 3}}, "set GF_ACTION to 2"),
        ({"parameters": SAFE | {"NAV_TRAFF_AVOID": 2}}, "set NAV_TRAFF_AVOID to 1"),
        ({"parameters": SAFE | {"COM_DLL_EXCEPT": 3}}, "set COM_DLL_EXCEPT to 1"),
        ({"parameters": SAFE | {"GF_MAX_HOR_DIST": 100}}, "raise GF_MAX_HOR_DIST above 120 m"),
    ],
)
def test_each_problem_comes_with_its_fix(second, problem):
    (found,) = inspect(**second).problems()
    assert problem in found


def test_pads_too_close_and_a_plan_outside_the_fence_are_both_listed():
    exclusion = {"centre": [40, 128], "radius": 3}
    problems = inspect(site(fence={"exclusions": [exclusion]}), place=(12, 0, 0)).problems()
    assert any("D1 and D2 stand 12.0 m apart" in problem for problem in problems)
    assert any("D2: waypoint W1 is outside the fence" in problem for problem in problems)


def test_it_says_how_many_levels_the_bounds_leave():
    assert "leave 4 level(s), 15 m apart" in inspect().remarks()[0]
    assert "cannot pass over each other" in inspect(settings={"bounds.vertical_error_m": 12}).remarks()[0]


def write_fleet(tmp_path, vehicles, **changes):
    entries = [{"name": f"D{n}", "url": url, "system_id": id_} for n, (url, id_) in enumerate(vehicles, 1)]
    path = tmp_path / "fleet.yaml"
    path.write_text(yaml.safe_dump({"energy": {"hover_drain": 0.07}, "vehicles": entries, **changes}))
    return str(path)


@pytest.mark.parametrize(
    ("vehicles", "changes", "complaint"),
    [
        (
            [("udpin://127.0.0.1:1", 1), ("udpin://127.0.0.1:2", 1)],
            {},
            r"line \d+: vehicles\[1\].system_id: 1 is given twice",
        ),
        (
            [("udpin://127.0.0.1:1", 0), ("udpin://127.0.0.1:2", 1)],
            {},
            "system_id: should be greater than or equal to 1",
        ),
        ([("udp://:14540", 1), ("udpin://127.0.0.1:2", 2)], {}, "write udpin://HOST:PORT"),
        ([("udpin://127.0.0.1:1", 1)], {}, "drone 'D2' is missing"),
        ([("udpin://127.0.0.1:1", 1)], {"energy": {}}, "energy.hover_drain: is required"),
        (
            [("udpin://127.0.0.1:1", 1), ("udpin://127.0.0.1:2", 2)],
            {"origin": {"latitude": 47.4, "longitude": 8.545594, "altitude": 488}},
            "251 m from the scenario's",
        ),
    ],
)
def test_a_bad_fleet_file_is_refused_by_place(tmp_path, vehicles, changes, complaint):
    with pytest.raises(InputError, match=complaint):
        load_fleet(field(2), Px4Settings(fleet=write_fleet(tmp_path, vehicles, **changes)))


def test_real_vehicles_never_get_the_simulators_origin_or_the_benchmarks_energy(tmp_path):
    px4 = Px4Settings(fleet=write_fleet(tmp_path, [("serial:///dev/ttyUSB0:57600", 1), ("tcpout://127.0.0.1:1", 2)]))
    with pytest.raises(InputError, match="origin: the scenario has none"):
        load_fleet(site(origin=None), px4)
    energy = load_fleet(field(2), px4)[0].energy
    assert (energy.hover_drain, energy.distance_drain) == (0.07, 0)


def test_the_example_fleet_file_loads():
    scenario, vehicles = load_fleet(site(origin=None), Px4Settings(fleet=str(shared_folder("config") / "fleet.yaml")))
    assert [vehicle.name for vehicle in vehicles] == scenario.names


@pytest.fixture
def connect(tmp_path, port):
    """Runs test autopilots, each given with its system id and its port's offset, and opens the link to them."""
    with contextlib.ExitStack() as stack:

        def open_link(autopilots, listed=None, **overrides):
            for autopilot, system_id, offset in autopilots:
                open_link.running.append(running := UdpAutopilot(autopilot, system_id, port + offset))
                running.start()
                stack.callback(running.stop)
            listed = listed or [(system_id, offset) for _, system_id, offset in autopilots]
            path = write_fleet(tmp_path, [(f"udpin://127.0.0.1:{port + offset}", id_) for id_, offset in listed])
            settings = load_settings(None, {"link": "mavlink", "px4.fleet": path, **overrides})
            fleet = open_px4(field(len(listed)), settings, None)
            stack.callback(fleet.close)
            return fleet

        open_link.running = []
        yield open_link


def moved(running):
    return [command for _, command, _ in running.autopilot.commands if command in MOVING]


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 1, 2)], ids=["one port", "three ports"])
def test_three_vehicles_are_told_apart_and_commanded_alone(connect, offsets):
    heights_m = (0, 10, 0)
    fleet = connect([(on_pad((40 * n + 1, 0), heights_m[n]), 7 + n, offsets[n]) for n in range(3)])
    link = Operator(fleet)
    assert list(link.state.z) == pytest.approx(heights_m, abs=0.1)
    assert [drone.pad[0] for drone in fleet.info.scenario.drones] == pytest.approx([1, 41, 81], abs=0.05)
    assert not any(map(moved, connect.running))
    link.order(Verb.TAKEOFF, z=30, index=1)
    link.until(lambda: link.state.airborne[1])
    assert [bool(moved(running)) for running in connect.running] == [False, True, False]


def test_preflight_lists_every_problem_and_changes_no_parameter(connect):
    with pytest.raises(RunError, match=r"(?s)3 problem.*NAV_DLL_ACT is 0.*NAV_RCL_ACT is 2.*COM_LOW_BAT_ACT is 0"):
        connect([(on_pad((0, 0), values={}), 1, 0)])
    assert connect.running[0].parameter_writes == moved(connect.running[0]) == []


def test_told_to_it_sets_the_failsafes_and_says_so(connect):
    link = Operator(connect([(on_pad((0, 0), values={}), 1, 0)], **{"px4.fix_parameters": True}))
    assert connect.running[0].autopilot.parameters == SAFE
    assert "D1: NAV_DLL_ACT was changed from 0 to 3" in link.messages


@pytest.mark.parametrize("boot_s", [101, 500], ids=["started together", "started apart"])
def test_two_vehicles_with_one_id_stop_the_start(connect, boot_s):
    with pytest.raises(RunError, match="shares its system id"):
        connect([(on_pad((0, 0)), 1, 0), (on_pad((40, 0), boot_s=boot_s), 1, 0)], listed=[(1, 0)])


def test_a_wrong_id_and_a_missing_position_are_named(connect):
    blind = on_pad((40, 0))
    blind.has_fix = False
    complaint = r"(?s)D1 .* is not heard; that address carries system 5.*D2 .* has no valid position"
    with pytest.raises(RunError, match=complaint):
        connect([(on_pad((0, 0)), 5, 0), (blind, 2, 1)], listed=[(1, 0), (2, 1)], **{"px4.start_timeout_s": 4})


def test_a_slow_caller_gets_the_newest_sample_not_a_backlog(connect):
    link, autopilot = Operator(connect([(on_pad((0, 0), values=REAL), 1, 0)])), connect.running[0].autopilot
    autopilot.periods_s["GLOBAL_POSITION_INT"] = 0.02
    time.sleep(1)
    autopilot.position[0] = 2
    moved_s = autopilot.time_s
    while link.fleet._network.telemetry[0].fix.boot_s <= moved_s:
        time.sleep(0.01)
    link.tick()
    assert link.drone.x == pytest.approx(2, abs=0.1)


def test_shadow_mode_reports_problems_without_stopping_and_does_not_pose_as_a_ground_station(connect):
    autopilot = on_pad((0, 0), values={})
    link = Operator(connect([(autopilot, 1, 0)], **{"px4.shadow": True}))
    link.order(Verb.TAKEOFF, z=30)
    link.run(1)
    assert any("NAV_DLL_ACT is 0" in message for message in link.messages)
    assert {command for _, command, _ in autopilot.commands} <= {512, 520}  # MAVSDK asks for the version
    assert autopilot.heard_s == 100
