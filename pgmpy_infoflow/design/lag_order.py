"""Choosing the order of a vector autoregression by an information criterion."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InfoFlowError
from .gappy import standard_scores
from .timeline import Timeline

# Added to each variance, so that copies and exact rules among the series leave a finite score.
_RIDGE = 1e-11


def select_order(values: np.ndarray, timeline: Timeline, criterion: str) -> int:
    """The order, at least 1, of the best vector autoregression of `values` (series, rows).

    The criteria and the largest order tried are those of statsmodels' `VAR.select_order`. No lag
    crosses a trial, a hole in time or a NaN.
    """
    if criterion not in ("aic", "bic"):
        raise InfoFlowError(f"lags must be a whole number, 'aic' or 'bic', not {criterion!r}")
    values = standard_scores(values)
    if not len(values):
        return 1
    orders = [_best_order(values, timeline, criterion)]
    if len(timeline.trial_starts) > 1:
        # Offsets between trials look like long memory, and so does removing them from short
        # trials that have none. Either can only raise the order.
        sums = np.add.reduceat(np.nan_to_num(values), timeline.trial_starts, axis=1)
        counts = np.add.reduceat(~np.isnan(values), timeline.trial_starts, axis=1, dtype=int)
        offsets = (sums / np.maximum(counts, 1))[:, timeline.trial_numbers()]
        orders.append(_best_order(values - offsets, timeline, criterion))
    return min(orders)


def _best_order(values: np.ndarray, timeline: Timeline, criterion: str) -> int:
    k, missing = len(values), np.isnan(values).any(axis=0)

    def rows_for(order: int) -> np.ndarray:
        usable = timeline.usable(order, [(missing, lag) for lag in range(order + 1)])
        return np.arange(timeline.n_rows)[usable]

    # Schwert's rule, cut until the model can be fitted and keeps half of the rows.
    available = np.count_nonzero(~missing)
    most = round(12 * (available / 100) ** 0.25)
    while most > 1 and len(rows_for(most)) < max(k * (most + 1) + 1, available / 2):
        most -= 1
    if most <= 1:
        return 1
    rows = rows_for(most)
    means = np.ravel([values[:, rows - lag].mean(axis=1) for lag in range(most + 1)])
    covariance = lag_products(np.nan_to_num(values), rows, most) / len(rows) - np.outer(
        means, means
    )
    penalty = (2 if criterion == "aic" else math.log(len(rows))) / len(rows)
    return best_order(covariance + _RIDGE * np.eye(len(means)), k, penalty)


def best_order(gram: np.ndarray, size: int, penalty: float) -> int:
    """The order, at least 1, with the least log determinant of errors plus `penalty` a slope."""
    # With the present last, one factorisation gives the errors of every order.
    factor = np.linalg.cholesky(np.roll(gram, -size, axis=(0, 1)))
    steps = factor[-size:].reshape(size, -1, size).swapaxes(0, 1)
    errors = (steps @ steps.mT)[::-1].cumsum(axis=0)[::-1]
    scores = np.linalg.slogdet(errors)[1] + penalty * size**2 * np.arange(len(errors))
    return max(int(scores.argmin()), 1)


def lag_products(values: np.ndarray, rows: np.ndarray, order: int) -> np.ndarray:
    """The sums of products of lags 0 to `order`, without building the table of lags.

    Moving both lags back a step only changes the rows at the ends of each run.
    """
    size, first, last = len(values), rows[0], rows[-1] + 1
    present, breaks = values[:, first:last], np.diff(rows) > 1
    present = present * np.bincount(rows - first) if breaks.any() else present
    heads, tails = (
        values.T[ends[:, None] - np.arange(order)].reshape(len(ends), -1)
        for ends in (rows[np.append(True, breaks)] - 1, rows[np.append(breaks, True)])
    )
    gram = np.empty(((order + 1) * size,) * 2)
    gram[size:, size:] = heads.T @ heads - tails.T @ tails
    gram[:size] = np.hstack([present @ values[:, first - k : last - k].T for k in range(order + 1)])
    gram[size:, :size] = gram[:size, size:].T
    for at in range(size, len(gram), size):
        gram[at : at + size, size:] += gram[at - size : at, :-size]
    return gram
