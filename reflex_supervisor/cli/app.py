"""The command table. Each command imports what it needs when it runs, so that `--help` stays quick."""

import sys

import typer

from reflex_supervisor.cli import (
    bench,
    challenge,
    compare,
    doctor,
    export,
    gate,
    import_plan,
    inspect,
    mcp,
    order,
    replay,
    report,
    run,
    serve_model,
    up,
    view,
    world,
)
from reflex_supervisor.core.errors import InputError, RunError

app = typer.Typer(
    name="reflex-supervisor",
    help="A decision model supervises a drone fleet; rules and a backstop keep it safe.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(run.run)
app.command()(bench.bench)
app.command()(challenge.challenge)
app.command()(report.report)
app.command()(compare.compare)
app.command()(up.up)
app.command()(order.order)
app.command()(mcp.mcp)
app.add_typer(gate.app)
app.command()(view.view)
app.command()(serve_model.serve_model)
app.command()(export.export)
app.command()(inspect.inspect)
app.command()(replay.replay)
app.command()(import_plan.import_plan)
app.command()(world.world)
app.command()(doctor.doctor)


def main() -> None:
    try:
        app(prog_name="reflex-supervisor")
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
