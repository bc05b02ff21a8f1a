"""Imitates the standard rules. After the first round the pupil flies, and the rules say what they would have done."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.experiments.workers import each_in_parallel
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.models.learned.weights import ENDS, Networks
from reflex_supervisor.models.stand_ins import MEDIAN_LATENCY_S
from reflex_supervisor.training.fitting import fit_choices, fit_forecasts
from reflex_supervisor.training.lessons import (
    FEW_CHARGERS,
    IN_CHARGE,
    Examples,
    LabelledChoices,
    Lesson,
    Outcomes,
    fly_lesson,
)

ROUNDS = 3
WIDTHS = {"flight": (64, 32), "work": (64, 32), "forecast": (32, 16)}

_CHARGERS = {"drones": 6, "minutes": 15}
_CRAMPED = {"drones": 4, "minutes": 5}
_ALWAYS = {"decisions.ask": "always", "minutes": 3}
# Flown in turn. Maps of the usual kind teach the most; the others keep the model from relying on them.
_CURRICULUM: tuple[tuple[str, dict[str, Any]], ...] = (
    ("generated", {}),
    ("jobs", {"minutes": 20}),
    ("generated", {"drones": 14, "minutes": 6}),
    ("awkward", _CRAMPED),
    ("generated", {"vehicle": "px4"}),
    ("generated", _ALWAYS),
    ("contacts", {"drones": 5, "minutes": 2}),
    (FEW_CHARGERS, _CHARGERS),
    ("generated", {"drones": 4, "vehicle": "px4"}),
    ("generated", _ALWAYS | {"rules": "standard"}),
    ("rugged", _CRAMPED),
)


def imitate(
    flights: int,
    takeoff_spare: float,
    seeds: Iterator[int],
    workers: int | None,
    rng: np.random.Generator,
    on_flight: Callable[[str], None],
) -> tuple[Networks, dict[str, Any]]:
    """With an account of what they were fitted to."""
    pupil = Networks(**{name: Perceptron.random((ins, *WIDTHS[name], outs), rng) for name, (ins, outs) in ENDS.items()})
    curriculum, examples = enumerate(itertools.cycle(_CURRICULUM)), list[Examples]()
    for number, part in enumerate(np.array_split(np.arange(flights), min(ROUNDS, flights))):
        lessons = [_lesson(*next(curriculum), next(seeds), takeoff_spare, pupil if number else None) for _ in part]
        flown = {}
        for place, found in each_in_parallel(fly_lesson, lessons, workers):
            flown[place] = found
            on_flight(f"imitating the rules, round {number + 1}")
        examples += [flown[place] for place in sorted(flown)]
        flight, work, forecast = (
            list(map(np.concatenate, zip(*kind, strict=True))) for kind in zip(*examples, strict=True)
        )
        fit_choices(pupil.flight, LabelledChoices._make(flight), rng)
        fit_choices(pupil.work, LabelledChoices._make(work), rng)
    fit_forecasts(pupil.forecast, Outcomes._make(forecast), rng)
    account = {
        "flights": flights,
        "scenarios": sorted({scenario for scenario, _ in _CURRICULUM[:flights]}),
        "decisions": len(forecast[0]),
        "labels": "choices by the standard rules and the rollouts, forecasts by the simulator",
    }
    return pupil, account


def _lesson(
    turn: int, course: tuple[str, dict[str, Any]], seed: int, takeoff_spare: float, pupil: Networks | None
) -> Lesson:
    """Every other one is flown with Jev's latency."""
    latency = {"decisions.fixed_latency_s": MEDIAN_LATENCY_S * ((turn + turn // len(_CURRICULUM)) % 2), "seed": seed}
    return Lesson(course[0], load_settings(None, IN_CHARGE | latency | course[1]), takeoff_spare, pupil)
