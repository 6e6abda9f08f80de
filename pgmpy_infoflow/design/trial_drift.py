"""Drift of a signal over the trials, which a message given in blocks could be confused with.

The drift is a polynomial trend plus a local level: an exponentially weighted mean of the earlier
trials, which is the best forecast of a noisy random walk (Muth 1960). What is left is new in each
trial, so it may be permuted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..regression.least_squares import independent, least_squares
from ..regression.terms import FEW_LEVELS
from .sample import Column

# Holding a drift that is not there costs little power, so two standard errors are evidence enough.
_EVIDENCE = 2.0
# One step alone has to pass at this level over all steps; it is strict since the tail is long.
_ONE_STEP_LEVEL = 1e-4
# A quartic explains more than this share of a message in two or three blocks, and less of four.
_QUARTIC, _TREND_SHARE = 4, 0.7
# A trend of this degree follows two turns over the trials; faster drift is the local level's.
_DEGREE = 8
# These give the mean score of noise to a tenth of a standard error.
_NOISE_ROWS = 100
# A residual below this share of the values is rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Drift:
    """A signal's drift, whose local level comes from about `span` earlier trials; none if infinite.

    `parts` holds the drift and the rest of the signal, each of shape (columns, steps, trials).
    """

    span: float
    parts: np.ndarray


class MessageOrder:
    """How a message is laid out over the trials: interleaved, in blocks, or as one slow trend."""

    def __init__(self, message: Sequence[Column], known: np.ndarray) -> None:
        self._rows, self._amounts = (
            np.vstack([_centred(_coded(column, few), known) for column in message])
            for few in (FEW_LEVELS, 0)
        )
        # Each coefficient of the trend gets ten trials.
        degree = min(_DEGREE, len(known) // 10)
        order = np.linspace(-1, 1, len(known))
        self._trends = _centred(np.polynomial.legendre.legvander(order, degree).T[1:], known)
        self.is_serial = _drifts(self._rows, self._trends[:1])
        shares = np.square(_fitted(_unit(self._amounts), self._trends[:_QUARTIC])).sum(axis=1)
        self.is_trend = self.is_serial and bool(shares.max() > _TREND_SHARE)

    def course(self, span: float) -> np.ndarray:
        """The message's own trend and local level, whose share in it cannot be told from drift."""
        level = _local_level(self._amounts, span)
        return np.vstack(
            [_fitted(self._amounts, self._trends), level - _fitted(level, self._trends)]
        )

    def drift_of(self, signal: Column, seen: np.ndarray) -> Drift | None:
        """The drift in what the message leaves of a signal of shape (steps, trials), if any."""
        values = _centred(_coded(signal), seen)
        left = _residuals(values, self._rows, seen)
        if not _drifts(left, self._trends[:1] - _fitted(self._trends[:1], self._rows)):
            return None
        span = np.inf
        if self._outlasts_trend(values, seen):
            scores = _scores(np.concatenate(left))
            span = max(scores, key=lambda span: np.square(scores[span].clip(0)).sum())
        level = _centred(_local_level(left, span), seen)
        products, squares = ((v * level).sum(-1, keepdims=True) for v in (left, level))
        weights = products.clip(0) / np.where(squares > 0, squares, 1)
        rest = _residuals(values - weights * level, self._trends, seen)
        return Drift(span, np.array([values - rest, rest]))

    def _outlasts_trend(self, values: np.ndarray, seen: np.ndarray) -> bool:
        """Whether a local level seems to be left once the trend is removed."""
        removed = np.vstack([self._rows, self._trends])
        scores = _scores(np.concatenate(_residuals(values, removed, seen)))
        # Removing a trend lowers the scores, so they are compared with those of white noise.
        noise = np.random.default_rng(0).normal(size=(_NOISE_ROWS, seen.shape[1]))
        chance = _scores(noise - _fitted(noise, removed))
        gains = np.array([scores[span] - chance[span].mean() for span in scores])
        pooled = gains.sum(axis=1).max() / np.sqrt(gains.shape[1])
        return bool(max(pooled, gains.max() - _EVIDENCE) > _EVIDENCE / 2)


def _coded(column: Column, few: int = 0) -> np.ndarray:
    """The amounts along a new first axis; or indicators of labels, or of a `few` amounts."""
    numbers = column.numbers
    if column.is_numeric and (not few or len(np.unique(numbers)) > few):
        return numbers[None]
    levels, counts = np.unique(numbers, return_counts=True)
    common = levels[np.argsort(-counts)][: min(max(len(levels) - 1, 1), FEW_LEVELS)]
    return np.equal.outer(common, numbers).astype(float)


def _centred(rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Deviations from the mean over the trials that are `seen`, and zero in the others."""
    # Subtracting a value of its own leaves a constant row at exactly zero.
    rows = np.where(seen, rows - rows.max(-1, keepdims=True, where=seen, initial=-np.inf), 0.0)
    return seen * (rows - rows.sum(-1, keepdims=True) / seen.sum(-1, keepdims=True).clip(1))


def _fitted(rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    kept = predictors[independent(predictors @ predictors.T)]
    return least_squares(kept @ kept.T, kept @ rows.T).T @ kept


def _residuals(values: np.ndarray, predictors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """What the predictors leave of each step of centred values."""
    fits = [_fitted(values[:, n], _centred(predictors, trials)) for n, trials in enumerate(seen)]
    left = values - np.stack(fits, axis=1)
    # The rounding error of a perfect code follows the blocks, and is no drift.
    return np.asarray(left * (np.abs(left) > _ROUNDING * np.abs(values).max(-1, keepdims=True)))


def _local_level(rows: np.ndarray, span: float) -> np.ndarray:
    from scipy.signal import lfilter  # It takes half a second to import.

    return np.asarray(lfilter([0, 1 / span], [1, 1 / span - 1], rows))


def _scores(rows: np.ndarray) -> dict[float, np.ndarray]:
    """For each span, how well each row's local level predicts it, in standard errors."""
    # Few spans let many signals share a test, and the weight that is fitted makes up the rest.
    spans = 2 * 4.0 ** np.arange(np.log2(rows.shape[1] / 8) / 2)
    standard = _unit(rows) * np.sqrt(rows.shape[1])
    return {span: (standard * _unit(_local_level(rows, span))).sum(axis=1) for span in spans}


def _drifts(rows: np.ndarray, line: np.ndarray) -> bool:
    """Whether centred rows have a slope or a local level, together or in any one of them."""
    n_trials = rows.shape[-1]
    rows = _unit(rows.reshape(-1, n_trials))
    slopes = rows @ _unit(line)[0] * np.sqrt(n_trials)
    levels = np.array([*_scores(rows).values()])
    # Two rows' squared scores are correlated as the square of the rows' own correlation.
    overlap = np.square(rows @ rows.T if len(rows) < n_trials else rows.T @ rows).sum()
    pooled = max(levels.sum(axis=1).max(), (np.square(slopes) - rows.any(1)).sum() / np.sqrt(2))
    alone = max(levels.max(), np.abs(slopes).max())
    is_shared = pooled > _EVIDENCE * np.sqrt(overlap)
    return bool(is_shared or alone > -ndtri(_ONE_STEP_LEVEL / levels.size))


def _unit(rows: np.ndarray) -> np.ndarray:
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(sizes > 0, sizes, 1))
