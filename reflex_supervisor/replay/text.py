"""Replays and what-ifs, for a terminal."""

import json
from collections.abc import Iterator

from reflex_supervisor.analysis.tables import markdown_table
from reflex_supervisor.recording.writer import DECISIONS_FILE
from reflex_supervisor.replay.differences import Difference
from reflex_supervisor.replay.replay import Replay
from reflex_supervisor.replay.what_if import Validity, WhatIf
from reflex_supervisor.replay.what_if_model import Agreement
from reflex_supervisor.replay.what_if_rulings import Rulings

_ROWS_SHOWN = 10
_VALUE_WIDTH = 60
_OTHER_RELEASE = "This run was flown by another release of reflex-supervisor, whose code differs from this one's."
_NO_FAULT = "What follows is no fault in the recording. To check the run, replay it with the release that flew it."


def replay_text(replay: Replay) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in replay.checked.items())
    lines = [_OTHER_RELEASE] if replay.other_release else []
    if replay.difference:
        if replay.other_release and replay.difference.kind != DECISIONS_FILE:
            lines += [_NO_FAULT, "", f"The releases part {_difference(replay.difference, 'This release')}"]
        else:
            lines.append(f"First difference {_difference(replay.difference, 'Replayed')}")
        lines += ["", f"The same until then: {counts}."]
        lines += [
            f"Flown with {name} {old}, replayed with {new}." for name, (old, new) in replay.other_software.items()
        ]
    else:
        lines.append(f"No difference in {'what could be checked: ' if replay.gaps else ''}{counts}.")
    lines += [
        f"Gap at {gap.time_s:.1f} s: the recording lacks {gap.missing}, so the {gap.node} "
        f"(generation {gap.generation}) is unchecked from its tick {gap.tick}."
        for gap in replay.gaps
    ]
    if not replay.complete:
        lines.append(f"The recording is incomplete: {'; '.join(replay.problems)}.")
    return "\n".join(lines)


def what_if_text(what_if: WhatIf) -> str:
    parts = [f"As flown: {replay_text(what_if.as_flown)}"]
    if what_if.validity:
        changes = ", ".join(f"{key}={value}" for key, value in what_if.changes.items()) or "the model is asked again"
        parts.append(f"What if {changes}: {_validity(what_if.validity)}")
    elif what_if.as_flown.other_release:
        parts.append("A what-if needs the release that flew the run; or fly the scenario again with `run`.")
    else:
        parts.append("Since the run does not replay as flown, no difference could be put down to the what-if.")
    if what_if.rulings:
        parts += _rulings(what_if.rulings)
    if what_if.model:
        parts += _agreement(what_if.model)
    return "\n\n".join(parts)


def _difference(difference: Difference, heading: str) -> str:
    subject = f"the {difference.kind}" if "." not in difference.kind else f"the line of {difference.kind}"
    subject += f" for {difference.drone}" if difference.drone else ""
    subject += f" (decision {difference.decision})" if difference.decision is not None else ""
    rows = [[change.field, _short(change.recorded), _short(change.replayed)] for change in difference.changes]
    return (
        f"at {difference.time_s:.1f} s, in tick {difference.tick} of the {difference.node}: {subject}.\n\n"
        + markdown_table(["Field", "Recorded", heading], rows[:_ROWS_SHOWN])
    )


def _validity(validity: Validity) -> str:
    if validity.divergence is None:
        return f"the flight stays the same as far as {validity.ends_by} lets us see, {validity.until_s:.1f} s."
    return (
        f"valid until {validity.until_s:.1f} s. After that the recorded states and replies no longer apply.\n"
        f"The flight would have diverged {_difference(validity.divergence, 'What if')}"
    )


def _rulings(rulings: Rulings) -> Iterator[str]:
    changed = f"{rulings.changed:,} of {rulings.answers:,} answers"
    yield f"Judged one by one on the flight as flown, {changed} would have been ruled otherwise."
    if rulings.changes:
        rows = [
            [
                change.recorded,
                change.what_if,
                change.count,
                f"decision {change.first_decision}, {change.first_time_s:.1f} s",
            ]
            for change in rulings.changes[:_ROWS_SHOWN]
        ]
        yield markdown_table(["Recorded", "What if", "Answers", "First"], rows)


def _agreement(found: Agreement) -> Iterator[str]:
    times = "once" if found.repeats == 1 else f"{found.repeats} times"
    lines = [f"{found.requests:,} recorded requests were sent {times} to {_short(found.model)}."]
    shares = {
        "of its answers choose as the recorded one did": found.agreement,
        "of the requests get the same choice each time": found.same_choice,
        "get the same numbers too": found.same_numbers,
    }
    lines += [f"{share:.1%} {label}." for label, share in shares.items() if share is not None]
    if found.failures:
        lines.append(f"{found.failures:,} calls failed, the first with: {_short(found.first_failure, 200)}")
    yield "\n".join(lines)
    if found.changed_choices:
        choices = [[_short(pair), count] for pair, count in found.changed_choices.items()]
        yield markdown_table(["Choice", "Answers"], choices[:_ROWS_SHOWN])
    if found.numbers:
        rows = [
            [name, *(None if value is None else f"{value:.3f}" for value in vars(spread).values())]
            for name, spread in found.numbers.items()
        ]
        yield markdown_table(["Number", "Mean change", "Mean jitter", "Largest jitter"], rows)


def _short(value: object, width: int = _VALUE_WIDTH) -> str:
    """On one line, and with nothing in a model's text that a terminal would act on."""
    text = value if isinstance(value, str) and value.isprintable() else json.dumps(value)
    return text if len(text) <= width else f"{text[: width - 3]}..."
