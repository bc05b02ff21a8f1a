"""Pools an experiment's runs by arm and scenario, and measures what each model adds over no model."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reflex_supervisor.analysis.intervals import mean_interval, poisson_interval
from reflex_supervisor.analysis.text import COUNTS, Summary, encounter_ends
from reflex_supervisor.core.records import FORMAT_VERSION
from reflex_supervisor.core.settings import Settings

_TALLIES = ("encounters", "decisions", "collision_causes", "rule_counts", "recoveries", "alarms", "advice")
_OF_THE_MODEL = {"model", "decisions", "questions", "jev", "advice"}  # settings that change nothing with `model: none`


class Flown(NamedTuple):
    arm: str
    scenario: str
    summary: Summary


def pool_results(name: str, arms: Mapping[str, Settings], runs: Sequence[Flown]) -> dict[str, Any]:
    """Every arm must have flown the same seeds in the same order."""
    groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    for run in runs:
        groups[run.arm, run.scenario].append(run.summary)
    return {
        "version": FORMAT_VERSION,
        "name": name,
        "seeds": list(dict.fromkeys(run.summary["seed"] for run in runs)),
        "arms": {arm: settings.model_dump(mode="json", exclude_defaults=True) for arm, settings in arms.items()},
        "cells": [{"arm": arm, "scenario": scenario, **_pool(group)} for (arm, scenario), group in groups.items()],
        "model_effects": [
            {"arm": arm, "baseline": baseline, "scenario": scenario, **_effect(group, groups[baseline, scenario])}
            for (arm, scenario), group in groups.items()
            if (baseline := _baseline_of(arms[arm], arms))
        ],
        "adviser_effects": [
            {"arm": arm, "baseline": baseline, "scenario": scenario, **_effect(group, groups[baseline, scenario])}
            | {"adviser": group[0]["adviser"]}
            for (arm, scenario), group in groups.items()
            if (baseline := _unadvised_twin(arms[arm], arms))
        ],
    }


def _pool(group: Sequence[Summary]) -> dict[str, Any]:
    harmed = (summary for summary in group if summary["collisions"] or summary["separation_losses"])
    return {
        "model": group[0]["model"],
        "runs": len(group),
        "sim_seconds": max(summary["sim_seconds"] for summary in group),
        "drone_hours": round(sum(summary["drones"] * summary["sim_seconds"] for summary in group) / 3600, 2),
        **{count: _describe_count([summary[count] for summary in group]) for count in COUNTS},
        "fewest_missions_of_a_drone": min(min(summary["missions_by_drone"].values()) for summary in group),
        "starved_drones": sum(len(summary["starved"]) for summary in group),
        "failed_calls": sum(summary["failed_calls"] for summary in group),
        "harmed_runs_without_alarm": sum(not summary["alarms"] for summary in harmed),
        **{
            least: min((summary[least] for summary in group if summary[least] is not None), default=None)
            for least in ("nearest_m", "separation_margin", "lowest_battery")
        },
        **{tally: _add_up([summary[tally] for summary in group]) for tally in _TALLIES},
        "encounter_ends": _add_up([encounter_ends(summary) for summary in group]),
        "collision_times_s": sorted(time_s for summary in group for time_s in summary["collision_times_s"]),
    }


def _describe_count(per_run: Sequence[int]) -> dict[str, Any]:
    across = mean_interval(per_run)
    return {
        "total": sum(per_run),
        "poisson_interval": _rounded(poisson_interval(sum(per_run))),
        "mean": round(statistics.fmean(per_run), 3),
        "replicate_interval": across and _rounded((max(0.0, across[0]), across[1])),
        "min": min(per_run),
        "max": max(per_run),
    }


def _baseline_of(settings: Settings, arms: Mapping[str, Settings]) -> str | None:
    """The arm that differs from these settings only in having no model, and so in nothing that concerns one."""
    if settings.model == "none":
        return None
    flight = settings.model_dump(exclude=_OF_THE_MODEL)
    unaided = (arm for arm, other in arms.items() if other.model == "none")
    return next((arm for arm in unaided if arms[arm].model_dump(exclude=_OF_THE_MODEL) == flight), None)


def _unadvised_twin(settings: Settings, arms: Mapping[str, Settings]) -> str | None:
    if settings.adviser == "off":
        return None
    twins = (arm for arm, other in arms.items() if other.adviser == "off")
    advised = {"adviser": settings.adviser, "advice": settings.advice}
    return next(
        (arm for arm in twins if arms[arm].model_copy(update=advised).model_dump() == settings.model_dump()), None
    )


def _effect(group: Sequence[Summary], baseline: Sequence[Summary]) -> dict[str, Any]:
    """Differences per run, paired by seed."""
    effect: dict[str, Any] = {"model": group[0]["model"]}
    for count in COUNTS:
        differences = [ours[count] - theirs[count] for ours, theirs in zip(group, baseline, strict=True)]
        interval = mean_interval(differences)
        effect[count] = {"mean": round(statistics.fmean(differences), 3), "interval": interval and _rounded(interval)}
    return effect


def _add_up(tallies: Sequence[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(total)


def _rounded(interval: tuple[float, float]) -> list[float]:
    return [round(end, 3) for end in interval]
