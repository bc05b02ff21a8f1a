"""The `replay` command."""

import json
from typing import Annotated

from typer import Exit, Option

from reflex_supervisor.cli.options import Json, Namespace, RunPath

DIFFERS, HAS_GAPS = 1, 3


def replay(
    run: RunPath,
    rules: Annotated[str | None, Option(help="What if these had ruled: standard or report.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="What if, such as thresholds.yield_noul=0.4.")
    ] = None,
    model: Annotated[str | None, Option(help="Send the recorded requests to this model: a name or a URL.")] = None,
    repeat: Annotated[int | None, Option(min=1, max=1000, help="Send each this often, to measure jitter.")] = None,
    requests: Annotated[int, Option(min=0, help="How many to send, spread over the run; 0 for all.")] = 100,
    namespace: Namespace = None,
    as_json: Json = False,
) -> None:
    """Re-derive a run's decisions and commands. Exit 1 if any differ, 3 if a gap leaves some unchecked."""
    import orjson

    from reflex_supervisor.core.settings import parse_assignments
    from reflex_supervisor.recording.reader import open_run
    from reflex_supervisor.replay import replay as exact
    from reflex_supervisor.replay.text import replay_text, what_if_text
    from reflex_supervisor.replay.what_if import what_if

    named = {key: value for key, value in {"rules": rules, "model": model}.items() if value is not None}
    changes = parse_assignments(assignments or []) | named
    recorded = open_run(run, namespace)
    result: object
    if changes or repeat:
        supposed = what_if(recorded, changes, repeat, requests or None)
        result, text, differs, gaps = supposed, what_if_text(supposed), supposed.differs, supposed.as_flown.gaps
    else:
        found = exact.replay(recorded)
        result, text, differs, gaps = found, replay_text(found), bool(found.difference), found.gaps
    print(json.dumps(orjson.loads(orjson.dumps(result)), indent=2) if as_json else text)  # ASCII, for any locale
    raise Exit(DIFFERS if differs else HAS_GAPS if gaps else 0)
