"""`up`: the ROS 2 graph, a process per node."""

import contextlib
import itertools
import json
from typing import Annotated, Any

from typer import Exit, Option

from reflex_supervisor.cli import options
from reflex_supervisor.core.errors import RunError


def up(
    scenario: options.ScenarioName,
    link: Annotated[str | None, Option(help="kinematic (default), sih, gazebo or mavlink.")] = None,
    start: Annotated[bool, Option("--start", help="Launch without waiting for the operator; simulation only.")] = False,
    model: options.Model = None,
    adviser: options.Adviser = None,
    backstop: options.Backstop = None,
    rules: options.Rules = None,
    vehicle: options.Vehicle = None,
    minutes: options.Minutes = None,
    seed: options.Seed = None,
    drones: options.Drones = None,
    speed: options.Speed = None,
    px4: Annotated[str | None, Option(metavar="PATH", help="A PX4 executable or build folder.")] = None,
    fleet: Annotated[str | None, Option(metavar="FILE", help="The fleet file of real vehicles.")] = None,
    shadow: Annotated[bool, Option("--shadow", help="Watch, decide and log; send PX4 no command.")] = False,
    namespace: Annotated[str | None, Option(help="Of the fleet's nodes, topics and services.")] = None,
    nodes: Annotated[str | None, Option(help="Start only these here, such as supervisor,viewer.")] = None,
    port: options.Port = None,
    host: options.Host = None,
    no_dashboard: Annotated[bool, Option("--no-dashboard", help="Serve no web page.")] = False,
    out: options.Out = None,
    no_record: options.NoRecord = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Fly a scenario as ROS 2 nodes, on the simulator or on PX4. The minutes count from the launch."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from reflex_supervisor.analysis.text import progress_line, summary_text
    from reflex_supervisor.runtime.live.address import LOOPBACK
    from reflex_supervisor.runtime.live.graph import EXIT_BAD_INPUT
    from reflex_supervisor.runtime.live.options import NodeOptions
    from reflex_supervisor.runtime.live.plan import LaunchPlan, LaunchRequest
    from reflex_supervisor.runtime.live.process import Interrupts
    from reflex_supervisor.runtime.live.runner import Runner

    named: dict[str, object] = {"link": link, "model": model, "adviser": adviser, "backstop": backstop, "rules": rules}
    named |= {"vehicle": vehicle, "minutes": minutes, "seed": seed, "drones": drones, "speed": speed}
    named |= {"px4.path": px4, "px4.fleet": fleet, "px4.shadow": shadow or None}
    settings = options.gather_settings(config, assignments, named)
    node_options = NodeOptions(
        scenario=scenario,
        start=start,
        record=not no_record,
        out=out,
        dashboard=not no_dashboard,
        host=host or LOOPBACK,
        port=port,
        json_progress=True,
        resettable=True,
    )
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    interrupts = Interrupts(aborting=True)

    def say(line: str) -> None:
        with contextlib.suppress(OSError):  # a closed terminal must not keep the fleet from landing
            console.print(line)

    with contextlib.closing(LaunchPlan(LaunchRequest(node_options, settings, namespace, nodes), say)) as plan:
        interrupts.aborting = False
        with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            reports = itertools.count()

            def show(summary: dict[str, Any]) -> None:
                if console.is_terminal:
                    with contextlib.suppress(OSError):
                        live.update(Text(progress_line(summary)), refresh=True)
                elif next(reports) % 10 == 9:
                    say(progress_line(summary))

            runner = Runner(plan, say, show)
            runner.run(interrupts)
    if runner.summary:
        print(json.dumps(runner.summary) if as_json else summary_text(runner.summary))
    if runner.summary and "recording_error" in runner.summary:
        raise RunError(runner.summary["recording_error"])
    if runner.summary and plan.folder:
        say(f"Recorded in {plan.folder}")
    if runner.lost_recording:
        raise RunError(runner.lost_recording)
    if runner.failure:
        raise Exit(2 if runner.failure == EXIT_BAD_INPUT else 1)
    if interrupts.count:
        raise Exit(options.INTERRUPTED)
