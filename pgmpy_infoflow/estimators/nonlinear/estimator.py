"""Information with no assumption of linearity, additivity or constant noise.

Mechanisms are fitted to the terms of the plan, and the information is that of equation 9 under
them. Nearest neighbours, which assume nothing, measure what the mechanisms miss.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...distributions.information import state_index
from ...distributions.neighbours import coordinates, local_information
from ...distributions.sample import Column, Sample
from ...errors import InfoFlowError
from ...graphs.compaction import compacted
from ...graphs.formula import Probability, terms
from ...limits import require_memory
from ...queries import Estimate, Options, Query
from ...variables import Group, Name, labels, without
from ..gaps import refuse_if_unsupported
from ..plan import Plan
from .fitted_plan import FittedPlan, Gaps
from .inference import corrected

if TYPE_CHECKING:
    import pandas as pd

FEWEST_ROWS = 10
_MASKED_SHARE = 0.005
_ROUNDING = 1e-20


def estimate(plan: Plan, sample: Sample, options: Options) -> Estimate:
    """Answer a plan from rows of continuous, discrete or mixed columns."""
    origins = _origins(sample)
    if not plan.regimes:
        condition, source, target = map(compacted, (plan.condition, plan.source, plan.target))
        plan = replace(plan, condition=condition, source=source, target=target)
    rows_as_given = _expanded(sample, origins)
    needs_no_fit = options.n_resamples == 0 and plan.is_observational and not plan.query.fixed
    rows_to_fit = rows_as_given if needs_no_fit else _unmasked(plan, rows_as_given)
    fitted = FittedPlan(plan, rows_to_fit, options, options.generator())
    query, columns = plan.query, fitted.sample.columns
    if query.fixed and (unseen := fitted.unseen_states()):
        refuse_if_unsupported(query, 1.0, None, [unseen], replace(options, max_unsupported=0.0))
    gaps, bounds = Gaps(), None
    is_observed = _is_observed(fitted)
    if is_observed:
        rows, local = _neighbour_values(fitted, rows_as_given)
        raw, bits = float(local[rows].mean()), local[rows]
        states = {name: columns[name].values[rows] for name in query.averaged}
        local_values: Callable[[], np.ndarray] = local.copy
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
        local_values=partial(_by_row, local_values, origins, sample.n_rows),
    )
    if options.n_resamples == 0:
        return answer
    # In a series, only the target's errors are fresh given its past, so that direction must stay.
    if is_observed and not (sample.is_serial and query.condition):
        fitted = fitted.in_simpler_direction()
    return replace(corrected(answer, fitted, gaps), null_hypothesis=_null_hypothesis(plan))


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
            f"the nonlinear estimator needs {FEWEST_ROWS} rows, and there are {len(origins)}"
        )
    return origins


def _expanded(sample: Sample, origins: np.ndarray) -> Sample:
    if sample.weights is None:
        return sample
    columns = {name: column.take(origins) for name, column in sample.columns.items()}
    return Sample(columns, regime=None if sample.regime is None else sample.regime[origins])


def _unmasked(plan: Plan, sample: Sample) -> Sample:
    """The sample with the condition's linear effect taken from columns that it all but decides.

    That leaves the information as it is, and brings out variation too fine for a mechanism to see.
    """
    query, columns = plan.query, dict(sample.columns)
    known = [columns[name].values for name in query.averaged if not columns[name].is_discrete]
    reads_condition = plan.tested is not None and set(query.condition) <= set(plan.strata)
    if not known or not (plan.is_observational or reads_condition):
        return sample
    design = np.column_stack([(values - values.mean()) / (values.std() or 1) for values in known])
    for name in query.target + query.source * plan.is_observational:
        values = columns[name].values
        # Ties mean rounding, whose pattern the subtraction would hide.
        if not columns[name].is_discrete and 2 * len(np.unique(values)) > len(values):
            values = values - values.mean()
            rest = values - design @ np.linalg.lstsq(design, values)[0]
            if _ROUNDING * values.var() < rest.var() < _MASKED_SHARE * values.var():
                columns[name] = Column(rest)
    return replace(sample, columns=columns)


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


def _neighbour_values(fitted: FittedPlan, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows that count, and the pointwise information of every row (NaN for the others)."""
    plan, query = fitted.plan, fitted.plan.query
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


def _null_hypothesis(plan: Plan) -> str:
    source, target = labels(plan.query.source), labels(plan.query.target)
    if plan.tested is None:
        return f"{target} does not respond to {source}"
    given = f" given {labels(plan.strata)}" if plan.strata else ""
    return f"{target} is independent of {source}{given}"


def _by_row(values: Callable[[], np.ndarray], origins: np.ndarray, n_rows: int) -> pd.Series:
    import pandas as pd

    return pd.Series(values(), name="bits").groupby(origins).mean().reindex(range(n_rows))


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
