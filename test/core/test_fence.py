import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
import shapely

from reflex_supervisor.core.fence import Geofence
from reflex_supervisor.core.input_files import MisplacedError
from reflex_supervisor.core.scenario import Circle, Fence, Polygon


def box(west, south, east, north):
    return Polygon(polygon=[(west, south), (east, south), (east, north), (west, north)])


FIELD = Fence(inclusions=[box(0, 0, 400, 300)], exclusions=[box(150, 100, 250, 200)])


def clearance(geofence, *points):
    return shapely.multilinestrings(geofence.walls().reshape(-1, 2, 2)).distance(shapely.LineString(points))


def path_length(*points):
    return sum(math.dist(*leg) for leg in pairwise(points))


@pytest.mark.parametrize("fence", [None, Fence()])
def test_without_a_fence_everything_is_allowed(fence):
    geofence = Geofence(fence)
    assert geofence.allows((1e5, -1e5), 50)
    assert geofence.walls(10).shape == (0, 4)
    assert geofence.route((0, 0), (500, 500), 5) == []


@pytest.mark.parametrize(
    ("point", "allowed"),
    [
        ((5, 50), True),
        ((4.99, 50), False),
        ((145, 150), True),
        ((145.01, 150), False),
        ((200, 150), False),
        ((-50, 50), False),
    ],
)
def test_the_margin_holds_on_both_sides(point, allowed):
    assert Geofence(FIELD).allows(point, 5) == allowed


def test_walls_cover_the_boundary_in_short_pieces():
    walls = Geofence(FIELD).walls(30)
    lengths = np.hypot(*(walls[:, 2:] - walls[:, :2]).T)
    assert lengths.max() <= 30
    assert lengths.sum() == pytest.approx(1400 + 400)


def test_overlapping_exclusions_have_one_wall_and_no_other():
    walls = Geofence(Fence(exclusions=[box(0, 0, 20, 10), box(10, 0, 30, 10)])).walls()
    assert np.hypot(*(walls[:, 2:] - walls[:, :2]).T).sum() == pytest.approx(80)


@pytest.mark.parametrize("radius", [0.2, 3, 111, 5000])
def test_circles_err_on_the_safe_side_and_not_by_much(radius):
    circle = Circle(centre=(0, 0), radius=radius)
    inside, outside = Geofence(Fence(inclusions=[circle])), Geofence(Fence(exclusions=[circle]))
    error_m = max(0.5, 0.005 * radius)
    for angle in np.linspace(0, 2 * math.pi, 97):
        direction = np.array([math.cos(angle), math.sin(angle)])
        assert not inside.allows(direction * (radius + 1e-4))
        assert not outside.allows(direction * (radius - 1e-4))
        assert inside.allows(direction * max(0, radius - error_m))
        assert outside.allows(direction * (radius + error_m))


def test_a_free_straight_line_needs_no_via_point():
    assert Geofence(FIELD).route((20, 20), (380, 60), 5) == []


def test_a_route_takes_the_shorter_side():
    geofence, start, goal = Geofence(FIELD), (50, 130), (350, 130)
    vias = geofence.route(start, goal, 5)
    assert clearance(geofence, start, *vias, goal) >= 5
    assert path_length(start, *vias, goal) == pytest.approx(path_length(start, (150, 95), (250, 95), goal), rel=0.005)


@pytest.mark.parametrize(("margin_m", "passable"), [(9.5, True), (10.5, False)])
def test_a_gap_must_be_two_margins_wide(margin_m, passable):
    geofence = Geofence(Fence(inclusions=[box(0, 0, 400, 300)], exclusions=[box(190, -10, 210, 280)]))
    assert (geofence.route((50, 50), (350, 50), margin_m) is not None) == passable


@pytest.mark.parametrize(("start", "goal"), [((50, 50), (200, 150)), ((50, 50), (2, 50)), ((-9, 50), (-90, 50))])
def test_no_route_to_or_from_where_drones_may_not_be(start, goal):
    assert Geofence(FIELD).route(start, goal, 5) is None


@pytest.mark.parametrize("goal", [(50, 150), (350, 150), (144, 290)])
def test_a_start_inside_the_margin_is_led_out_without_coming_nearer(goal):
    geofence, start = Geofence(FIELD), (146, 150)
    vias = geofence.route(start, goal, 5)
    assert clearance(geofence, start, *vias, goal) == pytest.approx(4)
    assert not vias or clearance(geofence, *vias, goal) >= 5


def test_random_routes_keep_the_margin_and_exist_wherever_there_is_room():
    random, detours = np.random.default_rng(1), 0
    for _ in range(12):
        circles = [Circle(centre=random.uniform(0, 400, 2), radius=random.uniform(5, 50)) for _ in range(4)]
        triangles = [Polygon(polygon=random.uniform(0, 400, (3, 2)).tolist()) for _ in range(2)]
        geofence = Geofence(Fence(inclusions=[box(0, 0, 400, 400)], exclusions=circles + triangles))
        walls = shapely.multilinestrings(geofence.walls().reshape(-1, 2, 2))
        rooms = shapely.box(0, 0, 400, 400).difference(walls.buffer(8)).geoms
        for start, goal in random.uniform(0, 400, (25, 2, 2)):
            if not (geofence.allows(start, 5) and geofence.allows(goal, 5)):
                continue
            vias = geofence.route(start, goal, 5)
            if vias is None:
                assert not any(room.contains(shapely.multipoints([start, goal])) for room in rooms)
            else:
                assert clearance(geofence, start, *vias, goal) >= 5 - 1e-5
                detours += bool(vias)
    assert detours > 30


def test_a_pickled_fence_routes_alike():
    geofence = Geofence(FIELD)
    vias = geofence.route((50, 130), (350, 130), 5)
    assert pickle.loads(pickle.dumps(geofence)).route((50, 130), (350, 130), 5) == vias


@pytest.mark.parametrize(
    ("fence", "message"),
    [
        (Fence(exclusions=[Polygon(polygon=[(0, 0), (9, 9), (9, 0), (0, 9)])]), r"exclusions\[0\].*crosses itself"),
        (Fence(inclusions=[box(0, 0, 9, 9), box(20, 20, 30, 30)]), "nowhere to fly"),
        (Fence(exclusions=[Circle(centre=(300 * n, 0), radius=100) for n in range(200)]), "limit of 5,000"),
    ],
)
def test_bad_fences_are_named(fence, message):
    with pytest.raises(MisplacedError, match=message):
        Geofence(fence)
