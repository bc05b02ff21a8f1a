"""The `export` command."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from typer import Option

from reflex_supervisor.cli.options import Force, Json, Namespace, RunPath
from reflex_supervisor.core.errors import InputError

if TYPE_CHECKING:
    from reflex_supervisor.recording.bag import Bag
    from reflex_supervisor.recording.reader import Run


def export(
    run: RunPath,
    tracks: Annotated[Path | None, Option(metavar="FILE.csv", help="A row per drone per tick.")] = None,
    scenario: Annotated[Path | None, Option(metavar="FILE.yaml", help="The scenario as flown.")] = None,
    mission: Annotated[Path | None, Option(metavar="FILE.json", help="The whole run, advice included.")] = None,
    dataset: Annotated[
        Path | None, Option(metavar="FILE.parquet", help="A row per decision, with what followed.")
    ] = None,
    bag: Annotated[Path | None, Option(metavar="DIR", help="A repaired, regular rosbag2; of any bag.")] = None,
    typed: Annotated[
        bool, Option("--typed", help="Add standard topics to that copy, for Foxglove and others.")
    ] = False,
    drone_topics: Annotated[
        int | None, Option(min=0, max=5000, help="With --typed: how many drones get topics of their own; default: all.")
    ] = None,
    namespace: Namespace = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a run's tracks, scenario, decisions or whole mission, or a repaired copy of its bag."""
    from reflex_supervisor.core.output_files import writing
    from reflex_supervisor.recording.bag import Bag
    from reflex_supervisor.recording.reader import Run
    from reflex_supervisor.recording.repair import repair_bag

    writers: dict[str, Callable[[Run, TextIO], list[str]]] = {
        "tracks": _write_tracks,
        "scenario": _write_scenario,
        "mission": _write_mission,
        "dataset": _write_dataset,
    }
    # The bag comes first, since it needs an empty folder.
    given = {"bag": bag, "tracks": tracks, "scenario": scenario, "mission": mission, "dataset": dataset}
    outputs = {name: path for name, path in given.items() if path}
    if not outputs:
        raise InputError(f"say what to export: one or more of {', '.join(f'--{name}' for name in given)}")
    if typed and not bag:
        raise InputError("--typed adds topics to a copy of the bag; give --bag DIR too")
    if drone_topics is not None and not typed:
        raise InputError("--drone-topics applies only with --typed; add that")
    source = Bag(run)
    _check_outputs(outputs, source, force)
    recorded = Run(source, namespace) if typed or outputs.keys() & writers.keys() else None
    lacks: list[str] = []
    for name, path in outputs.items():
        if recorded and name in writers:
            with writing(path, force=force) as file:
                lacks += writers[name](recorded, file)
        elif recorded and typed:
            from reflex_supervisor.recording.typed.copying import TypedAddition

            repair_bag(source, path, TypedAddition(recorded, drone_topics))
        else:
            repair_bag(source, path)
    problems = list(dict.fromkeys([*(recorded or source).problems, *lacks]))
    if as_json:
        written = {name: str(path) for name, path in outputs.items()}
        print(json.dumps({**written, "complete": not problems, "problems": problems}, indent=2))
    else:
        warning = f"; the recording is incomplete: {'; '.join(problems)}" if problems else ""
        print(f"Wrote {', '.join(map(str, outputs.values()))}{warning}", file=sys.stderr)


def _write_tracks(run: "Run", file: TextIO) -> list[str]:
    """Each of these writers returns what its file lacks."""
    from reflex_supervisor.core.topics import STATE
    from reflex_supervisor.recording.tracks import write_tracks

    write_tracks(run, file)
    return run.lacks(STATE)


def _write_scenario(run: "Run", file: TextIO) -> list[str]:
    """With the missions and the fence that the run ended with."""
    from reflex_supervisor.core.amendments import Revisions
    from reflex_supervisor.core.records import Amendment
    from reflex_supervisor.core.topics import AMENDMENTS

    revisions = Revisions(run.info)
    for amendment in run.stream(AMENDMENTS, Amendment):
        revisions.offer(amendment)
    if run.problems:
        file.write("# From an incomplete recording: a later change of a mission or of the fence may be missing.\n")
    file.write(revisions.info.scenario.to_yaml())
    return run.problems


def _write_mission(run: "Run", file: TextIO) -> list[str]:
    from reflex_supervisor.analysis.report.mission import write_mission  # the other exports need not load its kernels

    return write_mission(run, file)


def _write_dataset(run: "Run", file: TextIO) -> list[str]:
    from reflex_supervisor.analysis.dataset import write_dataset

    return write_dataset(run, file.buffer)


def _check_outputs(outputs: dict[str, Path], source: "Bag", force: bool) -> None:
    """Before anything is written."""
    from reflex_supervisor.core.output_files import check_output
    from reflex_supervisor.recording.repair import check_destination
    from reflex_supervisor.recording.writer import is_recorded

    taken = dict.fromkeys((path.resolve() for path in source.paths), "is part of the recording")
    for name, path in outputs.items():
        place = Path(os.path.realpath(path))
        if place in taken or is_recorded(place):
            problem = taken.get(place, "is part of the recording there")
            raise InputError(f"--{name} {path}: {problem}; choose another name")
        taken[place] = f"is also given to --{name}"
        if name == "bag":
            check_destination(path)
        else:
            check_output(path, force=force)
