"""Which nulls apply to a plan, and how to state them."""

from __future__ import annotations

import numpy as np

from ..distributions.sample import Sample
from ..uncertainty.resampling import LONGEST_SHIFTED
from ..variables import labels
from .plan import Plan

TOO_FEW_ROWS = (
    "There are too few rows to tell signal from bias, so go by the interval. Use fewer variables "
    "or states, or more rows."
)
_LARGE_BIAS = 0.1
_LARGE_BIAS_SHARE = 0.25


def is_swamped(raw: float, null: np.ndarray) -> bool:
    """Whether chance alone gives a sizeable number of bits, and much of the estimate."""
    return float(null.mean()) > max(_LARGE_BIAS, _LARGE_BIAS_SHARE * raw)


def can_shift(plan: Plan, sample: Sample | None) -> bool:
    if sample is None or plan.tested is None or sample.weights is not None:
        return False
    return sample.is_serial and sample.n_rows <= LONGEST_SHIFTED


def null_hypothesis(plan: Plan, sample: Sample | None, method: str | None) -> str:
    """The null in words. `method` names the conditional test, if the plan allowed one."""
    if method is None:
        return f"{plan.query} = 0, by the bootstrap of its error"
    given = f" given {labels(plan.strata)}" if plan.strata else ""
    methods = method
    if sample is not None and sample.is_serial:
        methods += " and by " + (
            "shifting in time" if can_shift(plan, sample) else "blocks of time"
        )
    source, target = labels(plan.query.source), labels(plan.query.target)
    return f"{target} is independent of {source}{given}, by {methods}"
