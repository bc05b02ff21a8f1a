"""A mission in the words that the pilot reads before it is flown."""

from reflex_supervisor.core.scenario import Point, Scenario

ENDINGS = {
    "return_home": "Then it returns to its pad and lands.",
    "land": "Then it lands at the last waypoint.",
    "hold": "Then it hovers there, until it gets another order or must land for its battery.",
    "repeat": "It repeats the mission until it gets another order or must recharge.",
}


def place(point: Point) -> str:
    x, y = point
    return f"{abs(x):g} m {'west' if x < 0 else 'east'}, {abs(y):g} m {'south' if y < 0 else 'north'}"


def legs(points: tuple[Point, ...], heights: tuple[float, ...]) -> list[str]:
    numbered = enumerate(zip(points, heights, strict=True), 1)
    return [f"{number}. {place(point)}, {height:g} m up" for number, (point, height) in numbered]


def mission_lines(scenario: Scenario, name: str) -> list[str]:
    index = scenario.names.index(name)
    drone = scenario.drones[index]
    ending = ENDINGS["repeat" if scenario.loops(index) else drone.end]
    if drone.lands_at and not scenario.loops(index):
        ending = f"Then it lands at {place(scenario.end_of(drone))}."
    heights = drone.heights or (scenario.cruise_altitude,) * len(drone.mission)
    return [*legs(tuple(scenario.route_of(drone)), heights), ending]
