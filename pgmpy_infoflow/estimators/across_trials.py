"""The information at one step, where each trial gives one row."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, ndtr

from ..distributions.sample import Column, Sample
from ..queries import Estimate, Options, Query
from ..variables import Name
from .choice import estimate
from .plan import Plan

_TRIALS_A_CELL = 3
_FEW_STATES = 4
_NOT_GAUSSIAN = 1e-5
# Nearest neighbours have a standard error near one bit over the root of the number of rows.
_NEIGHBOUR_ERRORS = 3.0


def step_estimate(
    estimator: str, query: Query, sample: Sample, options: Options, counts: Collection[Name]
) -> Estimate:
    """The estimate. "auto" allows for there being only as many rows as trials.

    `counts` names the discrete columns whose states are numbers that may be read as amounts.
    """
    plan = Plan.observational(query)
    if estimator != "auto":
        return estimate(estimator, plan, sample, options)
    sample = _without_sparse_states(sample, counts)
    columns = sample.columns.values()
    if not any(column.is_discrete for column in columns) and _looks_gaussian(sample):
        # The linear estimate keeps its accuracy up to any number of bits, which no other does.
        linear = estimate("gaussian", plan, sample, options)
        neighbours = estimate("nonlinear", plan, sample, replace(options, n_resamples=0))
        if neighbours.raw_bits < linear.raw_bits + _NEIGHBOUR_ERRORS / math.sqrt(sample.n_rows):
            return linear
    return estimate(estimator, plan, sample, options)


def _without_sparse_states(sample: Sample, counts: Collection[Name]) -> Sample:
    """The sample with counts as amounts, if the trials could not fill a table of their states."""
    sizes = {
        name: len(np.unique(column.values))
        for name, column in sample.columns.items()
        if column.is_discrete
    }
    if _TRIALS_A_CELL * math.prod(sizes.values()) <= sample.n_rows:
        return sample
    amounts = {
        name: Column(np.array(column.states, dtype=float)[column.values])
        for name, column in sample.columns.items()
        if name in counts and sizes[name] > _FEW_STATES
    }
    return replace(sample, columns={**sample.columns, **amounts})


def _looks_gaussian(sample: Sample) -> bool:
    """Mardia's tests of joint skewness and kurtosis."""
    table = np.column_stack([column.values for column in sample.columns.values()])
    table = table - table.mean(axis=0)
    basis, sizes, _ = np.linalg.svd(table / np.abs(table).max(axis=0), full_matrices=False)
    white = basis[:, sizes > 1e-10 * sizes[0]] * math.sqrt(len(table))
    n, k = white.shape
    skewness = sum(np.square((white.T * axis) @ white / n).sum() for axis in white.T)
    kurtosis = ((white**2).sum(axis=1) ** 2).mean() / (k * (k + 2) * (n - 1) / (n + 1))
    # The logarithm tames the long upper tail that the kurtosis has in small samples.
    peaked = abs(math.log(kurtosis)) * math.sqrt(n * k * (k + 2) / 8)
    skewed = chdtrc(k * (k + 1) * (k + 2) / 6, n * skewness / 6)
    return min(skewed, 2 * ndtr(-peaked)) > _NOT_GAUSSIAN
