"""Tests of many signals against one message, all under the same permutations of the trials.

The message and a signal are each freed of the given variables, and functions of what is left are
correlated. Every correlation is divided by its own standard error, so permuting the message's
residuals is exact with nothing given, and stays valid when the given variables carry the message
(Shah and Peters 2020; DiCiccio and Romano 2017).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ...design.trial_drift import DriftRegression, drifts
from ...design.trials import Trials
from ...queries import LEVEL
from ...regression.least_squares import regress
from .features import Features, Strata, Variable

# A linear dependence is the commonest, so wider sets of features must do better by this much.
_HANDICAP = 0.2
# A batch of permutations this large stays in the processor's cache.
_BATCH_NUMBERS = 1 << 18


@dataclass(frozen=True)
class Score:
    """A roughly standard normal statistic, its null draws, and a guide to the effect's size.

    If it `is_line`, the features beyond the plain ones show no more than chance.
    """

    observed: float
    null: np.ndarray
    strength: float
    is_line: bool = False


def scores(
    message: Sequence[Variable],
    orders: np.ndarray,
    signals: Sequence[Sequence[Variable]],
    given: Sequence[Variable],
    trials: Trials,
) -> list[Score]:
    """A score for each signal. Each row of `orders` is a permutation of the trials."""
    strata = Strata(given, orders.shape[1])
    left = strata.features(message, interacting=False)
    rights = [strata.features(signal, interacting=True) for signal in signals]
    right = np.vstack([features.rows for features in rights])
    nothing = Score(-np.inf, np.full(len(orders), -np.inf), 0.0)
    if not len(left.rows) or not len(right):
        return [nothing] * len(signals)
    gains = np.ones((len(left.rows), len(right)))
    if trials.may_drift and (slow := trials.is_in_blocks | drifts(right)).any():
        right[slow], gains[:, slow] = _prewhitened(right[slow], left.rows, strata.basis)
    # Residuals are smaller than the errors they stand for.
    errors = left.rows / np.sqrt(strata.freedom)
    products = left.rows @ right.T
    floor = (errors**2).mean(axis=1)[:, None].astype(np.float32)
    errors, right = errors.astype(np.float32), np.ascontiguousarray(right.T, dtype=np.float32)
    squared = right**2
    # The floor keeps rare states, whose variance is easily underestimated, from ruling the null.
    squares = np.empty((len(errors), len(orders) + 1, right.shape[1]), dtype=np.float32)
    squares[:, 0] = gains * products**2 / np.maximum(errors**2 @ squared, floor)
    batch = max(_BATCH_NUMBERS // errors.size, 1)
    for start in range(0, len(orders), batch):
        moved = errors.take(orders[start : start + batch], axis=1)
        variance = np.maximum((moved * moved) @ squared, floor[..., None])
        squares[:, 1 + start : 1 + start + batch] = (moved @ right) ** 2 / variance
    ends = np.cumsum([len(features.rows) for features in rights])[:-1]
    parts = zip(rights, np.split(squares, ends, -1), np.split(products**2, ends, -1), strict=True)
    return [_score(left, *part, strata.n) if len(part[0].rows) else nothing for part in parts]


def _prewhitened(
    signal: np.ndarray, message: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The signal's features less their drift, and factors of shape (message's, signal's features).

    With them a squared correlation is the statistic of generalised least squares. They are above
    one for a message in blocks, much of which goes with the drift, as no permutation of it does.
    """
    model = DriftRegression(signal, np.vstack([given, message]))
    size = model.N_TRENDS + len(given)
    _, surprises = model.fit(size)
    _, information = regress(model.gram, range(size), range(size, size + len(message)))
    gains = model.precision / information.diagonal(axis1=1, axis2=2).T
    return surprises / np.linalg.norm(surprises, axis=1, keepdims=True), gains


def _score(
    left: Features, right: Features, squares: np.ndarray, explained: np.ndarray, n: int
) -> Score:
    best, strength = np.full(squares.shape[1], -np.inf), 0.0
    for wide_left, rows in enumerate(_tiers(left)):
        summed = squares[:rows].sum(axis=0)
        for wide_right, columns in enumerate(_tiers(right)):
            df = rows * columns
            # Wilson and Hilferty's cube root makes chi-squared sums of any size comparable.
            root = np.cbrt(summed[:, :columns].sum(axis=1) / df)
            normal = (root - 1 + 2 / (9 * df)) * np.sqrt(9 * df / 2)
            best = np.maximum(best, normal - _HANDICAP * (wide_left + wide_right))
            strength = max(strength, explained[:rows, :columns].sum() - df / n)
    # Squared correlations saturate, so the linear part is counted as information.
    linear = np.minimum(np.linalg.svdvals(left.linear @ right.linear.T) ** 2, 1 - 1e-15)
    plain, whole = squares[: left.n_plain, 0, : right.n_plain], squares[:, 0]
    is_line = not chdtrc(max(whole.size - plain.size, 1), whole.sum() - plain.sum()) < LEVEL
    return Score(float(best[0]), best[1:], strength - (np.log1p(-linear) + linear).sum(), is_line)


def _tiers(features: Features) -> list[int]:
    return sorted({features.n_plain, len(features.rows)} - {0})
