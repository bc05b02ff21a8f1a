"""A mission in the words that the pilot reads before it is flown."""

from reflex_supervisor.core.scenario import Point, Scenario, Step, Work

ENDINGS = {
    "return_home": "Then it returns to its pad and lands.",
    "land": "Then it lands at the last waypoint.",
    "hold": "Then it hovers there, until it gets another order or must land for its battery.",
    "repeat": "It repeats the mission until it gets another order or must recharge.",
}


def place(point: Point) -> str:
    x, y = point
    return f"{abs(x):g} m {'west' if x < 0 else 'east'}, {abs(y):g} m {'south' if y < 0 else 'north'}"


def step_line(number: int, step: Step, point: Point) -> str:
    """Of a step with its defaults filled in."""
    parts = [place(point), f"{step.above_ground or step.height:g} m up"]
    parts += [f"at {step.speed:g} m/s"] if step.speed else []
    parts += [f"facing {step.heading:g}°"] if step.heading is not None else []
    parts += ["keeping to its line"] if step.keep_line else []
    deeds = [
        *(["LANDS"] if step.land else []),
        *map(str, step.do),
        *([f"waits {step.wait_s:g} s"] if step.wait_s else []),
    ]
    return f"{number}. {', '.join(parts)}{''.join(f'; {deed}' for deed in deeds)}"


def mission_lines(scenario: Scenario, name: str) -> list[str]:
    index = scenario.names.index(name)
    drone = scenario.drones[index]
    ending = ENDINGS["repeat" if scenario.loops(index) else drone.end]
    if drone.repeat_from:
        ending = f"It repeats from step {drone.repeat_from} until it gets another order or must recharge."
    elif drone.lands_at and not scenario.loops(index):
        ending = f"Then it lands at {place(scenario.end_of(drone))}."
    return [*work_lines(scenario, drone), ending]


def work_lines(scenario: Scenario, work: Work) -> list[str]:
    first = [f"Before the takeoff: {'; '.join(map(str, work.do_first))}"] if work.do_first else []
    steps = enumerate(zip(scenario.steps_of(work), scenario.route_of(work), strict=True), 1)
    return [*first, *(step_line(number, *step) for number, step in steps)]
