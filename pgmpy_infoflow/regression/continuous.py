"""The location and scale of a continuous outcome given its parents."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from .candidates import TermSearch
from .families import ExponentialPower, Family, LocationScale, Mean
from .model import Model
from .terms import Term, skewness_and_kurtosis

# Each halving of Student's degrees of freedom is a clearly heavier tail.
_TAILS = (8.0, 4.0, 2.0, 1.0)
# Each doubling of the power is a clearly harder edge.
_POWERS = (4, 8, 16)
# Normality is given up only on strong evidence, since the normal is right or harmless so often.
NORMALITY_LEVEL = 1e-3
# A standardised outcome with less noise than this is exact up to rounding.
_LEAST_SCALE = 1e-9


def looks_normal(values: np.ndarray) -> bool:
    """Jarque and Bera's (1980) test, with the kurtosis on a log scale to tame its long tail."""
    skewness, kurtosis = skewness_and_kurtosis(values)
    peaked = 3 * math.log(max(1 + kurtosis / 3, 1e-9))
    return len(values) * (skewness**2 / 6 + peaked**2 / 24) < chdtri(2, NORMALITY_LEVEL)


def fit_mean(
    outcome: np.ndarray, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Model:
    """Least squares of a standardised outcome on `terms` and any others that it needs."""
    terms = [*terms, *search.new_terms(outcome, terms, 0.5)]
    return Model(Mean(), outcome, weights, [terms], outcome[None])


def fit_location(
    outcome: np.ndarray, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Model:
    """A location with a constant scale: least squares, unless the tails are heavy or cut off."""
    # The outcome is clipped for a start, so that a wild value cannot lead the search astray.
    clipped = np.clip(outcome, *np.quantile(outcome, [0.01, 0.99]))
    is_wild = np.ptp(outcome) > 5 * np.ptp(clipped)
    mean = fit_mean(clipped if is_wild else outcome, weights, terms, search)
    residuals = outcome - mean.predictors[0]

    def started(family: Family, scale: float) -> tuple[float, Family, np.ndarray]:
        log_scale = np.full(len(outcome), math.log(max(scale, _LEAST_SCALE)))
        start = np.array([mean.predictors[0], log_scale])
        return float(weights @ family.log_likelihood(outcome, start)), family, start

    def norm(power: int) -> float:
        return float(
            np.average(np.square(residuals) ** (power // 2), weights=weights) ** (1 / power)
        )

    starts = [started(LocationScale(), norm(2))]
    if not looks_normal(residuals) and norm(2) > _LEAST_SCALE:
        # The divisor is near Student's upper quartile.
        spread = float(np.median(np.abs(residuals)))
        starts += [started(LocationScale(dof), spread / (0.67 + 0.3 / dof)) for dof in _TAILS]
        starts += [started(ExponentialPower(power), norm(power)) for power in _POWERS]
    _, family, start = max(starts, key=lambda found: found[0])
    model = Model(family, outcome, weights, [mean.terms[0], ()], start)
    return model if family == LocationScale() else model.grown(search, [0.25, 0])
