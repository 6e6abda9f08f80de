"""Drift of a signal over the trials, which a message given in blocks could be confused with.

The drift at a trial is what the earlier trials predict: an exponentially weighted mean, which is
the best forecast of a noisy random walk (Muth 1960) and also follows smooth trends. What is left
is new in each trial, so it may be permuted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

from ..regression.least_squares import independent, least_squares
from ..regression.terms import FEW_LEVELS
from .sample import Column

# Holding a drift that is not there costs little power, so the evidence need not be strong.
_EVIDENCE = 2.0
# One step alone has to pass at this level over all steps; it is strict since the tail is long.
_ONE_STEP_LEVEL = 1e-4
# A message is a trend if this many cosines explain this share of it, as they do of two or three
# blocks and not of four.
_TREND_COSINES, _TREND_SHARE = 4, 0.75
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Drift:
    """A signal's drift, as about `span` earlier trials show it.

    `parts` holds the drift and the rest of the signal, each of shape (columns, steps, trials).
    """

    span: float
    parts: np.ndarray


class MessageOrder:
    """How a message is laid out over the trials: interleaved, in blocks, or as one slow trend."""

    def __init__(self, message: Sequence[Column], known: np.ndarray) -> None:
        self._rows = np.vstack([_centred(_coded(column, FEW_LEVELS), known) for column in message])
        self.is_serial = _span(self._rows) is not None
        phases = np.outer(range(1, _TREND_COSINES + 1), np.arange(len(known)) + 0.5) / len(known)
        slow = _fitted(self._rows, _centred(np.cos(np.pi * phases), known))
        self.is_trend = bool(((slow**2).sum(1) > _TREND_SHARE * (self._rows**2).sum(1)).any())

    def past(self, span: float) -> np.ndarray:
        return _earlier_mean(self._rows, span)

    def drift_of(self, signal: Column, seen: np.ndarray) -> Drift | None:
        """The drift in what the message leaves of a signal of shape (steps, trials), if any."""
        values = _centred(_coded(signal), seen)
        left = values.copy()
        for step, trials in enumerate(seen):
            own = left[:, step] - _fitted(left[:, step], _centred(self._rows, trials))
            # The rounding error of a perfect code follows the blocks, and is no drift.
            left[:, step] = own * (np.ptp(own) > _ROUNDING * np.abs(left[:, step]).max())
        if (span := _span(left.reshape(-1, left.shape[-1]))) is None:
            return None
        past = _earlier_mean(left, span)
        products, squares = ((v * past * seen).sum(-1, keepdims=True) for v in (left, past))
        drift = past * products / np.where(squares > 0, squares, 1)
        return Drift(span, np.array([drift, values - drift]))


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
    rows = np.where(seen, rows, 0.0)
    return seen * (rows - rows.sum(-1, keepdims=True) / seen.sum(-1, keepdims=True).clip(1))


def _fitted(rows: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    kept = predictors[independent(predictors @ predictors.T)]
    return least_squares(kept @ kept.T, kept @ rows.T).T @ kept


def _earlier_mean(rows: np.ndarray, span: float) -> np.ndarray:
    return np.asarray(lfilter([0, 1 / span], [1, 1 / span - 1], rows))


def _span(rows: np.ndarray) -> float | None:
    """The span that best predicts centred rows from their past, if any does better than chance."""
    n_trials = rows.shape[1]
    rows = _unit(rows)
    spans = 2.0 ** np.arange(int(np.log2(n_trials)) - 1)
    scores = np.array([(rows * _unit(_earlier_mean(rows, span))).sum(axis=1) for span in spans])
    scores *= np.sqrt(n_trials)
    # Two rows' scores are correlated as the square of the rows' own correlation.
    overlap = np.square(rows @ rows.T if len(rows) < n_trials else rows.T @ rows).sum()
    is_shared = scores.sum(axis=1).max() > _EVIDENCE * np.sqrt(overlap)
    if not is_shared and scores.max() < -ndtri(_ONE_STEP_LEVEL / scores.size):
        return None
    return float(spans[np.square(scores.clip(0)).sum(axis=1).argmax()])


def _unit(rows: np.ndarray) -> np.ndarray:
    sizes = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(sizes > 0, sizes, 1))
