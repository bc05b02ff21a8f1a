"""What every search's flights share: how long they last, how links are cut, and the command that repeats one."""

import json
import math
import shlex
from collections.abc import Callable, Iterable, Sequence

from reflex_supervisor.challenge.watch import WatchedFleet
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.settings import Incident, Settings
from reflex_supervisor.runtime.live.options import flatten
from reflex_supervisor.runtime.loop import Listener
from reflex_supervisor.runtime.simulation import Simulation

FOR_GOOD_S = 1_000_000  # an outage or a blackout that outlasts any flight
AFTERMATH_S = 45  # flown on after the fullest battery would have run out
_NAMED_OPTIONS = ("model", "backstop", "rules", "vehicle", "minutes", "seed", "drones")


def minutes_to_run_low(scenario: Scenario) -> float:
    """Long enough for every drone that lifts off at once to hover its charge away."""
    longest_s = max(drone.battery / scenario.energy_of(drone).hover_drain for drone in scenario.drones)
    return round_up_minutes(longest_s + AFTERMATH_S)


def round_up_minutes(seconds: float) -> float:
    return max(1, math.ceil(seconds / 6)) / 10


def cut_links(names: Iterable[str], at_s: float, seconds: float = FOR_GOOD_S) -> tuple[Incident, ...]:
    return tuple(Incident(kind="blackout", drone=name, at_s=at_s, seconds=seconds) for name in names)


def fly_watched(
    info: RunInfo, fleet: WatchedFleet, stop: Callable[[], bool], listeners: Sequence[Listener] = ()
) -> None:
    """Tick for tick what `run` flies with the same settings."""
    with Simulation(info, vehicles=lambda _: fleet, listeners=listeners, history=False, score=False) as simulation:
        simulation.run(until=stop)


def repeat_command(scenario: str, settings: Settings) -> str:
    """For a shell. It needs no settings file."""
    words = ["reflex-supervisor", "run", f"./{scenario}" if scenario.startswith("-") else scenario]
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude={"speed"})
    for name in _NAMED_OPTIONS:
        words += [f"--{name}", str(changed.pop(name))] if name in changed else []
    if batteries := changed.pop("batteries", None):  # whole, since a drone's name may hold a dot
        changed["batteries"] = json.dumps(batteries)
    for key, value in flatten(changed).items():
        words += ["--set", f"{key}={value}"]
    return shlex.join(words)
