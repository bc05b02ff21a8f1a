"""Scores a model's nouls and scores against truth that it was never told."""

from typing import Any

from reflex_supervisor.analysis.counting.encounters import LOOKAHEAD_S
from reflex_supervisor.core.answers import HIGHEST_SCORE
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats

BINS = 10
IMMINENT_S = 5.0

TRUTHS = {
    "traffic_conflict": f"holding their true velocities, it and another lose separation within {LOOKAHEAD_S:g} s",
    "collision_risk": f"holding their true velocities, it and another lose separation within {IMMINENT_S:g} s",
    "persistent_blockage": "its corridor's obstruction is of the persistent kind (scored once it has readings)",
    "disruption": "the lap under way ends in a landing or a crash, not in a completed mission",
}


class Forecasts:
    """Sums by bin of the forecast: all that a Brier score and a reliability curve need."""

    def __init__(self) -> None:
        self._bins: dict[int, list[float]] = {}  # count, forecasts, their squares, hits, forecasts that were hits

    def add(self, forecast: float, happened: bool) -> None:
        sums = self._bin(min(int(forecast * BINS), BINS - 1))
        sums[0] += 1
        sums[1] += forecast
        sums[2] += forecast * forecast
        if happened:
            sums[3] += 1
            sums[4] += forecast

    def absorb(self, waiting: "Forecasts", happened: bool) -> None:
        """Takes over forecasts whose common outcome is now known."""
        for place, (count, total, squares, _, _) in waiting._bins.items():
            sums = self._bin(place)
            for index, value in enumerate((count, total, squares, count * happened, total * happened)):
                sums[index] += value
        waiting._bins.clear()

    def scores(self) -> dict[str, Any]:
        count, _, squares, hits, on_hits = map(sum, zip([0.0] * 5, *self._bins.values(), strict=True))
        base_rate = hits / count if count else 0
        return {
            "count": int(count),
            "base_rate": round(base_rate, 4) if count else None,
            "brier": round(abs(squares - 2 * on_hits + hits) / count, 4) if count else None,
            "brier_of_base_rate": round(base_rate * (1 - base_rate), 4) if count else None,
            "reliability": [
                {"forecast": round(total / size, 4), "observed": round(true / size, 4), "count": int(size)}
                for _, (size, total, _, true, _) in sorted(self._bins.items())
            ],
        }

    def _bin(self, place: int) -> list[float]:
        return self._bins.get(place) or self._bins.setdefault(place, [0.0] * 5)


class Calibration:
    def __init__(self, scenario: Scenario) -> None:
        obstructions = (drone.corridor.obstruction if drone.corridor else None for drone in scenario.drones)
        self._persistent = [
            obstruction is not None and obstruction.kind == "persistent" for obstruction in obstructions
        ]
        self._forecasts = {question: Forecasts() for question in TRUTHS}
        self._this_lap = [Forecasts() for _ in scenario.drones]

    def score(self, drone: int, decision: Decision, loss_in_s: Floats, reading_counts: Floats) -> None:
        """The arrays describe the fleet at the time of asking."""
        forecasts = self._forecasts
        if decision.traffic_conflict is not None:
            forecasts["traffic_conflict"].add(decision.traffic_conflict, loss_in_s[drone] <= LOOKAHEAD_S)
        if decision.collision_risk is not None:
            forecasts["collision_risk"].add(decision.collision_risk / HIGHEST_SCORE, loss_in_s[drone] <= IMMINENT_S)
        if decision.persistent_blockage is not None and reading_counts[drone]:
            forecasts["persistent_blockage"].add(decision.persistent_blockage, self._persistent[drone])
        if decision.disruption is not None:
            self._this_lap[drone].add(decision.disruption / HIGHEST_SCORE, False)

    def end_lap(self, drone: int, completed: bool) -> None:
        self._forecasts["disruption"].absorb(self._this_lap[drone], happened=not completed)

    def scores(self) -> dict[str, Any]:
        return {question: {"truth": truth, **self._forecasts[question].scores()} for question, truth in TRUTHS.items()}
