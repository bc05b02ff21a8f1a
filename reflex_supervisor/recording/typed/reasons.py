"""Why a drone flies as it does, as standard messages. A key keeps its place in every message of its topic."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from reflex_supervisor.core.records import Decision, Event, EventKind
from reflex_supervisor.core.table import Row
from reflex_supervisor.core.vocabulary import Action, Cause, Mode, Standing, Verb, Verdict
from reflex_supervisor.recording.typed import messages as ros
from reflex_supervisor.recording.typed.messages import RosMessage

_NUMBERS = ("confidence", "latency_s", "disruption", "persistent_blockage", "traffic_conflict", "collision_risk")
_ERROR, _WARNING, _INFO, _DEBUG = ros.LogLine.ERROR, ros.LogLine.WARN, ros.LogLine.INFO, ros.LogLine.DEBUG
_SEVERITIES = {
    **dict.fromkeys((EventKind.COLLISION, EventKind.CONTACT_COLLISION, EventKind.FLAT_BATTERY), _ERROR),
    **dict.fromkeys((EventKind.SEPARATION_LOSS, EventKind.OFF_SITE_LANDING, EventKind.RECOVERY), _WARNING),
    **dict.fromkeys((EventKind.ALARM, EventKind.NOT_OBEYED), _WARNING),
    **dict.fromkeys((EventKind.RULE, EventKind.ADVICE), _DEBUG),
}


def backstop_status(stamp: RosMessage, command: Row, names: Sequence[str]) -> RosMessage:
    values = {
        "cause": int(command.cause),
        "blocker": names[int(command.blocker)] if 0 <= command.blocker < len(names) and command.cause else "",
        "verb": _name(Verb, command.verb),
        "mode": _name(Mode, command.mode),
        "standing": _name(Standing, command.standing),
        "speed": float(command.speed),
    }
    return _status(stamp, "backstop", _name(Cause, command.cause), bool(command.cause), values)


def decision_status(stamp: RosMessage, decision: Decision, other_questions: Iterable[str]) -> RosMessage:
    """A number that the model did not give, as for an action that was not offered, is `nan`."""
    chances = decision.probabilities or {}
    numbers = {
        **{name: getattr(decision, name) for name in _NUMBERS},
        **{f"p_{action}": chances.get(action) for action in Action},
        **{question: decision.answer_to(question) for question in other_questions},
    }
    values = {"verdict": decision.verdict, "rule": decision.rule or "", "choice": decision.choice or ""}
    values |= {name: "nan" if number is None else f"{number:.6g}" for name, number in numbers.items()}
    return _status(stamp, "decision", decision.executed or "", decision.verdict != Verdict.ACCEPTED, values)


def log_line(stamp: RosMessage, event: Event) -> RosMessage:
    detail = event.detail.get("message") or ", ".join(f"{key} {value}" for key, value in event.detail.items())
    text = f"{event.detail.get('alarm', event.kind)}: {detail}"
    return ros.LogLine(stamp, _SEVERITIES.get(event.kind, _INFO), ", ".join(event.drones) or "fleet", text, "", "", 0)


def _status(stamp: RosMessage, name: str, text: str, warns: bool, values: Mapping[str, object]) -> RosMessage:
    level = ros.DiagnosticStatus.WARN if warns else ros.DiagnosticStatus.OK
    pairs = [ros.KeyValue(key, str(value)) for key, value in values.items()]
    return ros.DiagnosticArray(ros.RosHeader(stamp, ""), [ros.DiagnosticStatus(level, name, text, "", pairs)])


def _name(kind: type[IntEnum], value: float) -> str:
    """A later release may have recorded a member that this one lacks."""
    try:
        return kind(int(value)).name
    except ValueError:
        return f"{value:g}"
