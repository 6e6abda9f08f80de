"""The estimator for discrete columns: relative frequencies, with resampled counts."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..distributions.bounds import gap_bounds
from ..distributions.counts import Cells, cells_of_rows, compact, tally
from ..distributions.information import normalised
from ..distributions.sample import Sample
from ..graphs.formula import terms
from ..queries import Estimate, Options
from ..uncertainty.inference import LEVEL, infer
from ..uncertainty.resampling import (
    bootstrap_weights,
    circular_shifts,
    in_batches,
    resample_count,
)
from .count_models import CountModel, FullTables, count_model
from .gaps import refuse_if_unsupported
from .nulls import TOO_FEW_ROWS, can_shift, is_swamped, null_hypothesis
from .plan import Plan

if TYPE_CHECKING:
    import pandas as pd

# Each seen condition is allowed this many observations, in all, of the outcomes it never showed.
_UNSEEN_OUTCOME_MASS = 0.5
_BORROWED_ROWS = 4
_MOST_LONE_ROWS = 0.1


def estimate(plan: Plan, sample: Sample, options: Options) -> Estimate:
    resampled = options.n_resamples != 0 and not sample.is_distribution
    cells = Cells.of(sample, by_block=resampled)
    model = count_model(plan, cells)
    raw = max(float(_bits(*model.pointwise(cells.counts[None]))[0]), 0.0)
    unsupported, low, high = 0.0, raw, raw
    if isinstance(model, FullTables) and model.has_gaps():
        unsupported, *bounds = gap_bounds(model.known())
        if unsupported:
            low, high = min(bounds[0], raw), max(bounds[1], raw)
        if unsupported > options.max_unsupported:
            gaps = model.weighty_gaps()
            refuse_if_unsupported(plan.query, unsupported, (low, high), gaps, options)
    found = Estimate(
        bits=raw,
        raw_bits=raw,
        estimator="counting",
        unsupported=unsupported,
        bounds=(low, high),
        state_table=model.state_table,
        local_values=partial(_local_values, model, sample),
    )
    if not resampled:
        return found
    return _with_uncertainty(found, model, plan, cells, sample, options)


def _with_uncertainty(
    found: Estimate, model: CountModel, plan: Plan, cells: Cells, sample: Sample, options: Options
) -> Estimate:
    rng, raw, count = options.generator(), found.raw_bits, resample_count(options, model.size)
    draws = partial(in_batches, count=count, rng=rng, n_jobs=options.n_jobs)
    replicates, noise = draws(partial(_bootstrap, model, cells), numbers_per_draw=model.size)
    allowing = replicates
    if isinstance(model, FullTables) and _has_unseen_outcomes(model):
        allowing = draws(partial(_allowing_unseen, model), numbers_per_draw=model.size)

    shuffles = model.can_shuffle()
    shifts = can_shift(plan, sample)
    nulls = []
    if shuffles:
        nulls.append(draws(model.shuffled, numbers_per_draw=model.size))
    if shifts:
        offsets = circular_shifts(rng, count, sample.n_rows)
        pieces = np.array_split(offsets, math.ceil(len(offsets) * model.size / 2e6))
        row_cells = cells_of_rows(sample)
        nulls.append(np.concatenate([model.shifted(row_cells, p) for p in pieces if len(p)]))
    if not shuffles and isinstance(model, FullTables):
        nulls.append(draws(partial(_redrawn_noise, model), numbers_per_draw=model.size))
        # The bootstrap sees too little noise in conditions that have only a few rows.
        shortfall = max(nulls[-1].mean() - noise.mean(), 0.0)
        replicates, noise = replicates + shortfall, noise + shortfall
    if not nulls or (sample.is_serial and not shifts):
        nulls.append(noise)
    inferred = infer(raw, replicates, noise, nulls)

    # Near its ceiling an estimate can be far too high for want of a few rare outcomes.
    shrinkage = inferred.bits / max(raw + noise.mean(), inferred.bits, 1e-300)
    low = min(inferred.low, float(np.quantile(allowing, LEVEL / 2)) * shrinkage)
    high = inferred.high
    ceiling = min(
        sum(math.log2(len(cells.states[name])) for name in group)
        for group in (plan.query.source, plan.query.target)
    )
    lone = _lone_share(plan, cells)
    too_few = lone > _MOST_LONE_ROWS or is_swamped(raw, inferred.null)
    if too_few:
        low = max(min(low, raw - float(inferred.null.max())), 0.0)
        high = max(high, raw) + lone * ceiling
    assert found.bounds is not None
    low, high = low - (raw - found.bounds[0]), high + (found.bounds[1] - raw)
    return replace(
        found,
        bits=inferred.bits,
        interval=(max(low, 0.0), max(min(high, ceiling), inferred.bits)),
        p_value=inferred.p_value,
        null=inferred.null,
        null_hypothesis=null_hypothesis(plan, sample, "shuffling" if shuffles else None),
        notes=(TOO_FEW_ROWS,) if too_few else (),
    )


def _bits(joint: np.ndarray, local: np.ndarray) -> np.ndarray:
    return np.einsum("rc,rc->r", joint, local)


def _replicates_and_noise(
    resampled: tuple[np.ndarray, np.ndarray], centre: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    replicates = _bits(*resampled)
    return np.stack([replicates, replicates - resampled[0] @ centre[1][0]])


def _resampled_counts(cells: Cells, rng: np.random.Generator, count: int) -> np.ndarray:
    if cells.block_counts is None:
        return bootstrap_weights(rng, count, cells.counts) * cells.counts
    return bootstrap_weights(rng, count, np.ones(len(cells.block_counts))) @ cells.block_counts


def _bootstrap(model: CountModel, cells: Cells, rng: np.random.Generator, count: int) -> np.ndarray:
    resampled = model.pointwise(_resampled_counts(cells, rng, count))
    return _replicates_and_noise(resampled, model.pointwise(cells.counts[None]))


def _unseen_outcomes(table: np.ndarray) -> np.ndarray:
    return (table == 0) & table.any(axis=-1, keepdims=True)


def _has_unseen_outcomes(model: FullTables) -> bool:
    return any(_unseen_outcomes(table).any() for table in model.counts.values())


def _allowing_unseen(model: FullTables, rng: np.random.Generator, count: int) -> np.ndarray:
    """A bootstrap in which outcomes that were never seen can still occur."""
    resampled = model.tables.count(_resampled_counts(model.cells, rng, count))
    for term, (table,) in model.counts.items():
        unseen = _unseen_outcomes(table)
        mass = _UNSEEN_OUTCOME_MASS * unseen / np.maximum(unseen.sum(axis=-1, keepdims=True), 1)
        resampled[term][:, unseen] = rng.standard_gamma(mass[unseen], (count, unseen.sum()))
    return _bits(*model.pointwise_of(resampled))


def _redrawn_noise(model: FullTables, rng: np.random.Generator, count: int) -> np.ndarray:
    """The information in the error when each condition's rows draw their outcomes afresh.

    A few rows understate their own spread, so they borrow some from the other conditions.
    """
    centre, redrawn = dict(model.counts), dict(model.counts)
    for term in terms(model.plan.target):
        (table,) = model.counts[term]
        centre[term] = (table + _BORROWED_ROWS * normalised(table.sum(axis=(0, 1)), -1))[None]
        totals = np.ceil(np.minimum(table.sum(axis=-1), 1e18)).astype(np.int64)
        drawn = rng.multinomial(totals, normalised(centre[term][0], -1), (count, *totals.shape))
        redrawn[term] = np.where(totals[..., None] > 0, drawn, centre[term])
    return _replicates_and_noise(model.pointwise_of(redrawn), model.pointwise_of(centre))[1]


def _lone_share(plan: Plan, cells: Cells) -> float:
    """The largest share of rows that are alone in their condition, and so show no spread."""
    conditions = (compact(cells.joint_codes(term.given)[0]) for term in plan.terms if term.given)
    totals = [tally(codes, size, cells.counts) for codes, size in conditions]
    return max(float(total[total <= 1].sum() / total.sum()) for total in totals)


def _local_values(model: CountModel, sample: Sample) -> pd.Series:
    import pandas as pd

    return pd.Series(model.cell_bits()[cells_of_rows(sample)], name="bits")
