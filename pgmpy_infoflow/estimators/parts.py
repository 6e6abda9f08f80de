"""What one of several independent sources tells, when some of the others are not seen."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ..graphs.formula import Sum
from ..laws.gaussian import GaussianLaw
from ..laws.law import Law
from ..laws.table import TableLaw
from .fit import Fit
from .flexible.estimator import simulated
from .flexible.fitted import FittedPlan


def part_of(fit: Fit, sizes: Sequence[int], own: int, hidden: Collection[int], scored: bool) -> Fit:
    """The fit of source number `own`, given those that are not `hidden`.

    `sizes` holds each source's number of states, or of columns in a Gaussian law.
    """
    if isinstance(fit.model, FittedPlan):
        return _simulated_part(fit.model, own, hidden, scored)

    def part(law: Law) -> Law:
        if isinstance(law, TableLaw):
            return law.part(sizes, own, hidden)
        assert isinstance(law, GaussianLaw)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        return law.part(owners == own, np.isin(owners, [*hidden]))

    return Fit(fit.estimator, part(fit.law), cache(lambda: fit.replicates().map(part)))


def _simulated_part(fitted: FittedPlan, own: int, hidden: Collection[int], scored: bool) -> Fit:
    plan = fitted.plan
    assert isinstance(plan.source, Sum)
    sources = plan.source.factors
    unseen = Sum((), tuple(sources[number] for number in hidden))
    seen = Sum((), tuple(f for n, f in enumerate(sources) if n != own and n not in hidden))
    query = replace(
        plan.query, source=sources[own].outcomes, condition=plan.query.condition + seen.outcomes
    )
    part = replace(
        plan,
        query=query,
        condition=Sum((), (plan.condition, seen)),
        source=sources[own],
        target=Sum(unseen.outcomes, (unseen, plan.target)),
    )
    return simulated(fitted.asked(part), scored)
