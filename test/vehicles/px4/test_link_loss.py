"""Real PX4 with every link cut for good: the vehicles' own failsafes must land them apart."""

import contextlib
import itertools
import math
import os
import time

import pytest
from live_graph import until
from vehicles.px4.observer import Observer
from vehicles.px4.rig import field

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.geodesy import DEFAULT_ORIGIN
from reflex_supervisor.core.link_settings import Px4Settings
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.core.vocabulary import PARKED_GAP_M
from reflex_supervisor.models.links import open_model
from reflex_supervisor.runtime.loop import TICKS_PER_SECOND, Flight
from reflex_supervisor.runtime.warm_up import warm_up
from reflex_supervisor.vehicles.px4.installation import find_px4
from reflex_supervisor.vehicles.px4.link import open_px4

INSTANCE = 100 + os.getpid() % 130  # PX4's lock files are shared by the whole machine
FLYING, PARKED = 5, 2
STACKED_M, OVERHEAD_M = 6.0, 5.0  # across, from another that flies, and from a parked one
FAILSAFES = {"COM_DL_LOSS_T": 14, "COM_FAIL_ACT_T": 5}  # time to pass over each other, and PX4's default


def crossroads():
    """Five shuttle through the middle of a ring. Two stay parked: one at the middle, and one under a route."""
    ends = [(math.cos(math.tau * n / FLYING), math.sin(math.tau * n / FLYING)) for n in range(FLYING)]
    waypoints, drones = {}, []
    for number, (east, north) in enumerate(ends):
        waypoints |= {f"FAR{number}": [-110 * east, -110 * north], f"NEAR{number}": [110 * east, 110 * north]}
        drones.append({"pad": [140 * east, 140 * north], "mission": [f"FAR{number}", f"NEAR{number}"]})
    drones += [{"pad": pad, "mission": ["FAR0"]} for pad in ([0, 0], [45, 0])]
    named = [{"name": f"D{number}", **drone} for number, drone in enumerate(drones, 1)]
    layout = {"size": [300, 300], "origin": DEFAULT_ORIGIN, "waypoints": waypoints}
    return field().model_validate(field().model_dump() | {"map": layout, "drones": named, "loop": True})


def overlaps(places):
    """How many pairs are stacked, and how many drones are over parked ones."""
    flying, parked = places[:FLYING], places[FLYING:]
    stacked = sum(math.dist(a[:2], b[:2]) < STACKED_M for a, b in itertools.combinations(flying, 2))
    return stacked, sum(math.dist(a[:2], b[:2]) < OVERHEAD_M for a, b in itertools.product(flying, parked))


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("seed", "least_stacked", "least_overhead"), [(1, 1, 0), (2, 0, 1), (3, 1, 0), (4, 0, 2), (5, 1, 0)]
)
def test_with_all_links_cut_while_drones_are_above_others_all_land_apart(port, seed, least_stacked, least_overhead):
    try:
        find_px4(Px4Settings())
    except InputError:
        pytest.skip("PX4 is not installed: put px4 on PATH, or set REFLEX_PX4")
    px4 = {"port": port, "first_instance": INSTANCE, "parameters": FAILSAFES}
    settings, scenario = load_settings(None, {"link": "sih", "seed": seed, "px4": px4}), crossroads()
    warm_up(settings)
    with (
        contextlib.closing(open_px4(scenario, settings, None)) as fleet,
        Observer(DEFAULT_ORIGIN, range(INSTANCE, INSTANCE + FLYING + PARKED)) as observer,
    ):
        until(lambda: all(observer.places))
        flight = Flight(fleet.info, fleet, open_model(fleet.info))
        flight.orders += [Order(name, OrderKind.START, name) for name in scenario.names[:FLYING]]
        stacked = overhead = 0
        while stacked < least_stacked or overhead < least_overhead or fleet.clock_s() < 10 * seed:
            assert fleet.clock_s() < 600, "the drones never passed over each other"
            while fleet.clock_s() < flight.ticks / TICKS_PER_SECOND:
                time.sleep(0.003)
            flight.ticks = int(fleet.clock_s() * TICKS_PER_SECOND)
            flight.tick()
            stacked, overhead = overlaps(observer.places)
        fleet._network.close()
        cut_s, airborne = time.monotonic(), {index for index, armed in enumerate(observer.armed) if armed}
        until(lambda: not any(observer.armed), 180)
    gap_m = min(math.dist(a[:2], b[:2]) for a, b in itertools.combinations(observer.places, 2))
    print(
        f"cut at {flight.ticks / TICKS_PER_SECOND:.0f} s: {len(airborne)} flying, {stacked} pair(s) stacked, "
        f"{overhead} over parked ones; nearest after it {observer.nearest_m(cut_s):.1f} m; "
        f"landed at least {gap_m:.1f} m apart, within {time.monotonic() - cut_s:.0f} s"
    )
    assert set(observer.failsafes) == airborne == set(range(FLYING))
    assert min(observer.failsafes.values()) - cut_s > fleet.info.limits[0].link_loss_s
    assert max(z for _, _, z in observer.places) < 1
    assert observer.separation_losses(scenario.map.separation) == set()
    assert min(gap_m, observer.nearest_m()) > PARKED_GAP_M
