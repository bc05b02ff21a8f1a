"""Fits the networks by gradient descent. They are small enough that numpy does it in seconds."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from reflex_supervisor.core.table import Ints
from reflex_supervisor.models.learned.features import Numbers
from reflex_supervisor.models.learned.network import Perceptron
from reflex_supervisor.training.lessons import LabelledChoices, Outcomes

BATCH, PASSES, RATE = 256, 60, 4e-3
WEIGHT_DECAY = 0.03


class Adam:
    """With decoupled weight decay."""

    def __init__(self, network: Perceptron, decay: float = WEIGHT_DECAY) -> None:
        self._network, self._decay, self._steps = network, decay, 0
        self._means, self._squares = ([np.zeros_like(layer) for layer in network.layers] for _ in range(2))

    def descend(self, rows: Numbers, slope_of: Callable[[Numbers], Numbers], rate: float) -> None:
        """`slope_of` gives the loss's gradient at the network's output for these rows."""
        *inputs, output = self._network.activations(rows)
        slope, self._steps = slope_of(output), self._steps + 1
        rate *= math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        parts = zip(self._network.layers, inputs, self._means, self._squares, strict=True)
        for layer, entering, mean, square in reversed(list(parts)):
            gradient = np.vstack((entering.T @ slope, slope.sum(axis=0)))
            if entering is not rows:
                slope = (slope @ layer[:-1].T) * (entering > 0)
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + self._decay * layer)


class Groups:
    """Which rows belong to which choice."""

    def __init__(self, counts: Ints) -> None:
        self.counts, self.firsts = counts, np.cumsum(counts) - counts

    def select(self, chosen: Ints) -> tuple[Ints, "Groups"]:
        """The rows of these choices, and how they are grouped."""
        part = Groups(self.counts[chosen])
        return np.repeat(self.firsts[chosen] - part.firsts, part.counts) + np.arange(part.counts.sum()), part

    def best(self, scores: Numbers) -> Ints:
        """The place of the highest within each."""
        highest = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, self.firsts), self.counts))
        places: Ints = highest[np.searchsorted(highest, self.firsts)] - self.firsts
        return places

    def shares(self, scores: Numbers) -> Numbers:
        """A softmax within each."""
        weights = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self.firsts), self.counts))
        shares: Numbers = weights / np.repeat(np.add.reduceat(weights, self.firsts), self.counts)
        return shares


def _batches(count: int, rng: np.random.Generator) -> Iterator[tuple[Ints, float]]:
    """Each with its learning rate, which falls to nothing."""
    steps = PASSES * count // BATCH
    for step in range(steps):
        yield rng.integers(count, size=BATCH), RATE * (1 - step / steps)


def fit_choices(network: Perceptron, choices: LabelledChoices, rng: np.random.Generator) -> None:
    """By cross-entropy, so its probabilities are of what the labels would be."""
    (rows, counts, labels), adam, groups = choices, Adam(network), Groups(choices.counts)
    for chosen, rate in _batches(len(counts), rng):
        picked, part = groups.select(chosen)

        def slope_of(scores: Numbers, part: Groups = part, chosen: Ints = chosen) -> Numbers:
            slope = part.shares(scores[:, 0])
            slope[part.firsts + labels[chosen]] -= 1
            return slope[:, None] / np.float32(BATCH)

        adam.descend(rows[picked], slope_of, rate)


def fit_forecasts(network: Perceptron, outcomes: Outcomes, rng: np.random.Generator) -> None:
    """By log loss, which is least for calibrated probabilities. A truth that is NaN teaches nothing."""
    (states, truths), adam = outcomes, Adam(network)
    for chosen, rate in _batches(len(states), rng):

        def slope_of(log_odds: Numbers, chosen: Ints = chosen) -> Numbers:
            slope: Numbers = np.nan_to_num((1 + np.tanh(log_odds / 2)) / 2 - truths[chosen]) / BATCH
            return slope

        adam.descend(states[chosen], slope_of, rate)
