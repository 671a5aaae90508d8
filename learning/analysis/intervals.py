"""95% confidence intervals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from ...core.arrays import Array

_RESAMPLES = 2000


def half_interval(values: Sequence[float] | Array) -> float:
    """Half the width of the interval of their mean."""
    count = len(values)
    return float(stdtrit(count - 1, 0.975) * np.std(values) / (count - 1) ** 0.5) if count > 1 else math.nan


def share_interval(hits: int, trials: int) -> list[float]:
    """Clopper and Pearson's, which holds at 0 and at all."""
    low = betaincinv(hits, trials - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, trials - hits, 0.975) if hits < trials else 1
    return [float(low), float(high)]


def bootstrap_interval(values: Array) -> Array:
    """The two ends, for the mean over the first axis. The same values always give the same interval."""
    if (count := len(values)) == 1:
        return np.full((2, *values.shape[1:]), np.nan)
    weights = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES) / count
    return np.quantile(weights @ values, [0.025, 0.975], axis=0)
