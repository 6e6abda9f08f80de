"""The location and scale of a continuous outcome given its parents."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from .candidates import TermSearch
from .families import LocationScale, Mean
from .model import Model
from .terms import Term, skewness_and_kurtosis

# Each halving of Student's degrees of freedom is a clearly heavier tail.
_TAILS = (8.0, 4.0, 2.0, 1.0)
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
    """A location with a constant scale: least squares, or Student's t if the tails are heavy."""
    # The outcome is clipped for a start, so that a wild value cannot lead the search astray.
    clipped = np.clip(outcome, *np.quantile(outcome, [0.01, 0.99]))
    is_wild = np.ptp(outcome) > 5 * np.ptp(clipped)
    mean = fit_mean(clipped if is_wild else outcome, weights, terms, search)
    residuals = outcome - mean.predictors[0]

    def started(dof: float) -> tuple[float, LocationScale, np.ndarray]:
        scale = np.sqrt(np.average(residuals**2, weights=weights))
        if dof < math.inf:
            scale = np.median(np.abs(residuals)) / (0.67 + 0.3 / dof) or scale
        log_scale = np.full(len(outcome), math.log(max(scale, _LEAST_SCALE)))
        start, family = np.array([mean.predictors[0], log_scale]), LocationScale(dof)
        return float(weights @ family.log_likelihood(outcome, start)), family, start

    tails = (math.inf,) if looks_normal(residuals) else (math.inf, *_TAILS)
    _, family, start = max(map(started, tails), key=lambda found: found[0])
    model = Model(family, outcome, weights, [mean.terms[0], ()], start)
    return model if family.dof == math.inf else model.grown(search, [0.25, 0])
