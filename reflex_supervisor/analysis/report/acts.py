"""What was done to each drone: the model's answers as ruled, the rules between answers, and the backstop's landings."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

from reflex_supervisor.core.records import Decision, Event, EventKind

DECISIONS_SHOWN = 6
APPROACH_S = 10.0
ACTS_KEPT = 500  # of each rule; the summary counts them all

_RECENT_ACTS = 200  # of one drone: a rule acts at most once a tick


@dataclass(frozen=True, eq=False)
class Act:
    time_s: float
    drone: str
    rule: str | None  # None for an answer that was accepted
    executed: str | None
    decision: Decision | None = None  # None between answers
    by_backstop: bool = False


class Acts:
    """Give it decisions and events in time order."""

    def __init__(self) -> None:
        self.by_rule: dict[str, list[Act]] = defaultdict(list)
        self._answers: dict[str, deque[Act]] = defaultdict(lambda: deque(maxlen=DECISIONS_SHOWN))
        self._recent: dict[str, deque[Act]] = defaultdict(lambda: deque(maxlen=_RECENT_ACTS))
        self._latest: dict[str, dict[str, Act]] = defaultdict(dict)  # by drone and rule
        self._landed: set[str] = set()

    def decision(self, decision: Decision) -> None:
        brief = replace(decision, request="", reply="")
        act = Act(decision.time_s, decision.drone, decision.rule, decision.executed, brief)
        self._answers[act.drone].append(act)
        self._keep(act)

    def event(self, event: Event) -> None:
        for drone in event.drones:
            if event.kind == EventKind.RULE:
                self._keep(Act(event.time_s, drone, str(event.detail.get("rule")), event.detail.get("executed")))
            elif event.kind == EventKind.RECOVERY:
                self._keep(Act(event.time_s, drone, str(event.detail.get("cause")), "LAND", by_backstop=True))
            elif event.kind in (EventKind.LANDING, EventKind.OFF_SITE_LANDING):
                self._landed.add(drone)

    def before(self, drone: str, time_s: float) -> list[Act]:
        """Its last decisions, every rule's act during the approach, and each rule's last act in its latest flight.

        One act can stay in force for long: a drone that a rule sends home may not be asked again.
        """
        answers = self._answers[drone]
        approach = (act for act in self._recent[drone] if act.time_s >= time_s - APPROACH_S)
        return sorted(dict.fromkeys((*answers, *approach, *self._latest[drone].values())), key=lambda act: act.time_s)

    def _keep(self, act: Act) -> None:
        if act.drone in self._landed:  # only now, since what brought a parked drone here is part of its story
            self._landed.remove(act.drone)
            self._latest[act.drone].clear()
        if act.rule is None:
            return
        self._recent[act.drone].append(act)
        self._latest[act.drone][act.rule] = act
        if not act.by_backstop and len(self.by_rule[act.rule]) < ACTS_KEPT:
            self.by_rule[act.rule].append(act)
