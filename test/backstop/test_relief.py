"""The backstop over terrain, obstacles and no-landing areas, judged by scipy and shapely instead of its own grids."""

import math

import numpy as np
import pytest
import shapely
from dispatched import AmendableSortie
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from support import RADIO, Doctored, Sortie, info_for, scenario_of, seeded

from reflex_supervisor.backstop import relief, volumes
from reflex_supervisor.core.airspace import Airspace
from reflex_supervisor.core.frames import UNKNOWN, Header, Intents
from reflex_supervisor.core.ground import Cover
from reflex_supervisor.core.ports import SupervisorOutput
from reflex_supervisor.core.vocabulary import Cause, Mode, Verb

SPACING, CORNER = 25, -300
HEIGHTS = np.random.default_rng(5).uniform(-6, 6, (41, 41)) + 50 * np.exp(-(((np.arange(41) - 20) / 5) ** 2))
AXIS = CORNER + SPACING * np.arange(41)
SURFACE = RegularGridInterpolator((AXIS, AXIS), HEIGHTS.T)
HILLS = {"terrain": {"corner": (CORNER, CORNER), "spacing": SPACING, "heights": HEIGHTS.tolist()}}
SHED, TOWER = shapely.box(90, -30, 120, 30), shapely.Point(300, 0).buffer(8, quad_segs=64)
OBSTACLES = [{"polygon": SHED.exterior.coords[:-1], "top": 55}, {"centre": (300, 0), "radius": 8, "top": 400}]
FARM, RIVER = shapely.box(150, -80, 330, 80), shapely.box(60, -3000, 100, 3000)
HARMS = ("collision", "flat_battery", "ground_strike", "forbidden_landing", "clearance_loss")
LONG_BATTERY = {"hover_drain": 0.2, "distance_drain": 0}
SLIGHT_DRAIN = {"hover_drain": 0.05, "distance_drain": 0}


def area(shape, **more):
    return {"polygon": shape.exterior.coords[:-1], **more}


def sortie_over(site, goal=(450, 0), energy=LONG_BATTERY, **options):
    return Sortie(scenario_of(((0, 0), [goal]), site=site, energy=energy), model="none", **options)


class Heedless:
    """A planner that knows nothing of the ground: it wishes to be at one place, and then perhaps to land."""

    def __init__(self, sortie, x, y, z, verb=Verb.GOTO, vertical_speed=0):
        self._wish = {"x": x, "y": y, "z": z, "speed": 15, "mode": Mode.MISSION, "vertical_speed": vertical_speed}
        self._run_id, self._verb, self._seq = sortie.info.run_id, verb, 0
        sortie.supervisor = self

    def step(self, now_s, state, *_):
        intents = Intents.of(self._wish | {"verb": self._verb if state.airborne[0] else Verb.TAKEOFF})
        intents.header, self._seq = Header(self._run_id, 9, self._seq, now_s), self._seq + 1
        return SupervisorOutput(intents, [], [], [])


BUILT_UP = Airspace(info_for(scenario_of(((0, 0), [(0, 99)]), site=HILLS | {"obstacles": OBSTACLES}), vehicle="px4"))
places = st.tuples(st.floats(0, 400), st.floats(-90, 90))


@seeded(60)
@given(st.lists(places, min_size=1, max_size=3))
def test_the_least_heights_of_a_volume_clear_all_that_is_within_its_margin_and_little_more(points):
    reach, site, margin_m = np.full(volumes.FACES, volumes.EMPTY), BUILT_UP.site, BUILT_UP.site.cover_margin
    for x, y in points:
        volumes.cover(reach, x, y, 0.0, 0.0)
    padding = volumes.Paddings.of({"flying_margin": margin_m}).rows[0]
    floor, over, _ = relief.least_heights(reach, -math.inf, padding, BUILT_UP.ground, site)
    hull = shapely.MultiPoint(points).convex_hull
    loose_m = 2 * margin_m + 6 + hull.length / 20  # an outline of 32 faces bulges beside a long way

    def highest(within_m):
        region = hull.buffer(within_m)
        nodes = np.array(np.meshgrid(AXIS, AXIS)).reshape(2, -1).T
        edge = shapely.get_coordinates(region.exterior.segmentize(0.2))
        return SURFACE(np.vstack([edge, nodes[shapely.contains_xy(region, *nodes.T)]])).max()

    assert highest(margin_m) - 1e-3 <= floor - site.floor <= highest(loose_m) + 0.1
    for shape, top in (SHED, 55), (TOWER, 400):
        if hull.distance(shape) <= margin_m + 5:
            assert over >= top + 5
    if min(hull.distance(SHED), hull.distance(TOWER)) > loose_m + 5:
        assert over == -math.inf


@pytest.mark.parametrize("options", [{}, {"vehicle": "px4", "faults": RADIO}], ids=["ideal", "px4 by radio"])
def test_a_planner_that_would_fly_through_a_hill_a_shed_and_a_tower_is_lifted_over_two_and_stopped_at_the_third(
    options,
):
    sortie = sortie_over(HILLS | {"obstacles": OBSTACLES}, **options)
    Heedless(sortie, 450, 0, -50)
    x, y, z = sortie.fly(150).tracks[:, 0].T
    under_way, error_m = x > 12, 3.5 if options else 0.6
    assert (z - SURFACE((x, y)))[under_way].min() > 25 - error_m
    assert (z - SURFACE((x, y))).max() < 75 + 2 * error_m
    assert z[shapely.dwithin(SHED, shapely.points(x, y), 5)].min() >= 55 + 5
    assert 5 <= shapely.distance(TOWER, shapely.points(x, y)).min() < 25
    assert sortie.commands.cause[0] in (Cause.NO_LANDING, Cause.TERRAIN)
    assert not sortie.of_kind(*HARMS)


def test_a_planner_that_would_stay_high_comes_down_with_the_terrain():
    sortie = sortie_over(HILLS)
    Heedless(sortie, 500, 0, 900)
    x, y, z = sortie.fly(120).tracks[:, 0].T
    assert x[-1] == pytest.approx(500)
    assert 70 < (z - SURFACE((x, y)))[x > 200].max() < 75 + 4
    assert sortie.commands.cause[0] == Cause.HEIGHT_LIMIT


def test_no_target_lies_in_a_river_and_a_link_lost_at_any_moment_lands_the_drone_on_a_bank():
    site, targets = {"no_landing_areas": [area(RIVER)]}, []
    sortie = sortie_over(site, (200, 0)).fly(0.1)
    sortie.fly(25, lambda: targets.append(sortie.commands.x[0]))
    assert min(targets) < 60 < 100 < max(targets)
    assert not [x for x in targets if 60 <= x <= 100]
    for at_s in np.arange(7, 15, 0.8):
        cut = {"incidents": [{"kind": "blackout", "drone": "D1", "at_s": at_s, "seconds": 1e6}]}
        sortie = sortie_over(site, (200, 0), faults=cut).fly(50)
        assert not sortie.truth.airborne[0]
        assert not 60 <= sortie.truth.x[0] <= 100


@pytest.mark.parametrize("why", ["battery", "order", "silent supervisor", "the planner's wish"])
def test_a_drone_that_works_above_a_solar_farm_leaves_it_to_land(why):
    sortie = sortie_over({"no_landing_areas": [area(FARM, lost_link_may_land=True)]}, energy={"hover_drain": 0.6})
    Heedless(sortie, 240, 0, 45)
    sortie.until(lambda: sortie.drone().x > 239.9)
    if why == "order":
        sortie.order("land")
    elif why == "silent supervisor":
        sortie.supervisor = None
    elif why == "the planner's wish":
        Heedless(sortie, 240, 0, 45, Verb.LAND)
    sortie.until(lambda: not sortie.drone().airborne)
    assert 0 < FARM.distance(shapely.Point(sortie.position[0, :2])) < 20
    assert not sortie.of_kind(*HARMS)


def test_the_reserve_is_priced_down_to_the_floor_of_a_valley():
    gorge = {"corner": (-100, -100), "spacing": 100, "heights": [[0, 0, 0, -45, -45]] * 3}
    sortie = sortie_over({"terrain": gorge}, (0, 50), energy={"hover_drain": 0.8})
    Heedless(sortie, 250, 0, 30)
    sortie.fly(5).until(lambda: not sortie.drone().airborne)
    assert sortie.position[0] == pytest.approx((250, 0, -45), abs=0.1)
    assert 0.8 * 9 < sortie.battery[0] < 0.8 * 16  # what a lost link would have taken


def test_a_landing_is_never_flown_slower_than_it_was_priced():
    sortie = sortie_over({}, (0, 50))
    Heedless(sortie, 0, 0, 45)
    sortie.fly(15)
    Heedless(sortie, 0, 0, 45, Verb.LAND, vertical_speed=0.01)
    sortie.until(lambda: not sortie.drone().airborne, within_s=17)


@pytest.mark.parametrize("site", [HILLS, {"no_landing_areas": [area(RIVER)]}], ids=["hill", "river"])
def test_the_autopilots_own_return_is_refused_where_its_straight_way_is_not_safe(site):
    sortie = sortie_over(site)
    sortie.until(lambda: sortie.drone().x > 440)
    answer = sortie.order("autopilot_return")
    assert not answer["accepted"]
    assert "order return_home" in answer["message"]


def test_a_bridge_may_be_worked_on_although_its_river_is_barred():
    bridge = shapely.box(40, -15, 120, 15)
    site = {"no_landing_areas": [area(RIVER), area(bridge, lost_link_may_land=True)]}
    airspace = Airspace(info_for(scenario_of(((0, 0), [(80, 0)]), site=site)))
    assert [airspace.cover_at(*at) for at in [(80, 0), (80, 30), (0, 0)]] == [Cover.STOPPING, Cover.PASSING, Cover.OPEN]
    assert (80, 0) not in map(tuple, airspace.zones)


def work_above(sortie, x, y=0, z=45):
    Heedless(sortie, x, y, z)
    return sortie.until(lambda: math.dist(sortie.position[0], (x, y, z)) < 0.5)


def landed(sortie):
    """Where, having done no harm."""
    sortie.until(lambda: not sortie.truth.airborne[0], within_s=600)
    assert not sortie.of_kind(*HARMS)
    return shapely.Point(sortie.position[0, :2])


def test_a_battery_that_ends_on_the_way_across_a_solar_farm_is_spent_on_the_nearest_way_out():
    farm = shapely.box(100, -60, 2000, 60)
    sortie = sortie_over({"no_landing_areas": [area(farm, lost_link_may_land=True)]}, energy={"hover_drain": 0.6})
    Heedless(sortie, 2100, 0, 45)
    assert 0 < farm.distance(landed(sortie.fly(5))) < 20


@pytest.mark.parametrize("mast_x", [247, 248.5, 250])
def test_a_way_out_that_grazes_a_mast_is_given_up_for_another(mast_x):
    mast = {"centre": (mast_x, 58), "radius": 1, "top": 400}
    site = {"no_landing_areas": [area(FARM, lost_link_may_land=True)], "obstacles": [mast]}
    sortie = work_above(sortie_over(site, energy={"hover_drain": 0.8}), 240, 25)
    assert FARM.distance(landed(sortie)) > 0


def test_the_way_out_is_priced_over_the_ridge_that_it_crosses():
    heights = [[110 * (row in (3, 7) and column > 7) for column in range(24)] for row in range(11)]
    terrain = {"corner": (-80, -200), "spacing": 40, "heights": heights}
    site = {"terrain": terrain, "no_landing_areas": [area(shapely.box(60, -125, 800, 125), lost_link_may_land=True)]}
    landed(work_above(sortie_over(site), 450))


def test_a_fence_that_is_drawn_across_a_solar_farm_moves_its_ways_out():
    farm = shapely.box(60, -400, 330, 400)
    site = {"no_landing_areas": [area(farm, lost_link_may_land=True)]}
    sortie = AmendableSortie(scenario_of(((0, 0), [(0, 50)]), site=site, energy={"hover_drain": 0.3}), model="none")
    assert sortie.fly(0.5).amend(fence_radius_m=325.0)["accepted"]
    sortie.order("start")
    assert landed(work_above(sortie, 310)).x < 60


def test_no_fence_is_accepted_that_takes_the_way_out_for_which_a_drone_keeps_its_battery():
    site = {"no_landing_areas": [area(shapely.box(60, -400, 330, 400), lost_link_may_land=True)]}
    sortie = AmendableSortie(
        scenario_of(((0, 0), [(310, 0)], {"end": "hold"}), site=site, energy=LONG_BATTERY), model="none"
    )
    sortie.order("start")
    sortie.fly(50)
    assert "the way out" in sortie.amend(fence_radius_m=325.0)["message"]
    assert sortie.amend(fence_radius_m=360.0)["accepted"]


def test_a_drone_that_a_pilot_leaves_above_a_river_lands_on_a_bank():
    scenario = scenario_of(((0, 0), [(0, 30)], {"end": "hold"}), site={"no_landing_areas": [area(RIVER)]})
    sortie = Doctored(scenario, model="none").fly(20)
    sortie.told = {"piloted": 1}
    fleet = sortie.fly(1).vehicle_side.vehicles
    fleet._believed.x[0] = fleet._standing.x[0] = 85
    sortie.fly(2).told = {}
    sortie.fly(2).order("land")
    assert 100 < landed(sortie).x < 115


def test_a_drone_that_doubts_its_position_lands_so_much_farther_from_a_solar_farm():
    site = {"no_landing_areas": [area(FARM, lost_link_may_land=True)]}
    sortie = work_above(
        Doctored(scenario_of(((0, 0), [(0, 50)]), site=site, energy=LONG_BATTERY), model="none"), 240, 50
    )
    sortie.told = {"error_m": 15}
    sortie.fly(1).order("land")
    assert 15 < FARM.distance(landed(sortie)) < 35
    assert sortie.now_s < 80


@pytest.mark.parametrize("before_s", [0.1, 1.1, 2.1])
def test_a_silent_drone_is_not_told_to_land_while_that_could_take_it_down_into_a_building(before_s):
    hall = {"polygon": shapely.box(90, -99, 140, 99).exterior.coords[:-1], "top": 18}
    scenario = scenario_of(((0, 0), [(0, 50)], {"battery": 4}), site={"obstacles": [hall]}, energy=SLIGHT_DRAIN)

    def flown(**options):
        sortie = Sortie(scenario, model="none", **options)
        Heedless(sortie, 200, 0, 25)
        return sortie

    uncut = flown().fly(1)
    at_s = uncut.until(lambda: uncut.commands.x[0] > 140).now_s + 1 - before_s
    sortie = flown(faults={"incidents": [{"kind": "blackout", "drone": "D1", "at_s": at_s, "seconds": 3}]}).fly(
        at_s + 30
    )
    x, _, z = sortie.tracks[:, 0].T
    assert x[-1] > 140 or not sortie.truth.airborne[0]
    assert z[(x > 85) & (x < 145)].min(initial=99) >= 18 + 5
    assert not sortie.of_kind(*HARMS)


def test_the_autopilots_own_return_is_refused_from_a_hill_that_would_leave_it_above_the_ceiling():
    slope = {"corner": (-100, -100), "spacing": 200, "heights": [[0, 0, 60, 120]] * 2}
    sortie = work_above(sortie_over({"terrain": slope}), 400, 0, 130)
    assert "above the ceiling" in sortie.order("autopilot_return")["message"]


def test_the_autopilots_own_return_is_refused_once_a_jump_over_a_river_is_granted():
    sortie = sortie_over({"no_landing_areas": [area(RIVER)]}).fly(0.1)
    sortie.until(lambda: sortie.commands.x[0] > 100)
    assert sortie.drone().x < 50
    assert not sortie.order("autopilot_return")["accepted"]


@pytest.mark.parametrize("side", [1, -1])
def test_a_drone_on_a_shore_gives_way_to_a_contact_on_the_side_where_it_can(side):
    lake = shapely.box(-900, 4 * side, 900, 900 * side)
    contact = {"kind": "asteroid", "position": (250, -12 * side), "velocity": (-5, 0), "radius": 20}
    scenario = scenario_of(
        ((0, -30 * side), [(0, 0)], {"end": "hold"}),
        site={"no_landing_areas": [area(lake)]},
        contacts={"corners": ((-300, -300), (900, 300)), "contacts": [contact]},
        energy=LONG_BATTERY,
    )
    assert not Sortie(scenario, model="none").fly(80).of_kind("contact_collision")


def test_a_drone_whose_battery_becomes_unknown_above_a_solar_farm_leaves_it_on_what_it_was_known_to_have():
    site = {"no_landing_areas": [area(FARM, lost_link_may_land=True)]}
    sortie = work_above(Doctored(scenario_of(((0, 0), [(0, 50)]), site=site, energy=LONG_BATTERY), model="none"), 240)
    sortie.told = {"battery": UNKNOWN}
    assert 0 < FARM.distance(landed(sortie)) < 20
    assert sortie.now_s < 70


def test_a_drone_that_doubts_its_height_clears_a_shed_by_so_much_more():
    scenario = scenario_of(((0, 0), [(0, 50)]), site={"obstacles": OBSTACLES[:1]}, energy=LONG_BATTERY)
    sortie = Doctored(scenario, model="none")
    sortie.told = {"vertical_error_m": 12}
    x, _, z = work_above(sortie, 200).tracks[:, 0].T
    assert z[(x > 85) & (x < 125)].min() >= 55 + 5 + 12


def test_a_drone_whose_way_out_is_taken_at_the_last_moment_lands_beside_the_drone_that_took_it():
    drones = ((0, -30), [(296, -30)], {"end": "hold"}), ((0, 30), [(300, 30)], {"end": "hold", "heights": (30,)})
    site = {"no_landing_areas": [area(shapely.box(60, -100, 900, 300), lost_link_may_land=True)]}
    sortie = Sortie(scenario_of(*drones, site=site, energy={"hover_drain": 0.4}), model="none", vehicle="px4")
    sortie.fly(60).order("hold")
    sortie.until(lambda: not sortie.truth.airborne.any())
    assert math.dist(*sortie.position) < 80
    assert not sortie.of_kind(*HARMS)


def test_a_drone_leaves_a_dead_end_over_the_one_that_is_parked_on_its_only_exit():
    strip = {"inclusions": [area(shapely.box(-40, -6, 260, 6))]}
    site = {"fence": strip, "no_landing_areas": [area(shapely.box(150, -80, 330, 80), lost_link_may_land=True)]}
    scenario = scenario_of(
        ((0, 0), [(200, 0)], {"end": "hold"}), ((143, 0), [(100, 0)]), site=site, energy=LONG_BATTERY
    )
    sortie = Sortie(scenario, model="none", start=False)
    sortie.order("start", "D1")
    sortie.until(lambda: sortie.drone().x > 199)
    sortie.order("land", "D1")
    sortie.until(lambda: not sortie.drone().airborne, within_s=60)
    assert 120 < sortie.drone().x < 138
    assert not sortie.of_kind(*HARMS)
