"""The `doctor` command."""

import json
from typing import Annotated

from typer import Exit, Option

from reflex_supervisor.cli import options


def doctor(
    px4: Annotated[str | None, Option(metavar="PATH", help="A PX4 executable or build folder.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what is installed, what is missing, and how to fix it. Exits 1 if something is broken."""
    from reflex_supervisor.cli.doctor_checks import examine

    findings = examine(px4)
    healthy = all(finding.status != "broken" for finding in findings)
    if as_json:
        print(json.dumps({"ok": healthy, "checks": [finding._asdict() for finding in findings]}))
    else:
        width = max(len(finding.name) for finding in findings)
        for finding in findings:
            print(f"{finding.status:8} {finding.name:{width}}  {finding.detail}")
            if finding.fix:
                print(f"{'':8} {'':{width}}  for {finding.needed_for}: {finding.fix}")
    raise Exit(0 if healthy else 1)
