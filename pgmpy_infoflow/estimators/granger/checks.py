"""Checks of what the F test of Granger causality assumes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from ...design.alignment import without_time_course
from .autoregression import Lagged, Term

MOST_EXTRA_LAGS = 12
# A series wanders unless its Dickey-Fuller statistic is below this. The usual -2.86 would pass
# roots near enough to one to distort the F test.
_DICKEY_FULLER = -4.2
# Short series cannot pass that test whatever their roots, so they must also be this persistent.
_PERSISTENT = 0.6
# Memory left in the residuals inflates F by about twice its product with the source's memory.
_HARMLESS = 0.07
_RIDGE = 1e-12


@dataclass(frozen=True)
class Checks:
    """For each series its number of unit roots; for each target what more of its past would add.

    `memory` is the share of a series' variance that its own past explains.
    `whiteness` is the p-value of the deeper lags, and `extra_lags` how many of them to keep.
    """

    unit_roots: np.ndarray
    memory: np.ndarray
    extra_lags: dict[int, int]
    whiteness: dict[int, float]


def check(series: Lagged, predictors: list[Term], targets: list[int]) -> Checks:
    """Look at the series, and at the targets' regressions, through deeper lags than the model's."""
    order = max(lag for _, lag in predictors)
    own = {t: [lag for lag in range(1, order + 1) if (t, lag) not in predictors] for t in targets}
    n = len(series.rows(order))
    depth = order + min(MOST_EXTRA_LAGS, max((n - len(predictors)) // 8, 0))
    while depth > order and len(series.rows(depth)) < (n + len(predictors)) / 2:
        depth -= 1
    rows = series.rows(depth)
    if len(rows) < len(predictors) + 3:
        return Checks(
            np.zeros(len(series), int), np.zeros(len(series)), dict.fromkeys(targets, 0), {}
        )
    gram, k = series.gram(depth, rows), len(series)
    alone = np.einsum("isjs->sij", gram.reshape(depth + 1, k, depth + 1, k)) / len(rows)
    wanders, memory = _own_history(alone, len(rows))
    unit_roots = wanders.astype(int)
    if wanders.any() and depth > 1:
        differences = np.diff(np.diff(alone, axis=1), axis=2)
        unit_roots += wanders & _own_history(differences, len(rows))[0]

    n_extra = min(depth - order, (len(rows) - len(predictors)) // 4)
    if n_extra == 0:
        return Checks(unit_roots, memory, dict.fromkeys(targets, 0), {})
    deeper = [[*own[t], *range(order + 1, depth + 1)][:n_extra] for t in targets]
    outcomes = [(t, lag) for t, lags in zip(targets, deeper, strict=True) for lag in [*lags, 0]]
    fit = series.regress(predictors, outcomes, rows, gram)
    blocks = fit.residual.reshape(len(targets), n_extra + 1, len(targets), n_extra + 1)
    left = _nested_residuals(np.einsum("titj->tij", blocks) / len(rows))
    gains = (fit.df - n_extra / 2) * np.log(left[:, :1] / left)
    counts = np.arange(n_extra + 1)
    # Keep deeper lags that are beyond doubt, or that are likely and would matter.
    harm = len(rows) * _HARMLESS**2 / max(memory.max(), 1e-6)
    penalty = min(max(harm, 2.0), max(math.log(len(rows)), 8.0))
    needed = (gains > penalty * counts).any(axis=1)
    extra = np.argmax(gains - 2 * counts, axis=1) * needed
    df = fit.df - n_extra
    whiteness = fdtrc(n_extra, df, (left[:, 0] / left[:, -1] - 1) * df / n_extra)
    return Checks(
        unit_roots,
        memory,
        dict(zip(targets, extra.tolist(), strict=True)),
        dict(zip(targets, whiteness.tolist(), strict=True)),
    )


def _nested_residuals(covariance: np.ndarray) -> np.ndarray:
    """The last variable's residual variance on none, one, two ... of those before it."""
    size = covariance.shape[-1]
    ridge = _RIDGE * np.maximum(np.einsum("sii->s", covariance), 1.0)[:, None, None] * np.eye(size)
    last = np.linalg.cholesky(covariance + ridge)[:, -1]
    return np.cumsum(last[:, ::-1] ** 2, axis=1)[:, ::-1]


def _own_history(covariance: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each series wanders, and the share of its variance that its own past explains.

    `covariance` has shape (series, lags, lags) from lag 0. This is the augmented Dickey-Fuller
    regression, of the order that BIC picks.
    """
    depth = covariance.shape[-1] - 1
    left = _nested_residuals(np.roll(covariance, (-1, -1), axis=(1, 2)))
    orders = 1 + np.argmin(n * np.log(left[:, 1:]) + math.log(n) * np.arange(depth), axis=1)
    residual = left[np.arange(len(left)), orders]
    used = (np.arange(depth) < orders[:, None]).astype(float)
    past = covariance[:, 1:, 1:] * used[:, None] * used[..., None]
    past += np.eye(depth) * (1 - used + _RIDGE * depth)[:, None]
    weights = np.linalg.solve(past, used[..., None])[..., 0]
    persistence = (weights * covariance[:, 0, 1:]).sum(axis=1)
    error = np.sqrt(residual * np.abs(weights.sum(axis=1)) / np.maximum(n - orders - 1, 1))
    wanders = (persistence > _PERSISTENT) & (persistence - 1 > _DICKEY_FULLER * error)
    return wanders, 1 - residual / left[:, 0]


def normality(residuals: np.ndarray) -> np.ndarray:
    """The p-value of Jarque and Bera's test for each row of centred residuals."""
    n, squares = residuals.shape[-1], residuals**2
    variance = np.maximum(squares.mean(axis=-1), 1e-100)
    skewness = np.vecdot(squares, residuals) / n / variance**1.5
    kurtosis = np.vecdot(squares, squares) / n / variance**2 - 3
    return np.exp(-n * (skewness**2 + kurtosis**2 / 4) / 12)


def variance_within_trials(series: Lagged, numbers: list[int]) -> float:
    """The least share of a series' variance that is left when each trial loses its mean.

    This is the figure for a first-order autoregression with the same memory.
    """
    series = without_time_course(series)
    rows = series.rows(1)
    trials = np.unique(series.timeline.trial_numbers()[rows], return_inverse=True)[1]
    counts, shares = np.bincount(trials), []
    length = max(len(rows) / max(len(counts), 1), 2)
    for number in numbers:
        pair = series.columns([(number, 0), (number, 1)], rows)
        now, before = (values - (np.bincount(trials, values) / counts)[trials] for values in pair)
        memory = now @ before / max(before @ before, 1e-300)
        memory = min(max(memory + (1 + 2 * memory) / length, 0.0), 0.99)
        lags = np.arange(1, round(length))
        shares.append(1 - 2 * ((length - lags) * memory**lags).sum() / (length * (length - 1)))
    return max(min(shares), 0.01)


def largest_root(series: Lagged, order: int) -> float | None:
    """The largest modulus among the roots of the whole autoregression; below 1 if it is stable."""
    k, rows = len(series), series.rows(order)
    if len(rows) <= k * order + 1:
        return None
    gram = series.gram(order, rows) / len(rows)
    companion = np.eye(k * order, k=-k)
    companion[:k] = np.linalg.lstsq(gram[k:, k:], gram[k:, :k])[0].T
    return float(np.abs(np.linalg.eigvals(companion)).max())
