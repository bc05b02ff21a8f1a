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
HIGHEST_ANSWERS = dict.fromkeys(TRUTHS, 1) | dict.fromkeys(("collision_risk", "disruption"), HIGHEST_SCORE)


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
        for question, happened in self.known_at_once(drone, loss_in_s, reading_counts).items():
            if (answer := getattr(decision, question)) is not None:
                self._forecasts[question].add(answer / HIGHEST_ANSWERS[question], happened)
        if decision.disruption is not None:
            self._this_lap[drone].add(decision.disruption / HIGHEST_SCORE, False)

    def known_at_once(self, drone: int, loss_in_s: Floats, reading_counts: Floats) -> dict[str, bool]:
        """The true answers that need no wait for the lap's end."""
        seconds = loss_in_s.item(drone)
        truths = {"traffic_conflict": seconds <= LOOKAHEAD_S, "collision_risk": seconds <= IMMINENT_S}
        if reading_counts[drone]:
            truths["persistent_blockage"] = self._persistent[drone]
        return truths

    def end_lap(self, drone: int, completed: bool) -> None:
        self._forecasts["disruption"].absorb(self._this_lap[drone], happened=not completed)

    def scores(self) -> dict[str, Any]:
        return {question: {"truth": truth, **self._forecasts[question].scores()} for question, truth in TRUTHS.items()}
