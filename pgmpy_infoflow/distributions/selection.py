"""Choosing a mechanism's scale, terms and noise components from the rows.

The search starts linear and normal. It adds a curve, an interaction or a component only when the
gain in likelihood exceeds what the best of that many useless candidates would bring.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..errors import TooLargeError
from ..limits import require_memory
from .families import Categories, Mixture
from .levels import Levels
from .mechanism import Mechanism, Product, Term

MAX_LINEAR_TERMS = 600
_MOST_COMPONENTS = 5
_MOST_ROUNDS = 10
_MOST_FACTORS = 3
_MOST_BASES = 24
_SHORTLIST = 96
_ADDED_A_ROUND = 8
_ROWS_A_TERM = 8
_COMPONENT_PRICE = 14.0


def fit(
    outcome: Levels, codes: np.ndarray, parents: Sequence[Levels], parent_codes: list[np.ndarray]
) -> Mechanism:
    """The mechanism that best explains `codes`, which are levels of `outcome`."""
    linear: list[Product] = [()]
    linear += [((at, k),) for at, parent in enumerate(parents) for k in range(parent.n_linear)]
    n_linear = len(linear) * (len(outcome.values) - 1 if outcome.is_discrete else 1)
    if n_linear > MAX_LINEAR_TERMS:
        raise TooLargeError(
            f"a mechanism needs {n_linear:,} linear terms and the nonlinear estimator's limit is "
            f"{MAX_LINEAR_TERMS}. Merge rare states, or use fewer variables."
        )
    n_shapes = sum(len(parent.shapes) for parent in parents)
    require_memory(len(codes) * (n_shapes + 3 * n_linear + 400), "a mechanism", "Use fewer rows")
    if outcome.is_discrete:
        terms = tuple(Term(k, p) for k in range(len(outcome.values) - 1) for p in linear)
        family = Categories(outcome.shares)
        start = Mechanism(family, parents, codes, parent_codes, terms, np.zeros(len(terms)))
        return _Search(start).grown(start.optimised())
    terms = (*(Term(0, product) for product in linear), Term(1))
    starts = [
        Mechanism(Mixture(outcome.shares, edges), parents, codes, parent_codes, terms, np.empty(0))
        for edges in outcome.rulers
    ]
    search = _Search(starts[0])
    fits = [search.mixed(search.grown(_least_squares(start).optimised())) for start in starts]
    if len(fits) == 1:
        return fits[0]
    # Ranks take the edges of their cells from the rows, so the scales are compared on a few wide
    # cells, and the ranks pay for those edges.
    n_cells = min(math.isqrt(len(codes)), 64)
    cuts = np.unique(np.searchsorted(np.cumsum(outcome.shares), np.arange(1, n_cells) / n_cells))
    merits = [_coarse_merit(mechanism, cuts + 1) for mechanism in fits]
    merits[0] -= len(cuts)
    return fits[int(np.argmax(merits))]


def _least_squares(start: Mechanism) -> Mechanism:
    assert isinstance(start.family, Mixture)
    edges = start.family.edges[1:-1] if len(start.family.edges) > 2 else np.zeros(1)
    centres = (np.r_[edges[0] - 0.3, edges] + np.r_[edges, edges[-1] + 0.3]) / 2
    values = np.clip(centres[start.codes], -8, 8)
    design = start.design(start.parent_codes, len(values))[:-1]
    slopes = np.linalg.solve(design @ design.T + 1e-3 * np.eye(len(design)), design @ values)
    spread = max(float((values - slopes @ design).std()), 1e-3)
    return start.with_terms(start.terms, np.r_[slopes, math.log(spread)])


def _merit(mechanism: Mechanism) -> float:
    return 2 * mechanism.log_likelihood - sum(term.price for term in mechanism.terms)


def _coarse_merit(mechanism: Mechanism, cuts: np.ndarray) -> float:
    family = mechanism.family
    assert isinstance(family, Mixture)
    cuts = np.r_[0, cuts, len(family.shares)]
    cells = np.searchsorted(cuts, mechanism.codes, side="right")
    parameters = mechanism.parameters(mechanism.parent_codes)
    mass = family.below(parameters, cuts[cells]) - family.below(parameters, cuts[cells - 1])
    prices = sum(max(term.price / 2, 2.0) for term in mechanism.terms)
    return float(2 * np.log(np.maximum(mass, 1e-7)).sum() - prices)


class _Search:
    """Every shape of every parent at the rows, with the price of using it."""

    def __init__(self, start: Mechanism) -> None:
        self.factors = [
            (at, k) for at, parent in enumerate(start.parents) for k in range(len(parent.shapes))
        ]
        tables = [
            parent.shapes.astype(np.float32).take(codes, axis=1)
            for parent, codes in zip(start.parents, start.parent_codes, strict=True)
        ]
        self.table = np.vstack([np.empty((0, len(start.codes)), np.float32), *tables])
        self.squares = self.table**2
        self.owners = np.array([at for at, _ in self.factors])
        simple = np.array([start.parents[at].is_discrete or k < 2 for at, k in self.factors])
        self.prices = 2 * np.log(np.where(simple, 8 * simple.sum(), 3 * len(simple)))

    def mixed(self, mechanism: Mechanism) -> Mechanism:
        """The mechanism with as many noise components as pay for themselves."""
        for _ in range(_MOST_COMPONENTS - 1):
            if len(mechanism.terms) * _ROWS_A_TERM > len(mechanism.codes):
                break
            trials = [split.optimised(rounds=2) for split in _splits(mechanism)]
            best = max(trials, key=_merit)
            if _merit(best) <= _merit(mechanism):
                break
            mechanism = self.grown(_pruned(best.optimised()))
        return mechanism

    def grown(self, mechanism: Mechanism) -> Mechanism:
        """The mechanism with as many further terms as pay for themselves."""
        for _ in range(_MOST_ROUNDS if self.factors and mechanism.terms else 0):
            room = len(mechanism.codes) // _ROWS_A_TERM - len(mechanism.terms)
            added = self._promising(mechanism, min(room, _ADDED_A_ROUND))
            if not added:
                break
            coefficients = np.r_[mechanism.coefficients, np.zeros(len(added))]
            trial = mechanism.with_terms([*mechanism.terms, *added], coefficients)
            trial = _pruned(trial.optimised())
            if _merit(trial) <= _merit(mechanism):
                break
            mechanism = trial
        return mechanism

    def _shortlist(self, mechanism: Mechanism) -> list[Term]:
        """Products of a present term and one more shape, by a quick score test of each."""
        present = dict.fromkeys(term.product for term in mechanism.terms)
        bases = [product for product in present if len(product) < _MOST_FACTORS]
        bases = bases[: _MOST_BASES // 2] + bases[_MOST_BASES // 2 :][-_MOST_BASES // 2 :]
        slopes = np.clip(mechanism.slopes, -1e6, 1e6).astype(np.float32)
        slopes[np.abs(slopes) < 1e-9] = 0
        ratios, prices = np.empty((2, len(bases), len(slopes), len(self.factors)))
        for at, base in enumerate(bases):
            weighted = slopes * np.float32(mechanism.evaluate(base, mechanism.parent_codes))
            chi_squared = (weighted @ self.table.T) ** 2 / (weighted**2 @ self.squares.T + 1e-9)
            prices[at] = self.prices + 2 * math.log(len(bases)) * bool(base)
            prices[at, 2:] += 2 * math.log(len(slopes))
            ratios[at] = chi_squared / prices[at] * ~np.isin(self.owners, [p for p, _ in base])
        # The plainest candidates overlap the present terms most, which the quick test undervalues.
        ratios[0, 0] *= 30
        best = np.argsort(-ratios, axis=None)[:_SHORTLIST]
        return [
            Term(int(k), tuple(sorted([*bases[at], self.factors[f]])), float(prices[at, k, f]))
            for at, k, f in zip(*np.unravel_index(best, ratios.shape), strict=True)
            if ratios[at, k, f] > 0
        ]

    def _promising(self, mechanism: Mechanism, most: int) -> list[Term]:
        """Forward selection from the shortlist, by score tests given the terms before."""
        terms = self._shortlist(mechanism) if most > 0 else []
        if not terms:
            return []
        scores = mechanism.with_terms(terms, []).design(mechanism.parent_codes, self.table.shape[1])
        scores *= mechanism.slopes[[term.parameter for term in terms]]
        overlap = scores @ mechanism.scores.T
        explained = overlap @ mechanism.covariance
        covariance = scores @ scores.T
        least = 1e-5 * covariance.diagonal() + 1e-9
        covariance = covariance - explained @ overlap.T
        gradient = scores.sum(axis=1) - explained @ mechanism.scores.sum(axis=1)
        prices = np.array([term.price for term in terms])
        chosen: list[Term] = []
        least_gain = 0.0
        while len(chosen) < most:
            gains = gradient**2 / (np.abs(covariance.diagonal()) + least) - prices
            best = int(np.argmax(gains))
            # Weak terms wait until the strong ones are fitted, as they often stand in for them.
            if gains[best] <= least_gain:
                break
            least_gain = max(least_gain, 0.05 * gains[best])
            chosen.append(terms[best])
            share = covariance[best] / covariance[best, best]
            gradient = gradient - share * gradient[best]
            covariance = covariance - np.outer(share, covariance[best])
        return chosen


def _pruned(mechanism: Mechanism) -> Mechanism:
    """The mechanism without the terms whose Wald statistic no longer reaches their price."""
    coefficients, covariance = mechanism.coefficients, mechanism.covariance
    prices = np.array([term.price * bool(term.product) for term in mechanism.terms])
    kept = np.ones(len(prices), dtype=bool)
    while True:
        margins = coefficients**2 / np.maximum(covariance.diagonal(), 1e-300) - prices
        worst = int(np.argmin(np.where(kept, margins, np.inf)))
        if margins[worst] >= 0:
            break
        kept[worst] = False
        share = covariance[worst] / covariance[worst, worst]
        coefficients = coefficients - share * coefficients[worst]
        covariance = covariance - np.outer(share, covariance[worst])
    if kept.all():
        return mechanism
    terms = [term for term, keep in zip(mechanism.terms, kept, strict=True) if keep]
    return max(mechanism, mechanism.with_terms(terms, coefficients[kept]).optimised(), key=_merit)


def _splits(mechanism: Mechanism) -> list[Mechanism]:
    """Starts with one more component: the one that holds most spread in two, by place or width."""
    terms, coefficients = list(mechanism.terms), list(mechanism.coefficients)
    if mechanism.n_parameters == 2:
        terms, coefficients = [*terms, Term(2), Term(3), Term(4)], [*coefficients, 0.0, 0.0, 0.0]
    constant = {term.parameter: at for at, term in enumerate(terms) if not term.product}
    new = len(constant)
    old = max(
        range(2, new, 3),
        key=lambda k: coefficients[constant[k + 1]] + coefficients[constant[k + 2]],
    )
    places = [constant[old + k] for k in range(3)]
    terms += [Term(new, (), _COMPONENT_PRICE), Term(new + 1), Term(new + 2)]
    width = math.exp(min(coefficients[places[1]], 5.0))
    starts = []
    for apart, together in (
        ([0.8 * width, 0, 0], [0, -0.5, -0.7]),
        ([0.05, 0.4, -0.4], [0, 0, -0.7]),
    ):
        start = np.array(coefficients)
        middle = start[places] + together
        start[places] = middle - apart
        starts.append(mechanism.with_terms(terms, np.r_[start, middle + apart]))
    return starts
