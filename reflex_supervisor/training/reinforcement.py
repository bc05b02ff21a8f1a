"""Improves the choice of jobs and chargers by proximal policy optimisation, on quick days.

The reward is the whole fleet's, so a drone learns to leave a job or a charger to another that would use it better.
"""

from collections.abc import Callable, Sequence

import numpy as np

from reflex_supervisor.core.table import Floats, Ints
from reflex_supervisor.models.learned.features import Numbers
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.training.day_batches import Played, QuickDay, play, varied
from reflex_supervisor.training.fitting import Adam, Groups
from reflex_supervisor.training.quick_days import CRITIC_FEATURES

DAYS_PER_ROUND = 64
UNUSUAL_SHARE = 0.15
BATCH = 768
CRITIC_WIDTHS = (64, 32)
CRITIC_FIRST = 12  # rounds in which only the critic learns
CRITIC_SCALE = 20.0  # mean jobs, per unit of its output
PATIENCE_S = 2000.0  # over which a reward loses its worth
CREDIT_S, CRITIC_CREDIT_S = (
    120.0,
    300.0,
)  # over which what follows is put down to a choice, in place of the critic's guess
RATE, CRITIC_RATE, CLIP, ENTROPY = 1.2e-3, 3e-3, 0.2, 0.02


def reinforce(
    policy: Perceptron,
    sites: Sequence[QuickDay],
    rounds: int,
    rng: np.random.Generator,
    on_round: Callable[[float], None],
) -> None:
    """`on_round` hears the mean jobs that the round's usual days earned."""
    critic = Perceptron.random((CRITIC_FEATURES, *CRITIC_WIDTHS, 1), rng)
    policy_steps, critic_steps = Adam(policy, decay=0), Adam(critic, decay=0)

    def explore(rows: Numbers, groups: Groups) -> tuple[Ints, Numbers]:
        shares = groups.shares(policy(rows)[:, 0])
        choices = groups.best(np.log(shares + 1e-20) + rng.gumbel(size=len(shares)))
        return choices, shares[groups.firsts + choices]

    for number in range(rounds):
        unusual, left = round(UNUSUAL_SHARE * DAYS_PER_ROUND), 1 - number / rounds
        drawn = enumerate(rng.integers(len(sites), size=DAYS_PER_ROUND).tolist())
        played = play([varied(sites[site], rng, place < unusual) for place, site in drawn], explore)
        guesses = CRITIC_SCALE * critic(played.prospects)[:, 0]
        advantages = _advantages(played, guesses, CREDIT_S)
        advantages = ((advantages - advantages.mean()) / (advantages.std() + 1e-9)).astype(np.float32)
        targets = ((guesses + _advantages(played, guesses, CRITIC_CREDIT_S)) / CRITIC_SCALE).astype(np.float32)
        groups = Groups(played.counts)
        for chosen in np.array_split(rng.permutation(len(targets)), 1 + len(targets) // BATCH):
            _fit_critic(critic_steps, played.prospects[chosen], targets[chosen], CRITIC_RATE * (0.1 + 0.9 * left))
            if number >= CRITIC_FIRST:
                _improve(policy_steps, played, groups, chosen, advantages[chosen], left)
        on_round(float(played.rewards[:, unusual:].sum(axis=0).mean()))


def _advantages(played: Played, guesses: Numbers, credit_s: float) -> Floats:
    """Generalised advantage estimates, with discounts by the time between choices."""
    values = np.zeros((len(played.is_live) + 1, played.is_live.shape[1]))
    values[:-1][played.is_live] = guesses
    elapsed_s = np.diff(played.times_s, axis=0, append=played.times_s[-1:])
    discounts = np.exp(-elapsed_s / PATIENCE_S)
    advantages, traces = (
        played.rewards + discounts * values[1:] - values[:-1],
        discounts * np.exp(-elapsed_s / credit_s),
    )
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += traces[step] * advantages[step + 1]
    of_choices: Floats = advantages[played.is_live]
    return of_choices


def _fit_critic(steps: Adam, prospects: Numbers, targets: Numbers, rate: float) -> None:
    steps.descend(prospects, lambda guesses: (guesses - targets[:, None]) / len(targets), rate)


def _improve(steps: Adam, played: Played, groups: Groups, chosen: Ints, advantages: Numbers, left: float) -> None:
    """Both the learning rate and the urge to explore fall with the share of the training that is `left`."""
    picked, part = groups.select(chosen)
    taken = part.firsts + played.choices[chosen]

    def slope_of(scores: Numbers) -> Numbers:
        shares = part.shares(scores[:, 0])
        ratios, logs = shares[taken] / played.shares[chosen], np.log(shares + 1e-20)
        pulls = advantages * ratios * (np.sign(advantages) * (ratios - 1) < CLIP)
        slope = shares * np.repeat(pulls, part.counts)
        slope[taken] -= pulls
        slope += ENTROPY * left * shares * (logs - np.repeat(np.add.reduceat(shares * logs, part.firsts), part.counts))
        mean_slope: Numbers = slope[:, None] / len(chosen)
        return mean_slope

    steps.descend(played.rows[picked], slope_of, RATE * (0.03 + left))
