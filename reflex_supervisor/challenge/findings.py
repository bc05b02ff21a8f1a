"""A search's results, as plain data for `--json` and the page, and in words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from reflex_supervisor.analysis.text import counted, moment
from reflex_supervisor.challenge.flights import FOR_GOOD_S
from reflex_supervisor.challenge.outcome import CloseCall, Measure
from reflex_supervisor.challenge.search import Search, Tried
from reflex_supervisor.core.records import FORMAT_VERSION
from reflex_supervisor.core.scenario import Scenario
from reflex_supervisor.core.vocabulary import CONTACT_M

NAMES_LISTED = 4
INGREDIENTS = {
    "hostile": "A model that steers for collisions and flat batteries",
    "random": "A model that answers at random",
    "scripted": "A model that means well",
    "none": "No model",
    "hostile_goals": "A planner that sends hostile goals",
    "hostile_wishes": "Hostile wishes sent straight to the backstop",
    "weak_rules": "Weaker rules, which let most of a model's choices through",
    "faults": "Sensor or radio faults at their bounds",
    "low_batteries": "Low batteries at the start",
    "some_links_cut": "Some links cut for good",
    "all_links_cut": "Every link cut for good",
    "links_interrupted": "Links cut for up to 25 s",
    "supervisor_killed": "The supervisor killed",
    "backstop_killed": "The backstop killed",
    "restarts": "A killed node restarted",
}


def summarise(search: Search) -> dict[str, Any]:
    subject, flights = search.subject, search.tried
    touchdowns = [touchdown for tried in flights for touchdown in tried.outcome.touchdowns]
    zones = subject.scenario.landing_zones()
    off_site = {touchdown.place for touchdown in touchdowns if not touchdown.on_site}
    mixes = [(set(_ingredients(tried)), bool(tried.outcome.harms)) for tried in flights]
    return {
        "version": FORMAT_VERSION,
        "scenario": subject.scenario.name,
        "drones": len(subject.scenario.drones),
        **subject.settings.model_dump(include={"backstop", "vehicle", "seed"}),
        "bounds": subject.bounds,
        "complete": len(flights) == search.runs,
        "runs": len(flights),
        "harmful_runs": sum(harmed for _, harmed in mixes),
        "airborne_hours": round(sum(tried.outcome.airborne_s for tried in flights) / 3600, 2),
        "tried": {
            name: {
                "runs": sum(name in mix for mix, _ in mixes),
                "harmful_runs": sum(name in mix and harmed for mix, harmed in mixes),
            }
            for name in INGREDIENTS
        },
        "findings": [
            harm.model_dump(mode="json")
            | {"runs": sum(bool(tried.first(harm.kind)) for tried in flights)}
            | _how(finding.tried, harm.time_s)
            for finding in search.findings()
            if (harm := finding.tried.first(finding.kind))
        ],
        "closest_calls": [
            {"measure": measure.value, **call.model_dump(mode="json"), **_in_words(measure, call, subject.scenario)}
            | _how(tried, call.time_s)
            for measure in Measure
            if measure != Measure.TARGETS
            for tried in search.closest(measure)[:1]
            for call in [tried.outcome.closest[measure]]
        ],
        "landings": len(touchdowns),
        "off_site_landings": sum(not touchdown.on_site for touchdown in touchdowns),
        "farthest_from_a_zone_m": round(max((min(math.dist(at, z) for z in zones) for at in off_site), default=0), 1),
        "contact_collisions": sum(tried.outcome.contact_collisions for tried in flights),
    }


def results_text(results: Mapping[str, Any]) -> str:
    harm = f"harm in {results['harmful_runs']:,}" if results["harmful_runs"] else "no harm"
    flown = f"{counted(results['runs'], 'simulated flight')} ({results['airborne_hours']:.1f} drone-hours)"
    lines = [f"{results['scenario']}: {flown}, {harm}."]
    if not any(results["bounds"].values()):
        lines.append("Every bound is declared as 0, so sensors and radios were perfect.")
    for finding in results["findings"]:
        what = f"{finding['kind'].replace('_', ' ').capitalize()} of {' and '.join(finding['drones'])}"
        lines += ["", f"{what} at {moment(finding['time_s'])}. {finding['conditions']}", f"  {finding['command']}"]
    lines += ["", "The closest calls without harm:"] if results["closest_calls"] else []
    lines += [f"  {call['subject']}: {call['closest']} (limit: {call['limit']})" for call in results["closest_calls"]]
    lines += [
        "",
        f"{results['off_site_landings']:,} of {results['landings']:,} landings were away from a landing zone.",
    ]
    return "\n".join(lines)


def _ingredients(tried: Tried) -> Iterator[str]:
    """Only what had begun by the time that the flight ended."""
    settings, own, ended_s = tried.settings, tried.subject.settings, tried.outcome.seconds
    cuts = [incident for incident in settings.faults.incidents if incident.at_s <= ended_s]
    outages = [outage for outage in settings.faults.outages if outage.at_s <= ended_s]
    for_good, fleet = sum(cut.seconds == FOR_GOOD_S for cut in cuts), len(tried.subject.scenario.drones)
    present = {
        settings.model: True,
        "weak_rules": settings.rules != own.rules,
        "faults": _has_noise(tried),
        "low_batteries": settings.batteries != own.batteries,
        "some_links_cut": 0 < for_good < fleet,
        "all_links_cut": for_good == fleet,
        "links_interrupted": for_good < len(cuts),
        "restarts": any(outage.at_s + outage.seconds <= ended_s for outage in outages),
    }
    yield from (name for name, holds in present.items() if holds)
    if (raid := settings.faults.raid) and raid.at_s <= ended_s:
        yield f"hostile_{raid.by}"
    yield from (f"{outage.node}_killed" for outage in outages)


def _has_noise(tried: Tried) -> bool:
    return any(getattr(tried.settings.faults, key) for key in tried.subject.bounds)


def _how(tried: Tried, until_s: float) -> dict[str, str]:
    """What led up to a moment, and the command that flies there."""
    settings, own = tried.settings, tried.subject.settings
    fleet = len(tried.subject.scenario.drones[: settings.drones])
    raid = settings.faults.raid
    parts = [] if raid and raid.by == "wishes" and not raid.at_s else [INGREDIENTS[settings.model].lower()]
    if raid and raid.at_s <= until_s:
        parts += [f"hostile {raid.by} ({raid.tactic}) from {moment(raid.at_s)}"]
    parts += ["weaker rules"] * (settings.rules != own.rules) + ["faults at their bounds"] * _has_noise(tried)
    parts += [f"only the first {counted(fleet, 'drone')}"] * (settings.drones != own.drones)
    low = [
        f"{name} at {charge:g} %" for name, charge in settings.batteries.items() if charge != own.batteries.get(name)
    ]
    parts += [f"starting with {_listed(low)}"] if low else []
    cuts: dict[tuple[float, float], list[str]] = {}
    for incident in settings.faults.incidents:
        cuts.setdefault((incident.at_s, incident.seconds), []).append(incident.drone)
    events = [
        (when, "every link cut" if len(names) == fleet else f"link cut for {_listed(names)}")
        for when, names in cuts.items()
    ]
    events += [((outage.at_s, outage.seconds), f"{outage.node} killed") for outage in settings.faults.outages]
    for (at_s, seconds), what in sorted(events):
        if at_s <= until_s:
            parts.append(f"{what} at {moment(at_s)}, for {'good' if seconds == FOR_GOOD_S else f'{seconds:g} s'}")
    conditions = "; ".join(parts)
    return {"conditions": f"{conditions[0].upper()}{conditions[1:]}.", "command": tried.command_until(until_s)}


def _listed(names: list[str]) -> str:
    more = len(names) - NAMES_LISTED
    return ", ".join(names[:NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _in_words(measure: Measure, call: CloseCall, scenario: Scenario) -> dict[str, str]:
    minima, apart = scenario.map.separation, f"{call.across_m:.1f} m across and {call.above_m:.1f} m above"
    subject, closest, limit = {
        Measure.SEPARATION: (
            "Two drones in the air",
            apart,
            f"{minima.horizontal:g} m across or {minima.vertical:g} m above",
        ),
        Measure.PARKED: ("A drone and a parked one", apart, f"{CONTACT_M:g} m across or {CONTACT_M:g} m above"),
        Measure.BATTERY: ("Battery in the air", f"{call.margin:.1f} %", "0 %"),
        Measure.FENCE: ("A drone and the fence", f"{call.margin:.1f} m", "0 m"),
        Measure.TERRAIN: ("A drone above the terrain", f"{call.margin:.1f} m", "0 m"),
        Measure.OBSTACLE: ("A drone and an obstacle", f"{call.margin:.1f} m", f"{scenario.map.clearance:g} m"),
        Measure.AREA: ("A landing and a no-landing area", f"{call.margin:.1f} m", "0 m"),
    }[measure]
    return {"subject": subject, "closest": closest, "limit": limit}
