"""Choosing the number of lags by an information criterion."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InfoFlowError
from .autoregression import Lagged

if TYPE_CHECKING:
    from ...design.timeline import Timeline

# Added to each variance, so that copies and exact rules among the series leave a finite score.
_RIDGE = 1e-11


def select_lags(values: np.ndarray, timeline: Timeline, criterion: str) -> int:
    """The order, at least 1, of the best vector autoregression of `values` (rows, series).

    The criteria and the largest order tried are those of statsmodels' `VAR.select_order`. No lag
    crosses a trial, a hole in time or a NaN.
    """
    if criterion not in ("aic", "bic"):
        raise InfoFlowError(f"lags must be a whole number, 'aic' or 'bic', not {criterion!r}")
    series = Lagged(np.asarray(values, dtype=float).T, timeline)
    varying = series.values.any(axis=1)
    if not varying.any():
        return 1
    scaled = np.where(series.missing, np.nan, series.values)[varying]
    orders = [_best_order(Lagged(scaled, timeline), criterion)]
    if len(timeline.trial_starts) > 1:
        # Offsets between trials look like long memory, and so does removing them from short
        # trials that have none. Either can only raise the order.
        sums = np.add.reduceat(series.values, timeline.trial_starts, axis=1)
        counts = np.add.reduceat(~series.missing, timeline.trial_starts, axis=1, dtype=int)
        offsets = (sums / np.maximum(counts, 1))[varying][:, timeline.trial_numbers()]
        orders.append(_best_order(Lagged(scaled - offsets, timeline), criterion))
    return min(orders)


def _best_order(series: Lagged, criterion: str) -> int:
    k, most = len(series), _largest_order(series)
    if most <= 1:
        return 1
    rows = series.rows(most)
    n = len(rows)
    # With the present last, one factorisation holds the residuals of every order.
    gram = np.roll(series.gram(most, rows), (-k, -k), axis=(0, 1))
    present = np.linalg.cholesky(gram / n + _RIDGE * np.eye(len(gram)))[-k:]
    penalty = (2 if criterion == "aic" else math.log(n)) * k**2 / n
    scores = [
        np.linalg.slogdet(present[:, order * k :] @ present[:, order * k :].T)[1] + penalty * order
        for order in range(most + 1)
    ]
    return max(int(np.argmin(scores)), 1)


def _largest_order(series: Lagged) -> int:
    """Schwert's rule, cut until the model can be fitted and keeps half of the rows."""
    k, available = len(series), len(series.rows(0))
    order = round(12 * (available / 100) ** 0.25)
    while order > 1 and len(series.rows(order)) < max(k * (order + 1) + 1, available / 2):
        order -= 1
    return order
