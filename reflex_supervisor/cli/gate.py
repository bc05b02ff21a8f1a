"""`gate`: try the policy, and answer an agent's requests."""

import getpass
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from reflex_supervisor.gate.approvals import Approvals
    from reflex_supervisor.gate.audit_state import HeldRequest

app = Typer(
    name="gate",
    help="Decide what an agent may order. The gate is not a safety system.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_SURROGATE_PAIR = r"(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"

GateFile = Annotated[Path | None, Option("--config", help="The gate's file; default: the built-in config/gate.yaml.")]
HoldId = Annotated[str, Argument(metavar="HOLD", help="Its id, from `gate holds`.")]
Person = Annotated[str | None, Option("--as", metavar="NAME", help="For the audit log; default: your login.")]


@app.command()
def check(
    envelope: Annotated[Path, Argument(metavar="ENVELOPE.json", help="A Reeflex action envelope.")],
    config: GateFile = None,
    as_json: Annotated[bool, Option("--json", help="Changes nothing: the output is always JSON.")] = False,
) -> None:
    """Print the embedded policy's verdict on an envelope, with no budget spent; exit 0 whatever it is."""
    from reflex_supervisor.core.input_files import Document, read_text
    from reflex_supervisor.gate.config import frozen_by_environment, load_config
    from reflex_supervisor.gate.envelope import Envelope, Permission
    from reflex_supervisor.gate.gate import invalid_hold
    from reflex_supervisor.gate.policy import Case, judge

    # JSON is YAML, but for its way of escaping characters such as emoji. The reader of YAML names lines and repeats.
    text = re.sub(_SURROGATE_PAIR, lambda pair: json.loads(f'"{pair[0]}"'), read_text(envelope))
    action = Document(text, str(envelope)).validate(Envelope)
    verdict = judge(Case(action, load_config(config).budget, frozen=frozen_by_environment()))
    if action.approval.present and verdict.decision is not Permission.DENY:
        verdict = invalid_hold("not_found", "an envelope's own word is no approval")
    print(json.dumps({"decision": verdict.decision, "rule": verdict.rule, "reason": verdict.reason}))


@app.command()
def holds(as_json: options.Json = False) -> None:
    """List what agents are waiting for, and what each request would do."""
    overview = _approvals().overview()
    if as_json:
        print(json.dumps(overview))
        return
    if overview["frozen"]:
        print("Frozen: agents can change nothing until `gate unfreeze`.")
    print("\n\n".join(map(_describe, overview["holds"])) or "No request is waiting.")


@app.command()
def approve(hold_id: HoldId, person: Person = None, as_json: options.Json = False) -> None:
    """Let one request go ahead, once. Real vehicles need the operator's token, as for `order start`."""
    from reflex_supervisor.cli.order import ask_for_token

    approvals = _approvals()
    real = next((hold for hold in approvals.overview()["holds"] if hold["id"] == hold_id and hold["real"]), None)
    if real:
        print(_describe(real), file=sys.stderr if as_json else sys.stdout)
    hold = approvals.approve(hold_id, _name(person), ask_for_token() if real else "")
    text = "\n  ".join((f"Approved, for {hold.agent} to use once:", *hold.effect))
    print(_resolved(hold, "approved") if as_json else text)


@app.command()
def reject(hold_id: HoldId, person: Person = None, as_json: options.Json = False) -> None:
    """Refuse one request, or take back an approval that has not been used."""
    hold = _approvals().reject(hold_id, _name(person))
    print(_resolved(hold, "rejected") if as_json else f"Rejected: {hold.effect[0]}")


@app.command()
def freeze(person: Person = None, as_json: options.Json = False) -> None:
    """Refuse every command of every agent, approved or not. Drones fly on, and your own orders still work."""
    _approvals().freeze(True, _name(person))
    print(json.dumps({"frozen": True}) if as_json else "Frozen: agents can only read.")


@app.command()
def unfreeze(person: Person = None, as_json: options.Json = False) -> None:
    """End a freeze."""
    _approvals().freeze(False, _name(person))
    print(json.dumps({"frozen": False}) if as_json else "Agents may give commands again.")


@app.command()
def verify(
    log: Annotated[Path | None, Argument(metavar="[LOG]", help="Default: this machine's audit log.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check the audit log's hash chain and print its last hash; exit 1 if the chain is broken."""
    if log and not log.is_file():
        raise InputError(f"{log}: there is no such file; name an audit.jsonl")
    audit = _approvals(log).log
    with audit.locked(writing=False):
        found = {"log": str(audit.path), "entries": audit.entries, "head": audit.head}
    print(json.dumps(found) if as_json else "{log}: {entries} entries, chain intact, last hash {head}".format(**found))


def _approvals(log: Path | None = None) -> "Approvals":
    from reflex_supervisor.gate.approvals import Approvals
    from reflex_supervisor.gate.audit import default_log

    return Approvals(log or default_log())


def _resolved(hold: "HeldRequest", status: str) -> str:
    return json.dumps({"id": hold.id, "status": status, "agent": hold.agent, "tool": hold.tool, "effect": hold.effect})


def _name(person: str | None) -> str:
    try:
        name = getpass.getuser() if person is None else person
    except (KeyError, OSError):  # as in a container that runs under a bare user id
        raise InputError("this account has no login name for the audit log; add --as NAME") from None
    if not (name.isprintable() and 0 < len(name.strip()) <= 64):
        raise InputError("--as: give a name of 1 to 64 printable characters")
    return name


def _describe(hold: dict[str, Any]) -> str:
    heading = "{id}  {status}, {expires_in_s} s left: {agent} asks for {tool} in the fleet {fleet}".format(**hold)
    lines = [heading + " (REAL VEHICLES)" * hold["real"], *hold["effect"], "Held: {reason} ({rule})".format(**hold)]
    if hold["outdated"]:
        lines.append(f"OUT OF DATE: {hold['outdated']}")
    if hold["core_hold_id"]:
        lines.append(f"The external core must approve it too, as its hold {hold['core_hold_id']}")
    return "\n  ".join(lines)
