"""Trials or units that have levels of their own: finding them, and removing them without bias."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isqrt
from typing import cast

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import chdtri

from ..graphs.lagged import Node
from ..regression.least_squares import block, group_sums, independent, least_squares
from ..regression.search import Candidate, Regressors, Search
from ..variables import Name, is_timed
from .gappy import carried_forward
from .sample import Column, Sample
from .timeline import Timeline, lag_matrix

# Levels that are missed make false links, and needless ones only cost a little precision.
_LEVEL = 0.01
# The variance of the means that an autoregression implies is itself uncertain by about this much.
_SLACK = 1.3
# Impulse responses are followed this far, by which an autocorrelation of 0.95 has faded.
_HORIZON = 60
# Each iteration about halves the bias. With few trials there may be no solution, and the slopes
# then creep towards a unit root, so the iterations stop once the rest is within the noise.
_FEWEST_ITERATIONS, _MOST_ITERATIONS = 6, 30
# In longer trials it settles sooner, to this share of itself.
_SETTLED = 0.003


def running_means(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """For `values` (series, rows), the mean of each row's trial up to and including that row."""
    first = timeline.trial_starts[timeline.trial_numbers()]
    parts = np.array([np.nan_to_num(values), ~np.isnan(values)])
    totals = parts.cumsum(axis=2)
    sums, counts = totals - (totals - parts)[:, :, first]
    return sums / np.maximum(counts, 1)


def has_levels(values: np.ndarray, timeline: Timeline) -> bool:
    """Whether the trials of any of `values` (series, rows) differ in level by more than chance.

    The means of a pooled fit's residuals would not show it, since the lags absorb them.
    """
    depth = min(timeline.affordable_depth(0.85), 4)
    rows = np.flatnonzero((timeline.history >= depth) & ~np.isnan(values).any(axis=0))
    # With one row a trial, levels would leave nothing.
    if len(rows) < max(10, 1.5 * len(timeline.trial_starts)):
        return False
    values = carried_forward(values)
    lags = lag_matrix(values, rows, range(depth + 1))
    trials = timeline.trial_numbers()[rows]
    if any(_means_differ(own, trials) for own in lags.swapaxes(0, 1)):
        return True
    # Small levels show in the mean of the trial so far (Everaert 2013), which holds no future
    # values and so has a valid test in short trials.
    means = running_means(values, timeline)[:, rows - 1]
    regressors = Regressors(np.vstack([means, *lags[1:], np.ones(len(rows))]))
    forced = range(len(regressors.values) - 1, len(means) - 1, -1)
    return any(
        Search(regressors, present[None], forced).forward([Candidate(own, (own,), _LEVEL)])
        for own, present in enumerate(lags[0])
    )


def _means_differ(lags: np.ndarray, trials: np.ndarray) -> bool:
    """Whether trials' means vary more than the autoregression within the trials would make them."""
    sample = Sample({(0, -lag): Column(own) for lag, own in enumerate(lags)})
    within, correction = demeaned(sample, trials)
    left = np.array([np.ones(len(trials)), *(column.values for column in within.columns.values())])
    if left[1:].std(axis=1).min() < 1e-6:
        return bool(lags[0].std() > 1e-6)
    positions = {name: [at] for at, name in enumerate(sample.columns, 1)}
    gram = left @ left.T
    implied = correction(gram[None], positions)[0, 2, 2] - gram[2, 2]
    dof = max(len(correction.lengths) - 1, 1)
    return bool(lags[1] @ lags[1] - gram[2, 2] > _SLACK * implied * chdtri(dof, _LEVEL) / dof)


def demeaned(sample: Sample, trials: np.ndarray) -> tuple[Sample, WithinCorrection]:
    """Lagged columns less their means in each row's trial, and the correction that they need."""
    sizes = np.bincount(trials)
    lags = {name: column for name, column in sample.columns.items() if is_timed(name)}
    values = np.array([column.values for column in lags.values()])
    centre = values.mean(axis=1, keepdims=True)
    values -= (group_sums(values, trials) / np.maximum(sizes, 1))[:, trials] - centre
    columns = {
        name: replace(column, values=own)
        for (name, column), own in zip(lags.items(), values, strict=True)
    }
    spreads = {cast(Node, name): float(column.values.std()) for name, column in columns.items()}
    sample = replace(sample, columns={**sample.columns, **columns})
    return sample, WithinCorrection(spreads, sizes[sizes > 0])


@dataclass(frozen=True)
class WithinCorrection:
    """Restores what subtracting each trial's means takes out of a Gram matrix of lagged series.

    A trial's mean holds its later innovations, which biases the slopes (Nickell 1981). The impulse
    responses of a vector autoregression give that bias, and the slopes are solved for it, as in
    Breitung, Kripfganz and Hayakawa (2022).

    Attributes
    ----------
    spreads
        The standard deviation of each column, which include every series' present.
    lengths
        The number of rows of each trial.
    """

    spreads: Mapping[Node, float]
    lengths: np.ndarray

    def __call__(self, grams: np.ndarray, positions: Mapping[Name, list[int]]) -> np.ndarray:
        n_rows = grams[:, :1, :1]
        means = grams[:, :, :1] * grams[:, :1, :] / n_rows
        within = (grams - means) / n_rows
        nodes = {positions[node][0]: node for node, sd in self.spreads.items() if sd > 0}
        # The lags of a series have to share one scale, so each is put on that of its present.
        units = np.ones(grams.shape[-1])
        for at, node in nodes.items():
            ratio = self.spreads[node] / (self.spreads[node[0], 0] or np.inf)
            units[at] = ratio / np.sqrt(within[:, at, at].mean()) or 1.0
        nodes = {at: node for at, node in nodes.items() if self.spreads[node[0], 0] > 0}
        within = within * np.outer(units, units)
        present = [at for at, (_, step) in nodes.items() if step == 0]
        past = independent(within[0], [at for at in nodes if at not in present], 1e-9)
        series = [nodes[at][0] for at in present]
        owners = np.array([series.index(nodes[at][0]) for at in past], int)
        lags = np.array([-nodes[at][1] for at in past], int)
        # The weight, in a trial's sums of products of means, of values this many steps apart.
        apart = np.arange(_HORIZON + lags.max(initial=0))
        lengths, counts = np.unique(self.lengths, return_counts=True)
        overlap = np.maximum(1 - apart[:, None] / lengths, 0) @ counts / self.lengths.sum()

        zz, zy, yy = (
            block(within, *pair) for pair in [(past, past), (past, present), (present, present)]
        )
        bias = np.zeros(zy.shape)
        delays, distinct = np.unique(lags, return_inverse=True)
        delayed = np.r_[overlap, 0 * overlap][apart + delays[:, None]]
        for _ in range(min(_FEWEST_ITERATIONS + isqrt(len(self.lengths) // 9), _MOST_ITERATIONS)):
            slopes = least_squares(zz, zy + bias)
            noise = (yy - slopes.mT @ zy - zy.mT @ slopes + slopes.mT @ zz @ slopes) / (
                1 - overlap[0]
            )
            # The innovations cannot vary more than the whole series do.
            total = np.trace(noise, axis1=1, axis2=2) / (2 * np.trace(yy, axis1=1, axis2=2))
            noise /= np.maximum(total, 1)[:, None, None]
            impulses = _impulse_responses(slopes, owners, lags, len(apart))
            sums = np.tensordot(delayed, impulses[: len(apart)], 1)
            bias, before = np.moveaxis(sums[distinct, owners], -1, 0) @ noise, bias
            if np.abs(bias - before).max(initial=0) < _SETTLED * np.abs(bias).max(initial=0):
                break
        responses = np.moveaxis(impulses[apart[:, None] - lags, owners], -1, 1).copy()
        shared = np.tensordot(toeplitz(overlap), responses, 1)
        zz = zz + (responses @ noise @ shared.mT).sum(axis=0)
        zy = zz @ slopes
        order = np.array(past + present)
        within[:, order[:, None], order] = np.block([[zz, zy], [zy.mT, slopes.mT @ zy + noise]])
        return within / np.outer(units, units) * n_rows + means


def _impulse_responses(
    slopes: np.ndarray, owners: np.ndarray, lags: np.ndarray, horizon: int
) -> np.ndarray:
    """How each series follows each one's innovation: (steps, series, innovations, replicates)."""
    count, _, n_series = slopes.shape
    # Later steps of this buffer are still zero, and stand for the steps before the impulse.
    present = np.zeros((2 * horizon, n_series, n_series, count))
    present[0] = np.eye(n_series)[..., None]
    # With the replicates last, each step is a few long products and not many tiny ones.
    slopes = np.moveaxis(slopes, 0, -1).copy()
    for step in range(1, horizon):
        np.einsum("lsr,lir->sir", slopes, present[step - lags, owners], out=present[step])
    # Near a unit root there may be no solution, and the iteration would run on to explosive slopes.
    late, early = (np.abs(present[h - 10 : h]).max(axis=(0, 1, 2)) for h in (horizon, horizon - 20))
    growth = np.maximum(late / np.maximum(early, 1e-100), 1) ** (1 / 20)
    present[:horizon] /= (growth ** np.arange(horizon)[:, None])[:, None, None]
    return present
