"""The dispatcher against first come, nearest drone, and against the hindsight bound, on days of `jobs`.

python benchmarks/jobs.py [FIRST_SEED] [DAYS]
"""

import sys
import time

import numpy as np
from scipy.stats import bootstrap

from reflex_supervisor import Simulation
from reflex_supervisor.analysis.hindsight import hindsight_bound

HARM = ("collisions", "separation_losses", "flat_batteries")


def fly_day(seed: int) -> list[float]:
    summaries, began_s = [], time.process_time()
    for rules in ("standard", "first-come"):
        simulation = Simulation("jobs", seed=seed, model="none", rules=rules, history=False).run()
        summaries.append(simulation.summary())
    seconds, info = (time.process_time() - began_s) / 2, simulation.info
    bound = hindsight_bound(info, info.scenario.jobs or (), 60 * info.settings.minutes) or 0.0
    values = [summary["jobs"]["value"] for summary in summaries]
    harm = sum(summary[name] for summary in summaries for name in HARM)
    alarms = [summary["alarms"] for summary in summaries]
    off_site = sum(summary["off_site_landings"] for summary in summaries)
    row = [*values, bound, summaries[0]["jobs"]["offered"], harm, off_site, seconds]
    print(f"{seed:6}", *(f"{figure:10.1f}" for figure in row), *alarms * any(alarms), flush=True)
    return row


def main(first_seed: int = 19001, days: int = 30) -> None:
    print(
        "  seed",
        *(f"{title:>10}" for title in ("planner", "first-come", "bound", "offered", "harm", "off site", "CPU s")),
    )
    table = np.array([fly_day(seed) for seed in range(first_seed, first_seed + days)])
    print("  mean", *(f"{figure:10.1f}" for figure in table.mean(axis=0)))
    for column, name in (1, "first come"), (2, "the bound"):
        pair = table[:, 0], table[:, column]
        low, high = bootstrap(pair, lambda a, b: a.sum() / b.sum(), paired=True, rng=0).confidence_interval
        ratios = pair[0] / pair[1]
        spread = f"95 % interval {low:.3f} to {high:.3f}; days from {ratios.min():.2f} to {ratios.max():.2f}"
        print(f"planner / {name}: {pair[0].sum() / pair[1].sum():.3f} ({spread})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
