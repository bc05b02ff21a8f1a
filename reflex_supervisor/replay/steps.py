"""Steps the supervisor and the backstop again, each generation on the very inputs that its outputs cite."""

import copy
import heapq
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from reflex_supervisor.backstop.backstop import Backstop
from reflex_supervisor.core.advice import Advice, advice_in
from reflex_supervisor.core.amendments import Revisions
from reflex_supervisor.core.frames import Commands, FleetState, Frame, Header, Intents
from reflex_supervisor.core.ports import ModelReply, ModelRequest
from reflex_supervisor.core.records import Amendment, Decision, Event, EventKind, OrderKind, order_in
from reflex_supervisor.core.run_info import RunInfo
from reflex_supervisor.core.topics import AMENDMENTS, COMMAND, DECISIONS, EVENTS, INTENT, STATE, Topic
from reflex_supervisor.core.vocabulary import TICK_S
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.replay.advice import RecordedAdvice
from reflex_supervisor.replay.feeds import Feed, frame_feed
from reflex_supervisor.replay.submissions import RecordedSubmissions
from reflex_supervisor.supervisor.supervisor import Supervisor

Input = TypeVar("Input", bound=Frame)

_CUT_TICKS = 3  # where a recording is cut, its topics may end this far apart
_REPLY_SLACK_S = 1.0


@dataclass
class ReplayedStep:
    """One tick of one node: what it put out then, and what it puts out now."""

    node: str
    recorded: Intents
    replayed: Intents
    decisions: list[tuple[Decision | None, Decision | None]] = field(default_factory=list)  # recorded, replayed
    requests: list[tuple[Decision | None, ModelRequest]] = field(default_factory=list)  # None: never answered
    doubt: Callable[[], str | None] = lambda: None  # what the recording may lack, should this step differ
    advice: list[tuple[Advice, Advice | None]] = field(default_factory=list)  # recorded, replayed

    @property
    def time_s(self) -> float:
        return self.recorded.header.time_s


@dataclass
class Gap:
    """An input is missing. The node's memory depends on it, so the rest of that generation cannot be checked."""

    node: str
    generation: int
    tick: int
    time_s: float
    missing: str
    unchecked_ticks: int = 0


class _MissingError(Exception):
    pass


def recorded_reply(decision: Decision) -> ModelReply:
    return ModelReply(decision.id, decision.latency_s, decision.reply, decision.transport_error, decision.retry_after_s)


class NodeReplay(ABC):
    node: ClassVar[str]
    output: ClassVar[Topic]

    def __init__(self, run: Run, info: RunInfo) -> None:
        self.gaps: dict[int, Gap] = {}  # by generation
        self._run, self._info = run, info
        (self._outputs,) = itertools.tee(run.stream(self.output, Intents), 1)
        self._states = frame_feed(run.stream(STATE, FleetState))
        self._clear_of_a_cut = self._goes_on_for(_CUT_TICKS)
        self._next_seq: dict[int, int] = {}
        self._last_cited: dict[tuple[int, Topic], Frame] = {}
        self._revised = {0: info}
        # Only the logic that flew can tell that a record is missing. Other logic asks and orders other things.
        self._is_as_flown = info is run.info and info.is_of_this_release

    def steps(self) -> Iterator[ReplayedStep]:
        for recorded in self._outputs:
            header = recorded.header
            expected = self._next_seq.get(header.generation, 0)
            if header.seq < expected:
                continue  # recorded twice
            self._next_seq[header.generation] = header.seq + 1
            if gap := self.gaps.get(header.generation):
                gap.unchecked_ticks += 1 + header.seq - expected
            elif header.seq > expected:
                self.give_up(header, f"{self.output.name} {expected} to {header.seq - 1}", header.seq - expected)
            else:
                try:
                    yield self._step(recorded)
                except _MissingError as missing:
                    self.give_up(header, str(missing))

    def give_up(self, header: Header, missing: str, ticks_ago: int = 0) -> None:
        time_s = round(header.time_s - ticks_ago * TICK_S, 3)
        gap = Gap(self.node, header.generation, header.seq - ticks_ago, time_s, missing, 1 + ticks_ago)
        self.gaps[header.generation] = gap

    @abstractmethod
    def _step(self, recorded: Intents) -> ReplayedStep: ...

    def _cited(self, topic: Topic, feed: Feed[Input], by: Header, generation: int, seq: int, age_s: float) -> Input:
        frames = feed.near(by.time_s - age_s, (generation, seq))
        # A node whose input fell silent cites one frame for longer than the feed keeps it.
        frame = frames[0] if frames else self._last_cited.get((by.generation, topic))
        if frame is None or (frame.header.generation, frame.header.seq) != (generation, seq):
            raise _MissingError(f"{topic.name} {seq}")
        self._last_cited[by.generation, topic] = frame
        return frame  # type: ignore[return-value]

    def _info_for(self, by: Header) -> RunInfo:
        """With the amendment that a header cites."""
        if by.revision not in self._revised:
            cited = (item for item in self._run.stream(AMENDMENTS, Amendment) if item.revision == by.revision)
            revisions = Revisions(self._info)
            if not any(map(revisions.offer, cited)):
                raise _MissingError(f"{AMENDMENTS.name} {by.revision}")
            self._revised[by.revision] = revisions.info
        return self._revised[by.revision]

    def _state(self, by: Header) -> FleetState:
        return self._cited(STATE, self._states, by, by.state_generation, by.state_seq, by.state_age_s)

    def _peer(self, topic: Topic, feed: Feed[Input], by: Header) -> Input | None:
        if by.peer_seq == Header().peer_seq:
            return None
        return self._cited(topic, feed, by, by.peer_generation, by.peer_seq, by.peer_age_s)

    def _goes_on_for(self, ticks: int) -> Callable[[Header], bool]:
        """Tells whether a generation's recording reaches that far beyond the frame in hand."""

        def goes_on(header: Header) -> bool:
            ahead = frame_feed(copy.copy(self._outputs))
            return bool(ahead.near(header.time_s + ticks * TICK_S, (header.generation, header.seq + ticks)))

        return goes_on

    def _lost_in_a_cut(self, header: Header) -> str | None:
        may_be_cut = self._info.live or not self._run.complete
        return "the last records before a cut" if may_be_cut and not self._clear_of_a_cut(header) else None


class SupervisorReplay(NodeReplay):
    node, output = "supervisor", INTENT

    def __init__(
        self,
        run: Run,
        info: RunInfo,
        reply_to: Callable[[Decision], ModelReply] = recorded_reply,
        build: Callable[[RunInfo, int], Supervisor] = Supervisor,
    ) -> None:
        super().__init__(run, info)
        self._reply_to, self._build = reply_to, build
        self._supervisors: dict[int, Supervisor] = {}
        self._commands = frame_feed(run.stream(COMMAND, Commands))
        patience_s = run.info.settings.decisions.deadline_s + _REPLY_SLACK_S
        self._outlasts_a_deadline = self._goes_on_for(math.ceil(patience_s / TICK_S))
        by_tick, by_id = itertools.tee(run.stream(DECISIONS, Decision))
        self._consumed = Feed(by_tick, lambda item: (item.generation, item.tick), lambda item: item.time_s)
        self._answers = Feed(by_id, lambda item: (item.generation, item.id), lambda item: item.asked_s, patience_s)
        self._advice = RecordedAdvice(run, self._goes_on_for)
        self._submissions = RecordedSubmissions(run)

    def _step(self, recorded: Intents) -> ReplayedStep:
        header = recorded.header
        now_s, generation = header.time_s, header.generation
        state, commands = self._state(header), self._peer(COMMAND, self._commands, header)
        decisions = list({item.id: item for item in self._consumed.near(now_s, (generation, header.seq))}.values())
        if generation not in self._supervisors:
            self._supervisors[generation] = self._build(self._info, generation)
        advice = self._advice.heard_in(header)
        replies = [*map(self._reply_to, decisions), *(item.as_reply() for item in advice)]
        self._supervisors[generation].amend(self._info_for(header))
        self._supervisors[generation].submit(self._submissions.taken_in(header))
        output = self._supervisors[generation].step(now_s, state, commands, replies)
        requests = []
        for request in output.requests:
            if request.to_adviser:
                if self._is_as_flown and self._advice.is_lost(request, header):
                    raise _MissingError(f"advice {request.id}")
                continue
            answers = self._answers.near(now_s, (generation, request.id))
            if not answers and self._is_as_flown and self._outlasts_a_deadline(header):
                raise _MissingError(f"decision {request.id}")
            requests.append((answers[0] if answers else None, request))
        pairs = list(itertools.zip_longest(decisions, output.decisions))
        derived = {item.id: item for item in advice_in(output.events)}
        heard = [(item, derived.get(item.id)) for item in advice]

        def doubt() -> str | None:
            return self._submissions.lost_by(header) or self._lost_in_a_cut(header)

        return ReplayedStep(self.node, recorded, output.intents, pairs, requests, doubt, heard)


class BackstopReplay(NodeReplay):
    node, output = "backstop", COMMAND

    def __init__(self, run: Run, info: RunInfo) -> None:
        super().__init__(run, info)
        self._backstops: dict[int, Backstop] = {}
        self._intents = frame_feed(run.stream(INTENT, Intents))
        served = (event for event in run.stream(EVENTS, Event) if _is_served_order(event))
        self._orders = Feed(served, lambda ack: (ack.detail["generation"], ack.detail["tick"]), lambda ack: ack.time_s)

    def _step(self, recorded: Intents) -> ReplayedStep:
        header = recorded.header
        now_s, generation = header.time_s, header.generation
        state, intents = self._state(header), self._peer(INTENT, self._intents, header)
        details = [event.detail for event in self._orders.near(now_s, (generation, header.seq))]
        orders = [order_in(detail) for detail in details]
        if generation not in self._backstops:
            self._backstops[generation] = Backstop(self._info, generation)
        self._backstops[generation].amend(self._info_for(header))
        commands = self._backstops[generation].step(now_s, state, intents, orders).commands

        def doubt() -> str | None:
            unexplained = not orders and (commands.standing != recorded.rows["standing"]).any()
            if unexplained and self._run.info.is_of_this_release:
                return "an order's acknowledgement"
            return self._lost_in_a_cut(header)

        return ReplayedStep(self.node, recorded, commands, doubt=doubt)


def _is_served_order(event: Event) -> bool:
    """An order that a node refused by itself has no tick: it never reached the backstop's step."""
    detail = event.detail
    return (
        event.kind is EventKind.ORDER
        and all(isinstance(detail.get(key), int) for key in ("generation", "tick"))
        and isinstance(detail.get("order"), str)
        and isinstance(detail.get("drone", False), str | None)
        and detail.get("kind") in list(OrderKind)
    )


def in_time_order(*nodes: NodeReplay) -> Iterator[tuple[NodeReplay, ReplayedStep]]:
    """Within a tick, in the order given."""
    streams = (zip(itertools.repeat(node), node.steps(), strict=False) for node in nodes)
    return heapq.merge(*streams, key=lambda pair: pair[1].time_s)
