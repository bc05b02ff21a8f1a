"""What the server knows of one run, and its way to the backstop."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reflex_supervisor.analysis.counting.job_tally import JobTally
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.errors import InputError, RunError
from reflex_supervisor.core.frames import Commands, FleetState
from reflex_supervisor.core.goals import GoalStatus
from reflex_supervisor.core.input_files import suggest
from reflex_supervisor.core.records import Amendment, Decision, Event, EventKind, Order
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.submissions import Receipt, Submission
from reflex_supervisor.core.topics import AMENDMENTS, COMMAND, DECISIONS, EVENTS, RECEIPTS, STATE, Message, Topic
from reflex_supervisor.core.vocabulary import Standing
from reflex_supervisor.gate.changes import Change, change_in
from reflex_supervisor.runtime.live.inputs import Newest

FOLLOWED = (STATE, COMMAND, DECISIONS, EVENTS, AMENDMENTS, RECEIPTS)
RECORDS_KEPT = 2000
HEARD_WITHIN_S = 5.0  # an order older than this is known, or too old for the publisher to have kept it

Witness = Callable[[str, float], object]  # hears what a drone was seen to do, and when


@dataclass(frozen=True)
class Snapshot:
    original: RunInfo
    info: RunInfo  # as amended
    amendment: Amendment
    state: FleetState
    commands: Commands
    decisions: list[Decision]
    events: list[Event]
    changes: tuple[Change, ...]
    goals: dict[str, GoalStatus]
    jobs: JobTally

    @property
    def heard_s(self) -> float:
        """The operator's orders are known up to this time."""
        orders_s = [change.time_s for change in self.changes if not change.of_plan]
        return max([self.commands.header.time_s - HEARD_WITHIN_S, *orders_s])

    def index_of(self, drone: str) -> int:
        names = self.info.scenario.names
        if drone not in names:
            raise InputError(f"there is no drone '{drone}'; {suggest(drone, names)}")
        return names.index(drone)


class FleetView:
    """One thread observes, and any may take a snapshot. `send` returns once a snapshot would show the answer."""

    def __init__(self, namespace: str, info: RunInfo, send: Callable[[Order | Submission], Event]) -> None:
        self.namespace, self.send = namespace, send
        self._revisions = Revisions(info)
        self._plan = info, self._revisions.newest
        self._state, self._commands = Newest[FleetState](), Newest[Commands]()
        self._decisions, self._events = deque[Decision](maxlen=RECORDS_KEPT), deque[Event](maxlen=RECORDS_KEPT)
        self._witnesses: dict[int, Witness | None] = {}
        self._relaunching: set[int] = set()  # drones whose witness outlasts a landing
        self._changes = deque[Change](maxlen=RECORDS_KEPT)
        self._goals: dict[str, GoalStatus] = {}
        self._jobs = JobTally(info.scenario)
        self.on_change: Callable[[Change], object] = lambda change: None

    def observe(self, topic: Topic, message: Message) -> None:
        if isinstance(message, FleetState) and topic is STATE:
            before = self._state.frame
            if self._state.offer(message) and before:
                self._tell_witnesses(before, message)
        elif isinstance(message, Commands):
            self._commands.offer(message)
        elif isinstance(message, Decision):
            self._decisions.append(message)
        elif isinstance(message, Event) and message.kind not in (EventKind.RULE, EventKind.PHOTO):
            self._events.append(message)
            self._jobs.count(message)
            if change := change_in(message):
                self._changes.append(change)
                self.on_change(change)
        elif isinstance(message, Receipt):
            self._goals = self._goals | {item.drone: item for item in message.statuses if item.is_of_the_drone}
        elif isinstance(message, Amendment) and self._revisions.offer(message):
            self._plan = self._revisions.info, message

    def watch(self, witnesses: Mapping[int, Witness | None], relaunching: bool = False) -> dict[int, Witness | None]:
        """Each drone until it next touches down, or has another witness. Returns the ones that are replaced."""
        before = {index: self._witnesses.get(index) for index in witnesses}
        self._witnesses.update(witnesses)
        self._relaunching = (
            self._relaunching.union(witnesses) if relaunching else self._relaunching.difference(witnesses)
        )
        return before

    @property
    def is_complete(self) -> bool:
        commands = self._commands.frame
        return bool(self._state.frame and commands and commands.header.revision <= self._plan[1].revision)

    def shows(self, order: Order | Submission, answer: Event) -> bool:
        commands, detail = self._commands.frame, answer.detail
        if isinstance(order, Submission) or not detail["accepted"]:
            return True
        if order.amendment:
            return self._plan[1].revision >= order.amendment.revision
        return bool(
            commands and commands.header.generation == detail["generation"] and commands.header.seq >= detail["tick"]
        )

    def snapshot(self) -> Snapshot:
        state, commands = self._state.frame, self._commands.frame
        if not (state and commands and self.is_complete):
            raise RunError("the fleet is still starting; try again in a moment")
        records = list(self._decisions), list(self._events)
        changes = tuple(self._changes)
        return Snapshot(
            self._revisions.original, *self._plan, state, commands, *records, changes, self._goals, self._jobs
        )

    def _tell_witnesses(self, before: FleetState, state: FleetState) -> None:
        for index in list(self._relaunching):
            if before.standing[index] != state.standing[index] == Standing.STANDBY:
                self._relaunching.discard(index)
                if not before.airborne[index]:
                    self._witnesses.pop(index, None)
        for index, witness in list(self._witnesses.items()):
            if witness and state.airborne[index] != before.airborne[index]:
                deed = "left the ground" if state.airborne[index] else "came down"
                name, place = self._plan[0].scenario.drones[index].name, f"{state.x[index]:z.0f}, {state.y[index]:z.0f}"
                witness(f"{name} {deed} at {place}", state.header.time_s)
                if not (state.airborne[index] or index in self._relaunching):
                    del self._witnesses[index]
