"""A regression for each term of a formula, from sums of products."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...design.design import GramCorrection
from ...design.moments import Moments
from ...design.plan import TermRegimes
from ...errors import InfoFlowError, PositivityError
from ...graphs.formula import Conditional, Formula, Probability
from ...laws.gaussian import Kernel
from ...regression.least_squares import independent, regress
from ...variables import Group, Name, label, labels, without

Kernels = dict[Probability, Kernel]


class LinearModel:
    """`imposed` names the variables that are set apart from their causes, which the data have to
    show varying on their own."""

    def __init__(
        self,
        moments: Moments,
        terms: Iterable[Probability],
        imposed: Group,
        regimes: TermRegimes,
        correction: GramCorrection | None = None,
    ) -> None:
        self.moments, self._regimes, self._correction = moments, regimes, correction
        self.terms = tuple(terms)
        self.grams = self._pooled(moments.gram[None])
        self._regressors = {term: self._predictors(term, imposed) for term in self.terms}
        self.kernels = self._fitted(self.grams)

    def positions(self, names: Iterable[Name]) -> list[int]:
        return [position for name in names for position in self.moments.encoding.positions[name]]

    def replicated(self) -> Kernels:
        return self._fitted(self.replicated_grams())

    def replicated_grams(self) -> dict[Probability, np.ndarray]:
        return self._pooled(self.moments.gram + self.moments.changes)

    def _pooled(self, grams: np.ndarray) -> dict[Probability, np.ndarray]:
        """For each term, the sums over the experiments that count for it."""
        pooled = {}
        for usable in {self._regimes.get(term) for term in self.terms}:
            sums = grams[:, [r for r in range(grams.shape[1]) if usable is None or r in usable]]
            pooled[usable] = sums.sum(axis=1)
            if self._correction is not None:
                pooled[usable] = self._correction(pooled[usable], self.moments.encoding.positions)
        return {term: pooled[self._regimes.get(term)] for term in self.terms}

    def _predictors(self, term: Probability, imposed: Group) -> list[int]:
        (gram,) = self.grams[term]
        last = tuple(name for name in imposed if name in term.given)
        wanted = [0, *self.positions(without(term.given, last) + last)]
        needed = len(wanted) + len(self.positions(term.outcomes)) + 2
        if gram[0, 0] < needed and not self.moments.is_distribution:
            raise InfoFlowError(
                f"{gram[0, 0]:g} observations are too few to regress {labels(term.outcomes)} "
                f"on {labels(term.given) or 'a constant'}"
            )
        kept = independent(gram, wanted)
        for name in last if len(kept) < len(wanted) else ():
            if not set(independent(gram, [0, *self.positions([name])])) <= set(kept):
                others = labels(without(term.given, [name]))
                raise PositivityError(
                    f"{label(name)} is an exact linear function of {others}, so the data never "
                    "show it varying on its own. Add rows in which it does.",
                    bounds=(0.0, np.inf),
                )
        return kept

    def _fitted(self, grams: dict[Probability, np.ndarray]) -> Kernels:
        kernels = {}
        for term, gram in grams.items():
            outcomes, given = self.positions(term.outcomes), self._regressors[term]
            slopes, residual = regress(gram, given, outcomes)
            kernels[term] = Kernel(outcomes, given, slopes.mT, residual / gram[:, :1, :1])
        return kernels

    def evaluate(self, formula: Formula, kernels: Kernels, outcomes: Group | None = None) -> Kernel:
        """A formula as one kernel, with its outcomes in the given order."""
        if outcomes is not None and outcomes != formula.outcomes:
            return Kernel.chained([self.evaluate(formula, kernels)], self.positions(outcomes))
        if isinstance(formula, Probability):
            return kernels[formula]
        if isinstance(formula, Conditional):
            joint = self.evaluate(formula.joint, kernels)
            return joint.conditional(self.positions(formula.outcomes))
        factors = [self.evaluate(factor, kernels) for factor in formula.factors]
        return Kernel.chained(factors, self.positions(formula.outcomes))
