"""The bias, interval and test of a counted estimate."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...design.counts import Cells, cells_of_rows, compact, tally
from ...laws.table import entropy, normalised
from ...design.sample import Sample
from ...graphs.formula import terms
from ...queries import Estimate, Options
from ...uncertainty.inference import LEVEL, infer, joint_p_value, p_value
from ...uncertainty.resampling import bootstrap_weights, circular_shifts, in_batches, resample_count
from ..nulls import TOO_FEW_ROWS, can_shift, is_swamped, null_hypothesis
from .models import CountModel, FullTables, total_bits
from .tables import with_prior

_FEW_ROWS = 20
_BORROWED_ROWS = 4
_MOST_LONE_ROWS = 0.1


def with_uncertainty(
    found: Estimate, model: CountModel, sample: Sample, options: Options
) -> Estimate:
    plan, raw = model.plan, found.raw_bits
    rng, count = options.generator(), resample_count(options, model.size)
    draws = partial(
        in_batches, count=count, numbers_per_draw=model.size, rng=rng, n_jobs=options.n_jobs
    )
    replicates, noise = draws(partial(_bootstrap, model))
    plausible = replicates
    if isinstance(model, FullTables) and any(t.min() < _FEW_ROWS for t in model.counts.values()):
        plausible = draws(partial(_posterior, model))

    shuffled = model.can_shuffle()
    nulls = [draws(model.shuffled)] if shuffled else []
    if can_shift(plan, sample):
        nulls.append(_shifted(model, sample, circular_shifts(rng, count, sample.n_rows)))
    # Effects that cancel across adjusted strata give no flow, yet fail the shuffle's narrower null.
    may_cancel = len(plan.strata) > len(plan.query.condition)
    if isinstance(model, FullTables) and (
        not shuffled or (may_cancel and p_value(raw, nulls[0]) <= LEVEL)
    ):
        # The bootstrap sees too little noise in conditions that have only a few rows, and redrawing
        # weakens the other links of a chain, so each covers for the other.
        nulls += [noise, draws(partial(_redrawn_noise, model))]
        shortfall = max(nulls[-1].mean() - noise.mean(), 0.0)
        replicates, noise = replicates + shortfall, noise + shortfall
    if not nulls or (sample.is_serial and not can_shift(plan, sample)):
        nulls.append(noise)
    inferred = infer(raw, replicates, noise, nulls, plausible)

    assert found.bounds is not None
    least, most = found.bounds
    low, high = inferred.low - (raw - least), inferred.high + (most - raw)
    p = inferred.p_value
    if not shuffled:
        # The fill is a guess, so the flow has to stand out under the least favourable one.
        p = joint_p_value(least, nulls)
    ceiling, allowance = _ceiling_and_allowance(model)
    lone = _lone_share(model)
    too_few = lone > _MOST_LONE_ROWS or is_swamped(raw, inferred.null)
    if too_few:
        low = min(low, raw - float(inferred.null.max()))
        high = max(high, raw) + lone * ceiling
    high = max(min(high, ceiling), allowance, inferred.bits)
    return replace(
        found,
        bits=inferred.bits,
        interval=(max(low, 0.0) if p <= LEVEL else 0.0, high),
        p_value=p,
        null=inferred.null,
        null_hypothesis=null_hypothesis(plan, sample, "shuffling" if shuffled else None),
        notes=(TOO_FEW_ROWS,) if too_few else (),
    )


def _shifted(model: CountModel, sample: Sample, shifts: np.ndarray) -> np.ndarray:
    pieces = np.array_split(shifts, min(math.ceil(len(shifts) * model.size / 2e6), len(shifts)))
    return np.concatenate([*map(partial(model.shifted, cells_of_rows(sample)), pieces)])


def _replicates_and_noise(
    resampled: tuple[np.ndarray, np.ndarray], centre: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    replicates = total_bits(*resampled)
    return np.stack([replicates, replicates - resampled[0] @ centre[1][0]])


def _resampled_counts(cells: Cells, rng: np.random.Generator, count: int) -> np.ndarray:
    if cells.block_counts is None:
        return bootstrap_weights(rng, count, cells.counts) * cells.counts
    return bootstrap_weights(rng, count, np.ones(len(cells.block_counts))) @ cells.block_counts


def _bootstrap(model: CountModel, rng: np.random.Generator, count: int) -> np.ndarray:
    resampled = model.pointwise(_resampled_counts(model.cells, rng, count))
    return _replicates_and_noise(resampled, model.pointwise(model.cells.counts[None]))


def _posterior(model: FullTables, rng: np.random.Generator, count: int) -> np.ndarray:
    """A bootstrap in which outcomes that were seldom or never seen can be more common."""
    resampled = model.tables.count(_resampled_counts(model.cells, rng, count))
    return total_bits(*model.pointwise_of(with_prior(resampled, rng)))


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


def _ceiling_and_allowance(model: CountModel) -> tuple[float, float]:
    """The most bits that the states can hold, and that a state too rare to be seen could add."""
    cells, query = model.cells, model.plan.query
    groups = (query.source, query.target)
    ceiling = min(sum(math.log2(len(cells.states[name])) for name in group) for group in groups)
    if all(np.ptp(cells.joint_codes(group)[0]) for group in groups):
        return ceiling, 0.0
    rare = min(-math.log(LEVEL) / cells.counts.sum(), 0.5)
    return ceiling, float(entropy(np.array([rare, 1 - rare])))


def _lone_share(model: CountModel) -> float:
    """The largest share of rows that are alone in their condition, and so show no spread."""
    cells = model.cells
    givens = (term.given for term in model.plan.terms if term.given)
    totals = [tally(*compact(cells.joint_codes(given)[0]), cells.counts) for given in givens]
    return max(float(total[total <= 1].sum() / total.sum()) for total in totals)
