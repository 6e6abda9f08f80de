"""The distribution of a discrete outcome given its parents, by logistic regression."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .candidates import TermSearch
from .families import LogLinear
from .model import Model
from .terms import Term

# A prior standard deviation of 10 on a log odds ratio, which `Model` narrows for many levels.
_RIDGE = 10.0**-2
# An ordered outcome may change in its mean, its spread, its skewness and its tails.
_MOMENTS = 4
# Those leave the levels' own shares a little off, which this many rounds of fitting mend.
_ROUNDS = 3


def fit_levels(
    codes: np.ndarray, weights: np.ndarray, terms: Sequence[Term], search: TermSearch, ordered: bool
) -> Model:
    """A log-linear model of `codes`, which number the levels that occur, with at least `terms`."""
    shares = np.maximum(np.bincount(codes, weights) / weights.sum(), 1e-12)
    if not ordered or len(shares) <= 2:
        count = len(shares) - 1
        model = Model(
            LogLinear.nominal(shares),
            codes,
            weights,
            [terms] * count,
            ridge=_RIDGE,
            counts_events=True,
        )
        return model.grown(search, [1 / count] * count)
    family = LogLinear.ordinal(shares, _MOMENTS)
    others = len(family.statistics) - 1
    model = Model(family, codes, weights, [terms, *[()] * others], ridge=_RIDGE, counts_events=True)
    for _ in range(_ROUNDS):
        model = _with_own_shares(model, shares)
    return _with_own_shares(model.grown(search, [0.5, *[0.5 / others] * others]), shares)


def _with_own_shares(model: Model, shares: np.ndarray) -> Model:
    """A round of iterative proportional fitting, which frees each level's intercept."""
    assert isinstance(model.family, LogLinear)
    fitted = level_probabilities(model) @ model.weights / model.weights.sum()
    base = model.family.base + np.log(shares / np.maximum(fitted, 1e-12))
    return model.with_terms(model.terms, LogLinear(model.family.statistics, base))


def level_probabilities(model: Model) -> np.ndarray:
    """Each level's fitted probability in each row."""
    assert isinstance(model.family, LogLinear)
    return model.family.probabilities(model.predictors)
