"""The stretches of a series that are resampled together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import fft

from ..regression.search import Regressors, Search
from .design import Design
from .plan import Plan
from .resampling import MOST_GROUPS
from .sample import Dependence, Sample

# With fewer trials than this, their spread gives too rough a variance.
ENOUGH_TRIALS = 20
_FEWEST_BLOCKS = 12
# The rows from which memory is judged.
_GLANCE = 10_000
# Blocks this long need no look at the residuals.
_LONG = 1_000
# Blocks of a discrete target span this many times its memory.
_BURST = 2
# The share of the variance that may be lost between neighbouring blocks.
_LOST = 0.04


def with_blocks(design: Design, plan: Plan) -> Design:
    """A design without units, given blocks of consecutive rows for a jackknife (Künsch 1989).

    If the target's residuals are white, the terms of any test are uncorrelated however slow the
    series are, and short blocks give the steadiest variance. Otherwise they have to be long.
    """
    sample = design.data
    if not isinstance(sample, Sample) or sample.dependence.units is not None:
        return design
    n_rows, glance = sample.n_rows, sample.take(slice(_GLANCE))
    length = max(round(n_rows ** (1 / 3) / 2), -(-n_rows // MOST_GROUPS), 1)
    columns = [glance.columns[name] for name in plan.query.source + plan.query.target]
    memories = [_memory(column.values[:5000]) for column in columns]
    if length < _LONG and n_rows > 4 * _FEWEST_BLOCKS:
        needed = _needed_length(glance, plan)
        if columns[-1].is_discrete:
            # A slow discrete series changes state in bursts, which its residuals hardly show.
            needed = max(needed, round(_BURST * (min(memories) - 1)))
        length = max(length, min(needed, n_rows // _FEWEST_BLOCKS))
    count = -(-n_rows // length)
    units = np.empty((count, length), np.uint16)
    # A last block of under half the length joins the one before.
    units[:] = np.minimum(np.arange(count), max(round(n_rows / length) - 1, 0))[:, None].astype(
        np.uint16
    )
    dependence = Dependence(
        f"blocks of {length} steps",
        units.ravel()[:n_rows],
        slow_dof=max(round(n_rows / max(memories)), 4),
        absorbed=sample.dependence.absorbed,
    )
    return replace(design, data=replace(sample, dependence=dependence))


def _needed_length(sample: Sample, plan: Plan) -> int:
    query = plan.query
    held = plan.strata if plan.tested else query.condition
    values = np.array([sample.columns[name].numbers for name in query.source + query.target + held])
    values -= values.mean(axis=1, keepdims=True)
    values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
    sources, rest = np.split(values, [len(query.source)])
    targets, others = np.split(rest, [len(query.target)])
    regressors = Regressors(np.vstack([np.ones(sample.n_rows), others, sources]))
    source = _autocorrelations(Search(regressors, sources, range(len(held) + 1)).residuals)
    errors = _autocorrelations(Search(regressors, targets, range(len(regressors.values))).residuals)
    noise = 1 / np.sqrt(sample.n_rows)
    source *= np.abs(source) > 2.5 * noise
    # The autocorrelations of the test's terms, which are products of the two residuals.
    products = source * errors
    if products.sum() <= 2 * noise * np.linalg.norm(source):
        return 1
    return int(2 * np.arange(1, len(products) + 1) @ products / (1 + 2 * products.sum()) / _LOST)


def _autocorrelations(values: np.ndarray) -> np.ndarray:
    """From lag 1 to the longest that a block could cover, pooled over the rows of `values`."""
    size = fft.next_fast_len(2 * values.shape[1], real=True)
    sums = fft.irfft(np.square(np.abs(fft.rfft(values, size))).sum(axis=0), size)
    return sums[1 : values.shape[1] // _FEWEST_BLOCKS] / max(sums[0], 1e-300)


def _memory(values: np.ndarray) -> float:
    """How many steps one independent value is worth: (1 + r) / (1 - r) for an autocorrelation r."""
    if len(values) < 2 or values.min() == values.max():
        return 1.0
    values = values - values.mean()
    values /= max(values.max(), -values.min())
    changes = np.diff(values)
    return max(4 * float(values @ values / (changes @ changes)) - 1, 1.0)
