"""95 % confidence intervals."""

import math
import statistics
from collections.abc import Sequence

from scipy.special import gammaincinv, stdtrit

TAIL = 0.025


def poisson_interval(count: int) -> tuple[float, float]:
    """Exact (Garwood), for the expected number of independent events."""
    return float(gammaincinv(count, TAIL)) if count else 0.0, float(gammaincinv(count + 1, 1 - TAIL))


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's t, for the mean of replicates. One replicate says nothing about spread."""
    if len(values) < 2:
        return None
    mean = statistics.fmean(values)
    reach = float(stdtrit(len(values) - 1, 1 - TAIL)) * statistics.stdev(values) / math.sqrt(len(values))
    return mean - reach, mean + reach


def ratio_interval(values: Sequence[float], baseline: Sequence[float]) -> tuple[float, float] | None:
    """For the ratio of two means, from replicates that come in pairs, by the delta method."""
    ratio, scale = sum(values) / sum(baseline), statistics.fmean(baseline)
    return mean_interval(
        [ratio + (ours - ratio * theirs) / scale for ours, theirs in zip(values, baseline, strict=True)]
    )
