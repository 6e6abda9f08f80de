"""Choosing a mechanism's scale, terms and noise components from the rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import TooLargeError
from ...limits import require_memory
from .blends import find_blends
from .families import Categories, Family, Mixture
from .levels import Levels
from .mechanism import Mechanism, Product, Term
from .search import Search

MAX_LINEAR_TERMS = 600
_MOST_SEARCHED_ROWS = 10_000
_MOST_COMPONENTS = 5


def fit(
    outcome: Levels,
    codes: np.ndarray,
    parents: Sequence[Levels],
    parent_codes: list[np.ndarray],
    is_serial: bool = False,
) -> Mechanism:
    """The mechanism that best explains `codes`, which are levels of `outcome`."""
    n_linear = 1 + sum(parent.n_linear for parent in parents)
    n_linear *= len(outcome.values) - 1 if outcome.is_discrete else 1
    if n_linear > MAX_LINEAR_TERMS:
        raise TooLargeError(
            f"a mechanism needs {n_linear:,} linear terms and the nonlinear estimator's limit is "
            f"{MAX_LINEAR_TERMS}. Merge rare states, or use fewer variables."
        )
    n_shapes = sum(len(parent.shapes) for parent in parents)
    require_memory(len(codes) * (n_shapes + 400), "a mechanism", "Use fewer variables")
    rows = thinned(np.arange(len(codes)), _MOST_SEARCHED_ROWS)

    def search(redundancy: float) -> Mechanism:
        columns = [column[rows] for column in parent_codes]
        found = _searched(outcome, codes[rows], parents, columns, redundancy)
        if len(rows) == len(codes):
            return found
        found = replace(found, codes=codes, parent_codes=parent_codes).optimised()
        return Search(found).grown(found, rounds=2)

    found = search(1.0)
    # Too few lags leave the errors dependent, and then chance alone buys many terms.
    redundancy = _redundancy(found) if is_serial else 1.0
    return found if redundancy < 1.5 else search(redundancy)


def _redundancy(mechanism: Mechanism) -> float:
    """The longest autocorrelation time among the scores of the terms that are always there."""
    scores = mechanism.scores[[not term.price for term in mechanism.terms]]
    n_rows = scores.shape[1]
    spectra = np.abs(np.fft.rfft(scores, 2 * n_rows)) ** 2
    covariances = np.fft.irfft(spectra)[:, : n_rows // 4]
    correlations = covariances[:, 1:] / (covariances[:, :1] + 1e-300)
    lasting = np.cumprod(correlations > 2 / math.sqrt(n_rows), axis=1)
    return float(1 + 2 * (correlations * lasting).sum(axis=1).max(initial=0.0))


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the rows, in order, always the same, and following no period."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _searched(
    outcome: Levels,
    codes: np.ndarray,
    parents: Sequence[Levels],
    parent_codes: list[np.ndarray],
    redundancy: float,
) -> Mechanism:
    linear: list[Product] = [()]
    linear += [((at, k),) for at, parent in enumerate(parents) for k in range(parent.n_linear)]
    blends = find_blends(outcome.scores[codes], parents, parent_codes)

    def start(family: Family, terms: list[Term]) -> Mechanism:
        zeros = np.zeros(len(terms))
        return Mechanism(family, parents, codes, parent_codes, (*terms,), zeros, blends, redundancy)

    if outcome.is_discrete:
        terms = [Term(k, product) for k in range(len(outcome.values) - 1) for product in linear]
        first = start(Categories(outcome.shares), terms)
        return Search(first).opened(first.optimised())
    terms = [*(Term(0, product) for product in linear), Term(1)]
    starts = [start(Mixture(outcome.shares, *ruler), terms) for ruler in outcome.rulers]
    search = Search(starts[0])
    fits = [search.opened(_least_squares(first).optimised()) for first in starts]
    # Two components show well enough which scale suits the noise.
    best = max(map(search.split, fits), key=coarse_merit)
    for n_components in range(2, _MOST_COMPONENTS):
        if best.n_parameters == 2 + 3 * n_components:
            best = search.split(best)
    return best


def _least_squares(start: Mechanism) -> Mechanism:
    assert isinstance(start.family, Mixture)
    edges = start.family.edges[1:-1] if len(start.family.edges) > 2 else np.zeros(1)
    centres = (np.r_[edges[0] - 0.3, edges] + np.r_[edges, edges[-1] + 0.3]) / 2
    values = np.clip(centres[start.codes], -8, 8)
    design = start.design[:-1]
    slopes = np.linalg.solve(design @ design.T + 1e-3 * np.eye(len(design)), design @ values)
    spread = max(float((values - slopes @ design).std()), 1e-3)
    return start.with_terms(start.terms, np.r_[slopes, math.log(spread)])


def coarse_merit(mechanism: Mechanism) -> float:
    """Twice the log likelihood less the cost of the terms, comparable between scales.

    Ranks take the edges of their cells from the rows, which would win them any contest. So the
    likelihood is that of a few wide cells, and ranks pay for the edges of those.
    """
    family = mechanism.family
    cost = sum(max(term.price / 2, 2.0) for term in mechanism.terms)
    if isinstance(family, Categories):
        return 2 * mechanism.log_likelihood - cost
    n_cells = min(math.isqrt(len(mechanism.codes)), 64)
    cuts = np.searchsorted(np.cumsum(family.shares), np.arange(1, n_cells) / n_cells)
    cuts = np.unique(np.r_[0, cuts + 1, len(family.shares)])
    cells = np.searchsorted(cuts, mechanism.codes, side="right")
    parameters = mechanism.parameters(mechanism.parent_codes)
    mass = family.below(parameters, cuts[cells]) - family.below(parameters, cuts[cells - 1])
    return float(2 * np.log(np.maximum(mass, 1e-7)).sum() - cost - family.is_ranked * len(cuts))
