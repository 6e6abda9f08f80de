"""Causal effects estimated from rows, as pgmpy's CPDs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..design.counts import Cells
from ..design.moments import Moments
from ..design.sample import Sample
from ..errors import InfoFlowError, PositivityError
from ..estimators import choice
from ..estimators.counting.effects import CountedEffect
from ..estimators.linear.model import LinearModel
from ..design.plan import TermRegimes
from ..design.planning import effect_formulas
from ..graphs.experiments import usable_regimes
from ..graphs.formula import terms, variables
from ..graphs.identification import Identified
from ..variables import Group, Name, labels, without
from .cpds import gaussian_cpd, tabular_cpd

if TYPE_CHECKING:
    from .data import DataSystem


def estimated_effect(
    system: DataSystem, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]
) -> Any:
    graph = system.graph_for(outcomes + do)
    graph.require_directed("a causal effect")
    refusals: list[PositivityError] = []
    for effect in effect_formulas(graph, outcomes, do, system.regimes):
        data = system.select(without(do + variables(effect.formula), ())).data
        regimes = {
            term: usable_regimes(graph.projected, term, system.regimes)
            for term in terms(effect.formula)
            if system.regimes
        }
        try:
            if isinstance(data, Sample) and choice.counts(system.estimator, data):
                return _counted(effect, data, fixed, regimes)
            if system.estimator == "gaussian":
                return _linear(effect, data, fixed, regimes)
        except PositivityError as refusal:
            refusals.append(refusal)
            continue
        break
    if refusals:
        raise min(refusals, key=lambda refusal: refusal.unsupported)
    raise InfoFlowError(
        f"pgmpy has no CPD for a general effect on {labels(outcomes)} among continuous columns. "
        "Use estimator='gaussian' for a linear one, or bins for a table."
    )


def _counted(
    effect: Identified, sample: Sample, fixed: Mapping[Name, Hashable], regimes: TermRegimes
) -> Any:
    cells = Cells.of(sample)
    counted = CountedEffect(effect, cells, fixed, regimes)
    counted.require_support()
    values = counted.on(cells.counts[None])[0]
    return tabular_cpd(effect.target, without(effect.do, fixed), values, cells.states)


def _linear(
    effect: Identified, data: Sample | Moments, fixed: Mapping[Name, Any], regimes: TermRegimes
) -> Any:
    if isinstance(data, Sample):
        labelled = [name for name in effect.do + effect.target if data.columns[name].is_discrete]
        if labelled:
            raise InfoFlowError(f"a linear effect needs numbers, but {labels(labelled)} has labels")
        data = Moments.of(data, 1)
    model = LinearModel(data, terms(effect.formula), effect.do, regimes)
    kernel = model.evaluate(effect.formula, model.fits, effect.target)
    centre, scale = data.design.centre, data.design.scale
    causes, own = model.positions(effect.do), kernel.outcomes
    slopes = scale[own, None] * kernel.slopes_on(causes)[0] / scale[causes]
    settings = np.array([float(fixed.get(name, 0.0)) for name in effect.do])
    intercepts = centre[own] + scale[own] * kernel.slopes_on([0])[0, :, 0]
    intercepts += slopes @ (settings - centre[causes])
    variances, directions = np.linalg.eigh(kernel.covariance[0])
    loadings = scale[own, None] * directions * np.sqrt(np.maximum(variances, 0.0))
    free = np.array([name not in fixed for name in effect.do], bool)
    return gaussian_cpd(
        effect.target, without(effect.do, fixed), intercepts, slopes[:, free], loadings
    )
