"""Growing a mechanism, term by term.

The search adds a curve, an interaction or a noise component only when the gain in likelihood
exceeds its price: what the best of that many useless candidates would bring.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from .mechanism import Mechanism, Term

_MOST_ROUNDS = 10
_MOST_FACTORS = 3
_MOST_BASES = 24
_SHORTLIST = 96
_ADDED_A_ROUND = 8
_ROWS_A_TERM = 8
_COMPONENT_PRICE = 14.0


def _merit(mechanism: Mechanism) -> float:
    return 2 * mechanism.log_likelihood - sum(term.price for term in mechanism.terms)


class Search:
    """Every shape of every parent at the rows, with the price of using it."""

    def __init__(self, start: Mechanism) -> None:
        self.factors = [
            (at, k) for at, parent in enumerate(start.inputs) for k in range(len(parent.shapes))
        ]
        self.codes = start.input_codes(start.parent_codes)
        tables = [
            parent.shapes.astype(np.float32).take(codes, axis=1)
            for parent, codes in zip(start.inputs, self.codes, strict=True)
        ]
        self.table = np.vstack([np.empty((0, len(start.codes)), np.float32), *tables])
        self.squares = self.table**2
        self.owners = np.array([at for at, _ in self.factors])
        simple = np.array([start.inputs[at].is_discrete or k < 2 for at, k in self.factors])
        self.prices = 2 * np.log(np.where(simple, 30 + 8 * simple.sum(), 200 + 3 * len(simple)))

    def opened(self, start: Mechanism) -> Mechanism:
        """The start, grown. A blend can lure the search from a plainer truth, so it tries both."""
        grown = self.grown(start)
        if not any(at >= len(start.parents) for term in grown.terms for at, _ in term.product):
            return grown
        plain = replace(start, blends=())
        return max(grown, replace(Search(plain).grown(plain), blends=start.blends), key=_merit)

    def split(self, mechanism: Mechanism) -> Mechanism:
        """The mechanism with one more noise component, if that pays for itself."""
        if len(mechanism.terms) * _ROWS_A_TERM > len(mechanism.codes):
            return mechanism
        best = max((start.optimised(rounds=2) for start in _splits(mechanism)), key=_merit)
        if _merit(best) <= _merit(mechanism):
            return mechanism
        return self.grown(_pruned(best.optimised()))

    def grown(self, mechanism: Mechanism, rounds: int = _MOST_ROUNDS) -> Mechanism:
        """The mechanism with as many further terms as pay for themselves."""
        for _ in range(rounds if self.factors and mechanism.terms else 0):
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
        # The factors of an interaction are bases too, so that a poor partner can be replaced.
        present |= dict.fromkeys((factor,) for product in present for factor in product)
        bases = [product for product in present if len(product) < _MOST_FACTORS]
        bases = bases[: _MOST_BASES // 2] + bases[_MOST_BASES // 2 :][-_MOST_BASES // 2 :]
        slopes = np.clip(mechanism.slopes, -1e6, 1e6).astype(np.float32)
        slopes[np.abs(slopes) < 1e-9] = 0
        ratios, prices = np.empty((2, len(bases), len(slopes), len(self.factors)))
        for at, base in enumerate(bases):
            weighted = slopes * np.float32(mechanism.evaluate(base, self.codes))
            chi_squared = (weighted @ self.table.T) ** 2 / (weighted**2 @ self.squares.T + 1e-9)
            prices[at] = self.prices + 2 * math.log(len(bases)) * bool(base)
            prices[at, 2:] += 2 * math.log(len(slopes))
            ratios[at] = chi_squared / prices[at] * ~np.isin(self.owners, [p for p, _ in base])
        # The plainest candidates overlap the present terms most, which the quick test undervalues.
        plainest = np.argsort(-ratios[0, 0])[: _SHORTLIST // 2]
        ratios[0, 0, plainest] = np.inf
        prices *= mechanism.redundancy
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
        scores = mechanism.with_terms(terms, []).design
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
    terms += [Term(new, (), _COMPONENT_PRICE * mechanism.redundancy), Term(new + 1), Term(new + 2)]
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
