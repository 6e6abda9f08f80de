"""The distribution of a target under an intervention, as a table or as a line."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..design.counts import Cells
from ..design.design import Design
from ..design.moments import Moments
from ..design.plan import Plan
from ..design.sample import Column, Sample
from ..errors import InfoFlowError, PositivityError
from ..graphs.formula import terms
from ..graphs.identification import Identified
from ..queries import MAX_UNSUPPORTED
from ..regression.terms import FEW_LEVELS
from ..variables import Group, Name, label, labels, without
from . import choice
from .counting.effects import CountedEffect
from .fit import Fit, MeanFit, Settings
from .linear.kernels import LinearModel
from .positivity import require_positivity


class Table(NamedTuple):
    """Probabilities of shape (settings, outcomes), and each variable's states."""

    values: np.ndarray
    states: Mapping[Name, Sequence[Hashable]]


class Line(NamedTuple):
    """outcomes = intercepts + slopes @ settings + loadings @ unit noises."""

    intercepts: np.ndarray
    slopes: np.ndarray
    loadings: np.ndarray


def supported_means(
    estimator: str,
    plan: Plan,
    design: Design,
    settings: Settings,
    limit: float = MAX_UNSUPPORTED,
    flow: Fit | None = None,
) -> MeanFit:
    fit, query = choice.fit_means(estimator, plan, design, settings, flow), plan.query
    asked = f"the effect of {labels(query.source)} on {labels(query.target)}"
    offers_overlap = not design.is_series and query.among is None
    require_positivity(asked, replace(fit.gaps, bounds=None), limit, offers_overlap)
    return fit


def fit_effect(
    estimator: str, effect: Identified, plan: Plan, design: Design, fixed: Mapping[Name, Hashable]
) -> Table | Line:
    """p(target | do), with the members of `do` in `fixed` at one state."""
    sample, free = design.data, without(effect.do, fixed)
    if choice.is_linear(estimator, plan, design) and not choice.counts(estimator, plan, design):
        return _linear(effect, plan, sample, fixed)
    assert isinstance(sample, Sample)
    sample.require_values(fixed)
    is_single = len(effect.target) == 1 and bool(effect.do)
    if choice.counts(estimator if is_single else "discrete", plan, design):
        cells = Cells.of(sample)
        counted = CountedEffect(effect, cells, fixed, plan.regimes)
        counted.require_support()
        return Table(counted.on(cells.counts[None])[0], cells.states)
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
) -> Table:
    assert isinstance(design.data, Sample)
    do, (target,), columns = plan.query.source, plan.query.target, design.data.columns
    choices = [[*map(columns[n].number_of, [fixed[n]] if n in fixed else states[n])] for n in do]
    for name, numbers in zip(do, choices, strict=True):
        if columns[name].is_discrete and not np.isin(numbers, columns[name].numbers).all():
            raise PositivityError(f"some states of {label(name)} occur in no row")
    risks = []
    for code in range(len(states[target])):
        indicator = Column((columns[target].values == code).astype(np.uint8), (0, 1))
        indicated = replace(design, data=design.data.with_columns({target: indicator}))
        risks.append(
            supported_means(estimator, plan, indicated, np.array([*product(*choices)])).means
        )
    table = np.maximum(risks, 0).T
    return Table(table / table.sum(axis=1, keepdims=True), states)


def _regressed_line(
    estimator: str, plan: Plan, design: Design, fixed: Mapping[Name, Hashable]
) -> Line:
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
    fit = supported_means(estimator, plan, design, settings)
    if fit.spread is None:
        raise _no_cpd(plan.query.target, do)
    slopes = (fit.means[1:] - fit.means[0]) / np.where(high > low, high - low, 1.0)[free]
    intercepts, spread = fit.means[:1] - slopes @ low[free], np.array([[fit.spread]])
    return Line(intercepts, slopes[None], spread)


def _linear(
    effect: Identified, plan: Plan, data: Sample | Moments, fixed: Mapping[Name, Hashable]
) -> Line:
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
    return Line(intercepts, slopes[:, free], loadings)
