"""Causal effects estimated from rows: as means with intervals, and as pgmpy's CPDs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ..design.counts import Cells
from ..design.design import Design
from ..design.moments import Moments
from ..design.plan import Plan
from ..design.planning import effect_formulas, with_regimes
from ..design.sample import Column, Sample
from ..errors import InfoFlowError, PositivityError
from ..estimators import choice
from ..estimators.counting.effects import CountedEffect
from ..estimators.fit import MeanFit
from ..estimators.linear.kernels import LinearModel
from ..estimators.positivity import require_positivity
from ..graphs.causal_graph import CausalGraph
from ..graphs.formula import Probability, Sum, terms, variables
from ..graphs.identification import Identified
from ..inference.means import margins
from ..queries import MAX_UNSUPPORTED, QUANTILES, Means, Options, Query
from ..regression.terms import FEW_LEVELS
from ..variables import Group, Name, amounts_of, label, labels, without
from .cpds import Cpd, gaussian_cpd, tabular_cpd


def estimated_means(
    estimator: str, plan: Plan, design: Design, state: Hashable, options: Options
) -> Means:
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
            design = _with_column(design, target, np.array(amounts, np.uint8)[codes])
    fit = _supported_means(estimator, plan, design, settings[:, None], options.max_unsupported)
    widths = None
    if not sample.is_distribution:
        both = fit.replicates().map(lambda means: np.hstack([means, means - means[:, :1]]))
        widths = margins(both).reshape(2, -1)
        if own.is_discrete or len(np.unique(own.values)) <= FEW_LEVELS:
            # One row shows no spread.
            alone = np.array([sample.take(own.numbers == value).total < 2 for value in settings])
            widths[0, alone] = widths[1, alone | alone[0]] = np.nan
    return Means(
        [own.state_of(value) for value in settings], fit.means, widths, state, design.notes
    )


def _with_column(design: Design, name: Name, indicator: np.ndarray) -> Design:
    assert isinstance(design.data, Sample)
    columns = {**design.data.columns, name: Column(indicator, (0, 1))}
    return replace(design, data=replace(design.data, columns=columns))


def _supported_means(
    estimator: str, plan: Plan, design: Design, settings: np.ndarray, limit: float = MAX_UNSUPPORTED
) -> MeanFit:
    fit, query = choice.fit_means(estimator, plan, design, settings), plan.query
    asked = f"the effect of {labels(query.source)} on {labels(query.target)}"
    offers_overlap = not design.is_series and query.among is None
    require_positivity(asked, replace(fit.gaps, bounds=None), limit, offers_overlap)
    return fit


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
            return _effect(estimator, effect, plan, design, fixed)
        except PositivityError as refusal:
            refusals.append(refusal)
    raise min(refusals, key=lambda refusal: refusal.unsupported)


def _effect(
    estimator: str, effect: Identified, plan: Plan, design: Design, fixed: Mapping[Name, Hashable]
) -> Cpd:
    sample, free = design.data, without(effect.do, fixed)
    if choice.is_linear(estimator, plan, design) and not choice.counts(estimator, plan, design):
        return _linear(effect, plan, sample, fixed)
    assert isinstance(sample, Sample)
    for name, state in fixed.items():
        sample.columns[name].require_value(name, state)
    is_single = len(effect.target) == 1 and bool(effect.do)
    if choice.counts(estimator if is_single else "discrete", plan, design):
        cells = Cells.of(sample)
        counted = CountedEffect(effect, cells, fixed, plan.regimes)
        counted.require_support()
        return tabular_cpd(effect.target, free, counted.on(cells.counts[None])[0], cells.states)
    if not effect.do:
        return _linear(effect, plan, sample, fixed)
    states = {name: sample.columns[name].states or () for name in free + effect.target}
    if is_single and all(states.values()):
        return _regressed_table(estimator, plan, design, states, fixed)
    if (
        is_single
        and not states[effect.target[0]]
        and all(sample.columns[n].is_numeric for n in free)
    ):
        return _regressed_line(estimator, plan, design, fixed)
    raise _no_cpd(effect.target, effect.do)


def _no_cpd(outcomes: Group, do: Group) -> InfoFlowError:
    return InfoFlowError(
        f"pgmpy has no CPD for this effect of {labels(do)} on {labels(outcomes)}, which is "
        "neither a table nor a line. Use average_effect, bins for a table, or "
        "estimator='gaussian' for a line."
    )


def _regressed_table(
    estimator: str,
    plan: Plan,
    design: Design,
    states: Mapping[Name, Sequence[Hashable]],
    fixed: Mapping[Name, Hashable],
) -> Cpd:
    assert isinstance(design.data, Sample)
    do, (target,), columns = plan.query.source, plan.query.target, design.data.columns
    choices = [[*map(columns[n].number_of, [fixed[n]] if n in fixed else states[n])] for n in do]
    for name, numbers in zip(do, choices, strict=True):
        if columns[name].is_discrete and not np.isin(numbers, columns[name].numbers).all():
            raise PositivityError(f"some states of {label(name)} occur in no row")
    risks = []
    for code in range(len(states[target])):
        indicated = _with_column(design, target, (columns[target].values == code).astype(np.uint8))
        risks.append(
            _supported_means(estimator, plan, indicated, np.array([*product(*choices)])).means
        )
    table = np.maximum(risks, 0).T
    return tabular_cpd(
        (target,), without(do, fixed), table / table.sum(axis=1, keepdims=True), states
    )


def _regressed_line(
    estimator: str, plan: Plan, design: Design, fixed: Mapping[Name, Hashable]
) -> Cpd:
    assert isinstance(design.data, Sample)
    do, columns = plan.query.source, design.data.columns
    free = np.array([name not in fixed for name in do])
    ranges = [np.unique(columns[name].numbers) for name in do]
    if any(
        2 < len(own) <= FEW_LEVELS for own, is_free in zip(ranges, free, strict=True) if is_free
    ):
        raise _no_cpd(plan.query.target, do)
    low, high = np.array([own[[len(own) // 4, 3 * len(own) // 4]] for own in ranges]).T
    low[~free] = [columns[name].number_of(fixed[name]) for name in do if name in fixed]
    settings = np.vstack([low, (low + np.diag(high - low))[free]])
    fit = _supported_means(estimator, plan, design, settings)
    if fit.spread is None:
        raise _no_cpd(plan.query.target, do)
    slopes = (fit.means[1:] - fit.means[0]) / np.where(high > low, high - low, 1.0)[free]
    intercepts, spread = fit.means[:1] - slopes @ low[free], np.array([[fit.spread]])
    return gaussian_cpd(plan.query.target, without(do, fixed), intercepts, slopes[None], spread)


def _linear(
    effect: Identified, plan: Plan, data: Sample | Moments, fixed: Mapping[Name, Hashable]
) -> Cpd:
    if isinstance(data, Sample):
        labelled = [name for name in effect.do + effect.target if data.columns[name].is_discrete]
        if labelled:
            raise InfoFlowError(f"a linear effect needs numbers, but {labels(labelled)} has labels")
        data = Moments.of(data, replicated=False)
    model = LinearModel(data, terms(effect.formula), effect.do, plan.regimes)
    kernel = model.evaluate(effect.formula, model.kernels, effect.target)
    centre, scale = data.encoding.centre, data.encoding.scale
    causes, own = model.positions(effect.do), kernel.outcomes
    slopes = scale[own, None] * kernel.slopes_on(causes)[0] / scale[causes]
    settings = np.array([fixed.get(name, 0.0) for name in effect.do], float)
    intercepts = centre[own] + scale[own] * kernel.slopes_on([0])[0, :, 0]
    intercepts += slopes @ (settings - centre[causes])
    variances, directions = np.linalg.eigh(kernel.covariance[0])
    loadings = scale[own, None] * directions * np.sqrt(np.maximum(variances, 0.0))
    free = np.array([name not in fixed for name in effect.do], bool)
    return gaussian_cpd(
        effect.target, without(effect.do, fixed), intercepts, slopes[:, free], loadings
    )
