"""A plan with a fitted mechanism for each of its terms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np

from ...design.design import Design
from ...design.overlap import CURVE_REACH, LINE_REACH, RARE_RATIO, contrasts, overlap
from ...design.plan import Plan
from ...design.regressions import Regressions
from ...design.sample import Sample
from ...graphs.formula import Probability, terms
from ...regression.candidates import TESTED_SHARE, TermSearch
from ...regression.model import Model
from ...regression.terms import Term
from ...variables import Group, Name
from .marginal import Marginal
from .noise import NoiseError
from .selection import Selected, is_discrete, select_continuous, select_levels


@dataclass(frozen=True)
class Problem:
    """One regression: the weight of each row, the terms that must be in, and the search."""

    factors: np.ndarray
    weights: np.ndarray
    terms: list[Term]
    search: TermSearch


class FittedPlan:
    """Terms are fitted when first used. `balanced` asks for inverse-propensity weights, and `reach`
    says how far past the rows they are trusted."""

    def __init__(
        self, plan: Plan, regressions: Regressions, balanced: bool, reach: float = CURVE_REACH
    ) -> None:
        self.plan, self.regressions, self.reach = plan, regressions, reach
        self._balanced = balanced
        self._chains: dict[Probability, list[Selected]] = {}
        self._marginals: dict[Probability, Marginal] = {}
        # A search is large, so only what it spent of the test's level is kept.
        self._weight, self.search_p_value = 0.0, 1.0
        self.factors: dict[Model | Marginal | NoiseError, np.ndarray] = {}
        self._target_terms = [term for term in terms(plan.target) if not self.is_marginal(term)]
        mediators = [name for term in self._target_terms for name in term.outcomes]
        self._tested = {*plan.query.source, *mediators} - {*plan.query.target}

    @classmethod
    def of(cls, plan: Plan, design: Design, n_sources: int = 1) -> FittedPlan:
        assert isinstance(design.data, Sample)
        reach = LINE_REACH if design.is_series else CURVE_REACH
        return cls(plan, Regressions(design.data, n_sources), not design.is_series, reach)

    def asked(self, plan: Plan) -> FittedPlan:
        """Another plan with the same terms, which shares their mechanisms."""
        other = copy(self)
        other.plan = plan
        return other

    def afresh(self) -> FittedPlan:
        return FittedPlan(self.plan, self.regressions, self._balanced, self.reach)

    def is_marginal(self, term: Probability) -> bool:
        return not term.given and set(term.outcomes).isdisjoint(self.plan.query.target)

    @property
    def search_weight(self) -> float:
        return min(self._weight or 1.0, 1 - TESTED_SHARE)

    def has_lines_only(self) -> bool:
        """Whether the source acts through linear terms alone."""
        self.selections()
        return not self._weight

    def explained(self) -> float:
        """The nats a row that the mechanisms' parents explain."""
        return sum(selected.explained for selected in self.selections())

    def chain(self, term: Probability) -> list[Selected]:
        """A mechanism for each outcome that varies, given the givens and earlier outcomes."""
        if term not in self._chains:
            self._chains[term] = [
                self._selected(term, name, term.given + term.outcomes[:number])
                for number, name in enumerate(term.outcomes)
                if len(self.regressions.input(name).levels) > 1
            ]
        return self._chains[term]

    def selections(self) -> list[Selected]:
        return [
            s for term in self.plan.terms if not self.is_marginal(term) for s in self.chain(term)
        ]

    def marginal(self, term: Probability) -> Marginal:
        if term not in self._marginals:
            factors = self._counted(term)
            readers = [model for model in self.factors if isinstance(model, Model)]
            weights = self.regressions.weights * factors
            self._marginals[term] = Marginal(
                self.regressions, term.outcomes, weights, readers[::-1]
            )
            self.factors[self._marginals[term]] = factors
        return self._marginals[term]

    def moves(self, *gradients: Mapping[object, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """How each jackknife replicate moves the parameters, and the gradients in their order."""
        jackknife, sample = self.regressions.jackknife, self.regressions.sample
        shifts = jackknife.shifts * self.regressions.weights.sum() / sample.total
        parts = [part for part in self.factors if part in gradients[0]]
        moves = [part.changes(jackknife.groups, shifts * self.factors[part]) for part in parts]
        stacked = [np.hstack([own[part] for part in parts]) for own in gradients]
        return np.vstack(moves).T, np.array(stacked, float)

    def problem(self, term: Probability, name: Name, parents: Group) -> Problem:
        regressions, factors = self.regressions, self._counted(term)
        is_target = term in self._target_terms
        shared: list[Term] = []
        for source in self.plan.query.source if term == self.plan.tested else ():
            # What shapes the source is adjusted for too: double selection (Belloni, Chernozhukov
            # and Hansen 2014).
            if self.plan.strata and len(regressions.input(source).levels) > 1:
                rows = self.plan.counts_for(term, regressions.sample.regime)
                model = regressions.propensity(source, self.plan.strata, rows)
                shared += [found for own in model.terms for found in own if found]
        if self._balanced and term == self.plan.tested:
            factors = factors * self._inverse_propensities(term)
        weights = regressions.weights * factors
        budget = 1 / sum(len(t.outcomes) for t in (self._target_terms if is_target else [term]))
        tested = self._tested if is_target else ()
        lines, search = regressions.search(name, parents, weights, tested, budget)
        return Problem(factors, weights, list(dict.fromkeys(lines + shared)), search)

    def _selected(self, term: Probability, name: Name, parents: Group) -> Selected:
        problem, column = self.problem(term, name, parents), self.regressions.sample.columns[name]
        outcome, rest = (
            self.regressions.input(name),
            (problem.weights, problem.terms, problem.search),
        )
        if is_discrete(outcome, column.is_discrete):
            selected = select_levels(outcome, not column.is_numeric, *rest)
        else:
            selected = select_continuous(outcome, *rest)
        self._weight = max(self._weight, problem.search.weight)
        self.search_p_value = min(self.search_p_value, problem.search.p_value)
        self.factors |= dict.fromkeys(selected.mechanism.parts, problem.factors)
        return selected

    def _counted(self, term: Probability) -> np.ndarray:
        sample = self.regressions.sample
        rows = self.plan.counts_for(term, sample.regime)
        return np.ones(sample.n_rows) if rows is None else rows.astype(float)

    def _inverse_propensities(self, term: Probability) -> np.ndarray:
        """Weights that make the regression doubly robust (Kang and Schafer 2007)."""
        regressions, n_rows = self.regressions, self.regressions.sample.n_rows
        rows, weights = self.plan.counts_for(term, regressions.sample.regime), np.ones(n_rows)
        most = 1.0
        for contrast in contrasts(self.plan, chained=True):
            own = regressions.input(contrast.name)
            if contrast.term == term and own.is_categorical:
                found = overlap(regressions, contrast, rows)
                if found.ratios is not None:
                    # Propensities are bounded as in Gruber, Phillips, Lee and van der Laan (2022),
                    # but a rare value's only where they are far below its usual one.
                    least = (
                        5 / (math.sqrt(n_rows) * math.log(n_rows)) / np.maximum(found.shares, 1e-12)
                    )
                    ratios = np.maximum(found.ratios, np.minimum(least, RARE_RATIO)[:, None])
                    codes = np.searchsorted(own.levels, own.values)
                    wanted = 1.0
                    if self.plan.query.among == "treated":
                        wanted = ratios[codes[np.argmax(regressions.sample.regime == 1)]]
                    factors = wanted / ratios[codes, np.arange(n_rows)]
                    weights, most = weights * factors, max(most, factors.max(), 1 / RARE_RATIO)
        weights = np.minimum(weights, most)
        return weights / weights.mean()
