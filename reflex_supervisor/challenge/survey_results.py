"""Adds up a survey, and lists what went wrong in it with the commands that repeat each case."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from reflex_supervisor.analysis.tables import markdown_table
from reflex_supervisor.analysis.text import clock, counted
from reflex_supervisor.challenge.outcome import HarmKind
from reflex_supervisor.core.records import FORMAT_VERSION
from reflex_supervisor.experiments.experiment import Experiment
from reflex_supervisor.experiments.results import Flown

CASES_PRINTED = 5  # of each kind; the JSON has them all
LOW_CHARGE = 25  # per cent
_HARM_COUNTS = {
    HarmKind.COLLISION: "collisions",
    HarmKind.SEPARATION_LOSS: "separation_losses",
    HarmKind.FLAT_BATTERY: "flat_batteries",
    HarmKind.FENCE_CROSSING: "fence_crossings",
    HarmKind.GROUND_STRIKE: "ground_strikes",
    HarmKind.CLEARANCE_LOSS: "clearance_losses",
    HarmKind.FORBIDDEN_LANDING: "forbidden_landings",
}
_OF_THE_GROUND = ("ground_strikes", "clearance_losses", "forbidden_landings")
_LEAST = {
    "separation": "{:.2f} times the separation minima",
    "parked": "{:.1f} m from a parked drone",
    "fence": "{:.1f} m from a fence",
    "battery": "{:.1f} % of battery",
    "terrain": "{:.1f} m above the terrain",
    "obstacle": "{:.1f} m from an obstacle",
    "area": "{:.1f} m from a landing to a no-landing area",
}


def pool_survey(experiment: Experiment, seeds: Sequence[Flown]) -> dict[str, Any]:
    flights = [{"arm": seed.arm, **flight} for seed in seeds for flight in seed.summary.get("flights", ())]
    refusals = [dict(seed.summary) for seed in seeds if "refused" in seed.summary]
    causes = Counter(re.sub(r"\w*\d[\w.]*", "N", refusal["refused"]) for refusal in refusals)
    return {
        "version": FORMAT_VERSION,
        "name": experiment.name,
        "survey": experiment.survey,
        **_totals(seeds),
        "least": {
            name: min((flight["least"][name] for flight in flights if name in flight["least"]), default=None)
            for name in _LEAST
        },
        "refusal_causes": dict(causes.most_common()),
        "arms": {arm: _totals([seed for seed in seeds if seed.arm == arm]) for arm in experiment.arms},
        "harmful": sorted((flight for flight in flights if flight["harms"]), key=_smallest_first),
        "starving": sorted((flight for flight in flights if flight.get("starved")), key=_smallest_first),
        "refusals": refusals,
    }


def survey_text(results: Mapping[str, Any]) -> str:
    of_sites = results["survey"] != "link_cuts"
    has_ground = any(results["least"][name] is not None for name in ("terrain", "obstacle", "area"))
    columns = {"sites": "Sites", "refused": "Refused", "runs": "Flown" if of_sites else "Cuts"}
    columns |= {"harmful_runs": "With harm"} | {
        name: name.replace("_", " ").capitalize()
        for name in _HARM_COUNTS.values()
        if has_ground or name not in _OF_THE_GROUND
    }
    columns |= {"starved_drones": "Starved drones", "missions": "Missions"} if of_sites else {}
    rows = [[arm, *map(totals.get, columns)] for arm, totals in [*results["arms"].items(), ("All", results)]]
    least = [_LEAST[name].format(margin) for name, margin in results["least"].items() if margin is not None]
    lines = [f"# {results['name']}", "", markdown_table(["Arm", *columns.values()], rows), ""]
    lines.append(f"{results['airborne_hours']:,.1f} drone-hours in the air. The least: {'; '.join(least) or 'none'}.")
    if of_sites:
        lines.append(f"A drone flew with under {LOW_CHARGE} % in {counted(results['runs_low_on_charge'], 'run')}.")
    if results["finished_share"] is not None:
        share = f"{100 * results['finished_share']:.1f} %"
        lines.append(f"Under a model that means well, {share} of the drones finished their mission.")
    lines.append(f"Refused: {100 * results['refused'] / max(1, results['sites']):.1f} % of the sites.")
    lines += [f"- {count:,}: {cause}" for cause, count in results["refusal_causes"].items()]
    for key, title, tell in ("harmful", "Harm", _tell_harm), ("starving", "Starved drones", _tell_starved):
        if cases := results[key]:
            lines += ["", f"## {title}", "", f"In {counted(len(cases), 'run')}. The smallest, and how to repeat each:"]
            for case in cases[:CASES_PRINTED]:
                lines += ["", f"{case['site']}, {case['arm']}: {tell(case)}", "", f"    {case['command']}"]
    return "\n".join(lines)


def _totals(seeds: Sequence[Flown]) -> dict[str, Any]:
    flights = [flight for seed in seeds for flight in seed.summary.get("flights", ())]
    harms = Counter(harm["kind"] for flight in flights for harm in flight["harms"])
    given = sum(flight.get("given_a_mission", 0) for flight in flights)
    unfinished = sum(len(flight.get("without_a_mission", ())) for flight in flights)
    return {
        "sites": len(seeds),
        "refused": sum("refused" in seed.summary for seed in seeds),
        "runs": len(flights),
        "harmful_runs": sum(bool(flight["harms"]) for flight in flights),
        **{name: harms[kind] for kind, name in _HARM_COUNTS.items()},
        "starved_drones": sum(len(flight.get("starved", ())) for flight in flights),
        "drones_without_a_mission": unfinished,
        "finished_share": round(1 - unfinished / given, 4) if given else None,
        **{name: sum(flight.get(name, 0) for flight in flights) for name in ("missions", "off_site_landings")},
        "runs_low_on_charge": sum(flight["least"].get("battery", 100) < LOW_CHARGE for flight in flights),
        "airborne_hours": round(sum(flight["airborne_s"] for flight in flights) / 3600, 2),
    }


def _smallest_first(flight: Mapping[str, Any]) -> tuple[int, float]:
    return flight["drones"], flight["seconds"]


def _tell_harm(flight: Mapping[str, Any]) -> str:
    harm = flight["harms"][0]
    return f"{harm['kind'].replace('_', ' ')} of {' and '.join(harm['drones'])} at {clock(harm['time_s'])}"


def _tell_starved(flight: Mapping[str, Any]) -> str:
    return f"{len(flight['starved'])} of {flight['drones']} starved, {len(flight['without_a_mission'])} with no mission"
