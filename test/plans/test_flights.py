"""Payloads, traffic and batteries, in flight."""

import itertools
import math

import numpy as np
import pytest
from plan_files import circle, degrees, import_texts, item, plan_text, polygon, survey, waypoint
from plan_flights import BATTERY, UP, Flight, X, Z
from support import RADIO

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.supervisor.supervisor import Supervisor

TAKEOFF, RETURN = item(22, altitude=40), item(20, frame=2)


def command(number, *params):
    return item(number, frame=2, params=(*params, 0, 0, 0, 0)[:4])


def photos(flight):
    return np.array([[event.detail[axis] for axis in "xyz"] for event in flight.of_kind("photo")])


def given(flight):
    return [event.detail["command"] for event in flight.of_kind("payload")]


def lines_of(scenario, items):
    """The legs of a survey on which the camera is on."""
    (x, y), points = scenario.drones[0].pad, [entry["at"] for entry in items if entry["command"] == 16]
    return np.reshape([(x + east, y + north, 40) for east, north in points], (-1, 2, 3))


def off_the_lines_m(places, lines):
    start, way = lines[:, 0], lines[:, 1] - lines[:, 0]
    share = (((places[:, None] - start) * way).sum(-1) / (way * way).sum(-1)).clip(0, 1)
    return np.linalg.norm(places[:, None] - start - share[..., None] * way, axis=-1).min(axis=1)


def with_crossing_traffic(scenario, *shuttles):
    """Each flies to and fro at the survey's height, from a pad at its first point."""
    content, (x, y) = scenario.model_dump(exclude_defaults=True), scenario.drones[0].pad
    content["airframes"] = {"tireless": {"hover_drain": 0.001, "distance_drain": 0}}
    for number, ends in enumerate(shuttles):
        points = [(x + east, y + north) for east, north in ends]
        mission = [{"to": point, "height": 40} for point in points[::-1]]
        shuttle = {"name": f"shuttle {number}", "pad": points[0], "mission": mission, "repeat_from": 1, "speed": 8}
        content["drones"] += (shuttle | {"airframe": "tireless"},)
    return Scenario.model_validate(content)


def test_two_plans_are_flown_inside_their_fence_and_a_leg_that_it_bars_is_off_plan(tmp_path):
    field = polygon((-60, -60), (460, -60), (460, 260), (-60, 260))
    fence = {"polygons": [field], "circles": [circle((200, 0), 40, inclusion=False)]}
    items = [item(22, altitude=15), command(206, 10), waypoint(400, 0, 15), waypoint(400, 200, 90), RETURN]
    second = plan_text([waypoint(0, 200, 30), item(21, (100, 150))], home=(400, 100), hoverSpeed=12)
    flight = Flight(import_texts(tmp_path, plan_text(items, fence=fence, hoverSpeed=12), second).scenario, 5)
    assert [flight.summary[name] for name in ("missions", "separation_losses", "off_site_landings")] == [2, 0, 0]
    assert all(map(Geofence(flight.scenario.map.fence).allows, flight.tracks[:, ::5, X:Z].reshape(-1, 2)))
    (stretch,) = flight.summary["off_plan"]
    assert (stretch["drone"], stretch["step"], stretch["why"]) == ("a", 2, "aside")
    assert stretch["length_m"] == pytest.approx(90, abs=20)
    assert off_the_lines_m(photos(flight), flight.places()[[[0, 1], [1, 2]]]).max() < 3


@pytest.mark.parametrize("faults", [{}, RADIO])
def test_each_action_is_given_once_at_its_place(tmp_path, faults):
    items = [command(211, 1, 1), command(93, 4), TAKEOFF, waypoint(80, 0, params=(5, 0, 0, 90)), command(2000, 0, 0, 1)]
    items += [item(21, (80, 60)), command(93, 3), command(211, 1, 0), command(93, 2), TAKEOFF, RETURN]
    flight = Flight(import_texts(tmp_path, plan_text(items)).scenario, faults=faults)
    flight.check_clean()
    (x, y), events, near_m = flight.scenario.drones[0].pad, flight.of_kind("payload"), 7 if faults else 1
    assert given(flight) == ["DO_GRIPPER", "IMAGE_START_CAPTURE", "DO_GRIPPER"]
    places = [(event.detail["x"] - x, event.detail["y"] - y, event.detail["z"]) for event in events]
    assert all(math.dist(*pair) < near_m for pair in zip(places, [(0, 0, 0), (80, 0, 40), (80, 60, 0)], strict=True))
    (_, lifts_s, lands_s, again_s, _) = [0, *np.flatnonzero(np.diff(flight.track()[:, UP])) / 10]
    assert (lifts_s >= 4, events[2].time_s - lands_s >= 3, again_s - events[2].time_s >= 1.5) == (True, True, True)
    assert (len(photos(flight)), flight.summary["photos"], flight.summary["missions"]) == (1, 1, 1)


def test_every_lap_gives_its_actions_and_the_lead_in_only_once(tmp_path):
    items = [
        command(530, 0, 0),
        waypoint(0, 30),
        command(211, 1, 1),
        waypoint(60, 30, doJumpId=5),
        command(183, 9, 1900),
    ]
    items += [waypoint(60, 80), command(2000, 0, 0, 1), command(177, 5, -1)]
    flight = Flight(import_texts(tmp_path, plan_text(items, hoverSpeed=10)).scenario, 1.2)
    assert given(flight)[:8] == ["SET_CAMERA_MODE", "DO_GRIPPER", *["DO_SET_SERVO", "IMAGE_START_CAPTURE"] * 3]
    flight.check_clean()


def test_an_order_pauses_the_camera_and_the_line_goes_on_where_it_was_left(tmp_path):
    items = [TAKEOFF, *survey(2, 200, spacing_m=10), RETURN]
    scenario, orders = (
        import_texts(tmp_path, plan_text(items, hoverSpeed=10)).scenario,
        {30: "return_home", 38: "resume"},
    )

    def give_orders(simulation):
        if order := orders.pop(int(simulation.state.header.time_s), None):
            simulation.order(order)

    flight = Flight(scenario, each_tick=give_orders)
    flight.check_clean()
    flight.check_as_drawn()
    assert off_the_lines_m(photos(flight), lines_of(scenario, items)).max() < 3
    assert len(photos(flight)) == pytest.approx(42, abs=2)


@pytest.mark.parametrize("speed", [1, 4])
def test_a_line_over_a_parked_drone_is_flown_at_its_speed_if_a_lost_link_allows(tmp_path, speed):
    texts = plan_text([TAKEOFF, waypoint(70, 0), RETURN], hoverSpeed=speed), plan_text([waypoint(35, 40)], home=(35, 0))
    flight = Flight(import_texts(tmp_path, *texts).scenario)
    assert [stretch["why"] for stretch in flight.summary["off_plan"]] == ["too fast"] * (speed == 1)
    assert flight.summary["missions"] == 2


@pytest.mark.parametrize("part", [Supervisor, Backstop])
def test_a_restart_repeats_no_action_and_leaves_no_gap(tmp_path, part):
    items = [command(211, 1, 1), TAKEOFF, waypoint(20, 20), command(211, 1, 0), *survey(2, 200), RETURN]
    scenario = import_texts(tmp_path, plan_text(items, hoverSpeed=10)).scenario

    def restart(simulation):
        if simulation.ticks == 560:
            setattr(simulation, part.__name__.lower(), part(simulation.info, 2))

    flight = Flight(scenario, each_tick=restart)
    assert (given(flight).count("DO_GRIPPER"), flight.summary["missions"], flight.summary["off_plan"]) == (2, 1, [])
    assert off_the_lines_m(photos(flight), lines_of(scenario, items[3:])).max() < 3
    assert 20 <= len(photos(flight)) <= 30  # a new supervisor flies the line from its start


def test_a_plan_that_is_cut_short_says_what_is_missing(tmp_path):
    flight = Flight(import_texts(tmp_path, plan_text([TAKEOFF, waypoint(300, 0), waypoint(300, 100)])).scenario, 0.5)
    (stretch,) = flight.summary["off_plan"]
    assert (stretch["why"], stretch["length_m"]) == ("not reached", pytest.approx(400 - flight.track()[-1, X], abs=3))


def test_a_drone_that_hovers_at_its_plans_end_goes_home_in_time(tmp_path):
    flight = Flight(import_texts(tmp_path, plan_text([item(17, (200, 0), 40)]), endurance=3).scenario, 5)
    flight.check_clean()
    track = flight.track()
    assert (track[:, UP].sum() > 1200, track[:, BATTERY].min() > 5, np.hypot(*track[-1, X:Z]) < 1) == (True,) * 3


def test_four_drones_share_six_batteries_of_survey_through_crossing_traffic(tmp_path):
    items = [TAKEOFF, *survey(24, 400, gap_m=12), RETURN]
    text, pads = plan_text(items, hoverSpeed=10), [degrees(east, 0) for east in (0, 110, 220, 330)]
    assert import_texts(tmp_path, text, endurance=4).flights[0] >= 6
    imported = import_texts(tmp_path, text, endurance=4, split=4, home=pads)
    scenario = imported.scenario.model_copy(
        update={"energy": imported.scenario.energy.model_copy(update={"charge_rate": 5})}
    )
    scenario = with_crossing_traffic(scenario, [(-20, 200), (400, 200)], [(400, 400), (-20, 330)])
    flight = Flight(scenario, 20)
    assert flight.summary["encounters"]
    flight.check_clean()
    lines = lines_of(scenario, items)
    for start, end in lines:
        counts, _ = flight.passes(start, end, range(4))
        assert (counts.min(), (counts > 1).mean() < 0.05) == (1, True)
    assert off_the_lines_m(photos(flight), lines).max() < 3
    assert [flight.takeoffs(index) for index in range(4)] == imported.flights
    assert all(abs(a - b) < 0.6 for a, b in itertools.combinations(imported.minutes, 2))
