"""Running the estimator that suits a sample."""

from __future__ import annotations

import math
from dataclasses import replace

from ..design.moments import Moments
from ..distributions.normality import looks_gaussian
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..graphs.formula import Probability
from ..queries import Estimate, Options, Query
from ..variables import labels
from .counting import effects
from .counting import estimator as counting
from .linear import estimator as gaussian
from .plan import Plan

ESTIMATORS = ("auto", "discrete", "gaussian", "copula", "nonlinear")
LINEAR = ("gaussian", "copula")


def require_estimator(estimator: str) -> None:
    if estimator not in ESTIMATORS:
        raise InfoFlowError(f"estimator must be one of {labels(ESTIMATORS)}, not {estimator!r}")


def counts(estimator: str, data: Sample | Moments) -> bool:
    """Whether the estimate comes from counting. No estimator does better on discrete columns."""
    if isinstance(data, Moments) or estimator in LINEAR:
        return False
    return all(column.is_discrete for column in data.columns.values())


def estimate(estimator: str, plan: Plan, data: Sample | Moments, options: Options) -> Estimate:
    if isinstance(data, Moments) or estimator in LINEAR:
        return gaussian.estimate(plan, data, options, ranked=estimator == "copula")
    if counts(estimator, data):
        return counting.estimate(plan, data, options)
    from .nonlinear import estimator as nonlinear

    found = nonlinear.estimate(plan, data, options)
    is_saturated = found.interval is not None and found.interval[1] == math.inf
    if is_saturated and plan.is_observational and looks_gaussian(data):
        linear = gaussian.estimate(plan, data, options)
        note = (
            "The link is nearly noiseless and the columns look normal, so a linear model gave bits."
        )
        return replace(found, bits=linear.bits, interval=linear.interval, notes=(note,))
    return found


def causal_strength(estimator: str, edge: Query, data: Sample | Moments, options: Options) -> float:
    """The strength of an edge; the query's condition holds the target's other parents."""
    plan = Plan.observational(edge)
    if isinstance(data, Moments) or estimator in LINEAR:
        # In a linear model it is the information that an independent copy of the source carries.
        fed_apart = replace(plan, source=Probability(edge.source))
        return estimate(estimator, fed_apart, data, options).bits
    if counts(estimator, data):
        return effects.causal_strength(plan, data, options)
    from .nonlinear import estimator as nonlinear

    parents = edge.source + edge.condition
    return nonlinear.causal_strength(data, edge.source[0], edge.target[0], parents, options)
