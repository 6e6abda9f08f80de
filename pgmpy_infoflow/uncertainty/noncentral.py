"""Bias and interval of a log ratio of residual variances, without resampling."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import digamma, ndtr

from .inference import LEVEL

_HALVINGS = 24


def null_mean(n_tested: int, n_outcomes: int, df: Any) -> Any:
    """What `n_tested` useless predictors add to the log ratio, with `df` left after them.

    For Gaussian rows this is the bias whatever the truth.
    """
    halves = (np.asarray(df)[..., None] - np.arange(n_outcomes)) / 2
    return (digamma(halves + n_tested / 2) - digamma(halves)).sum(axis=-1)


def log_ratio_interval(
    raw: np.ndarray, bias: np.ndarray, p_value: np.ndarray, n_tested: float, n_outcomes: int = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corrected estimate, and the ends of every truth under which `raw` is unremarkable.

    The estimate is modelled as a noncentral chi-squared variable with the right mean and
    variance. As in `infer`, the interval reaches zero unless the test rejects.
    """
    dof = n_tested * n_outcomes
    scale = np.maximum(bias / dof, np.finfo(float).eps)

    def below(estimate: np.ndarray, truth: np.ndarray) -> np.ndarray:
        explained = -n_outcomes * np.expm1(-truth / n_outcomes)
        return _chi_squared_cdf((estimate - truth + explained) / scale, dof, explained / scale)

    def truth_at(estimate: np.ndarray, quantile: Any) -> np.ndarray:
        root, width = np.zeros(estimate.shape), np.sqrt(estimate) + 4 * np.sqrt(scale)
        for _ in range(_HALVINGS):
            width = width / 2
            truth = (root + width) ** 2
            root += width * (below(estimate, truth) > quantile(truth))
        return root**2

    median = bias * (1 - 2 / (9 * dof)) ** 3
    shortest, high = truth_at(np.stack([median, np.maximum(raw, median)]), lambda _: LEVEL / 2)
    shortest = np.maximum(shortest, np.finfo(float).tiny)
    low = truth_at(raw, lambda truth: 1 - LEVEL * (1 - np.minimum(truth, shortest) / shortest / 2))
    best = np.maximum(raw - bias, 0.0)
    return best, np.minimum(low * (p_value <= LEVEL), best), np.maximum(high, best)


def _chi_squared_cdf(x: np.ndarray, dof: float, shift: np.ndarray) -> np.ndarray:
    """Sankaran's approximation, whose cost does not grow with the noncentrality `shift`."""
    mean, spread = dof + shift, dof + 2 * shift
    h = 1 - 2 * mean * (dof + 3 * shift) / (3 * spread**2)
    p, m = spread / mean**2, (h - 1) * (1 - 3 * h)
    centre = 1 + h * p * (h - 1 - (2 - h) * m * p / 2)
    return ndtr(((np.maximum(x, 0) / mean) ** h - centre) / (h * np.sqrt(2 * p) * (1 + m * p / 2)))
