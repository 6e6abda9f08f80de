"""Granger causality from one model for all trials, each with an offset of its own.

Subtracting a short trial's mean mixes later errors into earlier predictors (Nickell's bias), so
coupling in one direction shows up in the other. The remedy is Arellano and Bover's: compare each
row only with the rows after it, and use as instruments values compared only with those before.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from ...errors import InfoFlowError
from ...uncertainty.noncentral import null_mean
from ...variables import labels
from ...design.alignment import aligned_steps, without_time_course
from .autoregression import Lagged, Term, triangular
from .recording import FTest

# The variance is estimated from at least this many stretches of rows for each tested coefficient.
_CLUSTERS_PER_TERM = 10
_FEWEST_CLUSTERS = 30
_WEAK = 10


@dataclass(frozen=True)
class Pooled:
    """The plain test on centred trials, and the estimate and test that are free of its bias.

    `best` moves towards the plain estimate as far as the instruments' noise explains the
    difference (Hansen 2017). `is_weak` says that this noise is many times the plain estimate's,
    and `dof` is how many directions it is spread over.
    """

    plain: FTest
    influence: float
    bias: float
    p_value: float
    n_rows: int
    best: float
    is_weak: bool
    dof: float


def pooled_test(
    series: Lagged, others: list[Term], source: list[Term], targets: list[int]
) -> Pooled:
    timeline, q, m = series.timeline, len(source), len(targets)
    predictors = others + source
    terms, k = predictors + [(target, 0) for target in targets], len(predictors)
    trials, steps = timeline.trial_numbers(), aligned_steps(timeline)[0]
    series = without_time_course(series)
    rows = series.rows_for(terms)
    table, trial = series.columns(terms, rows), trials[rows]
    n_steps = len(np.unique(steps[rows]))
    n_trials = len(np.unique(trial))
    df = len(rows) - n_trials - (n_steps - 1) - k

    later, n_later = _mean_before(table[:, ::-1], trial[::-1], np.ones(len(rows), dtype=bool))
    later, n_later = later[:, ::-1], n_later[::-1]
    forward = (table - later) * np.sqrt(n_later / (n_later + 1))
    earlier, n_earlier = _mean_before(series.values, trials, ~series.missing.any(axis=0))
    depth = max(lag for _, lag in terms)
    instruments = table[:k] - earlier[[number for number, _ in predictors]][:, rows - depth]
    valid = (n_later > 0) & (n_earlier[rows - depth] > 0)
    if min(df, valid.sum() * (1 - 1 / max(n_trials, 1)) - k) < 2 * q * m + 2:
        raise InfoFlowError(
            f"{labels(series.names)}: too short for a pooled model, which needs more trials of "
            f"at least {depth + 3} steps. Use fewer lags or series."
        )
    factor = triangular(forward.T)
    series.require_independent(terms, factor, len(rows))
    gains = factor[k - q : k, k:] @ np.linalg.inv(factor[k:, k:])
    plain = FTest.of(gains[None], df)

    # Removing the time course takes one observation from each step.
    kept_share = 1 - n_steps / len(rows)
    moving = n_later > 0
    within, _, p_within = _instrumented(
        forward[:, moving], forward[:k, moving], trial[moving], q, kept_share
    )
    slopes, variance, p_value = _instrumented(
        forward[:, valid], instruments[:, valid], trial[valid], q, kept_share
    )
    errors = factor[:, k:] - factor[:, :k] @ slopes
    whitener = np.linalg.inv(np.linalg.cholesky(errors.T @ errors))
    scale = np.kron(factor[k - q : k, k - q : k], whitener)
    influence = FTest.of((scale @ slopes[-q:].ravel()).reshape(1, q, m), df).influence[0]
    # The slopes' noise adds to the variance that they seem to explain, before the logarithm.
    variance = scale @ variance @ scale.T
    signal, noise = np.expm1(influence), np.trace(variance)
    dof = noise**2 / np.square(variance).sum()
    bias = np.log1p(noise / (1 + max(signal - noise, 0))) + q * m * signal / (1 + signal) / df
    difference = np.square(scale @ (slopes - within)[-q:].ravel()).sum()
    share, plain_bias = noise / max(difference, noise, 1e-300), null_mean(q, m, df)
    best = share * (plain.influence[0] - plain_bias) + (1 - share) * max(influence - bias, 0)
    p_value, is_weak = max(p_value, p_within), bias > _WEAK * plain_bias
    return Pooled(plain, influence, bias, p_value, len(rows), max(best, 0.0), is_weak, dof)


def _instrumented(
    table: np.ndarray, instruments: np.ndarray, trial: np.ndarray, q: int, kept_share: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """All slopes, and the cluster-robust variance and p-value of the last `q` predictors'."""
    k, n = instruments.shape
    weights = np.linalg.pinv(instruments @ table[:k].T) @ instruments
    slopes = weights @ table[k:].T
    errors = table[k:] - slopes.T @ table[:k]
    scores = (weights[-q:, None] * errors).reshape(-1, n)
    dof = len(scores)
    wanted = max(_CLUSTERS_PER_TERM * dof, _FEWEST_CLUSTERS)
    starts = np.flatnonzero(np.diff(trial, prepend=-1))
    if len(starts) < wanted:
        starts = np.unique(np.arange(wanted) * n // wanted)
    sums, count = np.add.reduceat(scores, starts, axis=1), len(starts)
    variance = sums @ sums.T * count / (count - 1) * n / (n * kept_share - k + 1)
    tested = slopes[-q:].ravel()
    hotelling = tested @ np.linalg.pinv(variance) @ tested * (count - dof) / (dof * (count - 1))
    return slopes, variance, float(fdtrc(dof, count - dof, hotelling))


def _mean_before(
    table: np.ndarray, trial: np.ndarray, counted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the mean and number of the counted columns before it in its trial."""
    table = np.vstack([table * counted, counted])
    totals = np.cumsum(table, axis=1) - table
    first = np.maximum.accumulate(np.arange(len(trial)) * (np.diff(trial, prepend=-1) != 0))
    totals -= totals[:, first]
    return totals[:-1] / np.maximum(totals[-1], 1), totals[-1]
