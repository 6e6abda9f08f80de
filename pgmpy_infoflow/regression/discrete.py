"""The distribution of a discrete outcome given its parents, by logistic regression."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .candidates import TermSearch
from .families import LogLinear
from .model import Model
from .terms import Term

# A prior standard deviation of 2.5 on a log odds ratio keeps a separated outcome's fit finite and
# hardly moves any other (Gelman, Jakulin, Pittau and Su 2008).
RIDGE = 2.5**-2
# An ordered outcome may change in its mean, its spread, its skewness and its tails.
_MOMENTS = 4


def fit_levels(
    codes: np.ndarray, weights: np.ndarray, terms: Sequence[Term], search: TermSearch, ordered: bool
) -> Model:
    """A log-linear model of `codes`, which number the levels that occur, with at least `terms`."""
    shares = np.maximum(np.bincount(codes, weights) / weights.sum(), 1e-12)
    if not ordered or len(shares) <= 2:
        count = len(shares) - 1
        model = Model(LogLinear.nominal(shares), codes, weights, [terms] * count, ridge=RIDGE)
        return model.grown(search, [1 / count] * count)
    family = LogLinear.ordinal(shares, ndtri(shares.cumsum() - shares / 2), _MOMENTS)
    others = len(family.statistics) - 1
    model = Model(family, codes, weights, [terms, *[()] * others], ridge=RIDGE)
    model = model.grown(search, [0.5, *[0.5 / max(others, 1)] * others])
    # The moments leave the levels' own shares a little off, which proportional fitting mends.
    fitted = family.probabilities(model.predictors)[0] @ weights / weights.sum()
    family = LogLinear(family.statistics, family.base + np.log(shares / fitted))
    return model.with_terms(model.terms, family)


def level_probabilities(model: Model) -> np.ndarray:
    """Each level's fitted probability in each row."""
    assert isinstance(model.family, LogLinear)
    return model.family.probabilities(model.predictors)[0]
