"""The mavlink link's start: the fleet file, the connections, and preflight."""

import contextlib
import random
import time

import pytest
import yaml
from vehicles.px4.autopilot import NORMAL_MODE_BYTES
from vehicles.px4.rig import MOVING, REAL, Operator, field, on_pad
from vehicles.px4.sightings import READY, RELEASE, SAFE, gnss, inspect
from vehicles.px4.udp_autopilot import UdpAutopilot

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.frames import UNKNOWN
from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.resources import shared_folder
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import Verb
from reflex_supervisor.vehicles.px4.fleet_file import load_fleet
from reflex_supervisor.vehicles.px4.flight_release import with_measured_bounds, within_stored_fences
from reflex_supervisor.vehicles.px4.flow import FlowMeter
from reflex_supervisor.vehicles.px4.link import open_px4
from reflex_supervisor.vehicles.px4.preflight import Sighting
from reflex_supervisor.vehicles.px4.protocol import spot_of
from reflex_supervisor.vehicles.px4.telemetry import Accuracy, Gnss

SQUARE = {"polygon": [[-50, -50], [200, -50], [200, 200], [-50, 200]]}


def site(**changes):
    return field(2, map=field(2).map.model_dump() | changes)


@pytest.mark.parametrize(
    "second",
    [
        {},
        {"place": (44, 3, 5), "pad_height_m": 5},
        {"battery": 50},
        {"gnss": gnss(1.0, 0.66)},
        {"parameters": SAFE | {"NAV_RCL_ACT": 2, "COM_RCL_EXCEPT": 2}},
        {"parameters": {name: value for name, value in SAFE.items() if name != "COM_DLL_EXCEPT"}},
    ],
)
def test_sound_vehicles_pass(second):
    assert inspect(site(fence={"inclusions": [SQUARE]}), **second).problems() == []


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        ({"gnss": gnss(0.5, 0.5, fix_type=2)}, "D2: it has no 3D satellite fix"),
        ({"gnss": gnss(1.1, 0.5)}, "raise bounds.horizontal_error_m"),
        ({"gnss": gnss(0.5, 0.7)}, "raise bounds.vertical_error_m"),
        ({"gnss": Gnss(3, None)}, "its receiver reports no accuracy"),
        ({"estimate": Accuracy(1.1, 0.2)}, "raise bounds.horizontal_error_m"),
        ({"parameters": SAFE | {"EKF2_HGT_REF": 0}}, "set EKF2_HGT_REF to 1"),
        ({"battery": 60, "parameters": SAFE | {"BAT_CRIT_THR": 0.55}}, "left over BAT_CRIT_THR"),
        ({"battery": 49}, "charge it to 50 %"),
        ({"battery": 4}, "its mission takes"),
        ({"battery": UNKNOWN}, "battery level is unknown"),
        ({"airborne": True}, "land and disarm it"),
        ({"heartbeat": READY._replace(is_px4_multicopter=False)}, "not a PX4 multicopter"),
        ({"arming_trouble": "PX4's arming checks fail (no compass)"}, "no compass"),
        ({"place": (60, 0, 0)}, "set its `pad` to [60.0, 0.0]"),
        ({"rally_points": None}, "rally points cannot be read"),
        ({"parameters": SAFE | {"NAV_DLL_ACT": 2}}, "set NAV_DLL_ACT to 3"),
        ({"parameters": SAFE | {"NAV_RCL_ACT": 2}}, "set NAV_RCL_ACT to 1"),
        ({"parameters": SAFE | {"COM_LOW_BAT_ACT": 3}}, "set COM_LOW_BAT_ACT to 2"),
        ({"parameters": SAFE | {"GF_ACTION": 3}}, "set GF_ACTION to 2"),
        ({"parameters": SAFE | {"NAV_TRAFF_AVOID": 2}}, "set NAV_TRAFF_AVOID to 1"),
        ({"parameters": SAFE | {"COM_DLL_EXCEPT": 3}}, "set COM_DLL_EXCEPT to 1"),
        ({"parameters": SAFE | {"RTL_TYPE": 1}}, "set RTL_TYPE to 0"),
        ({"parameters": SAFE | {"GF_MAX_HOR_DIST": 100}}, "raise GF_MAX_HOR_DIST above 120 m"),
    ],
)
def test_each_problem_comes_with_its_fix(second, problem):
    (found,) = inspect(**second).problems()
    assert problem in found


def test_the_floor_must_clear_the_highest_pad():
    assert "raise map.floor to at least 29 m" in inspect(place=(40, 0, 22), pad_height_m=22).shared_problems()[0]


def test_pads_too_close_and_a_plan_outside_the_fence_are_both_listed():
    exclusion = {"centre": [40, 128], "radius": 3}
    problems = inspect(site(fence={"exclusions": [exclusion]}), place=(12, 0, 0)).problems()
    assert any("D1 and D2 stand 12.0 m apart" in problem for problem in problems)
    assert any("D2: waypoint W1 is outside the fence" in problem for problem in problems)


def test_it_says_how_many_levels_the_bounds_leave():
    assert "leave 4 level(s), 15 m apart" in inspect().remarks()[0]
    assert "cannot pass over each other" in inspect(settings={"bounds.vertical_error_m": 12}).remarks()[0]


def write_fleet(tmp_path, vehicles, pad_heights_m=(), **changes):
    entries = [{"name": f"D{n}", "url": url, "system_id": id_} for n, (url, id_) in enumerate(vehicles, 1)]
    for entry, height_m in zip(entries, pad_heights_m, strict=False):
        entry["pad_height"] = height_m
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
        ([("udpin://127.0.0.1:99999", 1)], {}, "the port should be from 1 to 65,535, not 99999"),
        ([("serial:///dev/ttyUSB0:0", 1)], {}, "the baud rate should be from 1,200"),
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

        def open_link(autopilots, listed=None, scenario=None, speed=3, pad_heights_m=(), **overrides):
            for autopilot, system_id, offset in autopilots:
                open_link.running.append(running := UdpAutopilot(autopilot, system_id, port + offset, speed))
                running.start()
                stack.callback(running.stop)
            listed = listed or [(system_id, offset) for _, system_id, offset in autopilots]
            path = write_fleet(
                tmp_path, [(f"udpin://127.0.0.1:{port + offset}", id_) for id_, offset in listed], pad_heights_m
            )
            settings = load_settings(None, {"link": "mavlink", "px4.fleet": path, **overrides})
            fleet = open_px4(scenario or field(len(listed)), settings, None)
            stack.callback(fleet.close)
            return fleet

        open_link.running = []
        yield open_link


def moved(running):
    return [command for _, command, _ in running.autopilot.commands if command in MOVING]


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, 1, 2)], ids=["one port", "three ports"])
def test_three_vehicles_are_told_apart_and_commanded_alone(connect, offsets):
    heights_m = (0, 1.5, 0)
    fleet = connect(
        [(on_pad((40 * n + 1, 0), heights_m[n]), 7 + n, offsets[n]) for n in range(3)], pad_heights_m=heights_m
    )
    link = Operator(fleet)
    assert list(link.state.z) == pytest.approx(heights_m, abs=0.1)
    assert [drone.pad[0] for drone in fleet.info.scenario.drones] == pytest.approx([1, 41, 81], abs=0.05)
    assert not any(map(moved, connect.running))
    link.order(Verb.TAKEOFF, z=30, index=1)
    link.until(lambda: link.state.airborne[1])
    assert [bool(moved(running)) for running in connect.running] == [False, True, False]


def test_preflight_lists_every_problem_and_changes_no_parameter(connect):
    with pytest.raises(
        RunError, match=r"(?s)5 problem.*DLL_ACT is 0.*RCL_ACT is 2.*LOW_BAT_ACT is 0.*DL_LOSS_T to 22.*RNG_CTRL to 0"
    ):
        connect([(on_pad((0, 0), values={}), 1, 0)], speed=4)
    assert connect.running[0].parameter_writes == moved(connect.running[0]) == []


def test_told_to_it_sets_the_failsafes_and_says_so(connect):
    link = Operator(connect([(on_pad((0, 0), values={}), 1, 0)], speed=4, **{"px4.fix_parameters": True}))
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


def test_a_height_that_disagrees_is_refused_unless_the_pad_is_known_to_be_there():
    (problem,) = inspect(place=(40, 0, 15)).problems()
    assert "D2: its height is +15.0 m off, against D1" in problem
    assert not [text for text in inspect(place=(40, 0, 15), pad_height_m=15).problems() if "would meet" not in text]
    assert "-15.0 m off" in inspect(pad_height_m=15).problems_of(1)[0]
    assert "set origin.altitude to 458.0" in inspect(place=(40, 0, -30)).problems()[0]


def test_bounds_left_open_cover_the_reported_accuracy_within_reason():
    def bounds(accuracy, **declared):
        settings = load_settings(None, {"link": "mavlink", "bounds": declared})
        seen = Sighting((0, 0, 0), READY, False, 100, accuracy, None, SAFE, RELEASE)
        widened = with_measured_bounds(field(), settings, [seen])[0].bounds
        return widened.horizontal_error_m, widened.vertical_error_m

    assert bounds(gnss(0.9, 1.78)) == (None, 6)
    assert bounds(gnss(50, 50)) == (9, 6)
    assert bounds(gnss(2, 2), vertical_error_m=1) == (7, 1)
    assert bounds(Gnss(3, None)) == (None, None)


def test_a_stock_port_is_refused_with_its_fix_and_passes_with_that(connect):
    stock, fixed = on_pad((0, 0)), on_pad((40, 0))
    stock.port_rate, stock.other_bytes, fixed.port_rate = 1200, NORMAL_MODE_BYTES, 1200
    with pytest.raises(RunError, match=r"(?s)1 problem.*D1: PX4 throttles its position to 3\.\d Hz.*MAV_0_MODE to 1"):
        connect([(stock, 1, 0), (fixed, 2, 0)], speed=4)


@pytest.mark.parametrize(("loss", "is_refused"), [(0, False), (0.1, False), (0.45, True)])
def test_loss_is_told_from_throttling(loss, is_refused):
    for seed in range(20):
        meter, draw = FlowMeter(), random.Random(seed)
        for number in range(200):
            if draw.random() >= loss:
                meter.add(number / 8 + draw.uniform(0, 0.01))
        assert meter.flow().sent_hz == pytest.approx(8, abs=0.3)
        assert meter.flow().loses_more_than(0.1) == is_refused


def test_a_vehicle_that_demands_signing_is_named_without_waiting_out_the_start(connect):
    autopilot = on_pad((0, 0))
    autopilot.signs = True
    with pytest.raises(RunError, match="turn off its MAVLink signing"):
        connect([(autopilot, 1, 0)], speed=12)
    assert autopilot.time_s < 100 + 12 * 30


def test_one_time_request_serves_all_vehicles_at_an_address(connect):
    began_s = time.monotonic()
    connect([(on_pad((40 * n, 0)), n + 1, 0) for n in range(4)], speed=4)
    assert all(1 <= running.time_requests <= time.monotonic() - began_s + 1 for running in connect.running)


def test_on_a_shared_channel_px4_1_15s_answers_to_anothers_commands_are_no_refusals(connect):
    autopilots = [on_pad((40 * n, 0)) for n in range(2)]
    for autopilot in autopilots:
        autopilot.version = (1, 15, 4, 255)
    link = Operator(connect([(autopilot, n + 1, 0) for n, autopilot in enumerate(autopilots)]))
    link.order(Verb.TAKEOFF, z=30, index=1)
    link.until(lambda: autopilots[1].error_tones)
    assert not [message for message in link.messages if "refused" in message]


def stored_circle(centre, radius):
    """An exclusion, as a ground station uploads it."""
    spot = spot_of(DEFAULT_ORIGIN, (*centre, 0))
    return [{"command": 5004, "frame": 5, "param1": radius, "x": spot.latitude_e7, "y": spot.longitude_e7}]


def test_a_stored_fence_binds_the_fleet_and_the_scenarios_is_stored_only_with_consent(connect):
    autopilot, scenario = on_pad((0, 0)), field(map=site(fence={"inclusions": [SQUARE]}).map)
    autopilot.fence = stored = stored_circle((100, 60), 20)
    fleet = connect([(autopilot, 1, 0)], scenario=scenario, speed=4)
    (circle,) = fleet.info.scenario.map.fence.exclusions
    assert (*circle.centre, circle.radius) == pytest.approx((100, 60, 20), abs=0.05)
    assert autopilot.fence is stored
    assert any("px4.fix_parameters=true stores it" in message for message in Operator(fleet).messages)

    autopilot = on_pad((0, 0))
    autopilot.fence = stored
    fleet = connect([(autopilot, 1, 1)], scenario=scenario, speed=4, **{"px4.fix_parameters": True})
    assert [item["command"] for item in autopilot.fence] == [5001] * 4
    assert fleet.info.scenario.map.fence == scenario.map.fence


@pytest.mark.parametrize(("centre", "problem"), [((0, 120), "cuts into the plan"), ((9e5, 0), "far from the site")])
def test_a_stored_fence_that_does_not_fit_the_plan_is_refused(connect, centre, problem):
    autopilot = on_pad((0, 0))
    autopilot.fence = stored_circle(centre, 20)
    with pytest.raises(RunError, match=problem):
        connect([(autopilot, 1, 0)], speed=4)


def test_an_airframe_never_drains_less_than_the_real_fleet_is_said_to(tmp_path):
    airframes = {"light": {"hover_drain": 0.001, "distance_drain": 0.5}}
    vehicles = [{"name": "D1", "url": "udpin://127.0.0.1:1", "system_id": 1}]
    (path := tmp_path / "fleet.yaml").write_text(yaml.dump({"energy": {"hover_drain": 0.1}, "vehicles": vehicles}))
    light = load_fleet(field(airframes=airframes), Px4Settings(fleet=str(path)))[0].airframes["light"]
    assert (light.hover_drain, light.distance_drain) == (0.1, 0.5)


@pytest.mark.parametrize(("resume", "passes"), [(True, True), (False, False)])
def test_a_mission_longer_than_a_battery_passes_only_if_it_resumes(resume, passes):
    drones = [
        {"name": f"D{n + 1}", "pad": [40 * n, 0], "mission": ["W0", "W1"] * 500, "resume": resume} for n in (0, 1)
    ]
    scenario = field(2).model_validate(field(2).model_dump() | {"drones": drones})
    assert (inspect(scenario).problems() == []) == passes


def test_px4s_own_radius_fences_the_fleet_for_goals_and_jobs_too():
    seen = Sighting((0, 0, 0), READY, False, 100, gnss(0.5, 0.6), None, SAFE | {"GF_MAX_HOR_DIST": 300}, RELEASE)
    fenced, problems = within_stored_fences(field(), load_settings(None, {"link": "mavlink"}), [seen])
    assert ([(circle.centre, circle.radius) for circle in fenced.map.fence.inclusions], problems) == (
        [((0, 0), 300)],
        [],
    )


def test_rally_points_are_refused_and_cleared_only_with_consent(connect):
    autopilots = [on_pad((0, 0)), on_pad((0, 0))]
    for autopilot in autopilots:
        autopilot.fence = stored_circle((100, 60), 20)
        autopilot.rally_points = [{"command": 5100, "frame": 6, "x": 473_980_000, "y": 85_460_000}]
    link = Operator(connect([(autopilots[0], 1, 0)], speed=4, **{"px4.fix_parameters": True}))
    assert "D1: its rally points were cleared; they were at 47.3980000, 8.5460000" in link.messages
    with pytest.raises(RunError, match="D1: it holds 1 rally point"):
        connect([(autopilots[1], 1, 1)], speed=4)
    assert [(len(one.rally_points), len(one.fence)) for one in autopilots] == [(0, 1), (1, 1)]


def test_a_late_count_of_the_fence_hides_no_rally_point(connect):
    autopilot = on_pad((0, 0))
    autopilot.rally_points = [{"command": 5100, "frame": 6, "x": 473_980_000, "y": 85_460_000}]
    autopilot.late_replies = {2: [("MISSION_COUNT", {"count": 0, "mission_type": 1})]}
    with pytest.raises(RunError, match="D1: it holds 1 rally point"):
        connect([(autopilot, 1, 0)], speed=4)


def test_on_uneven_ground_the_descent_is_slowed_and_the_rangefinder_is_kept_from_the_height(connect):
    autopilots = [on_pad((0, 0), values=REAL | {"EKF2_RNG_CTRL": 1}), on_pad((40, 0), 10)]
    fleet = connect(
        [(autopilots[0], 1, 0), (autopilots[1], 2, 0)], pad_heights_m=(0, 10), **{"px4.fix_parameters": True}
    )
    assert [limits.descent for limits in fleet.info.limits] == [REAL["MPC_LAND_SPEED"]] * 2
    assert autopilots[0].parameters["EKF2_RNG_CTRL"] == 0


BY_DISTANCE = {"command": "DO_SET_CAM_TRIGG_DIST", "params": [10]}
BY_TIME = {"command": "DO_SET_CAM_TRIGG_INTERVAL", "params": [2000]}
ONE_PHOTO = {"command": "IMAGE_START_CAPTURE", "params": [0, 0, 1]}


@pytest.mark.parametrize("is_a_job", [False, True])
@pytest.mark.parametrize(
    ("actions", "mode", "problem"),
    [
        ([BY_DISTANCE, ONE_PHOTO], 4, None),
        ([BY_TIME, ONE_PHOTO], 1, None),
        ([{"command": "IMAGE_START_CAPTURE", "params": [0, 2, 0]}, BY_DISTANCE | {"params": [0]}], 0, None),
        ([BY_DISTANCE], 1, "set that to 4 and restart it"),
        ([BY_TIME, ONE_PHOTO], 4, "set that to 1 and restart it"),
        ([ONE_PHOTO], 0, "set that to 4"),
        ([ONE_PHOTO], None, "gives no TRIG_MODE"),
        ([BY_DISTANCE, BY_TIME], 4, "both by distance and by time"),
    ],
)
def test_the_camera_trigger_must_be_in_the_mode_that_the_photos_need(actions, mode, problem, is_a_job):
    work = {"mission": [{"to": "W1", "do": actions}]}
    drones = [field(2).drones[0], {"name": "D2", "pad": [40, 0], **({} if is_a_job else work)}]
    scenario = Scenario.model_validate(dict(field(2)) | {"drones": drones, "jobs": [{"name": "J", **work}] * is_a_job})
    values = {name: value for name, value in (SAFE | {"TRIG_MODE": mode}).items() if value is not None}
    assert [problem in text for text in inspect(scenario, parameters=values).problems()] == [True] * bool(problem)


@pytest.mark.parametrize(
    ("link", "written", "zones"),
    [("mavlink", None, [(40, 120)]), ("mavlink", True, [(0, 120), (40, 120)]), ("sih", None, [(0, 120), (40, 120)])],
)
def test_real_vehicles_land_only_on_waypoints_that_were_chosen_for_it(link, written, zones):
    content = site(land_at_waypoints=written).model_dump()
    content["drones"][1]["end"] = "land"
    saved = Scenario.model_validate(yaml.safe_load(Scenario.model_validate(content).to_yaml()))
    assert load_scenario(saved, load_settings(None, {"link": link})).landing_zones()[2:] == zones
