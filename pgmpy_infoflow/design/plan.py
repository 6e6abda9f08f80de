"""A query together with the formulas that answer it from data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..graphs.formula import Conditional, Formula, Probability, Sum, summed, terms
from ..queries import Query
from ..variables import Group, without
from .policy import Policy

TermRegimes: TypeAlias = Mapping[Probability, tuple[int, ...]]


@dataclass(frozen=True)
class Plan:
    """The three factors of equation 9, each as a formula over observed probabilities.

    Attributes
    ----------
    condition, source, target
        p(s) over `query.averaged`, p(a | do s) and p(b | do a, do s).
    tested
        The one term P(target | source, others) of `target` in which the source drops out when
        nothing flows, so that shuffling the source within the others is a valid null. None if the
        formula has no such term.
    regimes
        For each term, the experiments whose rows count for it. Empty without experiments.
    independent
        Groups of variables that are each drawn apart from the others.
    policy
        What replaces the distribution of the source, if the user chose one.
    """

    query: Query
    condition: Formula
    source: Formula
    target: Formula
    tested: Probability | None = None
    regimes: TermRegimes = field(default_factory=dict)
    estimand: str = ""
    independent: tuple[Group, ...] = ()
    policy: Policy | None = None

    @classmethod
    def observational(cls, query: Query) -> Plan:
        """The plan for plain conditional mutual information."""
        target = Probability(query.target, query.source + query.condition)
        return cls(
            query,
            summed((), [Probability(query.averaged, tuple(query.fixed))]),
            Probability(query.source, query.condition),
            target,
            tested=target,
            estimand=f"{query} of the observed distribution",
        )

    @cached_property
    def terms(self) -> tuple[Probability, ...]:
        formulas = (self.condition, self.source, self.target)
        return tuple(dict.fromkeys(term for formula in formulas for term in terms(formula)))

    @cached_property
    def variables(self) -> Group:
        """Every column that the plan reads."""
        mentioned = [name for term in self.terms for name in term.outcomes + term.given]
        return tuple(dict.fromkeys([*self.query.variables, *mentioned]))

    @property
    def is_observational(self) -> bool:
        """Whether the factors are just P(S), P(A | S) and P(B | A, S)."""
        condition, source = {*self.query.condition}, {*self.query.source}
        return (
            self.policy is None
            and isinstance(self.source, Probability)
            and isinstance(self.target, Probability)
            and (not self.query.averaged or isinstance(self.condition, Probability))
            and {*self.source.given} == condition
            and {*self.target.given} == condition | source
        )

    @property
    def strata(self) -> Group:
        """The variables within which the source may be shuffled; see `tested`."""
        return () if self.tested is None else without(self.tested.given, self.query.source)

    def given(self, context: Group) -> Plan:
        """The same plan within each value of `context`, such as a season, averaged over them.

        The context is drawn together with the condition, and the source and every mechanism may
        depend on it.
        """
        if not context:
            return self

        def within(formula: Formula) -> Formula:
            if isinstance(formula, Sum):
                return Sum(formula.over, tuple(map(within, formula.factors)))
            if isinstance(formula, Conditional):
                return Conditional(formula.outcomes, within(formula.joint))
            if not formula.given and set(formula.outcomes).isdisjoint(self.query.source):
                return formula
            return replace(formula, given=formula.given + context)

        condition: Formula = summed((), [Probability(context), within(self.condition)])
        if isinstance(self.condition, Probability):
            condition = replace(self.condition, outcomes=self.condition.outcomes + context)
        return replace(
            self,
            query=replace(self.query, condition=self.query.condition + context),
            condition=condition,
            source=within(self.source),
            target=within(self.target),
            tested=self.tested and replace(self.tested, given=self.tested.given + context),
        )

    def counts_for(self, term: Probability, regime: np.ndarray | None) -> np.ndarray | None:
        """Which of the rows, given their experiments, count for a term. None means all."""
        return None if regime is None else np.isin(regime, self.regimes[term])

    def population(self, regime: np.ndarray | None) -> np.ndarray | None:
        """The rows over which the target's other causes are averaged. None means all."""
        averaged = [t for t in (*terms(self.target), *terms(self.condition)) if not t.given]
        return self.counts_for(averaged[0], regime) if averaged else None
