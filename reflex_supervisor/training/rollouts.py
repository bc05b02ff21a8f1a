"""Improves on one habit of the rules by trying others: they always charge to the brim."""

import math
import statistics
from collections.abc import Callable, Iterator

from reflex_supervisor.core.catalog import GENERATED
from reflex_supervisor.core.settings import load_settings
from reflex_supervisor.experiments.workers import each_in_parallel
from reflex_supervisor.training.lessons import IN_CHARGE, Lesson, score_of_lesson

TAKEOFF_SPARES = (math.inf, 20.0, 10.0)  # battery to spare after a lap, with which to stop charging; first the rules'


def best_takeoff_spare(
    maps: int, seeds: Iterator[int], workers: int | None, on_flight: Callable[[str], None]
) -> tuple[float, dict[str, float]]:
    """Each is flown on the same maps. Returns the one that scored most, and the mean score of each."""
    flights = [load_settings(None, IN_CHARGE | {"seed": next(seeds)}) for _ in range(maps)]
    lessons = [Lesson(GENERATED, settings, spare, slip=0) for spare in TAKEOFF_SPARES for settings in flights]
    scores: dict[float, list[float]] = {spare: [] for spare in TAKEOFF_SPARES}
    for number, score in each_in_parallel(score_of_lesson, lessons, workers):
        scores[lessons[number].takeoff_spare].append(score)
        on_flight("trying when to stop charging")
    means = {spare: statistics.fmean(found or [0]) for spare, found in scores.items()}
    told = {"full" if math.isinf(spare) else f"{spare:g} to spare": round(mean, 2) for spare, mean in means.items()}
    return max(means, key=means.__getitem__), told
