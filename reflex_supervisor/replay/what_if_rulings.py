"""How other rules or thresholds would have ruled on each recorded answer.

The run is replayed as flown, and the other rules are asked for a second opinion that is never carried out. Each is
exact for its own moment; together they are no flight, since the first to be carried out would change what follows.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

from reflex_supervisor.core.records import Decision
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.core.vocabulary import Verdict
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.replay.steps import SupervisorReplay
from reflex_supervisor.supervisor.actions import Ruling
from reflex_supervisor.supervisor.rules.catalog import load_rulebook
from reflex_supervisor.supervisor.rules.rulebook import Proposal, arbitrate
from reflex_supervisor.supervisor.situation import Situation
from reflex_supervisor.supervisor.supervisor import Supervisor


@dataclass
class RulingChange:
    """Verdict, rule and action, as flown and as they would have been."""

    recorded: str
    what_if: str
    count: int
    first_decision: int
    first_time_s: float


@dataclass
class Rulings:
    answers: int = 0
    changed: int = 0
    changes: list[RulingChange] = field(default_factory=list)  # the commonest first


class _SecondOpinion:
    def __init__(self, flown: Settings, other: Settings) -> None:
        self.rulings: dict[str, Ruling] = {}  # by drone, until collected
        self._thresholds, self._rulebook = other.thresholds, load_rulebook(other.rules)
        self._lacks_budgets = self._rulebook.plans_ahead and not load_rulebook(flown.rules).plans_ahead

    def __call__(self, situation: Situation, proposal: Proposal) -> None:
        """An answer rule that never rules, and leaves the fleet as it found it."""
        fleet, index = situation.fleet, situation.index
        plans, thresholds = fleet.plans.matrix.copy(), fleet.thresholds
        fleet.thresholds = self._thresholds
        if self._lacks_budgets:
            fleet.assess()
        situation = Situation(fleet, index)
        ruling = arbitrate(self._rulebook.on_answer, situation, proposal)
        if ruling is None and proposal.action:
            ruling = Ruling(proposal.action, None, Verdict.ACCEPTED)
        if ruling:
            self.rulings[fleet.scenario.drones[index].name] = ruling
        fleet.plans.matrix[:], fleet.thresholds = plans, thresholds


def rule_again(run: Run, settings: Settings) -> Rulings:
    opinion, flown = _SecondOpinion(run.info.settings, settings), load_rulebook(run.info.settings.rules)
    rulebook = replace(flown, on_answer=[opinion, *flown.on_answer])
    node = SupervisorReplay(run, run.info, build=partial(Supervisor, rulebook=rulebook))
    counts: Counter[tuple[str, str]] = Counter()
    first: dict[tuple[str, str], Decision] = {}
    for step in node.steps():
        for _, decision in step.decisions:
            if decision and (ruling := opinion.rulings.pop(decision.drone, None)):
                pair = (
                    _label(decision.verdict, decision.rule, decision.executed),
                    _label(ruling.verdict, ruling.rule, ruling.action),
                )
                counts[pair] += 1
                first.setdefault(pair, decision)
    changes = [
        RulingChange(*pair, count, first[pair].id, first[pair].time_s)
        for pair, count in counts.most_common()
        if pair[0] != pair[1]
    ]
    return Rulings(counts.total(), sum(change.count for change in changes), changes)


def _label(verdict: Verdict, rule: str | None, action: str | None) -> str:
    return f"{verdict} by {rule}: {action}" if rule else f"{verdict}: {action}"
