"""Trains a model from nothing, and writes its folder."""

import itertools
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from reflex_supervisor import __version__
from reflex_supervisor.core.output_files import check_output
from reflex_supervisor.experiments.experiment import TRAINING_SEEDS
from reflex_supervisor.experiments.workers import each_in_parallel, working_on
from reflex_supervisor.models.learned.weights import CARD_FILE, WEIGHTS_FILE, digest_of, save_networks
from reflex_supervisor.training.day_batches import lay_out
from reflex_supervisor.training.imitation import imitate
from reflex_supervisor.training.reinforcement import DAYS_PER_ROUND, reinforce
from reflex_supervisor.training.rollouts import TAKEOFF_SPARES, best_takeoff_spare

SEEDS_PER_TRAINING = 1_000_000
FLIGHTS_PER_MAP = 6  # of imitation, for each map on which other habits are tried
DAYS_PER_SITE, MOST_SITES = 200, 2000
FLEETS = (8, 8, 8, 4, 8, 8, 8, 11, 8, 2)  # of the sites, in turn


def train(
    out: Path,
    flights: int,
    days: int,
    seed: int,
    workers: int | None,
    cluster: str | None,
    force: bool,
    on_progress: Callable[[int, int, str], None],
) -> dict[str, Any]:
    """Returns the model's card. The same arguments give the same model, on any number of workers."""
    for name in WEIGHTS_FILE, CARD_FILE:
        check_output(out / name, force=force)
    seeds = TRAINING_SEEDS[seed * SEEDS_PER_TRAINING :][:SEEDS_PER_TRAINING]
    rng, began_s, fresh_seeds = np.random.default_rng(seed), time.monotonic(), iter(seeds)
    maps, rounds, done = flights // FLIGHTS_PER_MAP, math.ceil(days / DAYS_PER_ROUND), itertools.count(1)

    def show(note: str) -> None:
        on_progress(next(done), len(TAKEOFF_SPARES) * maps + flights + rounds, note)

    with working_on(cluster):
        takeoff_spare, tried = best_takeoff_spare(maps, fresh_seeds, workers, show)
        networks, imitation = imitate(flights, takeoff_spare, fresh_seeds, workers, rng, show)
        fleets = itertools.islice(itertools.cycle(FLEETS), min(MOST_SITES, math.ceil(days / DAYS_PER_SITE)))
        laid_out = dict(each_in_parallel(lay_out, [(drones, next(fresh_seeds)) for drones in fleets], workers))
    sites = [laid_out[number] for number in sorted(laid_out)]
    reinforce(networks.work, sites, rounds, rng, lambda earned: show(f"reinforcing: {earned:.0f} mean jobs a day"))
    card = {
        "model": f"learned-{digest_of(networks)}",
        "command": f"reflex-supervisor train --flights {flights} --days {days} --seed {seed}",
        "software": {"reflex_supervisor": __version__, "numpy": np.__version__},
        "seeds": [seeds.start, seeds.stop - 1],
        "rollouts": {"maps": maps, "mean_score_by_when_charging_stops": tried},
        "imitation": imitation,
        "reinforcement": {"quick_days": rounds * DAYS_PER_ROUND, "sites": len(sites), "reward": "the fleet's score"},
        "weights": sum(layer.size for network in networks for layer in network.layers),
        "minutes": round((time.monotonic() - began_s) / 60, 1),
    }
    save_networks(networks, card, out, force)
    return card
