"""Re-derives a run's decisions, intents and commands from its recorded inputs, up to the first difference."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.records import Decision, decode
from reflex_supervisor.core.run_info import describe_run
from reflex_supervisor.recording.reader import Run
from reflex_supervisor.recording.writer import DECISIONS_FILE
from reflex_supervisor.replay.differences import (
    Difference,
    FieldChange,
    decision_changes,
    decision_difference,
    difference_at,
    frame_difference,
    request_difference,
)
from reflex_supervisor.replay.feeds import Feed
from reflex_supervisor.replay.steps import BackstopReplay, Gap, ReplayedStep, SupervisorReplay, in_time_order

LAST_SECOND_TICKS = 10  # what a killed recorder may lose; a gap that leaves no more unchecked is only a ragged end


@dataclass
class Replay:
    identical: bool  # everything recorded was re-derived, and nothing differs
    checked: dict[str, int]  # decisions, intents and commands found the same
    difference: Difference | None
    gaps: list[Gap]
    complete: bool
    problems: list[str]
    other_release: bool = False  # then a difference is between two releases' logic, and says nothing of the recording
    other_software: dict[str, list[str]] = field(default_factory=dict)  # by name: the recorded version, and this one


def replay(run: Run) -> Replay:
    if run.info.imported:
        raise InputError(f"{run.path}: was imported from logs, so it has no decision to replay; use `report` or `view`")
    run.share_messages()
    nodes = SupervisorReplay(run, run.info), BackstopReplay(run, run.info)
    names, log = run.info.scenario.names, _DecisionLog(run)
    ticks: Counter[str] = Counter()
    decisions, difference = 0, None
    for node, step in in_time_order(*nodes):
        found = decision_difference(step) or request_difference(step) or frame_difference(step, names)
        if found and (missing := step.doubt()):
            node.give_up(step.recorded.header, missing)
        elif difference := found or log.difference(step):
            break
        else:
            ticks[node.node] += 1
            decisions += len(step.decisions)
    may_be_ragged = run.info.live or not run.complete
    gaps = [gap for node in nodes for gap in node.gaps.values()]
    if difference is None:
        gaps += [
            Gap(node.node, 0, 0, 0.0, f"all of {node.output.name}")
            for node in nodes
            if not (ticks[node.node] or node.gaps)
        ]
        gaps = [gap for gap in gaps if not (may_be_ragged and gap.tick and gap.unchecked_ticks <= LAST_SECOND_TICKS)]
    here = describe_run(run.info.scenario, run.info.settings).software
    return Replay(
        identical=not (difference or gaps),
        checked={"decisions": decisions, "intents": ticks["supervisor"], "commands": ticks["backstop"]},
        difference=difference,
        gaps=sorted(gaps, key=lambda gap: gap.time_s),
        complete=run.complete,
        problems=run.problems,
        other_release=not run.info.is_of_this_release,
        other_software={
            name: [version, here[name]]
            for name, version in run.info.software.items()
            if here.get(name, version) != version
        },
    )


class _DecisionLog:
    """decisions.jsonl repeats the bag's decisions for people and scripts, so it must say the same."""

    def __init__(self, run: Run) -> None:
        self._run, self._path = run, run.path / DECISIONS_FILE
        self._present = self._path.is_file()
        self._lines = Feed(_read_log(self._path), lambda item: (item.generation, item.id), lambda item: item.time_s)

    def difference(self, step: ReplayedStep) -> Difference | None:
        for _, replayed in step.decisions if self._present else ():
            assert replayed is not None
            logged = self._lines.near(step.time_s, (replayed.generation, replayed.id))
            changes = decision_changes(logged[0], replayed) if logged else []
            if not logged and self._run.complete:
                changes = [FieldChange("line", "missing or unreadable", "present")]
            if changes:
                return difference_at(step, DECISIONS_FILE, replayed.drone, replayed.id, changes)
        return None


def _read_log(path: Path) -> Iterator[Decision]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            try:
                yield decode(Decision, line)
            except ValueError:
                continue
