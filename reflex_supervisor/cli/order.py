"""`order`: the operator's word to a running fleet."""

import getpass
import json
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, confirm

from reflex_supervisor.cli import options
from reflex_supervisor.cli.order_goals import GOAL_ORDERS, GOTO, goal_for
from reflex_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from reflex_supervisor.nodes.client import PlanWatch

_ORDERS = (
    "start, takeoff, hold, resume, return_home, land, disarm, autopilot_return or readmit. "
    "For one drone also goto, cancel_goal, allow_goals or forbid_goals."
)


def order(
    kind: Annotated[str, Argument(metavar="ORDER", help=_ORDERS)],
    drone: Annotated[str | None, Argument(metavar="[DRONE]", help="Default: the whole fleet.")] = None,
    place: Annotated[
        list[str] | None, Argument(metavar="[X Y Z]", help="For goto: metres east, north and up. Z may be left out.")
    ] = None,
    speed: Annotated[float | None, Option(help="For goto: at most this many m/s.")] = None,
    heading: Annotated[float | None, Option(help="For goto: compass degrees to face.")] = None,
    namespace: Annotated[str | None, Option(help="The fleet's ROS namespace.")] = None,
    as_json: options.Json = False,
) -> None:
    """Give a running fleet an order and await its answer; exit 1 if it is refused.

    Launching real vehicles, or allowing them goals, needs the operator's token, from REFLEX_OPERATOR_TOKEN or typed
    at a prompt.
    """
    from reflex_supervisor.core.goals import GoalKind
    from reflex_supervisor.core.input_files import suggest
    from reflex_supervisor.core.records import OrderKind
    from reflex_supervisor.core.submissions import new_submission
    from reflex_supervisor.runtime.live.network import require_ros
    from reflex_supervisor.runtime.live.orders import needs_token

    kinds = {member.value: member for member in OrderKind if member is not OrderKind.AMEND}
    word = kind.lower().replace("-", "_")
    if option := next((item for item in (kind, drone or "", *(place or ())) if item.startswith("--")), None):
        raise InputError(f"there is no option {option}; see `order --help`")
    if word not in (*kinds, *GOAL_ORDERS):
        raise InputError(f"there is no order '{kind}'; {suggest(kind, [*kinds, *GOAL_ORDERS])}")
    if word != GOTO and (place or speed is not None or heading is not None):
        raise InputError(f"{word}: only goto takes a place, a speed or a heading; write order {word} DRONE")
    goal = goal_for(word, drone, place or [], speed, heading) if word in GOAL_ORDERS else None
    require_ros()
    from reflex_supervisor.nodes.client import FleetClient, PlanWatch
    from reflex_supervisor.nodes.operator import new_order

    client = FleetClient("operator", namespace)
    plan = PlanWatch(client)
    with client:
        names = client.info.scenario.names
        if drone is not None and drone not in names:
            raise InputError(f"there is no drone '{drone}'; {suggest(drone, names)}")
        if goal:
            token = ask_for_token() if goal.kind is GoalKind.ALLOW and client.info.settings.link_kind.is_real else ""
            answer = client.send(new_submission("operator", goal), token).result().detail
        else:
            chosen = kinds[word]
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
