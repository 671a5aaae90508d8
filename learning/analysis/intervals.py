"""SciPy's 95% confidence intervals. `scipy.stats` takes half a second to load, so it is imported on use."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array


def half_interval(values: Sequence[float] | Array) -> float:
    """Half the width of Student's t interval for the mean of the values, or NaN for a single one."""
    from scipy.stats import t

    freedom = len(values) - 1
    return float(t.ppf(0.975, freedom) * np.std(values) / freedom**0.5) if freedom > 0 else math.nan


def share_interval(hits: int, trials: int) -> list[float]:
    """The Clopper-Pearson interval for a share, which also holds at no hits and at all."""
    from scipy.stats import binomtest

    return [float(end) for end in binomtest(int(hits), trials).proportion_ci()]


def bootstrap_interval(values: Array) -> Array:
    """The percentile bootstrap's two ends for the mean over the first axis, the same at every call."""
    from scipy.stats import DegenerateDataWarning, bootstrap

    if len(values) == 1:
        return np.full((2, *values.shape[1:]), np.nan)
    with warnings.catch_warnings(action="ignore", category=DegenerateDataWarning):  # NaN gives NaN
        result = bootstrap([values], np.mean, n_resamples=2000, method="percentile", rng=0)
    return np.array(result.confidence_interval)
