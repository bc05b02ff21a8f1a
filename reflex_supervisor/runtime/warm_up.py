"""Compiles the flight code before anything arms."""

import numpy as np

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.backstop.relief import bars_straight_way
from reflex_supervisor.core.catalog import GENERATED, load_scenario
from reflex_supervisor.core.energy import contingency_cost, landing_cost
from reflex_supervisor.core.ground import cover_at, height_at, note_heights, terrain_along, way_out
from reflex_supervisor.core.records import Order, OrderKind
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.geodata.gauge import Gauge
from reflex_supervisor.routes.crossings import ground_seconds
from reflex_supervisor.routes.wayfinding import gap_between
from reflex_supervisor.runtime.loop import TICKS_PER_SECOND, Flight
from reflex_supervisor.runtime.simulation import Simulation
from reflex_supervisor.supervisor.fleet import Fleet
from reflex_supervisor.supervisor.lines import advance_line
from reflex_supervisor.supervisor.relief import look_over
from reflex_supervisor.supervisor.surroundings import Surroundings
from reflex_supervisor.vehicles.kinematic import KinematicFleet


def warm_up(settings: Settings | None = None) -> None:
    """Compile every kernel that a run with these settings calls, or load it from the cache, before anything arms."""
    chosen = (settings or Settings()).model_dump(include={"backstop", "rules"})
    faults = (settings or Settings()).faults.model_copy(update={"incidents": (), "outages": ()})
    for name, drones, minutes in ("contacts", 1, 0.3), ("jobs", 1, 0.02), (GENERATED, 3, 1.5):
        brief = Settings(drones=drones, minutes=minutes, faults=faults, **chosen)
        Simulation(info := describe_run(load_scenario(name, brief), brief), history=False).run().summary()
    # What a calm flight may never need: a backstop's restart, and a hurried landing.
    flight = Flight(info, KinematicFleet(info), None)
    flight.orders.append(Order("launch", OrderKind.START))
    for generation in 1, 2:
        flight.backstop = Backstop(info, generation)
        for _ in range(10 * TICKS_PER_SECOND):
            flight.tick()
    fleet = Fleet(info)
    for cost in contingency_cost, landing_cost:
        cost(0.0, 0.0, 0.0, *fleet.airspace.physics(0))
    fleet.nearest_zone(0)
    fleet.spare_after(0, fleet.router.lap(0))
    fleet.cheapest_zone(0, (0.0, 0.0, 0.0))
    around = Surroundings.now(fleet, 0)
    _touch_the_ground(fleet)
    around.way_through(fleet.pad(1))
    around.way_off([np.zeros((1, 2))], [])
    gap_between(np.zeros((1, 2)), np.zeros((1, 2)))


def _touch_the_ground(fleet: Fleet) -> None:
    """The kernels that only a site with terrain, obstacles or kept lines calls."""
    airspace, ground = fleet.airspace, (fleet.airspace.ground, fleet.airspace.site)
    height_at(0.0, 0.0, *ground)
    Gauge(fleet.scenario.map, len(fleet.state)).follow(0.0, fleet.state)
    cover_at(0.0, 0.0, 0.0, *ground)
    note_heights(fleet.state.rows, *ground)
    look_over(
        fleet.state.rows, fleet.plans.rows, fleet.routes, airspace.ground, airspace.performance.rows, airspace.site
    )
    terrain_along(0.0, 0.0, 0.0, 0.0, *ground)
    way_out(0.0, 0.0, 0.0, 0, *ground)
    bars_straight_way([(0.0, 0.0)], 0.0, 0.0, *ground)
    ground_seconds(0.0, 0.0, 0.0, 0.0, 0.0, airspace.ground, airspace.physics(0))
    advance_line(0.0, fleet.plans.rows[0], fleet.routes[0, 0])
