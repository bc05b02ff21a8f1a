"""An experiment's pooled results as Markdown and as CSV."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reflex_supervisor.analysis.tables import markdown_table, write_csv
from reflex_supervisor.analysis.text import COUNTS, clock, counted, words
from reflex_supervisor.experiments.results import Flown

Cell = Mapping[str, Any]


def results_text(results: Mapping[str, Any]) -> str:
    cells = results["cells"]
    lengths = {cell["sim_seconds"] for cell in cells}
    length = f"{'up to ' * (len(lengths) > 1)}{clock(max(lengths))}"
    seeds = counted(len(results["seeds"]), "seed")
    hours = sum(cell["drone_hours"] for cell in cells)
    scenarios = list(dict.fromkeys(cell["scenario"] for cell in cells))
    harms = list(COUNTS)[1 : None if any(cell["contact_collisions"]["total"] for cell in cells) else -1]

    def table(columns: Mapping[str, Callable[[Cell], object]]) -> str:
        names = ["arm", "scenario"] if len(scenarios) > 1 else ["arm"]
        rows = [[*(cell[name] for name in names), *(column(cell) for column in columns.values())] for cell in cells]
        return markdown_table([*map(words, names), *columns], rows)

    parts = [
        f"# {results['name']}",
        f"{', '.join(scenarios)}: {seeds} of {length} each, {hours:,.1f} drone-hours.",
        "## Mean per run (95 % interval across seeds)",
        table({"Model": lambda cell: cell["model"], **{words(name): _per_run(name) for name in list(COUNTS)[:4]}}),
        "## Total of all runs (exact 95 % Poisson interval)",
        table({words(name): _total(name) for name in harms}),
        "## Worst cases",
        table(
            {
                "Fewest missions of a drone": lambda cell: cell["fewest_missions_of_a_drone"],
                "Starved drones": lambda cell: cell["starved_drones"],
                "Nearest, m": lambda cell: cell["nearest_m"],
                "Lowest battery, %": lambda cell: cell["lowest_battery"],
                "Alarms": lambda cell: sum(cell["alarms"].values()),
                "Failed calls": lambda cell: cell["failed_calls"],
            }
        ),
        "## Encounters by outcome",
        table({words(name): _tally("encounter_ends", name) for name in cells[0]["encounter_ends"]}),
    ]
    if any(cell["collisions"]["total"] for cell in cells):
        causes = {words(name): _tally("collision_causes", name) for name in cells[0]["collision_causes"]}
        parts += ["## Collisions by cause", table(causes)]
    parts += ["## What the model adds", _model_effects(results)]
    if any(cell["advice"]["requested"] for cell in cells):
        parts += ["## Advice", table({words(name): _tally("advice", name) for name in cells[0]["advice"]})]
        parts += ["\n".join(_effect_sentence(effect, "adviser") for effect in results["adviser_effects"])]
    if any("stand-in" in cell["model"] for cell in cells):
        parts.append("A stand-in's results are not Jev's.")
    return "\n\n".join(parts)


def write_tables(results: Mapping[str, Any], runs: Sequence[Flown], folder: Path) -> None:
    write_csv(folder / "cells.csv", [_flat(cell) for cell in results["cells"]])
    write_csv(folder / "runs.csv", [{"arm": run.arm, **_flat(run.summary), "scenario": run.scenario} for run in runs])


_NO_BASELINE = "Not measured: no two arms differ only in that one has `model: none`."
_NOT_IN_CSV = ("version", "missions_by_drone", "collision_times_s", "reliability", "truth")


def _model_effects(results: Mapping[str, Any]) -> str:
    if not results["model_effects"]:
        return _NO_BASELINE
    lines = list(map(_effect_sentence, results["model_effects"]))
    paired = {effect["arm"] for effect in (*results["model_effects"], *results["adviser_effects"])}
    unpaired = (cell["arm"] for cell in results["cells"] if cell["model"] != "none" and cell["arm"] not in paired)
    if names := ", ".join(f"'{arm}'" for arm in dict.fromkeys(unpaired)):
        lines.append(f"- Not measured, for want of an arm that differs only in `model: none`: {names}.")
    return "\n".join(lines)


def _per_run(name: str) -> Callable[[Cell], str]:
    def show(cell: Cell) -> str:
        count = cell[name]
        if count["min"] == count["max"]:
            return f"{count['min']:,}"
        return "{:,.1f} ({:,.1f}-{:,.1f})".format(count["mean"], *count["replicate_interval"])

    return show


def _total(name: str) -> Callable[[Cell], str]:
    return lambda cell: "{:,} ({:,.2f}-{:,.2f})".format(cell[name]["total"], *cell[name]["poisson_interval"])


def _tally(group: str, name: str) -> Callable[[Cell], int]:
    return lambda cell: cell[group][name]


def _effect_sentence(effect: Mapping[str, Any], part: str = "model") -> str:
    subject = f"- On {effect['scenario']}, {effect[part]} in '{effect['arm']}' against '{effect['baseline']}'"
    differences, verdicts = [], set()
    for name, (_, plural) in COUNTS.items():
        mean, interval = effect[name]["mean"], effect[name]["interval"]
        if name == "missions" or mean or any(interval or ()):
            spread = " ({:+.1f} to {:+.1f})".format(*interval) if interval else ""
            differences.append(f"{mean:+.1f} {plural}{spread}")
        if interval and (interval[0] > 0 or interval[1] < 0):
            verdicts.add("helps" if (mean > 0) == (name == "missions") else f"does worse than no {part}")
    if effect["missions"]["interval"] is None:
        verdict = f"One seed cannot show whether the {part} adds anything"
    elif len(verdicts) == 2:
        verdict = f"The {part} helps on some counts and does worse on others"
    else:
        verdict = f"The {part} {verdicts.pop() if verdicts else 'adds nothing measurable'}"
    rest = "" if len(differences) == len(COUNTS) else "; no other count differs"
    return f"{subject}: {', '.join(differences)} per run{rest}. {verdict}."


def _flat(content: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A column per number, named by its path."""
    row: dict[str, Any] = {}
    for key, value in content.items():
        if key in _NOT_IN_CSV:
            continue
        if key.endswith("_interval"):
            value = dict(zip(("low", "high"), value or (None, None), strict=True))
        if isinstance(value, Mapping):
            row |= _flat(value, f"{prefix}{key}.")
        else:
            row[prefix + key] = "; ".join(value) if isinstance(value, list) else value
    return row
