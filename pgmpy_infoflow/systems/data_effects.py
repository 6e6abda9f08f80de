"""Causal effects estimated from rows: as means with intervals, and as pgmpy's CPDs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..design.design import Design
from ..design.plan import Plan
from ..design.planning import effect_formulas, with_regimes
from ..design.sample import Column, Sample
from ..errors import InfoFlowError, PositivityError
from ..estimators.effects import Table, fit_effect, supported_means
from ..estimators.fit import Fit
from ..graphs.causal_graph import CausalGraph
from ..graphs.formula import Probability, Sum, terms, variables
from ..inference.means import margins, mean_intervals
from ..queries import QUANTILES, Means, Query
from ..regression.terms import FEW_LEVELS
from ..variables import Group, Name, amounts_of, without
from .cpds import Cpd, gaussian_cpd, tabular_cpd


def estimated_means(
    estimator: str,
    plan: Plan,
    design: Design,
    state: Hashable,
    limit: float,
    flow: Fit | None = None,
) -> Means:
    """The plan's fitted `flow` serves if there is no `state`, as two labels are coded 0 and 1."""
    sample, (source,), (target,) = design.data, plan.query.source, plan.query.target
    if not isinstance(sample, Sample):
        raise InfoFlowError("an average effect needs the rows in memory")
    own, outcome = sample.columns[source], sample.columns[target]
    settings = np.unique(own.numbers)
    if not own.is_discrete and len(settings) > FEW_LEVELS:
        quantiles = np.quantile(
            own.values, QUANTILES, method="inverted_cdf", weights=sample.weights
        )
        settings = np.unique(np.r_[quantiles, settings[[0, -1]][: 2 * (np.ptp(quantiles) == 0)]])
    if outcome.states is not None or state is not None:
        states = outcome.states or tuple(np.unique(outcome.values).tolist())
        amounts, state = amounts_of(target, states, state)
        if state is not None:
            codes = outcome.values if outcome.states else np.unique(outcome.values, False, True)[1]
            indicator = Column(np.array(amounts, np.uint8)[codes], (0, 1))
            design = replace(design, data=sample.with_columns({target: indicator}))
    fit = supported_means(estimator, plan, design, settings[:, None], limit, flow)
    intervals = None
    if not sample.is_distribution:
        both = fit.replicates().map(lambda means: np.hstack([means, means - means[:, :1]]))
        widths = margins(both).reshape(2, -1)
        if own.is_discrete or len(np.unique(own.values)) <= FEW_LEVELS:
            # One row shows no spread.
            alone = np.array([sample.take(own.numbers == value).total < 2 for value in settings])
            widths[0, alone] = widths[1, alone | alone[0]] = np.nan
        are_risks = state is not None or bool(np.isin(outcome.numbers, (0, 1)).all())
        intervals = mean_intervals(fit.means, widths, are_risks)
    return Means(
        [own.state_of(value) for value in settings], fit.means, intervals, state, design.notes
    )


def estimated_effect(
    estimator: str,
    select: Callable[[Group], Design],
    graph: CausalGraph,
    regimes: Sequence[Group],
    outcomes: Group,
    do: Group,
    fixed: Mapping[Name, Hashable],
) -> Cpd:
    graph.require_directed("a causal effect")
    refusals: list[PositivityError] = []
    for effect in effect_formulas(graph, outcomes, do, regimes):
        design = select(without(do + variables(effect.formula), ()))
        # A query needs a source, so without one a stand-in names it.
        query = Query(do or (object(),), outcomes)
        reading = [term for term in terms(effect.formula) if term.given]
        tested = reading[0] if len(reading) == 1 else None
        plan = Plan(query, Sum((), ()), Probability(do), effect.formula, tested)
        plan = with_regimes(plan, graph, regimes)
        try:
            found = fit_effect(estimator, effect, plan, design, fixed)
        except PositivityError as refusal:
            refusals.append(refusal)
            continue
        if isinstance(found, Table):
            return tabular_cpd(outcomes, without(do, fixed), *found)
        return gaussian_cpd(outcomes, without(do, fixed), *found)
    raise min(refusals, key=lambda refusal: refusal.unsupported)
