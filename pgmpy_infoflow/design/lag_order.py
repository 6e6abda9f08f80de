"""Choosing the order of a vector autoregression by an information criterion."""

from __future__ import annotations

import math

import numpy as np

from ..errors import InfoFlowError
from ..regression.least_squares import regress
from .timeline import Timeline, lag_matrix

# Added to each variance, so that copies and exact rules among the series leave a finite score.
_RIDGE = 1e-11


def select_order(values: np.ndarray, timeline: Timeline, criterion: str) -> int:
    """The order, at least 1, of the best vector autoregression of `values` (series, rows).

    The criteria and the largest order tried are those of statsmodels' `VAR.select_order`. No lag
    crosses a trial, a hole in time or a NaN.
    """
    if criterion not in ("aic", "bic"):
        raise InfoFlowError(f"lags must be a whole number, 'aic' or 'bic', not {criterion!r}")
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
    if not len(values):
        return 1
    values = (values - np.nanmean(values, axis=1)[:, None]) / np.nanstd(values, axis=1)[:, None]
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
    rows, width = rows_for(most), k * (most + 1)
    gram, sums = np.zeros((width, width)), np.zeros(width)
    for piece in np.array_split(rows, len(rows) * width // 4_000_000 + 1):
        lags = lag_matrix(values, piece, range(most + 1)).reshape(width, -1)
        gram, sums = gram + lags @ lags.T, sums + lags.sum(axis=1)
    n = len(rows)
    covariance = gram / n - np.outer(sums, sums) / n**2 + _RIDGE * np.eye(width)
    penalty = (2 if criterion == "aic" else math.log(n)) * k**2 / n
    scores = [
        np.linalg.slogdet(regress(covariance, range(k, k * (order + 1)), range(k))[1])[1]
        + penalty * order
        for order in range(most + 1)
    ]
    return max(int(np.argmin(scores)), 1)
