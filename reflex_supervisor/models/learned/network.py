"""A small fully connected network, with ReLU between its layers."""

import itertools
import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from reflex_supervisor.models.learned.features import Numbers


class Perceptron:
    def __init__(self, layers: Sequence[Numbers]) -> None:
        """A layer's last row is its bias."""
        self.layers = list(layers)

    @classmethod
    def random(cls, widths: Sequence[int], rng: np.random.Generator) -> Self:
        pairs = itertools.pairwise(widths)
        return cls([rng.normal(0, 1 / math.sqrt(ins), (ins + 1, outs)).astype(np.float32) for ins, outs in pairs])

    def __call__(self, rows: Numbers) -> Numbers:
        return self.activations(rows)[-1]

    def activations(self, rows: Numbers) -> list[Numbers]:
        """What enters each layer, and then the output."""
        found = [rows]
        for layer in self.layers:
            sums = found[-1] @ layer[:-1] + layer[-1]
            found.append(sums if layer is self.layers[-1] else np.maximum(sums, 0, out=sums))
        return found


def softmax(scores: Numbers) -> Numbers:
    """Along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Numbers = weights / weights.sum(axis=-1, keepdims=True)
    return shares
