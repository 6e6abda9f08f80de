"""From a fit to the figures of a result."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ..design.design import Design
from ..design.plan import Plan
from ..estimators.fit import Fit, Replicates
from ..laws.law import Law, share_of
from ..queries import Estimate, Options
from ..regression.candidates import TESTED_SHARE
from ..variables import labels
from .information import SamplingError, corrected, infer
from .nulls import Drawn, ScaledF

# A few hundred draws cannot show a level much below half the usual one.
_SMALL_WEIGHT = 0.5
_UNSEARCHED = 1 - TESTED_SHARE
# Chance swamps an estimate if it gives this many bits, and this share of the estimate.
_LARGE_BIAS, _LARGE_BIAS_SHARE = 0.1, 0.25
_TOO_FEW_ROWS = (
    "There are too few rows to tell signal from bias, so go by the interval. Use fewer variables "
    "or states, or more rows."
)


def estimate(fit: Fit, plan: Plan, design: Design, options: Options) -> Estimate:
    """The information in a fitted law, with its correction, interval and test."""
    raw = fit.law.bits()[0]
    is_tested = options.n_resamples != 0 and not design.data.is_distribution
    fit = replace(fit, replicates=cache(fit.replicates))
    shown = float(raw) if fit.textbook_bits is None else fit.textbook_bits
    found = Estimate(
        bits=min(float(raw), fit.ceiling) if is_tested else shown,
        raw_bits=shown,
        estimator=fit.estimator,
        estimand=plan.estimand,
        unsupported=fit.gaps.unsupported,
        bounds=fit.gaps.bounds,
        notes=fit.notes,
        state_table=fit.states and partial(_by_state, fit, is_tested),
    )
    if is_tested and np.isfinite(raw):
        found = _tested(found, fit, plan, design.search_weight, options)
    low, high = found.bounds or (found.bits, found.bits)
    bounds = (min(low, found.bits), max(high, found.bits))
    return replace(found, bounds=bounds, share=share_of(found.bits, fit.entropy))


def _tested(found: Estimate, fit: Fit, plan: Plan, weight: float, options: Options) -> Estimate:
    raw, error = fit.law.bits()[0], SamplingError.of(fit.replicates())
    null: ScaledF | Drawn = error.noise if fit.null is None else Drawn(fit.null(options))
    draws = null.draws(options.generator(), options.n_draws())
    n_rivals = 1 / weight if weight < _SMALL_WEIGHT else 1.0
    # A term of the source that survived the search has shown a dependence by itself. Down to that
    # term's p-value the search is paid for, and the flow is tested at the full level.
    weight *= options.share * max(
        fit.search_weight, min(float(null.p_value(raw)) / fit.search_p_value, _UNSEARCHED)
    )
    if isinstance(null, Drawn) and weight < _SMALL_WEIGHT:
        null = null.smoothed()
    inferred = infer(raw, error, null, weight, fit.open_range and fit.open_range(), n_rivals)
    bits, low, high = np.minimum([inferred.bits, inferred.low, inferred.high], fit.ceiling).tolist()
    source, target = labels(plan.query.source), labels(plan.query.target)
    claim = f"{plan.query} = 0"
    if plan.is_observational:
        claim = f"{target} is independent of {source}"
        claim += f" given {labels(plan.strata)}" if plan.strata else ""
    is_swamped = null.mean > max(_LARGE_BIAS, _LARGE_BIAS_SHARE * raw)
    bounds = found.bounds and (
        float(corrected(np.asarray(found.bounds[0]), error, null.mean)),
        found.bounds[1],
    )
    return replace(
        found,
        bits=bits,
        signed_bits=bits or min(float(raw - null.mean), 0.0),
        interval=(low, high),
        p_value=float(inferred.p_value),
        null=draws,
        null_hypothesis=f"{claim}, by {fit.test}",
        bounds=bounds,
        notes=found.notes + (_TOO_FEW_ROWS,) * bool(is_swamped),
    )


def _by_state(fit: Fit, is_tested: bool) -> pd.DataFrame:
    assert fit.states is not None
    probabilities = fit.law.state_probabilities()
    states = np.flatnonzero(probabilities).tolist()
    raw = np.array([fit.law.at(state).bits()[0] for state in states])
    table = pd.DataFrame({"probability": probabilities[states], "bits": raw}, fit.states()[states])
    if not is_tested:
        return table
    errors = [SamplingError.of(_in_state(fit.replicates(), state)) for state in states]
    found = [infer(bits, error, error.noise) for bits, error in zip(raw, errors, strict=True)]
    for name in ("bits", "low", "high"):
        table[name] = np.minimum([getattr(inferred, name) for inferred in found], fit.ceiling)
    return table.assign(p_value=[float(inferred.p_value) for inferred in found], raw_bits=raw)


def _in_state(replicates: Replicates[Law], state: int) -> Replicates[Law]:
    return replicates.map(lambda law: law.at(state))
