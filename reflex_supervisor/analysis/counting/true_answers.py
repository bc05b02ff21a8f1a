"""Keeps the true answer to each forecast, decision by decision, where a summary needs only their sums."""

from reflex_supervisor.analysis.counting.calibration import Calibration
from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.table import Floats


class TrueAnswers(Calibration):
    """Give it to a `Scorekeeper`. A question that was not asked has a truth too, where the run shows one."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self._truths: dict[tuple[int, int], dict[str, bool]] = {}
        self._awaiting_lap: list[list[dict[str, bool]]] = [[] for _ in scenario.drones]

    def of(self, generation: int, decision_id: int) -> dict[str, bool]:
        return self._truths.get((generation, decision_id), {})

    def score(self, drone: int, decision: Decision, loss_in_s: Floats, reading_counts: Floats) -> None:
        super().score(drone, decision, loss_in_s, reading_counts)
        truths = self._truths[decision.generation, decision.id] = self.known_at_once(drone, loss_in_s, reading_counts)
        if '"disruption"' in decision.request:  # only on a mission is there a lap under way
            self._awaiting_lap[drone].append(truths)

    def end_lap(self, drone: int, completed: bool) -> None:
        super().end_lap(drone, completed)
        for truths in self._awaiting_lap[drone]:
            truths["disruption"] = not completed
        self._awaiting_lap[drone].clear()
