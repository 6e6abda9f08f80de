"""Information with no assumption of linearity, additivity or constant noise.

Mechanisms are fitted to the terms of the plan, and the information is that of equation 9 under
them. Nearest neighbours, which assume nothing, measure what the mechanisms miss.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..distributions.information import state_index
from ..distributions.neighbours import coordinates, local_information
from ..distributions.sample import Sample
from ..errors import InfoFlowError
from ..graphs.formula import Probability, terms
from ..limits import require_memory
from ..queries import Estimate, Options, Query
from ..uncertainty.inference import LEVEL
from ..variables import Group, Name, labels, without
from .fitted_plan import FittedPlan, Gaps
from .gaps import refuse_if_unsupported
from .plan import Plan

if TYPE_CHECKING:
    import pandas as pd

FEWEST_ROWS = 10
_DEFAULT_RESAMPLES = 999
_ROWS_A_TERM = 10
# The chi-squared of an effect that the choice of terms can overlook, and more for each it chose.
_OVERLOOKED, _OVERLOOKED_A_TERM = 10.0, 4.0
_MISSED_ERRORS = 3.5
_SATURATED_SHARE = 0.2


def estimate(plan: Plan, sample: Sample, options: Options) -> Estimate:
    """Answer a plan from rows of continuous, discrete or mixed columns."""
    origins = _origins(sample)
    fitted = FittedPlan(plan, _expanded(sample, origins), options, options.generator())
    query, columns = plan.query, fitted.sample.columns
    if query.fixed and (unseen := fitted.unseen_states()):
        refuse_if_unsupported(query, 1.0, None, [unseen], replace(options, max_unsupported=0.0))
    gaps, bounds = Gaps(), None
    if _is_observed(fitted):
        rows, local = _neighbour_values(fitted)
        raw, bits = float(local[rows].mean()), local[rows]
        states = {name: columns[name].values[rows] for name in query.averaged}
        local_values = local.copy
    else:
        raw, bits, gaps = fitted.bits, fitted.points.bits, fitted.gaps()
        states = {name: fitted.drawn(name) for name in query.averaged}
        local_values = partial(fitted.local, int(fitted.rng.integers(2**62)))
        if gaps.share:
            most = min(map(fitted.resolution, (query.source, query.target)))
            bounds = max(raw - gaps.share * most, 0.0), max(min(raw + gaps.share * most, most), raw)
        refuse_if_unsupported(query, gaps.share, bounds, gaps.examples, options)
    by_state = all(columns[name].is_discrete for name in query.averaged)
    answer = Estimate(
        bits=raw,
        raw_bits=raw,
        estimator="nonlinear",
        unsupported=gaps.share,
        bounds=bounds,
        state_table=partial(_state_table, query, sample, states, bits) if by_state else None,
        local_values=lambda: _by_row(local_values(), origins, sample.n_rows),
    )
    return answer if options.n_resamples == 0 else _corrected(answer, fitted, gaps)


def causal_strength(
    sample: Sample, source: Name, target: Name, parents: Group, options: Options
) -> float:
    """The divergence, in bits, from feeding an edge an independent copy of its source."""
    plan = Plan.observational(Query((source,), (target,), without(parents, {source}), False))
    sample = _expanded(replace(sample, regime=None), _origins(sample))
    return FittedPlan(plan, sample, options, options.generator()).causal_strength()


def _origins(sample: Sample) -> np.ndarray:
    """For each observation, the row that stands for it."""
    origins = np.arange(sample.n_rows)
    if sample.weights is not None:
        if sample.is_serial or (sample.weights != np.rint(sample.weights)).any():
            raise InfoFlowError(
                "the nonlinear estimator takes weights only as whole counts of independent rows. "
                'Use estimator="gaussian", or bins.'
            )
        require_memory(sample.total * len(sample.columns), "the weighted table", "Use bins")
        origins = origins.repeat(sample.weights.astype(int))
    if len(origins) < FEWEST_ROWS:
        raise InfoFlowError(
            f"the nonlinear estimator needs {FEWEST_ROWS} rows or more, and there are {len(origins)}"
        )
    return origins


def _expanded(sample: Sample, origins: np.ndarray) -> Sample:
    if sample.weights is None:
        return sample
    columns = {name: column.take(origins) for name, column in sample.columns.items()}
    return Sample(columns, regime=None if sample.regime is None else sample.regime[origins])


def _is_observed(fitted: FittedPlan) -> bool:
    """Whether the rows themselves are draws from equation 9."""
    plan, query = fitted.plan, fitted.plan.query
    ours = [term for part in (plan.condition, plan.source, plan.target) for term in terms(part)]
    known = set(query.fixed)
    for term in ours:
        if set(term.given) != known or not known.isdisjoint(term.outcomes):
            return False
        known.update(term.outcomes)
    return (
        known == set(query.variables)
        and plan.target == ours[-1]
        and all(fitted.sample.columns[name].is_discrete for name in query.fixed)
        and len({frozenset(plan.regimes.get(term, ())) for term in ours}) == 1
    )


def _neighbour_values(fitted: FittedPlan) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count, and the pointwise information of every row (NaN for the others)."""
    plan, sample, query = fitted.plan, fitted.sample, fitted.plan.query
    assert isinstance(plan.target, Probability)
    rows = fitted.rows_at_fixed_states(plan.target)
    if not len(rows):
        refuse_if_unsupported(query, 1.0, None, [query.fixed], Options())
    a, b, given = (
        coordinates([sample.columns[name].take(rows) for name in names], len(rows), fitted.rng)
        for names in (query.source, query.target, query.averaged)
    )
    local = np.full(sample.n_rows, np.nan)
    local[rows] = local_information(a, b, given, theiler=fitted.options.theiler)
    return rows, local


def _corrected(answer: Estimate, fitted: FittedPlan, gaps: Gaps) -> Estimate:
    """The answer with its bias removed, its interval and its test."""
    plan, notes = fitted.plan, []
    error = fitted.error()
    bits = max(fitted.bits - error.bias, 0.0)
    chosen = [term.price for _, used in fitted.carriers for term in used if term.price]
    low, high = error.interval(bits)
    low -= gaps.bits
    high += gaps.bits + error.unit * (_OVERLOOKED + _OVERLOOKED_A_TERM * len(chosen))

    if plan.tested is not None:
        missed, spread = fitted.missed(plan.tested)
        if missed > _MISSED_ERRORS * spread:
            bits, high = bits + missed, high + 2 * missed + 2 * spread
            notes.append(
                f"nearest neighbours find {missed:.2g} bits that the fitted mechanisms miss; the "
                "estimate includes them and the interval is wider"
            )

    p_value, null_hypothesis = _test(fitted, error.p_value(fitted.bits, max(chosen, default=0.0)))
    n_terms = max((len(step.mechanism.terms) for step, _ in fitted.carriers), default=0)
    if p_value > LEVEL:
        low = 0.0
    if fitted.sample.n_rows < _ROWS_A_TERM * n_terms or bits < error.bias > 0.01:
        notes.append(
            f"{fitted.sample.n_rows} rows are too few to tell a small effect from bias, which is "
            f"about {error.bias:.2g} bits"
        )
    if fitted.points.self_share > _SATURATED_SHARE or fitted.is_near_resolution():
        high = math.inf
        notes.append("the link is close to noiseless, so the rows only bound it from below")
    interval = min(max(low, 0.0), bits), high
    return replace(
        answer,
        bits=bits,
        interval=interval,
        p_value=p_value,
        null_hypothesis=null_hypothesis,
        notes=tuple(notes),
    )


def _test(fitted: FittedPlan, wald: float) -> tuple[float, str]:
    """The p-value and its null hypothesis; `wald` is that of the estimate's distance from zero."""
    plan, query = fitted.plan, fitted.plan.query
    if plan.tested is None:
        return wald, f"{labels(query.target)} does not respond to {labels(query.source)}"
    p_value = fitted.p_value(plan.tested, fitted.options.n_resamples or _DEFAULT_RESAMPLES)
    # No rows can be picked out for a fixed measurement, and dependence elsewhere does not count.
    if not all(fitted.sample.columns[name].is_discrete for name in query.fixed):
        p_value = max(p_value, wald)
    given = f" given {labels(plan.strata)}" if plan.strata else ""
    return p_value, f"{labels(query.target)} is independent of {labels(query.source)}{given}"


def _by_row(values: np.ndarray, origins: np.ndarray, n_rows: int) -> pd.Series:
    import pandas as pd

    return pd.Series(values, name="bits").groupby(origins).mean().reindex(range(n_rows))


def _state_table(
    query: Query, sample: Sample, codes: Mapping[Name, np.ndarray], bits: np.ndarray
) -> pd.DataFrame:
    import pandas as pd

    states = {name: sample.columns[name].states or () for name in query.averaged}
    n_states = math.prod(map(len, states.values()))
    require_memory(4 * n_states, "the table of states", "Impose fewer variables")
    cells = np.zeros(len(bits), dtype=np.intp)
    for name in query.averaged:
        cells = cells * len(states[name]) + codes[name].astype(np.intp)
    counts = np.bincount(cells, minlength=n_states)
    held = {name: (state,) for name, state in query.fixed.items()}
    return pd.DataFrame(
        {
            "probability": counts / len(bits),
            "bits": np.bincount(cells, bits, n_states) / np.maximum(counts, 1),
        },
        index=state_index(query.condition, states | held),
    )
