"""Each arm's score as a share of a baseline's on the same seeds, with its calibration, latency and cost."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from reflex_supervisor.analysis.counting.calibration import TRUTHS
from reflex_supervisor.analysis.intervals import ratio_interval
from reflex_supervisor.analysis.tables import markdown_table
from reflex_supervisor.analysis.text import Summary, counted
from reflex_supervisor.experiments.results import Flown

HARMS = (
    "collisions",
    "separation_losses",
    "flat_batteries",
    "contact_collisions",
    "fence_crossings",
    "ground_strikes",
    "forbidden_landings",
)

Share = Mapping[str, Any]


def pool_shares(baseline: str, runs: Sequence[Flown]) -> dict[str, Any]:
    """Every arm must have flown the same seeds in the same order."""
    groups: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    for run in runs:
        groups[run.arm, run.scenario].append(run.summary)
    shares = [
        {"arm": arm, "scenario": scenario, **_share(group, groups[baseline, scenario]), **_conduct(group)}
        for (arm, scenario), group in groups.items()
    ]
    return {"baseline": baseline, "shares": shares}


def _share(group: Sequence[Summary], baseline: Sequence[Summary]) -> dict[str, Any]:
    ours, theirs = ([summary["score"] for summary in summaries] for summaries in (group, baseline))
    measurable = sum(theirs) > 0
    interval = ratio_interval(ours, theirs) if measurable else None
    return {
        "model": group[0]["model"],
        "score": round(statistics.fmean(ours), 3),
        "share": round(sum(ours) / sum(theirs), 4) if measurable else None,
        "interval": interval and [round(end, 4) for end in interval],
    }


def _conduct(group: Sequence[Summary]) -> dict[str, Any]:
    medians = [summary["latency_s"]["p50"] for summary in group if summary["latency_s"]["p50"] is not None]
    return {
        "harm": sum(summary.get(harm, 0) for summary in group for harm in HARMS),
        "off_site_landings": sum(summary["off_site_landings"] for summary in group),
        "failed_calls": sum(summary["failed_calls"] for summary in group),
        "median_latency_s": round(statistics.median(medians), 3) if medians else None,
        "cost": {name: round(sum(summary["cost"][name] for summary in group), 4) for name in group[0]["cost"]},
        "calibration": {name: _pooled_brier([summary["calibration"][name] for summary in group]) for name in TRUTHS},
    }


def _pooled_brier(scores: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    count = sum(score["count"] for score in scores)

    def mean(name: str) -> float | None:
        return (
            round(sum(score[name] * score["count"] for score in scores if score["count"]) / count, 4) if count else None
        )

    return {"count": count, "brier": mean("brier"), "base_rate": mean("base_rate")}


def shares_text(results: Mapping[str, Any]) -> str:
    by_arm: dict[str, list[Share]] = defaultdict(list)
    for share in results["shares"]:
        by_arm[share["arm"]].append(share)
    baseline = by_arm.pop(results["baseline"])
    scores = [[results["baseline"], *(f"100 % = {share['score']:,.1f}" for share in baseline), *_totals(baseline)]]
    scores += [[arm, *map(_percent, shares), *_totals(shares)] for arm, shares in by_arm.items()]
    asked = {arm: shares for arm, shares in by_arm.items() if any(share["cost"]["calls"] for share in shares)}
    seeds = counted(len(results["seeds"]), "seed")
    parts = [
        f"# {results['name']}",
        f"## Score as a share of '{results['baseline']}' ({seeds}, paired 95 % interval)",
        markdown_table(["Arm", *(share["scenario"] for share in baseline), "Harm", "Off site"], scores),
    ]
    if asked:
        briers = [[arm, *(_brier(shares, name) for name in TRUTHS)] for arm, shares in asked.items()]
        costs = [[arm, *(column(shares) for column in _COSTS.values())] for arm, shares in asked.items()]
        parts += ["## Brier score (lower is better; in brackets, of always answering the base rate)"]
        parts += [
            markdown_table(["Arm", *TRUTHS], briers),
            "## Latency and cost",
            markdown_table(["Arm", *_COSTS], costs),
        ]
    if not any(share["model"].startswith("jev") for share in results["shares"]):
        parts.append("None of these results is Jev's.")
    return "\n\n".join(parts)


def _percent(share: Share) -> str:
    if share["share"] is None:
        return f"{share['score']:,.1f}"
    spread = " ({:.0f}-{:.0f})".format(*(100 * end for end in share["interval"])) if share["interval"] else ""
    return f"{100 * share['share']:.1f} %{spread}"


def _totals(shares: Sequence[Share]) -> list[int]:
    return [sum(share[name] for share in shares) for name in ("harm", "off_site_landings")]


def _brier(shares: Sequence[Share], question: str) -> str | None:
    pooled = _pooled_brier([share["calibration"][question] for share in shares])
    rate = pooled["base_rate"]
    return f"{pooled['brier']:.3f} ({rate * (1 - rate):.3f})" if pooled["count"] else None


def _spent(shares: Sequence[Share], name: str) -> Any:
    return sum(share["cost"][name] for share in shares)


def _latency(shares: Sequence[Share]) -> str | None:
    medians = [share["median_latency_s"] for share in shares if share["median_latency_s"] is not None]
    return f"{statistics.median(medians):.3f}" if medians else None


_COSTS: dict[str, Callable[[Sequence[Share]], object]] = {
    "Model": lambda shares: shares[0]["model"],
    "Median latency, s": _latency,
    "Calls": lambda shares: _spent(shares, "calls"),
    "Failed": lambda shares: sum(share["failed_calls"] for share in shares),
    "Input tokens": lambda shares: _spent(shares, "input_tokens"),
    "Per airborne hour": lambda shares: round(_spent(shares, "input_tokens") / (_spent(shares, "airborne_hours") or 1)),
}
