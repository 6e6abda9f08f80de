"""The replicates and the null distribution of a counted law."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ...design.counts import cells_of_rows, tally
from ...design.resampling import FAY, MOST_GROUPS, Jackknife, Replication, in_batches
from ...design.sample import Sample
from ...graphs.formula import terms
from ...laws.law import Law
from ...laws.table import normalised
from ...queries import Options
from ..fit import Replicates
from .models import CountModel, FullTables
from .tables import filled_probabilities, prior_counts

# Large tables get fewer replicates, so that all together hold about this many numbers.
_REPLICATE_NUMBERS, _FEWEST_GROUPS = 2_000_000, 20
# A count below this says too little about its own variance.
_SMALL_COUNT = 5
# When outcomes are redrawn, each condition borrows this many rows from the rest, as in Agresti and
# Coull's (1998) interval.
_BORROWED_ROWS = 4
# Each round removes most of what flow is left.
_FITTING_ROUNDS = 12
# NumPy's hypergeometric draws take totals up to the first; past the second, shuffling rows is slow.
_LARGEST_TOTAL, _MOST_SHUFFLED_ROWS = 10**9 - 1, 2_000_000


def replicates(model: CountModel, sample: Sample | None) -> Replicates[Law]:
    """The jackknife of the sample's design, or with None that of independent observations."""
    counts = model.cells.counts
    most = int(np.clip(_REPLICATE_NUMBERS // model.size, _FEWEST_GROUPS, MOST_GROUPS))
    if sample is None or sample.is_simple_random:
        jackknife, cells = Jackknife.of_counts(counts, most), np.arange(len(counts))
    else:
        jackknife, cells = Jackknife.of(sample, most), cells_of_rows(sample)
    moved = counts + _by_group(jackknife, cells, len(counts))
    if not isinstance(model, FullTables):
        return Replicates(model.law(counts[None]), [(model.law(moved), jackknife.replication)])

    # An outcome that was seldom or never seen may be commoner, so sparse tables get prior counts,
    # which vary as observations do.
    priors = {
        term: prior_counts(table)
        for term in terms(model.plan.target)
        if (table := model.counts[term])[table.any(axis=-1)].min() < _SMALL_COUNT
    }
    centre = model.counts | {term: model.counts[term] + prior for term, prior in priors.items()}
    # Those counts show where the variance lies, but must not shrink it as real rows would.
    factors = {
        term: np.sqrt(table.sum(-1) / np.maximum(model.counts[term].sum(-1), 1))[..., None].clip(
            1, 2
        )
        for term, table in centre.items()
    }
    tables = {
        term: centre[term] + (table - model.counts[term]) * factors[term]
        for term, table in model.tables.count(moved).items()
    }
    batches = [(tables, jackknife.replication)]
    for term, prior in priors.items():
        own = Jackknife.of_counts(np.ones(prior.size), most)
        shifts = _by_group(own, np.arange(prior.size), prior.size).reshape(-1, *prior.shape[1:])
        replication = Replication(math.inf, 1 / (FAY * math.sqrt(prior.max())))
        batches.append(
            (centre | {term: centre[term] + shifts * prior * factors[term]}, replication)
        )
    return Replicates(centre, batches).map(lambda t: model.channels(filled_probabilities(t)))


def _by_group(jackknife: Jackknife, cells: np.ndarray, n_cells: int) -> np.ndarray:
    places = jackknife.groups * n_cells + cells
    return tally(places, jackknife.n_groups * n_cells, jackknife.shifts).reshape(-1, n_cells)


def can_shuffle(model: CountModel) -> bool:
    """Whether no flow means that the source and the target are independent within the strata.

    It does not if effects can cancel across strata that are adjusted for.
    """
    plan, counts = model.plan, model.cells.counts
    if not isinstance(model, FullTables):
        return bool(counts.sum() <= _MOST_SHUFFLED_ROWS)
    is_whole = counts.sum() <= _LARGEST_TOTAL and (counts == np.rint(counts)).all()
    may_cancel = len(plan.strata) > len(plan.query.condition) or bool(plan.query.fixed)
    return bool(is_whole and plan.tested is not None and not may_cancel)


def null_draws(model: CountModel, sample: Sample, options: Options) -> np.ndarray:
    """Draws for independent observations, scaled by the design effect (Rao and Scott 1981)."""
    rng, count = options.generator(), options.n_draws(model.size)
    draw = model.shuffled
    if isinstance(model, FullTables) and not can_shuffle(model):
        draw = partial(_redrawn_errors if model.plan.tested is None else _redrawn, model)
    draws = in_batches(draw, count, model.size, rng, options.n_jobs)
    if sample.is_simple_random:
        return draws
    designed, simple = replicates(model, sample), replicates(model, None)
    # The design effect is itself estimated, on about as many degrees of freedom as there are units.
    dof = min(designed.batches[0][1].dof * max(2 * draws.mean() ** 2 / (draws.var() or 1), 1), 1e6)
    return draws * _noise(designed) / (_noise(simple) or 1) * dof / rng.chisquare(dof, count)


def _noise(replicates: Replicates[Law]) -> float:
    errors = (
        replication.errors(laws.departures(replicates.centre))
        for laws, replication in replicates.batches
    )
    return sum(float(np.square(part).sum()) for part in errors)


def _redrawn(model: FullTables, rng: np.random.Generator, count: int) -> np.ndarray:
    """The estimate when outcomes are drawn afresh from the nearest table without a flow."""
    term, query = model.plan.tested, model.plan.query
    assert term is not None
    (table,) = model.counts[term]
    pooled = normalised(table.sum(axis=1, keepdims=True), -1)
    centre = normalised(table + _BORROWED_ROWS * pooled, -1) + model.filled[term] * (
        pooled.sum(-1, keepdims=True) == 0
    )
    # Iterative proportional fitting scales each outcome until every source value gives it alike.
    for _ in range(_FITTING_ROUNDS):
        law = model.channels(model.filled | {term: centre})
        wanted = law.source[..., None, :] @ law.target
        factors = np.where(law.target > 0, wanted / np.maximum(law.target, 1e-300), 1.0)
        centre = normalised(centre * model.tables.spread(term, query, factors[0]), -1)
    return model.channels(model.filled | {term: _outcomes(table, centre, rng, count)}).bits()


def _redrawn_errors(model: FullTables, rng: np.random.Generator, count: int) -> np.ndarray:
    """For other formulas, the information in the error when every condition draws afresh."""
    centre, redrawn = dict(model.filled), dict(model.filled)
    for term in terms(model.plan.target):
        (table,) = model.counts[term]
        borrowed = _BORROWED_ROWS * normalised(table.sum(axis=(0, 1)), -1)
        # Borrowing weakens every link, and the null with them, so only thin conditions borrow.
        is_thin = table.min(axis=-1, keepdims=True) < _SMALL_COUNT
        centre[term] = normalised(table + is_thin * (borrowed + prior_counts(table)), -1)[None]
        redrawn[term] = _outcomes(table, centre[term], rng, count)
    laws = model.channels(redrawn)
    linear = (laws.joint * model.channels(centre).local_bits()).sum(axis=(1, 2, 3))
    return np.maximum(laws.bits() - linear, 0.0)


def _outcomes(
    table: np.ndarray, centre: np.ndarray, rng: np.random.Generator, count: int
) -> np.ndarray:
    """Relative frequencies of as many new outcomes as each condition has rows."""
    totals = np.ceil(np.minimum(table.sum(axis=-1), 1e18)).astype(np.int64)
    drawn = rng.multinomial(totals, centre[0], (count, *totals.shape))
    return np.where(totals[..., None] > 0, normalised(drawn, -1), centre)
