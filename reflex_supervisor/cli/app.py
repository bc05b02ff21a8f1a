"""The command table. Each command imports what it needs when it runs, so that `--help` stays quick."""

import errno
import sys
from typing import NoReturn

import typer

from reflex_supervisor.cli import (
    bench,
    challenge,
    compare,
    doctor,
    export,
    fit_airframe,
    gate,
    import_log,
    import_plan,
    inspect,
    mcp,
    order,
    post_jobs,
    replay,
    report,
    run,
    serve_model,
    train,
    up,
    view,
    world,
)
from reflex_supervisor.cli.terminal import expand_home, flush_output, prepare_terminal
from reflex_supervisor.core.errors import InputError, RunError

_BAD_PATH = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EACCES)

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
app.command()(train.train)
app.command()(challenge.challenge)
app.command()(report.report)
app.command()(compare.compare)
app.command()(up.up)
app.command(context_settings={"ignore_unknown_options": True})(order.order)  # -20 is a coordinate
app.command()(post_jobs.post_jobs)
app.command()(mcp.mcp)
app.add_typer(gate.app)
app.command()(view.view)
app.command()(serve_model.serve_model)
app.command()(export.export)
app.command()(inspect.inspect)
app.command()(replay.replay)
app.command()(import_plan.import_plan)
app.command()(import_log.import_log)
app.command()(fit_airframe.fit_airframe)
app.command()(world.world)
app.command()(doctor.doctor)


def main() -> None:
    prepare_terminal()
    try:
        try:
            app(prog_name="reflex-supervisor", args=[expand_home(word) for word in sys.argv[1:]])
        finally:
            flush_output()
    except (InputError, RunError) as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:  # the reader has left, as `head` does
        sys.exit(1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}", 2 if error.errno in _BAD_PATH else 1)


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
