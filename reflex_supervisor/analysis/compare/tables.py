"""A comparison as tables, for the page and as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from reflex_supervisor.analysis.tables import markdown_table
from reflex_supervisor.analysis.text import clock, counted, words

DIFFERENCES_LISTED = 12

_HEADER = ("", "A", "B", "B against A", "Samples")
_SEPARATION = {
    "nearest_m": "Nearest distance, m",
    "least_margin": "Least separation margin",
    "margin_p5": "Margin, 5th percentile",
    "margin_p50": "Margin, median",
}
_MIXES = {"decisions": "Verdict", "actions": "Action", "encounters": "Encounter"}


Grid = tuple[Sequence[str], list[list[object]]]  # a header, and rows


def comparison_text(comparison: Mapping[str, Any]) -> str:
    runs = zip("AB", comparison["runs"], strict=True)
    parts = [
        "\n".join(f"- {letter} is {run['path']}: {flown(run['summary'])}; {run['setup']}" for letter, run in runs),
        *(_listed(*item) for item in differences(comparison).items()),
        markdown_table(*figures(comparison)),
        deviation_line(comparison),
    ]
    header, rows = shares(comparison)
    return "\n\n".join([*parts, markdown_table(header, rows)] if rows else parts)


def stretches_text(comparison: Mapping[str, Any]) -> str:
    """Every matched lap and leg."""
    return f"{markdown_table(*laps(comparison))}\n\n{markdown_table(*legs(comparison))}"


def flown(summary: Mapping[str, Any]) -> str:
    extent = f"{summary['scenario']}, {counted(summary['drones'], 'drone')}, {clock(summary['sim_seconds'])}"
    return extent if summary["complete"] else f"{extent} (incomplete)"


def differences(comparison: Mapping[str, Any]) -> dict[str, list[str]]:
    lists = {
        "The scenarios differ, so counts may not be comparable": comparison["scenario_differences"],
        "Settings that differ": comparison["setting_differences"],
    }
    return {heading: items for heading, items in lists.items() if items}


def figures(comparison: Mapping[str, Any]) -> Grid:
    pairs = {
        **{words(name): pair for name, pair in comparison["counts"].items()},
        f"Missions in the first {clock(comparison['common_seconds'])}": comparison["missions_in_common_time"],
        "Lap time, s": comparison["lap_s"],
        "Leg time, s": comparison["leg_s"],
        "Takeoff, s": comparison["takeoff_s"],
        "Landing, s": comparison["landing_s"],
        **{f"Stop from {speed} m/s, m": pair for speed, pair in comparison["stopping_m"].items()},
        **{label: comparison["separation"][name] for name, label in _SEPARATION.items()},
    }
    return _HEADER, [_row(*item) for item in pairs.items()]


def shares(comparison: Mapping[str, Any]) -> Grid:
    return ("Share of", "A", "B"), [
        [f"{label} {name}", *(None if share is None else f"{share:.1%}" for share in pair)]
        for mix, label in _MIXES.items()
        for name, pair in comparison["shares"][mix].items()
    ]


def laps(comparison: Mapping[str, Any]) -> Grid:
    return ("Lap, s", *_HEADER[1:]), [_row(lap["name"], lap) for lap in comparison["laps"]]


def legs(comparison: Mapping[str, Any]) -> Grid:
    rows = [[*_row(leg["name"], leg), leg["mean_deviation_m"], leg["max_deviation_m"]] for leg in comparison["legs"]]
    return ("Leg, s", *_HEADER[1:], "Mean deviation, m", "Largest, m"), rows


def _listed(heading: str, differences: Sequence[str]) -> str:
    lines = [f"- {difference}" for difference in differences[:DIFFERENCES_LISTED]]
    if rest := differences[DIFFERENCES_LISTED:]:
        lines.append(f"- and {len(rest):,} more, listed in the JSON")
    return "\n".join((f"{heading}:", *lines))


def _row(label: str, pair: Mapping[str, Any]) -> list[object]:
    values = [f"{value:,.2f}" if isinstance(value, float) else value for value in pair["values"]]
    change = None if pair["change"] is None else f"{pair['change']:+z.1%}"
    return [label, *values, change, ", ".join(map(str, pair.get("samples", ())))]


def deviation_line(comparison: Mapping[str, Any]) -> str:
    if not comparison["legs"]:
        return "No leg was flown in both runs, so no tracks were compared."
    return (
        "Track deviation over {legs}: {median_leg:.2f} m across and {median_leg_height:.2f} m in height on the median "
        "leg, {largest:.1f} m across at most. Legs flown only in A: {only[0]}; only in B: {only[1]}."
    ).format(
        legs=counted(len(comparison["legs"]), "matched leg"),
        only=comparison["unmatched_legs"],
        **comparison["track_deviation_m"],
    )
