"""The information at one step, where each trial gives one row."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ...distributions.normality import looks_gaussian
from ...design.sample import Column, Sample
from ...queries import Estimate, Options, Query
from ...variables import Name
from ..choice import estimate
from ...design.plan import Plan

_TRIALS_A_CELL = 3
_FEW_STATES = 4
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
    if looks_gaussian(sample):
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
