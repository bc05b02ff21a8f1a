"""`order`: the operator's word to a running fleet."""

import getpass
import json
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, confirm

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from reflex_supervisor.nodes.client import PlanWatch

_ORDERS = "start, takeoff, hold, resume, return_home, land, disarm, autopilot_return or readmit."


def order(
    kind: Annotated[str, Argument(metavar="ORDER", help=_ORDERS)],
    drone: Annotated[str | None, Argument(metavar="[DRONE]", help="Default: the whole fleet.")] = None,
    namespace: Annotated[str | None, Option(help="The fleet's ROS namespace.")] = None,
    as_json: options.Json = False,
) -> None:
    """Give a running fleet an order and await the backstop's answer; exit 1 if it is refused.

    Launching real vehicles needs the operator's token, from REFLEX_OPERATOR_TOKEN or typed at a prompt.
    """
    from reflex_supervisor.core.input_files import suggest
    from reflex_supervisor.core.records import OrderKind
    from reflex_supervisor.runtime.live.network import require_ros
    from reflex_supervisor.runtime.live.orders import needs_token

    kinds = {member.value: member for member in OrderKind if member is not OrderKind.AMEND}
    chosen = kinds.get(kind.lower().replace("-", "_"))
    if chosen is None:
        raise InputError(f"there is no order '{kind}'; {suggest(kind, list(kinds))}")
    require_ros()
    from reflex_supervisor.nodes.client import FleetClient, PlanWatch
    from reflex_supervisor.nodes.operator import new_order

    client = FleetClient("operator", namespace)
    plan = PlanWatch(client)
    with client:
        names = client.info.scenario.names
        if drone is not None and drone not in names:
            raise InputError(f"there is no drone '{drone}'; {suggest(drone, names)}")
        revision = _show_changed_missions(plan, drone) if chosen is OrderKind.START else None
        token = ask_for_token() if needs_token(client.info.settings, chosen) else ""
        answer = client.send(new_order(chosen, drone, revision), token).result().detail
    verdict = "accepted" if answer["accepted"] else "refused"
    print(json.dumps(answer) if as_json else f"{verdict}: {answer['message']}")
    if not answer["accepted"]:
        raise Exit(1)


def _show_changed_missions(plan: "PlanWatch", drone: str | None) -> int:
    """Returns the revision that was shown. At a terminal, the operator may still say no."""
    from reflex_supervisor.gate.effects import mission_lines

    revisions = plan.in_force()
    changed = [name for name in revisions.newest.missions if drone in (None, name)]
    revision, scenario = revisions.newest.revision, revisions.info.scenario
    for name in changed:
        print(
            f"An agent has changed the mission of {name}:", *mission_lines(scenario, name), sep="\n  ", file=sys.stderr
        )
    if changed and sys.stdin.isatty():
        confirm("Start?", abort=True, err=True)
    return revision


def ask_for_token() -> str:
    from reflex_supervisor.runtime.live.orders import operator_token

    return operator_token() or (getpass.getpass("Operator's token: ").strip() if sys.stdin.isatty() else "")
