"""The location and scale of a continuous outcome given its parents."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from .candidates import TermSearch
from .families import ExponentialPower, Family, LocationScale, Mean
from .model import Model
from .single_index import index_curve
from .terms import Term, skewness_and_kurtosis, width_of

# Each halving of Student's degrees of freedom is a clearly heavier tail.
_TAILS = (8.0, 4.0, 2.0, 1.0)
# Each doubling of the power is a clearly harder edge. One row in `power` shows the edge, and a
# variance needs about `_ROWS_AN_EDGE` of them.
_POWERS = (4, 8, 16, 32, 64)
_ROWS_AN_EDGE = 15
# This many columns of interactions hint that one curve in a sum would do as well.
_MANY_PRODUCTS = 3
# Normality is given up only on strong evidence, since the normal is right or harmless so often.
NORMALITY_LEVEL = 1e-3
# A prior standard deviation of one on each term of a log scale keeps it from collapsing where the
# location fits a few rows exactly, as it does a site with one row.
_RIDGES = np.array([0.0, 1.0])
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
    added = search.new_terms(outcome, terms, 0.5)
    model = Model(Mean(), outcome, weights, [[*terms, *added]], outcome[None])
    products = [term for term in added if len(term) > 1]
    if sum(map(width_of, products)) < _MANY_PRODUCTS:
        return model
    # The sum's weights are fitted outside the test, so the source joins only if known to act.
    if not (curve := index_curve(outcome, terms, () if search.weight else search.tested)):
        return model
    rival = Model(Mean(), outcome, weights, [[*terms, *curve]], outcome[None])
    rival = rival.with_terms([rival.terms[0] + search.new_terms(rival.scores[0], terms, 0.5)])

    def schwarz(found: Model) -> float:
        size = len(found.coefficients) + (found is rival) * (len(curve[0][0][0].reads) - 1)
        return len(outcome) * math.log(weights @ found.scores[0] ** 2 + 1e-300) + size * math.log(
            len(outcome)
        )

    return min(model, rival, key=schwarz)


def tamed(outcome: np.ndarray) -> np.ndarray:
    """The outcome, clipped if a wild value could lead a search astray."""
    clipped = np.clip(outcome, *np.quantile(outcome, [0.01, 0.99]))
    return clipped if np.ptp(outcome) > 5 * np.ptp(clipped) else outcome


def fit_unsearched(outcome: np.ndarray, mean: Model, scale_terms: Sequence[Term]) -> Model:
    """A robust location on the terms of another outcome's `mean`, and a log scale."""
    tame, weights = tamed(outcome), mean.weights
    (location,) = Model(Mean(), tame, weights, mean.terms, tame[None], like=mean).predictors
    spread = max(float(np.median(np.abs(outcome - location))), _LEAST_SCALE)
    start = np.array([location, np.full(len(outcome), math.log(spread))])
    terms = [mean.terms[0], scale_terms]
    return Model(LocationScale(_TAILS[1]), outcome, weights, terms, start, _RIDGES, like=mean)


def fit_location_scale(outcome: np.ndarray, mean: Model, search: TermSearch) -> Model:
    """A location and a log scale: the least-squares `mean`, unless tails are heavy or cut off."""
    weights = mean.weights
    # About the variance of a fitted location, below which no noise can be seen.
    blur = float(np.median(np.square(outcome - mean.predictors[0]))) * mean.cost
    flat = np.zeros(len(outcome))
    family, start = _likeliest_family(outcome, weights, blur, mean.predictors[0], flat)
    model = Model(family, outcome, weights, [mean.terms[0], ()], start, _RIDGES, like=mean)
    if family != LocationScale():
        model = model.grown(search, [0.25, 0])
    model = model.grown(search, [0, 0.25])
    # A changing scale looks like heavy tails, and a rough location blurs an edge.
    for _ in _POWERS if family != LocationScale() or len(model.terms[1]) > 1 else ():
        family, start = _likeliest_family(outcome, weights, blur, *model.predictors)
        if family == model.family:
            break
        model = Model(family, outcome, weights, model.terms, start, _RIDGES, like=model)
    return model


def _likeliest_family(
    outcome: np.ndarray,
    weights: np.ndarray,
    blur: float,
    location: np.ndarray,
    log_scale: np.ndarray,
) -> tuple[Family, np.ndarray]:
    """The tails that suit the residuals, and predictors near the best under them."""
    residuals = (outcome - location) * np.exp(-log_scale)

    def norm(power: int) -> float:
        largest = np.abs(residuals).max() or 1.0
        powers = np.square(residuals / largest) ** (power // 2)
        return float(largest * np.average(powers, weights=weights) ** (1 / power))

    scales: dict[Family, float] = {LocationScale(blur=blur): norm(2)}
    if not looks_normal(residuals) and norm(2) > _LEAST_SCALE:
        # The divisor is near Student's upper quartile.
        spread = float(np.median(np.abs(residuals)))
        scales |= {LocationScale(dof, blur): spread / (0.67 + 0.3 / dof) for dof in _TAILS}
        scales |= {
            ExponentialPower(power): norm(power)
            for power in _POWERS
            if power * _ROWS_AN_EDGE <= len(outcome)
        }
    starts = [
        (family, np.array([location, log_scale + math.log(max(scale, _LEAST_SCALE))]))
        for family, scale in scales.items()
    ]
    return max(starts, key=lambda found: weights @ found[0].log_likelihood(outcome, found[1]))
