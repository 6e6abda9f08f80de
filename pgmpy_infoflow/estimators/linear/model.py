"""Evaluating formulas on sums of products, many resamples at once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...laws.gaussian import Kernel, independent_positions
from ...design.moments import Moments
from ...errors import InfoFlowError, PositivityError
from ...graphs.formula import Conditional, Formula, Probability
from ...variables import Group, Name, label, labels, without
from ...design.plan import TermRegimes

Fits = dict[Probability, Kernel]


class LinearModel:
    """A regression for each of a formula's terms.

    `imposed` names the variables that are set apart from their causes, which the data have to
    show varying on their own.
    """

    def __init__(
        self, moments: Moments, terms: Iterable[Probability], imposed: Group, regimes: TermRegimes
    ) -> None:
        self.moments, self._regimes = moments, regimes
        self.terms = tuple(terms)
        self.products = self.resampled(np.ones((1, len(moments.sizes))))
        self.regressors = {term: self._regressors(term, imposed) for term in self.terms}
        self.fits = self.fit(self.products)

    def positions(self, names: Iterable[Name]) -> list[int]:
        return [position for name in names for position in self.moments.design.positions[name]]

    def resampled(self, weights: np.ndarray) -> dict[Probability, np.ndarray]:
        """For each term, the sums of products over its rows, from weights on the units."""
        products, regime = self.moments.products, self.moments.regime
        pooled = {
            usable: np.tensordot(
                weights if usable is None or regime is None else weights * np.isin(regime, usable),
                products,
                axes=1,
            )
            for usable in {self._regimes.get(term) for term in self.terms}
        }
        return {term: pooled[self._regimes.get(term)] for term in self.terms}

    def _regressors(self, term: Probability, imposed: Group) -> list[int]:
        (products,) = self.products[term]
        last = tuple(name for name in imposed if name in term.given)
        wanted = [0, *self.positions(without(term.given, last) + last)]
        needed = len(wanted) + len(self.positions(term.outcomes)) + 2
        if products[0, 0] < needed and not self.moments.is_distribution:
            raise InfoFlowError(
                f"{products[0, 0]:g} observations are too few to regress {labels(term.outcomes)} "
                f"on {len(wanted) - 1} columns"
            )
        kept = independent_positions(products, wanted)
        for name in last:
            varying = independent_positions(products, [0, *self.positions([name])])
            if not set(varying) <= set(kept):
                others = labels(without(term.given, [name]))
                raise PositivityError(
                    f"{label(name)} is an exact linear function of {others}, so the data never "
                    "show it varying on its own. Add rows in which it does.",
                    bounds=(0.0, np.inf),
                )
        return kept

    def fit(self, products: dict[Probability, np.ndarray]) -> Fits:
        return {
            term: Kernel.fitted(sums, self.positions(term.outcomes), self.regressors[term])
            for term, sums in products.items()
        }

    def evaluate(self, formula: Formula, fits: Fits, outcomes: Group | None = None) -> Kernel:
        """A formula as one kernel, with its outcomes in the given order."""
        if outcomes is not None and outcomes != formula.outcomes:
            return Kernel.chained([self.evaluate(formula, fits)], self.positions(outcomes))
        if isinstance(formula, Probability):
            return fits[formula]
        if isinstance(formula, Conditional):
            return self.evaluate(formula.joint, fits).conditional(self.positions(formula.outcomes))
        kernels = [self.evaluate(factor, fits) for factor in formula.factors]
        return Kernel.chained(kernels, self.positions(formula.outcomes))
