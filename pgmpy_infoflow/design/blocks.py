"""The blocks of a series that are resampled together."""

from __future__ import annotations

import math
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
GLANCE = 10_000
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
    glance = sample.take(slice(GLANCE))
    columns = [glance.columns[name] for name in plan.query.source + plan.query.target]
    memories, needed = [memory(column.values) for column in columns], 1
    if 4 * _FEWEST_BLOCKS < sample.n_rows < _LONG * MOST_GROUPS:
        needed = int(needed_length(*_residual_autocorrelations(glance, plan), glance.n_rows))
        if columns[-1].is_discrete:
            # A slow discrete series changes state in bursts, which its residuals hardly show.
            needed = max(needed, round(_BURST * (min(memories) - 1)))
    dependence = blocks(sample.n_rows, block_length(sample.n_rows, needed), max(memories))
    dependence = replace(dependence, absorbed=sample.dependence.absorbed)
    return replace(design, data=replace(sample, dependence=dependence))


def block_length(n_rows: int, needed: int) -> int:
    shortest = max(round(n_rows ** (1 / 3) / 2), -(-n_rows // MOST_GROUPS), 1)
    # Whole doublings, so that the pairs of a table share a few lengths.
    doubled = shortest * 2 ** round(math.log2(max(needed / shortest, 1)))
    return max(shortest, min(doubled, n_rows // _FEWEST_BLOCKS))


def blocks(n_rows: int, length: int, longest_memory: float) -> Dependence:
    count = -(-n_rows // length)
    # A last block of under half the length joins the one before.
    numbers = np.minimum(np.arange(count), max(round(n_rows / length) - 1, 0)).astype(np.uint16)
    return Dependence(
        f"blocks of {length} step{'s' * (length > 1)}",
        numbers.repeat(length)[:n_rows],
        slow_dof=max(round(n_rows / longest_memory), 4),
    )


def _residual_autocorrelations(sample: Sample, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Those of the source given what is held, and of the target given the source too."""
    query = plan.query
    held = plan.strata if plan.tested else query.condition
    values = np.array([sample.columns[name].numbers for name in query.source + query.target + held])
    values -= values.mean(axis=1, keepdims=True)
    values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
    sources, rest = np.split(values, [len(query.source)])
    targets, others = np.split(rest, [len(query.target)])
    regressors = Regressors(np.vstack([np.ones(sample.n_rows), others, sources]))
    source = autocorrelations(Search(regressors, sources, range(len(held) + 1)).residuals)
    errors = autocorrelations(Search(regressors, targets, range(len(regressors.values))).residuals)
    return source, errors


def needed_length(source: np.ndarray, errors: np.ndarray, n_rows: int) -> np.ndarray:
    """From residuals' autocorrelations along the last axis; 1 if the test's terms show none."""
    noise = 1 / np.sqrt(n_rows)
    source = source * (np.abs(source) > 2.5 * noise)
    # The test's terms are products of the two residuals, and so are their autocorrelations.
    total, lags = np.vecdot(source, errors), np.arange(1, source.shape[-1] + 1)
    is_correlated = total > 2 * noise * np.linalg.norm(source, axis=-1)
    lengths = 2 * np.vecdot(source * lags, errors) / (1 + 2 * np.maximum(total, 0)) / _LOST
    return np.where(is_correlated, lengths, 1).astype(int)


def autocorrelations(values: np.ndarray) -> np.ndarray:
    """From lag 1 to the longest that a block could cover, pooled over the rows of `values`."""
    size = fft.next_fast_len(values.shape[-1] + values.shape[-1] // _FEWEST_BLOCKS, real=True)
    spectra = fft.rfft(values, size)
    sums = fft.irfft(np.square(np.abs(spectra)).sum(axis=-2), size)
    return sums[..., 1 : values.shape[-1] // _FEWEST_BLOCKS] / np.maximum(sums[..., :1], 1e-30)


def memory(values: np.ndarray) -> float:
    """How many steps one independent value is worth: (1 + r) / (1 - r) for an autocorrelation r."""
    values = values[: GLANCE // 2]
    if len(values) < 2 or values.min() == values.max():
        return 1.0
    values = values - values.mean()
    values /= max(values.max(), -values.min())
    changes = np.diff(values)
    return max(4 * float(values @ values / (changes @ changes)) - 1, 1.0)
