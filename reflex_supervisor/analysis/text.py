"""A run's summary in words, for a terminal."""

import textwrap
from collections.abc import Mapping
from typing import Any

from reflex_supervisor.analysis.counting.advice_tally import advice_line
from reflex_supervisor.analysis.counting.cost_tally import cost_line
from reflex_supervisor.analysis.counting.off_plan import off_plan_line
from reflex_supervisor.analysis.imported import import_lines
from reflex_supervisor.core.links import link_kind

Summary = Mapping[str, Any]

# The benchmark's counts: more missions are better, and fewer of all the rest.
COUNTS = {
    "missions": ("mission", "missions"),
    "collisions": ("collision", "collisions"),
    "separation_losses": ("separation loss", "separation losses"),
    "flat_batteries": ("flat battery", "flat batteries"),
    "off_site_landings": ("off-site landing", "off-site landings"),
    "contact_collisions": ("contact collision", "contact collisions"),
}

_LABEL_WIDTH = 19
_DRONES_LISTED = 20


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def moment(seconds: float) -> str:
    """To the tick, so that what happened within one second keeps its order."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def encounter_ends(summary: Summary) -> dict[str, int]:
    """By outcome, with those that the run's end cut short set apart: no layer resolved them."""
    still_open = {"STILL_OPEN": summary["open_encounters"]} if "open_encounters" in summary else {}
    return {**still_open, **summary["encounters"], **summary.get("resolved_by", {})}


def words(name: str) -> str:
    """A field's or a member's name as a heading."""
    return (COUNTS[name][1] if name in COUNTS else name.replace("_", " ")).capitalize()


def known(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def per_drone(missions: Mapping[str, int]) -> str:
    fewest, most = min(missions.values()), max(missions.values())
    return f"{fewest} per drone" if fewest == most else f"{fewest} to {most} per drone"


def progress_line(summary: Summary) -> str:
    counts = [counted(summary[name], *COUNTS[name]) for name in list(COUNTS)[:4]]
    if jobs_line(summary):
        counts[: not summary["missions"]] = [f"{counted(summary['jobs']['done'], 'job')} on time"]
    return f"{clock(summary['sim_seconds'])}  {', '.join(counts)}"


def jobs_line(summary: Summary) -> str:
    jobs = summary.get("jobs")
    if not (jobs and jobs["done"] + jobs["late"] + jobs["open"]):
        return ""
    counts = "{done:,} on time, {late:,} late, {open:,} open; value {value:,.10g} of {offered:,.10g}".format(**jobs)
    return f"{counts}; score {round(summary['score'], 1):,.10g}"


def setup_line(summary: Summary) -> str:
    """What flew, and under what."""
    if "imported" in summary:
        return "imported from logs"
    kind = link_kind(summary["link"])
    link = f"{kind.autopilot or 'other'} vehicles ({summary['link']} link)"
    if kind.is_kinematic:
        link = f"{summary['vehicle']} vehicle (kinematic)"
    return (
        f"model {summary['model']}, {summary['rules']} rules, backstop {summary['backstop']}, "
        f"{link}, seed {summary['seed']}"
    )


def summary_text(summary: Summary) -> str:
    heading = f"{summary['scenario']}: {counted(summary['drones'], 'drone')}, {clock(summary['sim_seconds'])} flown"
    if summary.get("complete") is False:
        heading += " (incomplete)"
    nearest = _measure("nearest {:.1f} m", summary["nearest_m"])
    lowest = _measure("lowest {:.1f} %", summary["lowest_battery"])
    lines = {
        "Recording": "; ".join(summary.get("problems", ())),
        "Missions": f"{known(summary['missions'])}{_aside(_by_drone(summary['missions_by_drone']))}",
        "Jobs": jobs_line(summary),
        "Off plan": off_plan_line(summary),
        "Photos": _measure("{:,}", summary.get("photos") or None),
        "Starved": ", ".join(summary["starved"]),
        "Collisions": f"{known(summary['collisions'])}{_aside(_listed(summary['collision_causes']))}",
        "Separation losses": f"{known(summary['separation_losses'])}{_aside(nearest)}",
        "Flat batteries": f"{known(summary['flat_batteries'])}{_aside(lowest)}",
        "Off-site landings": f"{known(summary['off_site_landings'])}",
        "Fence crossings": _measure("{:,}", summary.get("fence_crossings") or None),
        **_ground_lines(summary),
        "Hit by contacts": _measure("{:,}", summary["contact_collisions"] or None),
        "Encounters": _total(encounter_ends(summary)),
        "Decisions": _total(summary["decisions"]),
        "Failed calls": _measure("{:,}", summary["failed_calls"] or None),
        "Cost": cost_line(summary),
        "Advice": advice_line(summary),
        "Rules": _listed(summary["rule_counts"]),
        "Recoveries": _listed(summary["recoveries"]),
        "Alarms": _listed(summary["alarms"]),
        "Latency": ", ".join(
            f"{name} {value:.2f} s" for name, value in summary["latency_s"].items() if value is not None
        ),
        "Time": _time_shares(summary["drone_seconds"], has_backstop="imported" not in summary),
    }
    body = (
        textwrap.fill(text, 110, initial_indent=label.ljust(_LABEL_WIDTH), subsequent_indent=" " * _LABEL_WIDTH)
        for label, text in lines.items()
        if text and not (label == "Missions" and lines["Jobs"] and not summary["missions"])
    )
    return "\n".join((heading, setup_line(summary), "", *body, *import_lines(summary)))


def _ground_lines(summary: Summary) -> dict[str, str]:
    """Nothing for a clean run over flat ground."""
    least = _measure("least clearance {:.1f} m", summary.get("least_clearance_m"))
    strikes, landings = summary.get("ground_strikes"), summary.get("forbidden_landings")
    if not (least or strikes or landings):
        return {}
    return {"Ground strikes": f"{strikes:,}{_aside(least)}", "Forbidden landings": f"{landings:,}"}


def _aside(text: str) -> str:
    return f"  ({text})" if text else ""


def _measure(template: str, value: float | None) -> str:
    return "" if value is None else template.format(value)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)


def _total(counts: Mapping[str, int]) -> str:
    return f"{sum(counts.values()):,}{_aside(_listed(counts))}"


def _by_drone(missions: Mapping[str, int]) -> str:
    if None in missions.values():
        return ""
    if len(missions) > _DRONES_LISTED:
        return per_drone(missions)
    return ", ".join(f"{name} {count}" for name, count in missions.items())


def _time_shares(spent: Mapping[str, Any], has_backstop: bool) -> str:
    total = sum(spent["by_mode"].values())
    if not total:
        return ""
    by_mode = sorted(spent["by_mode"].items(), key=lambda item: -item[1])
    shares = ", ".join(f"{mode} {seconds / total:.0%}" for mode, seconds in by_mode if seconds / total >= 0.005)
    return f"{shares}; held by the backstop {spent['held_by_backstop'] / total:.1%}" if has_backstop else shares
